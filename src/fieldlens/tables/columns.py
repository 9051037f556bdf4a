"""What kind of thing a column holds, and its cells converted to that kind."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from fieldlens.core import keys_of
from fieldlens.errors import Check
from fieldlens.tables.cells import (
    BLANKS,
    as_text,
    examples,
    is_text,
    sample,
    spelling_key,
    tidy,
    without_blanks,
)
from fieldlens.tables.options import Notation
from fieldlens.tables.values import censoring, dates, numbers, numeric_times
from fieldlens.tables.values.missing import (
    check_shared_codes,
    numbers_among,
    without_missing_numbers,
    without_missing_texts,
)
from fieldlens.tables.values.numbers import holds
from fieldlens.tables.values.suffixes import bare

# A time of day is held as hours since midnight. A label is text in which NA is a name.
Kind = Literal["number", "date", "time of day", "text", "label"]

_WHOLE = re.compile(r"(?<=\d)\.0+$")


@dataclass(frozen=True)
class Converted:
    values: pd.Series
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class RawTable:
    """Cells that are yet to be converted. Only the columns in `kinds` count, in that order."""

    cells: pd.DataFrame
    kinds: dict[str, Kind]
    notation: Notation

    def of_kind(self, kind: Kind) -> list[str]:
        return [name for name in self.kinds if self.kinds[name] == kind]

    def without(self, names: Collection[str]) -> Self:
        return replace(self, kinds={it: kind for it, kind in self.kinds.items() if it not in names})

    def numbers(self, cells: pd.Series) -> pd.Series:
        """Some cells of a column, read as numbers."""
        return convert(cells, "number", self.notation).values


def kind_of(cells: pd.Series, notation: Notation) -> Kind:
    if cells.dtype.kind == "M" or dates.follow_format(cells, notation.time_format):
        return "date"
    some = without_missing_texts(sample(cells), notation).dropna()
    if len(some) < 100:
        some = sample(without_missing_texts(cells, notation))
    if is_text(some) and not some.empty:
        if not some.str.contains("[0-9０-９]").any():
            return "text"
        if dates.read_iso(some) is not None:
            return "date"
        numeric = numbers.are_numbers(bare(some))
        # The second test sees measurements among many cells of one word, such as ND.
        if numeric.mean() < 0.5 and some[numeric].nunique() < 4 * some[~numeric].nunique():
            some = some.iloc[:: len(some) // 100 + 1]
            if dates.are_clocks(some).mean() >= 0.8:
                return "time of day"
            return "date" if dates.are_dates(some).mean() >= 0.5 else "text"
    if numeric_times.may_be_dates(some):
        plain = Notation(decimal="point", missing=notation.missing)
        if numeric_times.are_dates(_numbers(numeric_times.runs_of_rows(cells), plain)):
            return "date"
    return "number"


def settled(notation: Notation, table: pd.DataFrame, kinds: Mapping[str, Kind]) -> Notation:
    """The notation, with the decimal mark and the order of dates that the table as a whole shows.

    They decide for a column that shows neither by itself.
    """
    marks, orders = set(), set()
    for name, kind in kinds.items():
        if is_text(table[name]) and kind == "number":
            marks |= numbers.marks_shown(without_blanks(sample(table[name])))
        elif is_text(table[name]) and kind == "date":
            orders |= dates.orders_shown(table[name])
    values = keys_of(notation, Notation)
    if len(marks) == 1:
        values["decimal"] = marks.pop()
    if len(orders) == 1 and notation.date_order != "year_first":
        values["date_order"] = orders.pop()
    return Notation(**values)


def convert(
    cells: pd.Series, kind: Kind, notation: Notation, levels: Sequence[str] = ()
) -> Converted:
    """The column's values. Text takes the spelling of the known `levels`."""
    if kind in ("text", "label"):
        return _labels(cells, notation, levels, keep_na=kind == "label")
    cells = without_missing_texts(cells, notation)
    if kind == "number":
        return _measurements(cells, notation)
    if kind == "date":
        values = dates.without_placeholders(_dates(cells, notation))
    else:
        values = _clocks(cells, notation)
    return Converted(values, _unread(cells, values, kind, notation))


def _measurements(cells: pd.Series, notation: Notation) -> Converted:
    written, censored = censoring.restored(cells, _raw_numbers(cells, notation), notation)
    values = without_missing_numbers(written, notation)
    unread = _unread(cells, values, "number", notation)
    return Converted(values, censored + unread + check_shared_codes(written, values, notation))


