"""Shapley values against a background that is too large to walk from every row of it.

Each antithetic walk (see `walks`) draws its own background row, so the mean of the walks' gains
estimates the values over the whole background, and their spread covers both the rows and the
orders that were drawn. Two things are known exactly, and correct the estimate (control variates):

- Each feature's mean. A feature's gains are regressed on its value in the drawn rows, which
  removes the luck of drawing high or low ones.
- The sum, which is the row's output less the base. What is missing from it goes to the features
  in proportion to their variances, so the values add up exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fieldlens.core import Floats, Integers, Predict, sample_rows, seed_for
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap.walks import TOLERANCE, Walk, antithetic_gains

WALKS_PER_ROUND = 32
MOST_WALKS = 512
# A row near the average has no large attribution, so it also stops at this share of the
# standard deviation of the model's output.
SPREAD_TOLERANCE = 0.03
BASE_ROWS = 4096
CELLS_PER_BATCH = 2**21  # rows × walks × features


@dataclass(frozen=True)
class Pool:
    """The rows that walks draw from."""

    rows: Floats
    n_train: int = 0  # if the rows are a sample: how many it was taken from
    base_rows: int = BASE_ROWS  # the most that are predicted for the base value

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each feature's mean and standard deviation, without its gaps."""
        measured = np.ma.masked_invalid(self.rows, copy=False)
        spreads = measured.std(axis=0).filled(0)
        return measured.mean(axis=0).filled(0), np.where(spreads > 0, spreads, np.inf)

    def standardised(self, positions: Integers) -> Floats:
        means, spreads = self.moments
        return np.nan_to_num((self.rows[positions] - means) / spreads, posinf=0, neginf=0)


def drawn_shapley(
    walk: Walk, predict: Predict, rows: Floats, pool: Pool, seed: int, budget: int
) -> Attributions:
    """Sample each row until its standard error is small, within `budget` evaluations.

    One round of sampling is always made, whatever the budget.
    """
    usual = predict(sample_rows(pool.rows, pool.base_rows, seed))
    most_walks = max(WALKS_PER_ROUND, min(MOST_WALKS, budget // (2 * rows.shape[1])))
    sampler = _Sampler(walk, pool, usual, seed, most_walks)
    batch_rows = max(1, CELLS_PER_BATCH // (most_walks * rows.shape[1]))
    batches = np.split(rows, range(batch_rows, len(rows), batch_rows))
    found = [sampler.explain(batch, predict(batch)) for batch in batches]
    values, errors = map(np.concatenate, zip(*found, strict=True))
    base = np.full(len(rows), usual.mean())
    return Attributions("shap", values, base, details={"standard_error": errors})


@dataclass(frozen=True)
class _Sampler:
    walk: Walk
    pool: Pool
    usual: Floats  # the outputs whose mean is the base
    seed: int
    most_walks: int

    def explain(self, rows: Floats, outputs: Floats) -> tuple[Floats, Floats]:
        """Each row's values and its largest standard error."""
        (n_rows, n_features), size = rows.shape, len(self.pool.rows)
        generators = [np.random.default_rng(seed_for(self.seed, row.tolist())) for row in rows]
        drawn = np.stack([rng.integers(size, size=self.most_walks) for rng in generators])
        in_order = np.tile(np.arange(n_features), (WALKS_PER_ROUND, 1))
        gains = np.empty((n_rows, self.most_walks, n_features))
        values, by_walks, by_pool = np.empty((3, *rows.shape))
        active = np.arange(n_rows)
        for made in range(WALKS_PER_ROUND, self.most_walks + 1, WALKS_PER_ROUND):
            latest = slice(made - WALKS_PER_ROUND, made)
            orders = np.stack([generators[row].permuted(in_order, axis=1) for row in active])
            starts = self.pool.rows[drawn[active, latest]]
            gains[active, latest] = antithetic_gains(self.walk, rows[active], starts, orders)
            values[active], by_walks[active], by_pool[active] = self._corrected(
                gains[active, :made], drawn[active, :made], outputs[active]
            )
            top = np.abs(values).max(axis=1)
            enough = np.maximum(TOLERANCE * top, SPREAD_TOLERANCE * self.usual.std())
            if not len(active := np.flatnonzero(by_walks.max(axis=1) > enough**2)):
                break
        return values, np.sqrt((by_walks + by_pool).max(axis=1))

    def _corrected(
        self, gains: Floats, drawn: Integers, outputs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The values, the variance that more walks would lower, and the variance that stays.

        `gains` is rows × walks × features, and each result rows × features.
        """
        n_walks, size = gains.shape[1], len(self.pool.rows)
        base_variance = self.usual.var() * (1 / len(self.usual) - 1 / size)
        pool_variances = gains.var(axis=1) * (1 / size - 1 / max(size, self.pool.n_train))

        starts = self.pool.standardised(drawn)
        centred = starts - starts.mean(axis=1, keepdims=True)
        # Draws that hardly vary, as when they miss all the rain, must not give a steep slope.
        squares = np.maximum((centred**2).sum(axis=1, keepdims=True), n_walks / 4)
        gains = gains - starts * (gains * centred).sum(axis=1, keepdims=True) / squares
        values = gains.mean(axis=1)

        deviations = gains - values[:, None]
        weights = (deviations**2).sum(axis=1) + np.finfo(float).tiny
        weights /= weights.sum(axis=1, keepdims=True)
        missing = (outputs - self.usual.mean() - values.sum(axis=1))[:, None]

        totals = deviations.sum(axis=2, keepdims=True)
        residuals = deviations - weights[:, None] * totals
        per_mean = 1 / (n_walks * (n_walks - 3))  # a mean, a slope and a weight were fitted
        # More is missing than chance allows if the walks have not yet met a rare kind of row.
        by_chance = per_mean * (totals**2).sum(axis=1) + base_variance
        surprise = (missing**2 - 3**2 * by_chance).clip(min=0)
        return (
            values + weights * missing,
            per_mean * (residuals**2).sum(axis=1) + surprise,
            weights**2 * base_variance + pool_variances,
        )
