"""Accumulated local effects (Apley and Zhu, 2020).

A row is only ever moved to the two ends of its own narrow interval, so the model is not asked
about combinations, such as frost with a summer dew point, that correlated features never take.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from fieldlens.core import Floats, Integers, Predict
from fieldlens.explainers.method import Case, Effects, Method, Result


@dataclass(frozen=True, kw_only=True)
class Ale(Method):
    title = "ALE"
    for_methods = "Features' effects were described by accumulated local effects [@apley2020]."

    bins: PositiveInt = 20

    def __call__(self, case: Case) -> list[Result]:
        layout, curves = case.model.layout, []
        for position in range(len(layout.features)):
            rows = case.rows[~np.isnan(case.rows[:, position])]
            if len(np.unique(rows[:, position])) < 2:
                continue
            if layout.categorical[position]:
                values, effects = _category_effects(case.model.output, rows, position)
            else:
                values, effects = _number_effects(case.model.output, rows, position, self.bins)
            curves.append(case.curve(position, values, effects))
        return [Effects("ale", pd.concat(curves, ignore_index=True))] if curves else []


def _number_effects(
    predict: Predict, rows: Floats, position: int, bins: int
) -> tuple[Floats, Floats]:
    column = rows[:, position]
    # The edges are observed values, so no interval is empty.
    edges = np.unique(np.quantile(column, np.linspace(0, 1, bins + 1), method="inverted_cdf"))
    effects = _accumulate(predict, rows, position, edges, np.searchsorted(edges[1:], column))
    return edges, effects - np.interp(column, edges, effects).mean()


def _category_effects(predict: Predict, rows: Floats, position: int) -> tuple[Floats, Floats]:
    levels, level_of_row = np.unique(rows[:, position], return_inverse=True)
    order = _by_similarity(np.delete(rows, position, axis=1), level_of_row)
    rank = np.argsort(order)[level_of_row]
    # The step between two neighbouring levels is measured on the rows of both.
    steps = np.concatenate([rank - 1, rank])
    exists = (steps >= 0) & (steps < len(levels) - 1)
    both = np.concatenate([rows, rows])[exists]
    effects = _accumulate(predict, both, position, levels[order], steps[exists])
    return levels[order], effects - effects[rank].mean()


def _by_similarity(others: Floats, level_of_row: Integers) -> Integers:
    """The levels, along the first principal axis of their rows' mean ranks in other features."""
    profiles = pd.DataFrame(others).rank(pct=True).groupby(level_of_row).mean()
    centred = (profiles - profiles.mean()).fillna(0).to_numpy()
    axes = np.linalg.svd(centred, full_matrices=False).U  # none if there is no other feature
    return np.argsort(axes[:, :1].sum(axis=1), kind="stable")


def _accumulate(
    predict: Predict, rows: Floats, position: int, stops: Floats, steps: Integers
) -> Floats:
    """The running sum of mean changes, as each row moves from `stops[step]` to the next stop."""
    moved = np.concatenate([rows, rows])
    moved[:, position] = np.concatenate([stops[steps], stops[steps + 1]])
    before, after = np.split(predict(moved), 2)
    return np.append(0, np.cumsum(np.bincount(steps, after - before) / np.bincount(steps)))
