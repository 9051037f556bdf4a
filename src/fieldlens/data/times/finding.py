"""Which columns give the rows' time when the config names none."""

import re
import warnings
from collections.abc import Collection
from dataclasses import replace

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fieldlens.data.times.clocks import clock_of
from fieldlens.data.times.columns import TimeColumns
from fieldlens.data.times.parts import part_called
from fieldlens.data.times.possible import PossibleTime
from fieldlens.data.times.search import TimeSearch
from fieldlens.errors import UserError
from fieldlens.tables.cells import as_text, sample, without_blanks, words
from fieldlens.tables.columns import Kind, RawTable, convert
from fieldlens.tables.options import Notation
from fieldlens.tables.values import dates
from fieldlens.tables.values.numeric_times import DATE_WORDS, is_steady, moving_steps, runs_of_rows

_LEAST_FILLED = 0.8  # a found time costs the rows that lack it
_SAME_TREND = 0.9999  # correlation with the time
# Patterns that the values cannot prove, and that pandas does not guess.
_DOUBTFUL_FORMATS = ("%y%m%d", "%d%m%y", "%m%d%y", "%Y-%j", "%Y%m%d%H:%M")


def time_options(raw: RawTable, excluded: Collection[str] = ()) -> list[TimeColumns]:
    """Each different time that the table offers."""
    cells, pattern = raw.cells, raw.notation.time_format
    if pattern:
        formatted = {name for name in raw.kinds if dates.follow_format(cells[name], pattern)}
        if not formatted:
            raise UserError(
                f"dataset.time_format: no column is written like '{pattern}'. If several columns "
                "are, joined by spaces, list them in dataset.time."
            )
        raw = raw.without(set(raw.of_kind("date")) - formatted)
    found = _varying_candidates(raw)
    if not found and (days := raw.of_kind("date")):  # such as the day of the export
        found = _varying_candidates(raw.without(days))
    if not found:  # dates that cannot be read must not pass for a table without time
        return list(filter(None, (_unread_dates(cells[it], raw.kinds[it]) for it in raw.kinds)))
    found = [each for each in found if not each.parts.keys() & excluded] or found
    options, runs = [], runs_of_rows(cells)
    while found:
        main = min(found, key=lambda each: _preference(each, runs)) if found[1:] else found[0]
        same = [each for each in found if each is main or _adds_nothing(each, main)]
        repeats = [name for each in same for name in each.parts if name not in main.parts]
        numbers = raw.without(main.parts).of_kind("number")
        repeats += [name for name in numbers if _counts_time(runs[name], main, raw.notation)]
        share = main.stamps.notna().mean()  # of none, the column's own error says more
        options.append(TimeColumns(main.parts, tuple(repeats), not 0 < share < _LEAST_FILLED))
        found = [each for each in found if each not in same]
    return options


def with_repeats(time: TimeColumns, raw: RawTable) -> TimeColumns:
    """A declared time, with the other columns that give it again."""
    if "text" in time.parts.values() or not raw.without(time.parts).of_kind("date"):
        return time
    for option in time_options(raw):
        if time.parts.keys() & (same := {*option.parts, *option.repeats}):
            return replace(time, repeats=tuple(sorted(same - time.parts.keys())))
    return time


def _varying_candidates(raw: RawTable) -> list[PossibleTime]:
    varying = [each for each in TimeSearch(raw).candidates() if each.stamps.nunique() != 1]
    return [each for each in varying if _is_filled(raw.cells[each.first.column])]


def _unread_dates(cells: pd.Series, kind: Kind) -> TimeColumns | None:
    """The column, if its name or a likely pattern says that it holds dates."""
    name = str(cells.name)
    is_named = bool(words(name) & DATE_WORDS)
    if not (is_named or kind == "text") or (some := as_text(sample(cells))).nunique() < 2:
        return None
    if not (is_named or re.search(r"\d:\d\d.*\d{4}|\d{4}.*\d:\d\d", some.iloc[0])):
        return None
    with warnings.catch_warnings(action="ignore"):  # about the order of day and month
        guessed = guess_datetime_format(some.iloc[0]) if kind == "text" else None
    formats = [guessed, *_DOUBTFUL_FORMATS] if some.str.len().min() >= 6 else []
    read = {form: dates.by_format(some, form) for form in formats if form}
    spans = {form: each.max() - each.min() for form, each in read.items() if each.notna().all()}
    if not (_is_filled(cells) and (spans or (is_named and kind == "text"))):
        return None
    likely = min(spans, key=spans.__getitem__, default=None)
    return TimeColumns({name: "date"}, is_usable=False, likely_format=likely)


def _counts_time(cells: pd.Series, time: PossibleTime, notation: Notation) -> bool:
    """Whether a column such as "decimal date" is the time again, and so only a trend."""
    name = str(cells.name)
    if not (part_called(name) or words(name) & {*DATE_WORDS, "time", "day", "year"}):
        return False
    marked = replace(notation, decimal=notation.decimal or "point")
    numbers = convert(cells, "number", marked).values
    elapsed = (time.stamps - time.stamps.min()).dt.total_seconds()
    return bool(numbers.nunique() > 2 and numbers.corr(elapsed) > _SAME_TREND)


def _is_filled(cells: pd.Series) -> bool:
    return bool(without_blanks(runs_of_rows(cells)).notna().mean() >= 0.5)


def _naive(found: PossibleTime) -> pd.Series:
    return found.stamps.dt.tz_localize(None)


def _preference(found: PossibleTime, runs: pd.DataFrame) -> tuple[bool, int, bool, float]:
    """A filled and detailed time first, then the local one, then the start of a period."""
    stamps = _naive(found).dropna()
    is_sparse = len(stamps) < _LEAST_FILLED * len(found.stamps)
    is_coarse = int((stamps == stamps.dt.normalize()).all())
    is_utc = clock_of(found.stamps, runs[found.first.column]).offsets == [0]
    is_universal = is_utc or bool(words(found.first.column) & {"utc", "gmt"})
    return is_sparse, is_coarse, is_universal, stamps.astype("int64").mean()


def _adds_nothing(other: PossibleTime, main: PossibleTime) -> bool:
    """Whether `other` keeps pace with `main`, or is a rare date beside a regular series."""
    both = pd.DataFrame({"main": _naive(main), "other": _naive(other)}).dropna()
    if len(both) < 2:
        return False
    if (both["main"].dt.normalize() == both["other"]).mean() >= 0.9:
        return True
    apart, span = both["other"] - both["main"], both["main"].max() - both["main"].min()
    if apart.quantile(0.95) - apart.quantile(0.05) <= span / 20:
        return True
    is_rare = 10 * both["other"].nunique() <= both["main"].nunique()
    return is_rare and is_steady(moving_steps(main.stamps))
