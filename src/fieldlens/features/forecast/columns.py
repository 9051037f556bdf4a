"""A forecast's features of one column, from its readings up to the issue time.

Most are differences from the latest value. They mean the same at any level, and where the history
has a gap they are zero, so nothing has to be imputed.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers, Span, row_means
from fieldlens.features.forecast.history import ROUNDING, Cut, History, Readings
from fieldlens.features.forecast.pace import DAY, Pace
from fieldlens.features.timeline import moved

Features = Iterator[tuple[str, Floats]]  # each with its name's suffix
NOW = Span(pd.Timedelta(0))
SHORT_WINDOW, LONG_WINDOW = 6, 24  # steps


@dataclass(frozen=True)
class Outlook:
    """The forecasts' view of a history: from their issue times, towards their valid times."""

    history: History
    issued: pd.Series
    valid: pd.Series
    horizon: Span
    pace: Pace
    has_network: bool
    _cuts: dict[tuple[Span, bool, bool], Cut] = field(default_factory=dict, init=False)

    def _cut(self, lag: Span = NOW, of_valid: bool = False, stale: bool = False) -> Cut:
        """`lag` before the issue or the valid time. `stale` goes back a reading's reach more."""
        if (key := (lag, of_valid, stale)) not in self._cuts:
            moments = moved(self.valid if of_valid else self.issued, lag, -1)
            moments = moments.where(moments < self.issued, self.issued)  # never a later one
            self._cuts[key] = self._until(moments, stale)
        return self._cuts[key]

    def _until(self, moments: pd.Series, stale: bool) -> Cut:
        moments = moved(moments, self.pace.length("slack"), 1)
        return self.history.until(moved(moments, self.pace.length("reach"), -stale))

    @property
    def now(self) -> Cut:
        return self._cut()

    def steps(self, count: int) -> Span:
        return self.pace.length("step") * count

    @cached_property
    def cycles(self) -> list[tuple[Span, int]]:
        return self.pace.cycles(self.horizon)

    @cached_property
    def windows(self) -> list[Span]:
        """The lengths of the target's trailing means, from the shortest."""
        step = self.pace.length("step").length
        whole = [cycle for cycle, _ in self.cycles]
        counted = [self.steps(count) for count in (SHORT_WINDOW, LONG_WINDOW)]
        ahead = [self.horizon] if self.horizon.length > 2 * LONG_WINDOW * step else []
        by_steps = {round(each.length / step): each for each in (*ahead, *counted, *whole)}
        return [by_steps[count] for count in sorted(by_steps)]

    @cached_property
    def memory(self) -> Span:
        """How far back the features look, within what the training rows spanned."""
        lags = [lag for cycle in self.cycles for lag in self._turns(*cycle)]
        spanned = [lag for lag in lags if lag.length <= self.pace.days * DAY.length]
        return max([self.windows[-1], *spanned], key=lambda lag: lag.length)

    def current(self, readings: Readings, lag: Span = NOW, of_valid: bool = False) -> Floats:
        """The reading at that moment: NaN in a gap."""
        return readings.latest(self._cut(lag, of_valid), self._cut(lag, of_valid, stale=True))

    def _network(self, readings: Readings, lag: Span = NOW) -> Floats:
        return readings.network_mean(self._cut(lag), self._cut(lag, stale=True))

    def last(self, readings: Readings) -> Floats:
        """The group's latest reading however old, or if it has none, the other groups' mean."""
        own = readings.latest(self.now)
        is_lacking = np.isnan(own)
        return np.where(is_lacking, self._network(readings), own) if is_lacking.any() else own

    def seasonal(self, readings: Readings) -> Floats:
        """The latest known value at the valid time's place in the cycle, or else the last one."""
        found = readings.latest(self.now)
        for lag in reversed(self._turns(*self.cycles[0])):
            earlier = self.current(readings, lag, of_valid=True)
            found = np.where(np.isnan(earlier), found, earlier)
        return found

    def _turns(self, cycle: Span, count: int) -> list[Span]:
        """How long before the valid time the latest turns of the cycle lie that are known."""
        first = math.ceil(round(self.horizon.length / cycle.length, 6))
        return [cycle * (first + turn) for turn in range(count)]

    def of_target(self, readings: Readings) -> Features:
        last = readings.latest(self.now)
        yield "last", last
        yield "gap", readings.age(self.now) // self.steps(1).length.total_seconds()
        yield from self._trends(readings, last, (1, 2, 3, 6), self.windows)
        for cycle, count in self.cycles:
            lags = self._turns(cycle, count)
            then = [self.current(readings, lag, of_valid=True) for lag in lags]
            if count > 1:
                yield f"usual{cycle}_vs_last", _difference(row_means(np.transpose(then)), last)
            if self.horizon != lags[0]:  # else these would be zero, or repeat the changes
                yield f"lag{lags[0]}_vs_last", _difference(then[0], last)
                starts = [self.current(readings, lag) for lag in lags]
                changes = np.subtract(then, starts)
                yield f"usual{cycle}_change", np.nan_to_num(row_means(changes.T))
        yield from self._of_network(readings, last, (1, 2, 3, 6))

    def of_predictor(self, readings: Readings) -> Features:
        yield "last", (last := self.last(readings))
        yield from self._trends(readings, last, (1,), self.windows[1:2])
        yield from self._of_network(readings, last, (1,))

    def of_stations(self, readings: Readings, stations: dict[str, np.ndarray]) -> Features:
        """Each station's current reading, given the mask of its rows, and the extremes of these."""
        last, columns = readings.latest(self.now), []
        for name, is_its in stations.items():
            its = Readings(self.history, np.where(is_its, readings.values, np.nan))
            columns.append(_difference(self._network(its), last))
            yield f"at_{name}_vs_last", columns[-1]
        if len(columns) > 2:
            yield "lowest_vs_last", np.min(columns, axis=0)
            yield "highest_vs_last", np.max(columns, axis=0)

    def at_valid_time(self, readings: Readings) -> Integers:
        """The row that gives a known column's value: the only look beyond the issue time."""
        return readings.latest_rows(*(self._until(self.valid, stale) for stale in (False, True)))

    def lacks_history(self, readings: Readings) -> np.ndarray:
        """Whether the target has no current reading, or began less than `memory` ago."""
        began = np.isnan(readings.latest(self._cut(self.memory)))
        return began | np.isnan(self.current(readings))

    def _trends(
        self, readings: Readings, last: Floats, counts: tuple[int, ...], windows: list[Span]
    ) -> Features:
        for lag in map(self.steps, counts):
            yield f"change{lag}", _difference(last, readings.latest(self._cut(lag)))
        for window in windows:
            mean = readings.mean(self.now, self._cut(window))
            yield f"mean{window}_vs_last", _difference(mean, last)

    def _of_network(self, readings: Readings, last: Floats, counts: tuple[int, ...]) -> Features:
        if self.has_network:
            network = self._network(readings)
            yield "network_vs_last", _difference(network, last)
            for lag in map(self.steps, counts):
                change = _difference(network, self._network(readings, lag))
                yield f"network_change{lag}", change


def _difference(values: Floats, others: Floats) -> Floats:
    """The difference: zero in a gap, and where it is only rounding, which a tree would split on."""
    is_same = np.isclose(values, others, rtol=ROUNDING, atol=0)
    return np.where(is_same, 0, np.nan_to_num(values - others))
