"""Features that give the target away: a copy of it, or a few that determine it together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldlens import threads
from fieldlens.core import Floats
from fieldlens.errors import Check, Doubt, UnclearFileError, listing

LEAK_CORRELATION = 0.99
_MOSTLY_SAME = 0.5
_FEWEST_ROWS, _MOST_ROWS = 20, 4000
_MOST_PARTS, _MOST_PAIRED = 10, 300
_TINY = 1e-150
_FEWEST_LEVELS = 15  # with fewer, a column's steps are real and not a rounding
# The error of a formula, against the target's own spread: always, and where rounding explains it.
_EXACT, _ROUNDED = 0.01, 0.1
_MOST_ROWS_OBEY = 0.9  # a real table has a few rows that were mistyped or corrected


def refuse_leaks(features: pd.DataFrame, target: pd.Series, excluded: Sequence[str]) -> None:
    """Stop at a leak. `excluded` is what the config leaves out already."""
    if found := _leak(features, target):
        names, evidence = found
        remedy = (
            "That is likely a leak. To keep a column that is known at prediction time, such as a "
            "second sensor, list it and the other features in dataset.features instead."
        )
        keys = {"dataset.exclude": [*excluded, *names]}
        raise UnclearFileError(Doubt(f"{evidence} {remedy}", keys))


def on_listed(features: pd.DataFrame, target: pd.Series, key: str) -> list[Check]:
    """A listed column may rightly follow the target, as a good sensor does, so the run goes on."""
    if not (found := _leak(features, target)):
        return []
    remedy = f"Unless all of {key} is known at prediction time, the scores mean nothing."
    return [Check("listed_leak", f"{found[1]} {remedy}")]


def _leak(features: pd.DataFrame, target: pd.Series) -> tuple[list[str], str] | None:
    """The columns to do without, and the evidence in words."""
    step = len(target) // _MOST_ROWS + 1
    is_lone = ~target.duplicated(keep=False).iloc[::step]
    numbers, target = features.iloc[::step].select_dtypes("number"), target.iloc[::step]
    if copies := _same_values(numbers[is_lone], target[is_lone]) | _copies(numbers, target):
        (name, how), *others = copies.items()
        evidence = f"Column '{name}' is almost a copy of the target '{target.name}' ({how})."
        if others:
            names = listing(f"'{name}' ({how})" for name, how in others)
            evidence += f" So {'are' if others[1:] else 'is'} {names}."
        return list(copies), evidence
    with threads.limited(1):  # on such small fits, threads only wait for each other
        formula = _formula(numbers, target)
    if formula:
        parts, how = formula
        names = ", ".join(f"'{name}'" for name in parts)
        evidence = f"The target '{target.name}' is determined by {names} together, as {how}."
        return parts if len(parts) < features.shape[1] else parts[:1], evidence
    return None


def _same_values(numbers: pd.DataFrame, target: pd.Series) -> dict[str, str]:
    """The columns that mostly hold the target's own value, as its gap-filled version does.

    `target` has only values that occur once, which no other measurement matches by chance.
    """
    same = numbers.eq(target, axis=0)
    is_copy = (same.sum() >= _FEWEST_ROWS) & (same.mean() >= _MOSTLY_SAME)
    return {str(name): "equal to it in most rows" for name in numbers.columns[is_copy]}


def _copies(numbers: pd.DataFrame, target: pd.Series) -> dict[str, str]:
    """The columns that rank the rows almost exactly as the target does."""
    copies = {}
    for name, values in numbers.items():
        ranks = pd.DataFrame({"feature": values, "target": target}).dropna().rank()
        if len(ranks) < _FEWEST_ROWS or ranks.nunique().min() < 2:
            continue
        if abs(correlation := ranks["feature"].corr(ranks["target"])) >= LEAK_CORRELATION:
            copies[str(name)] = f"rank correlation {correlation:.3f}"
    return copies


@dataclass(frozen=True)
class _Sample:
    """Rows by columns, with the target last. Even rows find a formula, and odd rows judge it."""

    values: Floats
    steps: Floats  # to which each value was rounded

    def complete(self, parts: list[int]) -> np.ndarray:
        """The rows that have these columns and the target."""
        return np.flatnonzero(np.isfinite(self.values[:, [*parts, -1]]).all(axis=1))


def _formula(numbers: pd.DataFrame, target: pd.Series) -> tuple[list[str], str] | None:
    """The columns of a sum or a product that gives the target, and which of the two it is."""
    values = np.column_stack([numbers.to_numpy(float), target])
    # Repeated rows, and a dry day's zeros in every column, would agree with any formula.
    values = values[~pd.Series(map(np.ndarray.tobytes, values)).duplicated()]
    levels, counts = np.unique(values[:, -1], return_counts=True)
    if numbers.shape[1] < 2 or len(levels) < _FEWEST_LEVELS:
        return None
    values = values[~np.isin(values[:, -1], levels[counts > len(values) / 4])]
    steps = np.broadcast_to([_rounding_step(column) for column in values.T], values.shape)
    positive = np.where(values > 0, values, np.nan)
    samples = {
        "a weighted sum": _Sample(values, steps),
        "a product or ratio": _Sample(np.log(positive), steps / positive),
    }
    for how, sample in samples.items():
        if parts := _determining(sample, least_rows=max(_FEWEST_ROWS, len(values) // 4)):
            return [str(name) for name in numbers.columns[parts]], how
    return None


def _rounding_step(column: Floats) -> float:
    levels = np.unique(column[np.isfinite(column)])
    return float(np.diff(levels).min()) if len(levels) >= _FEWEST_LEVELS else 0.0


def _determining(sample: _Sample, least_rows: int) -> list[int]:
    """Add columns until they determine the target, then drop those that it does not need."""
    parts: list[int] = []
    while len(parts) < _MOST_PARTS and (more := _next_parts(sample, parts, least_rows)):
        parts += more
        if _determine(sample, parts, least_rows):
            for part in parts[::-1]:
                fewer = [other for other in parts if other != part]
                parts = fewer if fewer and _determine(sample, fewer, least_rows) else parts
            return parts
    return []


def _next_parts(sample: _Sample, parts: list[int], least_rows: int) -> list[int]:
    """The best pair to start with, as a difference may resemble neither term; then the best one."""
    rows = sample.values[sample.complete(parts)]
    free = np.setdiff1d(np.flatnonzero(np.isfinite(rows[:, :-1]).sum(axis=0) >= least_rows), parts)
    if len(free) < (1 if parts else 2):
        return []
    rows = rows[::2][: _MOST_ROWS // 4]
    filled = np.isfinite(rows[:, free])
    left = np.where(filled, rows[:, free], 0)
    left = filled * (left - left.sum(axis=0) / filled.sum(axis=0).clip(1))
    known = np.linalg.qr(np.column_stack([np.ones(len(rows)), rows[:, parts]]))[0]
    target = rows[:, -1] - known @ (known.T @ rows[:, -1])
    unexplained = left - known @ (known.T @ left)
    likeness = np.abs(target @ unexplained) / np.linalg.norm(unexplained, axis=0).clip(_TINY)
    best = np.argsort(-likeness)[:_MOST_PAIRED]
    chosen = [0] if parts else _best_pair(left[:, best], filled[:, best].astype(float), target)
    return free[best[chosen]].tolist()


def _best_pair(columns: Floats, filled: Floats, target: Floats) -> list[int]:
    """The two columns with the highest R², each pair judged on the rows that have both.

    Gaps in `columns` are 0. Entry [i, j] of each matrix is about column i, on the rows of i and j.
    """
    weighted = filled * target[:, None]
    rows = (filled.T @ filled).clip(1)
    sums, target_sums = columns.T @ filled, weighted.T @ filled
    squares = (columns**2).T @ filled - sums**2 / rows
    target_squares = weighted.T @ weighted - target_sums**2 / rows
    with np.errstate(all="ignore"):
        mutual = (columns.T @ columns - sums * sums.T / rows) / np.sqrt(squares * squares.T)
        own = (columns.T @ weighted - sums * target_sums / rows) / np.sqrt(squares * target_squares)
        explained = own**2 + (own.T - mutual * own) ** 2 / (1 - mutual**2).clip(1e-9)
    explained[~np.isfinite(explained) | (rows < rows.max() / 8)] = 0
    np.fill_diagonal(explained, -1)
    return sorted(map(int, np.unravel_index(explained.argmax(), explained.shape)))


def _determine(sample: _Sample, parts: list[int], least_rows: int) -> bool:
    rows = sample.complete(parts)
    if len(rows) < max(least_rows, 6 * len(parts)):
        return False
    target, inputs = sample.values[rows, -1], sample.values[:, parts][rows]
    scales = inputs.std(axis=0).clip(_TINY)
    design = np.column_stack([(inputs - inputs.mean(axis=0)) / scales, np.ones(len(rows))])
    fitted = even = np.arange(0, len(rows), 2)
    for _ in range(4):  # each fit leaves out the rows that the last one missed most
        weights = np.linalg.lstsq(design[fitted], target[fitted])[0]
        errors = np.abs(design @ weights - target)
        fitted = even[errors[even] <= np.quantile(errors[even], 0.8)]
    spread = np.quantile(np.abs(target - np.median(target)), _MOST_ROWS_OBEY)
    steps = sample.steps[:, [*parts, -1]][rows] * [*(weights[:-1] / scales), 1]
    rounding = 2.2 * np.linalg.norm(steps, axis=1) / np.sqrt(12)  # in standard deviations
    allowed = rounding.clip(_EXACT * spread, _ROUNDED * spread)
    return bool(np.mean(errors[1::2] < allowed[1::2]) >= _MOST_ROWS_OBEY)
