"""The columns that give the rows' time, and what each of those that the config names is."""

from dataclasses import dataclass, field, replace

from fieldlens.data.times.parts import Part, abbreviates, part_called, parts_by_position
from fieldlens.data.times.possible import PossibleTime
from fieldlens.data.times.search import TimeSearch
from fieldlens.errors import UserError, listing
from fieldlens.tables.cells import sample
from fieldlens.tables.columns import Kind, RawTable
from fieldlens.tables.values import dates
from fieldlens.tables.values.numeric_times import HourForm, counts_seconds, hour_form

_KEEP_ORDER = "or set dataset.time=none split=row_block, which keeps the rows' order."


@dataclass(frozen=True)
class TimeColumns:
    parts: dict[str, Part] = field(default_factory=dict)  # by column, coarsest first
    repeats: tuple[str, ...] = ()  # columns that give it again, such as the end of each period
    is_usable: bool = True
    likely_format: str | None = None  # of dates that could not be read

    def why_no_feature(self, column: str) -> str | None:
        """Calendar features stand in for these columns. A date keeps its time of day."""
        if column in self.repeats:
            return "repeats the time"
        kept = ("date", "hour") if "date" in self.parts.values() else ()
        is_replaced = column in self.parts and self.parts[column] not in kept
        return "part of the time" if is_replaced else None

    def kinds(self, raw: RawTable, form: HourForm | None) -> dict[str, Kind]:
        """How to convert each of the columns."""
        by_part: dict[Part, Kind] = {"date": "date", "text": "label"}
        if "date" in self.parts.values() or form != "hours":
            by_part["hour"] = "time of day"
        if "month" in map(self.parts.get, raw.of_kind("text")):
            by_part["month"] = "text"
        return {name: by_part.get(part, "number") for name, part in self.parts.items()}

    def hour_form(self, raw: RawTable) -> HourForm | None:
        """How the time of day is written, if that is as numbers."""
        for name in raw.of_kind("number"):
            if self.parts.get(name) == "hour":
                if "minute" in self.parts.values():
                    return "hours"
                return hour_form(raw.numbers(raw.cells[name].drop_duplicates()))
        return None


def declared_time(columns: list[str], raw: RawTable) -> TimeColumns:
    """What each column of `dataset.time` is."""
    first, time_format = columns[0], raw.notation.time_format
    if time_format and not dates.follow_format(raw.cells[first], time_format):
        return TimeColumns(dict.fromkeys(columns, "text"))
    is_number = raw.kinds[first] == "number"
    highest = raw.numbers(sample(raw.cells[first])).quantile(0.9) if is_number else 0
    own = replace(raw, kinds={name: raw.kinds[name] for name in columns})
    readings = TimeSearch(own, is_declared=True).candidates()
    if _lacks_year(columns, readings):
        raise UserError(
            f"dataset.time: {listing(columns)} cannot be dated without a year. Add a column of "
            f"years, and name it too; {_KEEP_ORDER}"
        )
    for found in readings:
        is_short_year = found.part == "year" and highest < 100
        if len(found.parts) == len(columns) and not is_short_year:
            return TimeColumns(found.parts)
    if raw.kinds[first] == "time of day" or (is_number and counts_seconds(first)):
        raise UserError(
            f"dataset.time: '{first}' gives a time of day or seconds, but no date. Name the date "
            f"too; {_KEEP_ORDER}"
        )
    if len(parts := parts_by_position(len(columns), not 1700 <= highest <= 2200)) < len(columns):
        raise UserError(f"dataset.time: none of {', '.join(columns)} holds years or dates.")
    return TimeColumns(dict(zip(columns, parts, strict=True)))


def _lacks_year(columns: list[str], readings: list[PossibleTime]) -> bool:
    """Whether the columns are named for finer parts, or a month and a day pass for a year's."""
    names = ["month" if abbreviates(name, "month") else part_called(name) for name in columns]
    if "year" in names:
        return False
    highest = {each.part: each.values.max() for found in readings for each in found.chain}
    is_month_and_day = highest.get("year", 99) <= 12 and highest.get("dayofyear", 99) <= 31
    is_named = all(names) and {"month", "day"} <= set(names) and "date" not in highest
    return is_month_and_day or is_named
