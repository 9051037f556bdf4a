"""The SHAP values of a sum of trees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import beta

from fieldlens import threads
from fieldlens.core import Floats, Integers
from fieldlens.explainers.shap.trees import interventional, path_dependent
from fieldlens.explainers.shap.trees.splits import LEAST_SHARE, SPLIT, flatten, link
from fieldlens.lanes import WIDTH, filled
from fieldlens.models.tree_sum import LEAF, TreeSum, goes_left

INTERVENTIONAL_ROWS = 4096  # more rows share more patterns, fewer stay in the cache


@dataclass(frozen=True)
class TreeEnsemble:
    """Its methods take `inputs` (rows × columns) and `owners` (each column's feature)."""

    splits: np.ndarray
    expected: float  # the mean output by cover: the base of path-dependent values
    precision: type  # the library rounds inputs to this before it compares them
    missing: float = np.nan  # a value that the library treats as NaN

    @classmethod
    def of(cls, trees: TreeSum, precision: type, missing: float = np.nan) -> Self:
        splits = np.zeros(np.count_nonzero(trees.nodes["left"] != LEAF), SPLIT)
        count, constant, expected_steps = flatten(trees.nodes, trees.roots, splits)
        link(splits[:count], np.arange(splits["column"].max(initial=0) + 1))
        return cls(splits[:count], trees.offset + constant + expected_steps, precision, missing)

    def played_by(self, players: Integers) -> Self:
        """With the columns that have the same number in `players` as one player of the game."""
        splits = self.splits.copy()
        link(splits, players)
        return replace(self, splits=splits)

    def values(
        self,
        inputs: Floats,
        owners: Integers,
        features: int,
        background: Floats | None = None,
        pairs: bool = False,
    ) -> Floats:
        """Rows × features: path-dependent, or interventional if there is a background.

        With `pairs`, rows × features × features, with main effects on the diagonal.
        """
        if background is None:
            return self._path_dependent(inputs, owners, features, pairs)
        if not pairs and self._largest("distinct") <= interventional.MOST_SLOTS:
            return self._interventional(inputs, owners, features, background)
        # The slow way: each background row in turn is all of the cover.
        splits, total = self.splits.copy(), np.zeros(())
        for row in self.as_compared(background).astype(float):
            left = goes_left(row[splits["column"]], splits["threshold"], splits["gap_left"])
            splits["share"] = np.where(left, 1 - LEAST_SHARE, LEAST_SHARE)
            covered = replace(self, splits=splits)
            total = total + covered._path_dependent(inputs, owners, features, pairs)
        return total / len(background)

    def _largest(self, field: str) -> int:
        return int(self.splits[field].max(initial=1))

    def as_compared(self, inputs: Floats) -> Floats:
        rounded: Floats = inputs.astype(self.precision)
        return np.where(rounded == self.precision(self.missing), np.nan, rounded)

    def _path_dependent(
        self, inputs: Floats, owners: Integers, features: int, pairs: bool
    ) -> Floats:
        inputs = self.as_compared(inputs)
        depth, rules = self._largest("level"), path_dependent.quadrature(self._largest("distinct"))
        result = np.empty((len(inputs), features, features) if pairs else (len(inputs), features))

        def explain(rows: slice) -> None:
            count = rows.stop - rows.start
            lanes, values = filled((inputs.shape[1], WIDTH), 0.0), filled((features, WIDTH), 0.0)
            lanes[:, :count] = inputs[rows].T
            halves = np.zeros((features, features, WIDTH)) if pairs else None
            path_dependent.add_values(self.splits, depth, rules, owners, lanes, values, halves)
            result[rows] = (values if halves is None else _symmetric(values, halves)).T[:count]

        threads.map_blocks(explain, len(inputs), WIDTH)
        return result

    def _interventional(
        self, inputs: Floats, owners: Integers, features: int, background: Floats
    ) -> Floats:
        inputs, background = self.as_compared(inputs), self.as_compared(background)
        depth, sizes = self._largest("level"), np.arange(self._largest("distinct") + 1)
        weights = np.vstack([np.zeros(len(sizes)), beta(sizes[1:, None], sizes + 1)])

        def explain(rows: slice) -> Floats:
            both = np.ascontiguousarray(np.vstack([background, inputs[rows]]).T, dtype=float)
            values = np.zeros((features, rows.stop - rows.start))
            interventional.add_values(self.splits, depth, weights, owners, both, values)
            return values.T / len(background)

        # A row's values do not depend on its block, so the blocks may follow the threads.
        block = min(INTERVENTIONAL_ROWS, -(-len(inputs) // threads.available()))
        return np.vstack(threads.map_blocks(explain, len(inputs), block))


def _symmetric(values: Floats, halves: Floats) -> Floats:
    """Features × features × lanes, in which each feature's entries sum to its value."""
    pairs = (halves + halves.transpose(1, 0, 2)) / 2
    pairs[np.diag_indices(len(values))] = values - pairs.sum(axis=1)
    return pairs
