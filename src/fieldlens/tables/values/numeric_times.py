"""Dates and times of day that are written as numbers, and how to tell them from measurements."""

from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from fieldlens.tables.cells import words

UNIT = "datetime64[us]"
DATE_WORDS = {"date", "datum", "fecha", "datetime", "timestamp", "дата", "日期"}
LEAST_STEPS = 10  # from row to row, before their order counts as evidence
Rows = TypeVar("Rows", pd.Series, pd.DataFrame)

# 18.5, 18.30, 1830, 183000, seconds since midnight, or a spreadsheet's fraction of a day.
HourForm = Literal["hours", "hh.mm", "hhmm", "hhmmss", "seconds", "fraction"]

_ELAPSED_WORDS = {"s", "sec", "secs", "seconds", "ms", "elapsed"}
_SPREADSHEET_EPOCH, _SPREADSHEET_DAYS = "1899-12-30", (18_264, 73_050)  # 1950 to 2100
_UNIX_SECONDS = (3e8, 4.1e9)  # 1979 to 2100


def add_hours(stamps: pd.Series, hours: pd.Series) -> pd.Series:
    return stamps + (hours * 3.6e6).round().to_numpy().astype("timedelta64[ms]")


def month_starts(years: pd.Series, months: pd.Series | int = 1) -> pd.Series:
    count = ((years - 1970) * 12 + months - 1).where(years.between(1700, 2200))
    starts = np.datetime64("1970-01") + count.to_numpy(float).astype("timedelta64[M]")
    return pd.Series(starts.astype(UNIT), years.index)


def days_of(years: pd.Series, months: pd.Series, days: pd.Series | int) -> pd.Series:
    """Midnight of each day; NaT where the calendar has no such day."""
    starts = month_starts(years, months)
    stamps = add_hours(starts, pd.Series(24.0 * (days - 1), years.index).clip(-24, 24 * 31))
    return stamps.where(stamps.dt.month == months)


def days_of_year(years: pd.Series, days: pd.Series) -> pd.Series:
    """Day 1 is 1 January. A record that ends at midnight may call that moment day 366 or 367."""
    return add_hours(month_starts(years), 24 * (days.where(days.between(0, 367)) - 1))


