"""The area of applicability: where a model's held-out scores can be expected to hold.

Meyer and Pebesma (2021), Methods in Ecology and Evolution 12, 1620-1633. Features are standardised
and weighted by importance. A row is outside the area when it is farther from its nearest training
row than held-out rows were from theirs. The paper divides all distances by the mean distance
between training rows, which cancels in this comparison.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from fieldlens.core import Floats, Fold, Integers, sample_rows
from fieldlens.errors import UserError
from fieldlens.features.directions import in_degrees, on_circle
from fieldlens.features.layout import Layout
from fieldlens.learning.model import Training
from fieldlens.splits.split import partition

# The threshold is measured on the sample that new rows are compared with, so the two agree.
MOST_REFERENCE_ROWS = 4000
MOST_PROBES_PER_FOLD = 200
BLOCK_ROWS = 20_000
MANY_ROWS = 5000  # fewer do not repay loading a kernel
MOST_EMBEDDED_LEVELS = 32  # a larger category is compared by its codes, with no column for a level
PAIRS_AT_ONCE = 2**21
RELIED_WEIGHT, RARE_GAPS = 0.25, 0.05  # of the largest importance; of the training rows


@dataclass(frozen=True)
class Applicability:
    """All arrays but `reference` have one entry for each feature."""

    reference: Floats  # a sample of the training values
    centre: Floats
    scale: Floats
    levels: Integers  # of a category, counting "other"; 0 for a number
    constant: Floats  # the only value seen in training; NaN if the feature varied
    threshold: float
    circular: tuple[int, ...] = ()  # positions of the directions

    @classmethod
    def learn(cls, training: Training, weights: Floats | None = None) -> Self:
        """`weights` has an importance for each feature. Without any, all count alike."""
        rows = np.arange(len(training.values))
        sample = training.take(sample_rows(rows, MOST_REFERENCE_ROWS, training.seed))
        layout, columns = sample.layout, pd.DataFrame(sample.values)
        varies = (columns.max() > columns.min()).to_numpy()
        spread = np.where(varies & ~layout.categorical, columns.std(), 1.0)
        circular = np.flatnonzero(layout.is_direction).tolist()
        centre = columns.mean().fillna(0).to_numpy(copy=True)
        for position in circular:
            sine, cosine = on_circle(columns[position].dropna().to_numpy())
            centre[position] = in_degrees(sine.sum(), cosine.sum())
            spread[position] = (np.sqrt(sine.var() + cosine.var()) if varies[position] else 0) or 1
        lowest, highest = np.fmin.reduce(training.values), np.fmax.reduce(training.values)
        area = cls(
            reference=sample.values,
            centre=centre,
            scale=_usable(weights) * varies / spread,
            levels=layout.categorical
            * np.array([len(layout.categories.get(name, ())) + 1 for name in layout.features]),
            constant=np.where(lowest == highest, lowest, np.nan),
            threshold=np.inf,
            circular=tuple(circular),
        )
        return replace(area, threshold=area._held_out_limit(sample))

    def outside(self, values: Floats) -> np.ndarray:
        """For each row, whether it is unlike the training rows."""
        # The model cannot know the effect of a feature that never varied, whatever its weight.
        fixed = ~np.isnan(self.constant)
        departs = np.asarray((np.abs(values[:, fixed] - self.constant[fixed]) > 0).any(axis=1))
        if len(values) < MANY_ROWS or self._is_large.any():
            return departs | (self.distances(values) > self.threshold)
        from fieldlens.learning.nearby import BEYOND, UNSURE, sides

        reference = self._embed(self.reference)
        blocks = (self._embed(values[rows]) for rows in gen_batches(len(values), BLOCK_ROWS))
        side = np.concatenate([sides(each, reference, self.threshold) for each in blocks])
        unsure = side == UNSURE
        departs[unsure] |= self.distances(values[unsure]) > self.threshold
        return departs | (side == BEYOND)

    @property
    def _is_large(self) -> np.ndarray:
        return (self.levels > MOST_EMBEDDED_LEVELS) & (self.scale > 0)

    def distances(self, values: Floats) -> Floats:
        """From each row to the nearest reference row."""
        distances = np.empty(len(values))
        for start in range(0, len(values), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            distances[block] = self._to_nearest(values[block], self.reference)
        return distances

    def _to_nearest(self, values: Floats, reference: Floats) -> Floats:
        points, others = self._embed(values), self._embed(reference)
        large = self._is_large
        codes, other_codes = values[:, large], reference[:, large]
        mismatch = 2 * self.scale[large] ** 2
        if large.any():
            nearest = _nearest_with_codes(points, others, codes, other_codes, mismatch)
        else:
            nearest = _nearest(points, others)
        # Measured again, because the search's rounding leaves identical rows a little apart.
        squares = np.sum((points - others[nearest]) ** 2, axis=1)
        return np.sqrt(squares + (codes != other_codes[nearest]) @ mismatch)

    def _embed(self, values: Floats) -> Floats:
        """Points whose Euclidean distances are the paper's, without the large categories.

        A gap counts as the mean. Two categories are √2 apart before weighting, as two
        standardised numbers are on average.
        """
        is_number = (self.levels == 0) & ~np.isin(np.arange(len(self.levels)), self.circular)
        departures = np.nan_to_num(values - self.centre)
        points = [np.where(is_number, departures * self.scale, 0.0)]
        for position in self.circular:
            points.append(
                np.column_stack(on_circle(departures[:, position])) * self.scale[position]
            )
        is_small = (self.levels > 0) & (self.levels <= MOST_EMBEDDED_LEVELS)
        for position in np.flatnonzero(is_small).tolist():
            codes = np.arange(self.levels[position]) - 1
            points.append((values[:, [position]] == codes) * self.scale[position])
        return np.hstack(points)

    def _held_out_limit(self, sample: Training) -> float:
        """The upper whisker of the distances from inner folds' test rows to their training rows."""
        found = []
        for fold in _folds(sample):
            probes = sample_rows(fold.test, MOST_PROBES_PER_FOLD, sample.seed)
            found.append(self._to_nearest(sample.values[probes], sample.values[fold.train]))
        distances = np.concatenate(found)
        lower, upper = np.quantile(distances, [0.25, 0.75])
        return float(distances[distances <= upper + 1.5 * (upper - lower)].max())


