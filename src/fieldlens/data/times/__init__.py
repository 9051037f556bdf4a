"""When each row was measured, and the calendar features of a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.data.times.clocks import HOUR, Clock, clock_of, on_clock
from fieldlens.data.times.parts import Part, parts_by_position, stamps_from
from fieldlens.errors import UserError, listing
from fieldlens.tables.columns import convert, kind_of
from fieldlens.tables.options import Notation
from fieldlens.tables.values import dates
from fieldlens.tables.values.numeric_times import HourForm, numbers_as_hours
from fieldlens.tables.values.zones import to_utc

_ACCESSORS = {"weekday": "day_of_week", "dayofyear": "day_of_year"}
_MONTHS, _FEWEST_SWAPS = 12, 2
_WHOLE_TIME = "(the time from its parts)"  # a column that lasts until the context is made


def _offset_column(column: str) -> str:
    return f"{column} (hours ahead of UTC)"


@dataclass(frozen=True)
class Timing:
    """How a table writes its times. A few new rows could not show that by themselves."""

    parts: list[Part] = field(default_factory=list)  # of the time's columns; else by position
    hour_form: HourForm | None = None
    clocks: dict[str, Clock] = field(default_factory=dict)  # of dates, without dataset.timezone
    last_year: int | None = None  # later ones were written with two digits, and are a century back

    @property
    def is_in_parts(self) -> bool:
        """Whether there is a time, and no column of dates holds it."""
        return bool(self.parts) and self.parts[0] != "date"

    def applied(
        self, table: pd.DataFrame, cells: pd.DataFrame, time: Sequence[str], notation: Notation
    ) -> pd.DataFrame:
        """The converted table, read this way, with working columns for `local` and `of_rows`."""
        table = table.copy(deep=False)
        hour = dict(zip(self.parts, time, strict=False)).get("hour")
        is_plain = self.is_in_parts and self.hour_form == "hours"  # so converted as a number
        has_form = self.hour_form and not is_plain and hour in table
        if has_form and kind_of(cells[hour], notation) == "number":
            numbers = convert(cells[hour], "number", notation).values
            if not (hours := numbers_as_hours(numbers, self.hour_form)).max() >= 25:
                table[hour] = hours  # else these rows write it another way, and show which
        for name in self.clocks.keys() & set(table):
            table[name], offsets = self.clocks[name].read(table[name], cells[name])
            if offsets is not None:
                table[_offset_column(name)] = offsets
        if time and set(time) <= set(table):
            table[_WHOLE_TIME] = self._stamps(table[list(time)], notation)
        return self.in_their_century(table)

    def with_century(self, table: pd.DataFrame) -> Self:
        """Set `last_year` if two-digit years tore the record in two: 68 is 2068, and 69 is 1969."""
        if _WHOLE_TIME not in table or not table[_WHOLE_TIME].max().year >= 2060:
            return self
        years = np.unique(table[_WHOLE_TIME].dropna().dt.year)
        gaps = np.diff(years, append=years[-1])
        if not (1969 <= years[0] < 1980 and years[-1] <= 2068 and gaps.max() > 5):
            return self
        # New rows may come from years after the record's end, so the gap is mostly theirs.
        return replace(self, last_year=int(years[gaps.argmax() + 1]) - 1)

    def in_their_century(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.last_year is None:
            return table
        moved = {
            name: stamps.mask(stamps.dt.year > self.last_year, stamps - pd.DateOffset(years=100))
            for name, stamps in table.items()
            if stamps.dtype.kind == "M"
        }
        return table.assign(**moved)

    def without_working_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.drop(columns=[_WHOLE_TIME, *map(_offset_column, self.clocks)], errors="ignore")

    def _stamps(self, columns: pd.DataFrame, notation: Notation) -> pd.Series:
        """The time that the columns give together."""
        first, *others = (values for _, values in columns.items())
        if "text" in self.parts:
            return dates.by_format(
                first.str.cat(others, sep=" ") if others else first, str(notation.time_format)
            )
        parts = self.parts or parts_by_position(columns.shape[1], first.dtype.kind == "M")
        return stamps_from(dict(zip(parts, [first, *others], strict=True)))

    def local(self, table: pd.DataFrame, column: str, timezone: str | None) -> pd.Series:
        """A column of dates on its own clock; for any other part of the time, the whole time."""
        stamps = table[column if table[column].dtype.kind == "M" else _WHOLE_TIME]
        return on_clock(stamps, table.get(_offset_column(column)), timezone)

    def of_rows(
        self, table: pd.DataFrame, time: Sequence[str], groups: pd.Series, timezone: str | None
    ) -> tuple[pd.Series, pd.Series | None]:
        """Each row's time, in UTC if a zone is known; and its clock's offset, if it has one."""
        stamps = table[_WHOLE_TIME]
        if "hour" in self.parts and (no_hour := table[time[self.parts.index("hour")]].isna()).any():
            # A row without a time of day must not pass for the midnight that another row has.
            is_taken = (~no_hour).groupby([groups, stamps]).transform("any").eq(True)
            stamps = stamps.mask(no_hour & is_taken)
        local = on_clock(stamps, table.get(_offset_column(time[0])), timezone)
        if stamps.dt.tz:
            utc = stamps.dt.tz_convert(None)
        elif timezone:
            is_repeat = pd.DataFrame({"group": groups, "stamp": stamps}).duplicated()
            utc = to_utc(stamps, timezone, ~is_repeat.to_numpy())
            local = on_clock(utc.dt.tz_localize("UTC"), None, timezone)
        else:
            return stamps, None
        offsets = (local - utc) / HOUR
        return utc, offsets if offsets.any() else None


def clocks_of(table: pd.DataFrame, cells: pd.DataFrame, notation: Notation) -> dict[str, Clock]:
    """The clock of each column of dates. With `dataset.timezone`, that is the clock of all."""
    if notation.timezone:
        return {}
    return {
        name: clock_of(table[name], cells[name]) for name in table if table[name].dtype.kind == "M"
    }


def check_times(times: pd.Series, columns: Sequence[str]) -> None:
    if times.notna().mean() < 0.5:
        raise UserError(
            f"dataset.time: most rows have no readable time in {', '.join(columns)}. Name a column "
            "of dates, a date and a time of day, or parts such as [year,month,day,hour]; give "
            "their pattern, as in dataset.time_format='%Y-%j %H%M'; or set dataset.time=none."
        )
    _refuse_swapped(times.dropna(), columns)


def _refuse_swapped(times: pd.Series, columns: Sequence[str]) -> None:
    """A spreadsheet that expects the other order swaps day and month wherever it can."""
    is_back = times.diff() < pd.Timedelta(0)
    if not _FEWEST_SWAPS <= is_back.sum() < len(times) / 4:
        return
    day, month = times.dt.day, times.dt.month
    can_swap = day <= _MONTHS
    # These numbers sort as the dates would, with the swap undone.
    mended = 10_000 * times.dt.year + (100 * day + month).where(can_swap, 100 * month + day)
    steps_back = (times.dt.normalize().diff() < pd.Timedelta(0)).sum()
    is_mended = (mended.diff() < 0).sum() <= steps_back / 5
    if is_mended and steps_back >= _FEWEST_SWAPS and can_swap.mean() < 3 / 4:
        before, after = times.shift()[is_back].iloc[0], times[is_back].iloc[0]
        names = listing(f"'{name}'" for name in columns)
        raise UserError(
            f"Day and month seem swapped in {names} on the days up to the 12th, as a "
            f"spreadsheet can do: the time runs backwards {steps_back:,} times, as from "
            f"{before:%Y-%m-%d} to {after:%Y-%m-%d}. Mend the dates, or set dataset.time=none "
            "split=row_block. If they are right, sort the rows by them."
        )


def calendar_part(local: pd.Series, part: str) -> pd.Series:
    """Monday is weekday 0."""
    return getattr(local.dt, _ACCESSORS.get(part, part)).astype(float)