def hour_form(numbers: pd.Series) -> HourForm | None:
    """How these numbers give a time of day, if they can."""
    filled = numbers.dropna()
    hundredths, highest = (filled % 1 * 100).round(6), filled.max()
    if highest < 1:
        return "fraction"
    if not highest > 24.6:
        minutes = set(hundredths.unique())
        return "hh.mm" if minutes <= set(range(60)) and not minutes <= {0, 25, 50} else "hours"
    if filled.min() < 0:
        return None
    is_sexagesimal = (filled % 100 < 60).all() and (filled // 100 % 100 < 60).all()
    if highest <= 2400:
        return "hhmm" if is_sexagesimal and not hundredths.any() else None
    if is_sexagesimal and highest <= 240_000:
        return "hhmmss"
    return "seconds" if highest <= 86_400 else None


def numbers_as_hours(numbers: pd.Series, form: HourForm | None = None) -> pd.Series:
    """Hours since midnight. The form is found from the numbers unless it is given."""
    match form or hour_form(numbers):
        case "hours":
            return numbers
        case "hh.mm":
            return numbers // 1 + (numbers % 1 * 100).round(6) / 60
        case "hhmm":
            return numbers // 100 + numbers % 100 / 60
        case "hhmmss":
            return numbers // 10_000 + numbers // 100 % 100 / 60 + numbers % 100 / 3600
        case "seconds":
            return numbers / 3600
        case "fraction":
            return numbers * 24
    return numbers * np.nan


def numbers_as_dates(numbers: pd.Series) -> pd.Series | None:
    """Timestamps of 20240131, 202401311830, spreadsheet day numbers or Unix times, if they fit."""
    if (stamps := _compact_dates(numbers)) is not None:
        return stamps
    low, high = numbers.min(), numbers.max()
    if _SPREADSHEET_DAYS[0] <= low <= high <= _SPREADSHEET_DAYS[1]:
        epoch = pd.Series(pd.Timestamp(_SPREADSHEET_EPOCH), numbers.index, UNIT)
        return add_hours(epoch, numbers * 24).dt.round("s")
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= low / per_second <= high / per_second <= _UNIX_SECONDS[1]:
            stamps = pd.to_datetime(numbers * (1000 / per_second), unit="ms", utc=True)
            return stamps.dt.as_unit("us")
    return None


def _compact_dates(numbers: pd.Series) -> pd.Series | None:
    """Timestamps of YYYYMM, YYYYDDD, or YYYYMMDD with any of hours, minutes and seconds."""
    low, high = numbers.min(), numbers.max()
    for digits in (6, 7, 8, 10, 12, 14):
        if 19 * 10 ** (digits - 2) <= low <= high < 21 * 10 ** (digits - 2):
            break
    else:
        return None
    if digits < 8 and (numbers % 1).any():
        return None
    if digits == 6:
        stamps = days_of(numbers // 100, numbers % 100, 1)
    elif digits == 7:
        stamps = days_of_year(numbers // 1000, numbers % 1000)
    else:
        day, clock = divmod(numbers.round() * 10 ** (14 - digits), 10**6)
        is_valid = (clock <= 240_000) & (clock % 10_000 < 6000) & (clock % 100 < 60)
        midnights = days_of(day // 10_000, day // 100 % 100, day % 100)
        stamps = add_hours(midnights, numbers_as_hours(clock.where(is_valid), "hhmmss"))
    return stamps if stamps.count() == numbers.count() else None


def counts_seconds(name: str) -> bool:
    """Whether the column's name says that it counts seconds, as "Time (s)" does."""
    return bool(words(name) & _ELAPSED_WORDS)


def may_be_dates(cells: pd.Series) -> bool:
    """A quick first test, which spares most columns of numbers a closer look."""
    if words(str(cells.name)) & {*DATE_WORDS, "time"}:
        return True
    try:
        return float(str(cells.iloc[len(cells) // 2]).replace(",", ".")) >= _SPREADSHEET_DAYS[0]
    except (ValueError, IndexError):
        return False


def are_dates(numbers: pd.Series) -> bool:
    """Whether a column's numbers, in the order of its rows, are dates and not quantities."""
    name = words(str(numbers.name))
    if "id" in name or (stamps := numbers_as_dates(numbers)) is None:
        return False
    is_named = bool(name & {*DATE_WORDS, "time"})
    steps = moving_steps(stamps)
    is_ordered = len(steps) >= LEAST_STEPS and is_one_way(steps)
    is_named_or_steady = is_named or (is_ordered and is_steady(steps))
    if numbers.min() <= _SPREADSHEET_DAYS[1]:
        # Seconds since midnight or since the start lie in the range of day numbers too.
        if counts_seconds(str(numbers.name)):
            return False
        is_finer_than_seconds = (numbers.round(3) != numbers).any() and steps.abs().median() <= 7200
        is_series = is_finer_than_seconds and is_named_or_steady
        return bool(name & (DATE_WORDS - {"timestamp"}) or is_series)
    if stamps.dt.tz:  # any large number is some Unix time
        return is_named_or_steady
    is_beyond_chance = numbers.min() > 1e7 and numbers.nunique() >= LEAST_STEPS
    return is_named or is_beyond_chance or (is_ordered and stamps.dt.year.nunique() > 1)


def runs_of_rows(cells: Rows, count: int = 20, length: int = 250) -> Rows:
    """Runs of consecutive rows from all over the table, indexed by their positions."""
    if len(cells) <= count * length:
        return cells.reset_index(drop=True)
    starts = np.linspace(0, len(cells) - length, count).astype(int)
    rows = (starts[:, None] + np.arange(length)).ravel()
    return cells.iloc[rows].set_axis(rows)


def moving_steps(stamps: pd.Series) -> pd.Series:
    """The seconds from each row to the next, where they differ."""
    steps = stamps.dropna().diff().dt.total_seconds()
    return steps[steps.abs() > 0]


def is_one_way(steps: pd.Series) -> bool:
    """Whether nearly all steps go forward, or back. Each new site may start again."""
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= 0.9 * len(steps))


def regular_share(steps: pd.Series) -> float:
    """The share of steps that are about the usual one, as all months are."""
    return float((steps / steps.median()).between(0.85, 1.15).mean()) if len(steps) else 0.0


def is_steady(steps: pd.Series) -> bool:
    """Whether the steps go one way and are mostly alike, as a logger's do."""
    return is_one_way(steps) and regular_share(steps) >= 0.6