@dataclass(frozen=True)
class TrainingRange:
    """A cruder area that needs no rows: a row is outside if any of its values is out of range."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats, layout: Layout) -> Self:
        is_direction = layout.is_direction
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        return cls(np.where(is_direction, -np.inf, low), np.where(is_direction, np.inf, high))

    def outside(self, values: Floats) -> np.ndarray:
        return np.asarray(((values < self.low) | (values > self.high)).any(axis=1))


def relied_on(gaps: pd.DataFrame, weights: Floats | None) -> tuple[str, ...]:
    """The important features that training rows seldom lacked. No score describes a gap in one.

    `gaps` is a mask of those rows × all features.
    """
    is_relied = (gaps.mean() < RARE_GAPS) & (_usable(weights) >= RELIED_WEIGHT)
    return tuple(gaps.columns[is_relied])


def _folds(sample: Training) -> Sequence[Fold]:
    try:
        return sample.inner_folds()
    except UserError:
        # Such as a group that lies in one block. Interleaved folds err towards a smaller area.
        return partition(np.arange(len(sample.values)) % 5)


def _usable(weights: Floats | None) -> Floats | float:
    """Weights of at most 1. Permutation importance can be negative, and a constant model's is 0."""
    positive = np.fmax(0.0 if weights is None else weights, 0.0)
    return positive / positive.max() if positive.any() else 1.0


def _nearest(points: Floats, reference: Floats) -> Integers:
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=1).fit(np.ascontiguousarray(reference))
    return search.kneighbors(np.ascontiguousarray(points), return_distance=False)[:, 0]


def _nearest_with_codes(
    points: Floats, reference: Floats, codes: Floats, reference_codes: Floats, mismatch: Floats
) -> Integers:
    """Where each column of codes that differs adds its `mismatch` to the squared distance."""
    lengths, nearest = np.sum(reference**2, axis=1), []
    for rows in gen_batches(len(points), max(1, PAIRS_AT_ONCE // len(reference))):
        squares = lengths - 2 * points[rows] @ reference.T  # but for a constant in each row
        for own, theirs, added in zip(codes[rows].T, reference_codes.T, mismatch, strict=True):
            squares[own[:, None] == theirs] -= added
        nearest.append(squares.argmin(axis=1))
    return np.concatenate(nearest)
