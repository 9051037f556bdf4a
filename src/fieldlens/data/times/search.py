"""The search for columns that are the parts of a time.

It starts at a date or a year and adds ever finer parts. A column can be a part if its values lie in
that part's range, and either its name or its way of counting says so.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from fieldlens.data.times.parts import Part, abbreviates, part_called
from fieldlens.data.times.possible import PossibleTime
from fieldlens.errors import UserError
from fieldlens.tables.columns import RawTable, convert
from fieldlens.tables.values import dates
from fieldlens.tables.values.numeric_times import UNIT, hour_form, numbers_as_hours, runs_of_rows

_REACH = 6  # columns from the date or year, within which a part needs no name
_FINER: dict[Part, tuple[Part, ...]] = {
    "year": ("month", "dayofyear"),
    "month": ("day",),
    **dict.fromkeys(("day", "dayofyear", "date"), ("hour",)),
    "hour": ("minute",),
    "minute": ("second",),
}
_RANGES = {"month": (1, 12), "day": (1, 31), "dayofyear": (0, 367), "hour": (0, 24.99)}


class TimeSearch:
    def __init__(self, raw: RawTable, is_declared: bool = False) -> None:
        """With `is_declared`, the user says that the table's columns are the time."""
        self.cells, self.kinds, self.is_declared = runs_of_rows(raw.cells), raw.kinds, is_declared
        self.notation = replace(raw.notation, date_order=raw.notation.date_order or "day_first")
        self._places = {name: place for place, name in enumerate(self.kinds)}
        self._said = {name: part_called(name) for name in self.kinds}
        self._values, self._part = cache(self._read), cache(self._read_as)

    def candidates(self) -> list[PossibleTime]:
        """The best reading that starts at each date; or, without dates, the best of any year."""
        days = [name for name, kind in self.kinds.items() if kind == "date"]
        starts = days or filter(self._holds_years, self.kinds)
        readings = [each for name in starts for each in self._from(name)]
        readings.sort(key=lambda each: each.merit(self.is_declared), reverse=True)
        if not days:
            return readings[:1]
        # A clock belongs to one date, so that a date of processing does not pass for a time.
        best: dict[str, PossibleTime] = {}
        for each in readings:
            if not any(each.parts.keys() & other.parts for other in best.values()):
                best[each.first.column] = each
        return [best[day] for day in days]

    def _read(self, name: str) -> pd.Series:
        try:
            return convert(self.cells[name], self.kinds[name], self.notation).values
        except UserError:  # raised again if the column is used
            empty = UNIT if self.kinds[name] == "date" else "float"
            return pd.Series(np.nan, self.cells.index).astype(empty)

    def _read_as(self, name: str, part: Part) -> pd.Series:
        values, kind = self._values(name), self.kinds[name]
        if (part, kind) == ("hour", "number"):
            return numbers_as_hours(values)
        return dates.month_numbers(values) if kind == "text" else values

    def _holds_years(self, name: str) -> bool:
        if self.kinds[name] != "number" or self._said[name] not in ("year", None):
            return False
        if not (self.is_declared or self._said[name]):
            # A glance at the first cells, as a table may have thousands of columns.
            first = self.cells[name].head(20)
            pattern = r"(19|20)\d\d([.,]\d*)?"
            if self._places[name] < _REACH:
                pattern += r"|\d\d?(\.0)?"
            if not re.fullmatch(pattern, str(first.iloc[0])):
                return False
            if first.nunique() > 3 and not first.is_monotonic_increasing:
                return False
        years = self._values(name).dropna()
        return bool((years.between(1700, 2200) | years.isin(range(100))).mean() >= 0.95)

    def _from(self, name: str) -> Iterator[PossibleTime]:
        part: Part = "date" if self.kinds[name] == "date" else "year"
        is_named = part in ("date", self._said[name])
        first = PossibleTime(name, part, self._places[name], is_named, self._values(name))
        if part == "date" or self.is_declared or first.is_series_of_years():
            yield first
        stamps = first.stamps.dropna()
        # A date with times of its own needs no clock. Offsets may move all its midnights alike.
        if part == "year" or self.is_declared or (stamps - stamps.dt.normalize()).nunique() == 1:
            yield from self._finer(first)

    def _finer(self, coarse: PossibleTime) -> Iterator[PossibleTime]:
        taken, start = coarse.parts, coarse.first.place
        free = [name for name in self.kinds if name not in taken]
        for part, name in product(_FINER.get(coarse.part, ()), free):
            place, is_named = self._places[name], self._is_named(coarse, name, part)
            is_told = is_named or self.is_declared
            is_near = abs(place - start) <= _REACH and not self._said[name]
            if (is_told or is_near) and self._can_be(coarse, name, part):
                finer = PossibleTime(name, part, place, is_named, self._part(name, part), coarse)
                if is_told or finer.counts():
                    if self.is_declared or finer.is_credible():
                        yield finer
                    yield from self._finer(finer)

    def _is_named(self, coarse: PossibleTime, name: str, part: Part) -> bool:
        said, kind = self._said[name], self.kinds[name]
        if (part, kind) == ("hour", "time of day"):
            return True
        if kind == "number" and (said, part) == ("day", "dayofyear"):
            return bool(self._values(name).max() > 31)
        if kind == "number" and said == part == "hour":  # seconds are more often a duration
            return hour_form(self._values(name)) != "seconds"
        return said == part or (self._places[name] == coarse.place + 1 and abbreviates(name, part))

    def _can_be(self, coarse: PossibleTime, name: str, part: Part) -> bool:
        """Whether the column's values lie in the part's range."""
        kind = self.kinds[name]
        if kind != "number" and (part, kind) not in (("hour", "time of day"), ("month", "text")):
            return False
        # A fraction leaves no room for a finer part, though a named day's may repeat its hour.
        may_have_fraction = part != "minute" and coarse.is_named
        if not may_have_fraction and (coarse.values % 1).any():
            return False
        values = self._part(name, part).dropna()
        if not values.between(*_RANGES.get(part, (0, 60))).mean() >= 0.95:
            return False
        return part not in ("month", "day", "minute") or not (values % 1).any()
