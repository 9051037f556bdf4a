"""How a Gaussian process sees its columns: which ones, and along what axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldlens.core import Floats, Integers
from fieldlens.models.gaussian_process.surface import interpolated

PIECES = 8  # of a column's curve, between its quantiles
RANK_SPREAD = np.sqrt(12)  # gives ranks from 0 to 1 a standard deviation of 1


@dataclass(frozen=True)
class Axis:
    """One column. Each array holds values at its knots, between which they change linearly."""

    knots: Floats  # quantiles, from the least value to the greatest
    line: Floats  # the column, standardised
    position: Floats  # midway between that and its rank, so that a long tail does not dominate
    ramps: Floats  # knots × ramps, each of which rises by 1 between two quantiles

    @classmethod
    def of(cls, column: Floats) -> Self:
        ordered = np.sort(column)
        knots = np.unique(np.quantile(ordered, np.linspace(0, 1, PIECES + 1), method="nearest"))
        ends = knots[[0, -1]]
        if np.isin(column, ends).all():  # standardising would blow up a rare category
            line = (ends - column.mean()) / (np.ptp(ends) or 1.0)
            return cls(ends, line, line, np.empty((2, 0)))
        line = (knots - column.mean()) / column.std()
        below = np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")
        ranks = below / (2 * len(column))
        ramps = np.tri(len(knots), len(knots) - 1, -1) - 0.5
        return cls(knots, line, (line + RANK_SPREAD * (ranks - 0.5)) / 2, ramps)


@dataclass(frozen=True)
class Axes:
    each: list[Axis]

    @property
    def knots(self) -> list[Floats]:
        return [axis.knots for axis in self.each]

    def points(self, values: Floats) -> Floats:
        return interpolated(values, self.knots, [axis.position for axis in self.each])

    def bases(self, line_size: float, ramp_size: float) -> list[Floats]:
        """For each column, knots × functions: its line and its ramps.

        With weights of variance 1, the lines of all columns have a variance of about `line_size`,
        and the ramps of about `ramp_size`.
        """
        line = np.sqrt(line_size / len(self.each))
        ramp = np.sqrt(4 * ramp_size / max(1, sum(axis.ramps.shape[1] for axis in self.each)))
        return [np.column_stack([line * axis.line, ramp * axis.ramps]) for axis in self.each]

    def expanded(self, values: Floats, bases: list[Floats]) -> Floats:
        """Rows × all functions of the `bases`."""
        parts = []
        for column, knots, basis in zip(values.T, self.knots, bases, strict=True):
            place = np.interp(column, knots, np.arange(len(knots)))
            piece = np.minimum(place.astype(int), len(knots) - 2)
            parts.append(basis[piece] + (place - piece)[:, None] * np.diff(basis, axis=0)[piece])
        return np.hstack(parts)


def most_telling(values: Floats, target: Floats, most: int) -> Integers:
    """The columns between whose quantiles the target's mean differs most, in their order."""
    if values.shape[1] <= most:
        return np.arange(values.shape[1])
    centred, explained = target - target.mean(), []
    for column in values.T:
        pieces = np.searchsorted(np.quantile(column, np.arange(1, PIECES) / PIECES), column)
        sums, counts = np.bincount(pieces, centred), np.bincount(pieces)
        by_chance = centred.var() * (np.count_nonzero(counts) - 1)
        explained.append(np.sum(sums**2 / np.maximum(counts, 1)) - by_chance)
    return np.sort(np.argsort(explained)[-most:])