def _numbers(cells: pd.Series, notation: Notation) -> pd.Series:
    return without_missing_numbers(_raw_numbers(cells, notation), notation)


def _raw_numbers(cells: pd.Series, notation: Notation) -> pd.Series:
    if cells.dtype.kind in "fiu":
        return cells.astype(float)
    return numbers.parse_numbers(bare(as_text(cells)), notation.decimal)


def _are_numeric(cells: pd.Series) -> bool:
    return not is_text(cells) or numbers.are_numbers(sample(cells)).mean() > 0.5


def _dates(cells: pd.Series, notation: Notation) -> pd.Series:
    if cells.dtype.kind == "M":
        stamps = cells if cells.dt.tz is None else cells.dt.tz_convert("UTC")
        return stamps.dt.as_unit("us")
    if notation.time_format and dates.follow_format(cells, notation.time_format):
        return dates.by_format(cells, notation.time_format)
    if _are_numeric(cells):
        stamps = numeric_times.numbers_as_dates(_numbers(cells, notation))
        return pd.Series(pd.NaT, cells.index, numeric_times.UNIT) if stamps is None else stamps
    return dates.parse_dates(cells, notation.date_order, notation.timezone)


def _clocks(cells: pd.Series, notation: Notation) -> pd.Series:
    if cells.dtype.kind == "M":
        return (cells - cells.dt.normalize()) / pd.Timedelta(hours=1)
    if _are_numeric(cells):
        return numeric_times.numbers_as_hours(_numbers(cells, notation))
    return dates.parse_clocks(cells)


def _unread(
    cells: pd.Series, values: pd.Series, kind: Kind, notation: Notation
) -> tuple[Check, ...]:
    """A check on the cells that became missing although the config does not say that they are."""
    if not values.hasnans:
        return ()
    lost = cells[values.isna() & cells.notna()]
    if not lost.empty and (declared := numbers_among(notation.missing_in(cells.name))):
        lost = lost[~holds(_raw_numbers(lost, notation), declared)]
    if lost.empty:
        return ()
    remedy = "If they mean that, list them in dataset.missing."
    if kind == "number" and (for_censored := censoring.remedy(lost, notation)):
        remedy = for_censored
    elif kind == "number" and len(lost) > 0.05 * len(cells):
        remedy += " If the column holds categories, list it in dataset.categorical."
    message = (
        f"Column '{cells.name}': {len(lost):,} of {len(cells):,} cells hold no usable {kind} "
        f"({examples(lost)}) and are read as missing. {remedy}"
    )
    return (Check("unreadable_cells", message),)


def _labels(
    cells: pd.Series, notation: Notation, levels: Sequence[str], keep_na: bool
) -> Converted:
    """Each text under its commonest spelling."""
    codes, distinct = pd.factorize(cells)
    texts = [_label(text) for text in as_text(pd.Series(distinct))]
    # `as_text` writes the number 1.234 as 1.2340, which names another group than the text 1.234.
    # Runs stored before 0.3.0 have that spelling among their levels.
    known = set(levels)
    texts = [
        _label(str(cell)) if isinstance(cell, float) and text not in known else text
        for cell, text in zip(distinct, texts, strict=True)
    ]
    keys = [spelling_key(text) or text for text in texts]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    spelling: dict[str, str | None] = {
        keys[at]: texts[at] for at in np.argsort(counts, stable=True)
    }
    merged = [text for text, key in zip(texts, keys, strict=True) if spelling[key] != text]
    spelling |= {spelling_key(level): level for level in levels}
    missing = [_label(str(value)) for value in notation.missing_in(cells.name)]
    missing += [] if keep_na else BLANKS
    spelling |= dict.fromkeys(["", *map(spelling_key, missing)])
    labels = pd.array([spelling[key] for key in keys], "str").take(codes, allow_fill=True)
    values = pd.Series(labels, cells.index, name=cells.name)
    if not (merged := [text for text in merged if spelling[spelling_key(text) or text]]):
        return Converted(values)
    message = (
        f"Column '{cells.name}': texts that differ only in letter case or a final period count as "
        f"one, such as '{merged[0]}' and '{spelling[spelling_key(merged[0])]}'."
    )
    return Converted(values, (Check("spellings_merged", message),))


def _label(text: str) -> str:
    text = tidy(text)
    if len(text) > 1 and text[0] == text[-1] == '"':  # quoted after a space, so left by the parser
        text = text[1:-1]
    whole = _WHOLE.sub("", text)
    return whole if whole.lstrip("-").isdigit() else text
