"""Interventional Shapley values from walks between a background row and the explained row.

A walk starts at a background row. Each step *flips* one feature to the explained row's value, or
back again, and the model is evaluated where the step lands. Both estimators are such walks:

- A Gray code visits every coalition once, which gives the exact values.
- Flipping the features in a random order, then back in the same order, visits the prefixes of a
  permutation and their complements: an antithetic pair.

Every background row gets the same number of walks, so the values add up exactly, and differences
between background rows add nothing to the standard error. For a large background, see `drawn`.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import comb

from fieldlens.core import Floats, Integers, seed_for
from fieldlens.explainers.method import Attributions

# (starts: walks × features, ends: walks × features, flips: walks × steps) -> walks × steps
Walk = Callable[[Floats, Floats, Integers], Floats]

TOLERANCE = 0.049  # sampling stops at this standard error, as a share of the top attribution
PAIRS_PER_ROUND = 2  # for each background row: the fewest that have a variance
STEPS_PER_BATCH = 2**19


def shapley(
    walk: Walk, rows: Floats, background: Floats, seed: int, budget: int, exact_budget: int
) -> Attributions:
    """Exact if that takes at most `exact_budget` evaluations a row, else sampled within `budget`.

    One round of sampling is always made, whatever the budget.
    """
    rows, background = np.asarray(rows, dtype=float), np.asarray(background, dtype=float)
    n_rows, n_features = rows.shape
    every_coalition = len(background) * 2**n_features
    one_round = len(background) * PAIRS_PER_ROUND * 2 * n_features
    exact = every_coalition <= max(exact_budget, one_round)
    batch_rows = max(1, STEPS_PER_BATCH // (every_coalition if exact else one_round))

    values, errors = np.empty_like(rows), np.zeros(n_rows)
    for start in range(0, n_rows, batch_rows):
        batch = slice(start, start + batch_rows)
        if exact:
            values[batch] = _enumerated(walk, rows[batch], background)
        else:
            rounds = max(1, budget // one_round)
            values[batch], errors[batch] = _sampled(walk, rows[batch], background, seed, rounds)
    # A walk from a row to itself gives that row's prediction.
    outputs = walk(background, background, np.zeros((len(background), 1), dtype=np.intp))
    base = np.full(n_rows, outputs.mean())
    return Attributions("shap", values, base, details={"standard_error": errors})


def coalitions(flips: Integers, n_features: int) -> np.ndarray:
    """After each flip, which features have the explained row's value: ... × steps × features."""
    return np.logical_xor.accumulate(flips[..., None] == np.arange(n_features), axis=-2)


def _walk_to(walk: Walk, rows: Floats, starts: Floats, flips: Integers) -> Floats:
    """Walk to each row from its own starts, which are rows × starts × features."""
    ends = np.repeat(rows, starts.shape[1], axis=0)
    return walk(starts.reshape(ends.shape), ends, flips.reshape(len(ends), -1)).reshape(flips.shape)


def _enumerated(walk: Walk, rows: Floats, background: Floats) -> Floats:
    n_features = rows.shape[1]
    # Step i of a Gray code flips the lowest set bit of i; the last step closes the cycle.
    steps = np.arange(1, 2**n_features + 1)
    flips = np.minimum(np.log2(steps & -steps).astype(np.intp), n_features - 1)
    members = coalitions(flips, n_features)
    others = members.sum(axis=1, keepdims=True) - members
    weights = np.where(members, 1, -1) / (n_features * comb(n_features - 1, others))
    starts = np.tile(background, (len(rows), 1, 1))
    outputs = _walk_to(walk, rows, starts, np.tile(flips, (*starts.shape[:2], 1)))
    # Not a matrix product, whose rounding would depend on the other rows.
    return (outputs.mean(axis=1)[:, :, None] * weights).sum(axis=1)


def _sampled(
    walk: Walk, rows: Floats, background: Floats, seed: int, most_rounds: int
) -> tuple[Floats, Floats]:
    """Each row's values and its largest standard error. A row stops once that is small."""
    generators = [np.random.default_rng(seed_for(seed, row.tolist())) for row in rows]
    in_order = np.tile(np.arange(rows.shape[1]), (len(background), PAIRS_PER_ROUND, 1))
    sums = np.zeros((len(rows), *background.shape))
    squares = np.zeros_like(sums)
    values, errors = np.empty_like(rows), np.empty(len(rows))
    active = np.arange(len(rows))
    for pairs in PAIRS_PER_ROUND * np.arange(1, most_rounds + 1):
        orders = np.stack([generators[row].permuted(in_order, axis=-1) for row in active])
        starts = np.tile(background, (len(active), 1, 1))
        gains = antithetic_gains(walk, rows[active], starts, orders)
        sums[active] += gains.sum(axis=2)
        squares[active] += (gains**2).sum(axis=2)
        variances = (squares[active] - sums[active] ** 2 / pairs).clip(0) / (pairs - 1)
        values[active] = sums[active].mean(axis=1) / pairs
        errors[active] = np.sqrt(variances.mean(axis=1).max(axis=1) / (pairs * len(background)))
        active = np.flatnonzero(errors > TOLERANCE * np.abs(values).max(axis=1))
        if not len(active):
            break
    return values, errors


def antithetic_gains(walk: Walk, rows: Floats, starts: Floats, orders: Integers) -> Floats:
    """Each feature's mean gain in an order and its reverse, on walks from each row's starts."""
    outputs = _walk_to(walk, rows, starts, np.concatenate([orders, orders], axis=-1))
    # A pair ends where it began, so its last output is also the one before its first.
    joining, leaving = np.split(outputs - np.roll(outputs, 1, axis=-1), 2, axis=-1)
    gains = np.empty_like(joining)
    np.put_along_axis(gains, orders, (joining - leaving) / 2, axis=-1)
    return gains
