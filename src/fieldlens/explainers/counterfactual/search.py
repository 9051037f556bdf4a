"""A search for the nearest point at which any model predicts less than a threshold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fieldlens.core import Floats, Integers, Predict
from fieldlens.features import directions
from fieldlens.features.layout import Layout

QUANTILES = 21  # of a feature's training values: the places that it can move to
MOST_STEPS = 12
RETREATS = 32  # places tried between a feature's own value and its changed one


@dataclass(frozen=True)
class Descent:
    """Distance is the sum of the changes, in training SDs; a change of category counts as 1.

    A direction changes the shorter way round.
    """

    predict: Predict
    threshold: float
    train: Floats
    layout: Layout
    changeable: Integers

    def nearest(self, rows: Floats) -> tuple[Floats, Floats]:
        """For each row, the changed row and its distance, which is infinite if none was found."""
        best, distance = rows.copy(), np.full(len(rows), np.inf)
        # The steepest path most often arrives. The thrifty one then looks for a shorter way.
        self._descend(rows, best, distance, np.ones(len(rows), dtype=bool), thrifty=False)
        found = np.isfinite(distance)
        self._descend(rows, best, distance, found, thrifty=True)
        for position in np.tile(self.changeable, 2):
            self._retreat(rows, best, position)
        distance[found] = np.nansum(self._distances(rows, best), axis=1)[found]
        return best, distance

    @cached_property
    def _observed(self) -> dict[int, Floats]:
        """For each changeable feature, its training values."""
        columns = {position: self.train[:, position] for position in self.changeable}
        return {position: column[~np.isnan(column)] for position, column in columns.items()}

    @cached_property
    def _moves(self) -> tuple[Integers, Floats]:
        """Every move that may be made: a feature's position, and its new value."""
        positions, values = [], []
        for position, seen in self._observed.items():
            if self.layout.categorical[position]:
                places = np.unique(seen[seen >= 0])  # "other" is not something to change to
            else:
                shares = np.linspace(0, 1, QUANTILES)
                places = np.unique(np.quantile(seen, shares, method="inverted_cdf"))
            positions += [position] * len(places)
            values += places.tolist()
        return np.array(positions), np.array(values)

    @cached_property
    def _spread(self) -> Floats:
        spread = np.ones(self.train.shape[1])
        for position, seen in self._observed.items():
            deviations = directions.from_mean(seen) if self.layout.is_direction[position] else seen
            spread[position] = deviations.std() or 1
        return spread

    def _distances(self, old: Floats, new: Floats, at: Integers | slice = slice(None)) -> Floats:
        """For each feature `at`. NaN where a number is missing, so that it is never moved."""
        change = np.where(self.layout.is_direction[at], directions.turn(old, new), new - old)
        return np.where(self.layout.categorical[at], old != new, np.abs(change) / self._spread[at])

    def _descend(
        self, rows: Floats, best: Floats, distance: Floats, active: np.ndarray, thrifty: bool
    ) -> None:
        """Walk downhill a move at a time, noting in `best` every nearer move that arrives."""
        positions, values = self._moves
        each = np.arange(len(rows))
        move_costs = self._distances(rows[:, positions], values, positions)
        current, level = rows.copy(), self.predict(rows)
        for _ in range(MOST_STEPS):
            parts = np.nan_to_num(self._distances(rows, current))
            extra = move_costs - parts[:, positions]
            cost = parts.sum(axis=1, keepdims=True) + extra
            row, move = np.nonzero(active[:, None] & (cost < distance[:, None]))
            if not len(row):
                return
            predicted = np.full(cost.shape, np.inf)
            predicted[row, move] = self.predict(self._moved(current[row], move))

            arrives = predicted < self.threshold
            nearest, improved = np.where(arrives, cost, np.inf).argmin(axis=1), arrives.any(axis=1)
            best[improved] = self._moved(current, nearest)[improved]
            distance[improved] = cost[each, nearest][improved]

            can_continue = ~arrives & (cost < distance[:, None])
            gain = (level[:, None] - predicted) / (np.maximum(extra, 1e-9) if thrifty else 1)
            gain = np.where(can_continue, gain, 0)
            step, active = gain.argmax(axis=1), gain.max(axis=1) > 0
            current, level = self._moved(current, step), predicted[each, step]
            level[~active] = 0

    def _moved(self, rows: Floats, moves: Integers) -> Floats:
        positions, values = self._moves
        moved = rows.copy()
        moved[np.arange(len(rows)), positions[moves]] = values[moves]
        return moved

    def _retreat(self, rows: Floats, best: Floats, position: int) -> None:
        """Take back as much of one feature's change as the threshold allows."""
        changed = np.flatnonzero(np.abs(best[:, position] - rows[:, position]) > 0)
        if not len(changed):
            return
        old, seen = rows[changed, position], self._observed[position]
        new, count = best[changed, position], 2 if self.layout.categorical[position] else RETREATS
        if self.layout.is_direction[position]:
            places = np.linspace(old, old + directions.turn(old, new), count, axis=1)
            places = seen.min() + (places - seen.min()) % 360
        else:
            places = np.linspace(old, new, count, axis=1)
        if np.all(seen == seen.round()):
            places = places.round()
        places = places.clip(seen.min(), seen.max())
        places[:, 0], places[:, -1] = old, new
        trials = np.repeat(best[changed], count, axis=0)
        trials[:, position] = places.ravel()
        arrives = self.predict(trials).reshape(places.shape) < self.threshold
        arrives[:, -1] = True  # where it is now, whatever this batch's rounding says
        best[changed, position] = places[np.arange(len(changed)), arrives.argmax(axis=1)]
