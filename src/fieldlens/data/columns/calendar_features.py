"""The features, such as month and hour, that stand in for a date."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from fieldlens.data.roles import Roles, column_named, excluded_calendar
from fieldlens.data.spec import DatasetSpec
from fieldlens.data.times import Timing, calendar_part
from fieldlens.data.times.periods import period_of

_WITHIN_A_MONTH = ("day", "weekday", "hour")
# A column may count these from another start: Sunday as day 0, or the hours of another zone.
_CYCLES = {"weekday": 7, "hour": 24}
_COMPARED_ROWS = 500


def calendar_of(
    chosen: list[str], table: pd.DataFrame, roles: Roles, timing: Timing, spec: DatasetSpec
) -> dict[str, list[str]]:
    """The column and the part of each calendar feature that varies."""
    prefixes = {name: name for name in chosen if table[name].dtype.kind == "M"}
    if roles.features is None and timing.is_in_parts and roles.time[0] not in roles.excluded:
        prefixes[roles.time[0]] = "time"
    calendar = {}
    for name, prefix in prefixes.items():
        local = timing.local(table, name, spec.timezone)
        counts_months = name in roles.time and timing.parts in (["year"], ["year", "month"])
        has_days = not counts_months and period_of(local) in (None, "day")
        for part in spec.calendar:
            if has_days or part not in _WITHIN_A_MONTH:
                values, feature = calendar_part(local, part), f"{prefix}_{part}"
                if values.min() < values.max() and feature not in table:
                    calendar[feature] = [name, part]
    return calendar


def without_excluded(
    calendar: dict[str, list[str]], spec: DatasetSpec, columns: list[str]
) -> dict[str, list[str]]:
    names = excluded_calendar(spec, columns)
    excluded = {column_named(name, [*calendar, *columns], "exclude") for name in names}
    return {feature: source for feature, source in calendar.items() if feature not in excluded}


def with_calendar(
    chosen: list[str], table: pd.DataFrame, calendar: Mapping[str, list[str]]
) -> list[str]:
    """The features: those of a time in parts, then the chosen with each date's in its place."""
    features = [feature for feature, (column, _) in calendar.items() if column not in chosen]
    for name in chosen:
        own = [feature for feature, (column, _) in calendar.items() if column == name]
        features += own if table[name].dtype.kind == "M" else [name]
    return features


def restating(columns: pd.DataFrame, local: pd.Series, parts: Collection[str]) -> list[str]:
    """The columns that only repeat one of these parts of the time, or its day."""
    timed = np.flatnonzero(local.notna())
    rows = timed[:: len(timed) // _COMPARED_ROWS + 1]
    numbers = columns.iloc[rows].select_dtypes("float").apply(np.floor)
    found = pd.Series(False, numbers.columns)
    for part in {*parts, "day", "dayofyear"}:
        values = calendar_part(local.iloc[rows], part)
        if values.value_counts(normalize=True).max() > 0.9:  # too steady to prove anything
            continue
        ahead = numbers.sub(values, axis=0)
        if (cycle := _CYCLES.get(part)) and values.nunique() > 2:
            ahead = ahead.where((numbers >= 0) & (numbers <= cycle)) % cycle
            ahead -= ahead.median()
        found |= (ahead == 0).mean() >= 0.95
    return list(found.index[found])
