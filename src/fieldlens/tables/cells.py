"""Cells as text: the one form in which every kind of file is handed to the parsers."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fieldlens.core import sample_rows
from fieldlens.errors import folded

SAMPLE_CELLS = 1000
_BLANKS = ("NA", "N/A", "N.A.", "#N/A", "NaN", "NaT", "<NA>", "Null", "-", "--", "---", "–", "—")
BLANKS = sorted({spell(blank) for blank in _BLANKS for spell in (str, str.lower, str.upper)})
NUMERIC = re.compile(r"[-+−(<>]?[.,]?\d[\d.,:/eETZ+\-\s)]*")  # a number, a date or a time
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")


def tidy(text: object) -> str:
    """Text with composed accents, single spaces and nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(text))).split())


def spelling_key(text: object) -> str:
    """What stays the same when people retype a name."""
    return folded(unicodedata.normalize("NFKC", tidy(text))).rstrip(".")


def among(columns: Iterable[str], wanted: Iterable[object]) -> list[str]:
    """The columns that have one of these names, however it is retyped. A name may match none."""
    keys = set(map(spelling_key, wanted))
    return [name for name in columns if spelling_key(name) in keys]


def words(name: str) -> set[str]:
    """The words of a column's name, such as gps and lat for "GpsLat (°)"."""
    return set(re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def has_word(name: object, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words(str(name))))


@lru_cache(4096)
def is_word(cell: str) -> bool:
    return cell not in BLANKS and not NUMERIC.fullmatch(cell)


def cell_text(value: Any) -> str | None:
    """A typed cell, written so that the parsers read the same value back."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return None
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")
        # With a fourth decimal, 1.234 cannot be taken for a thousand.
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def trimmed(cells: pd.Series) -> pd.Series:
    """Without the spaces around each text; a cell of spaces is missing."""
    texts = pa.chunked_array(pa.array(cells.array))
    if any(map(_may_hold_spaces, texts.chunks)):
        texts = pc.utf8_trim_whitespace(texts)
    return _like(cells, _nulled(texts, pc.equal(pc.binary_length(texts), 0)))


def _may_hold_spaces(texts: pa.Array) -> bool:
    """As signed bytes, ASCII spaces and everything beyond ASCII lie at or below 32."""
    return np.frombuffer(texts.buffers()[2] or b"", np.int8).min(initial=127) <= ord(" ")


def _nulled(texts: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, None, texts) if pc.any(where).as_py() else texts


def _like(cells: pd.Series, texts: pa.Array) -> pd.Series:
    return pd.Series(pd.array(texts, "str"), cells.index, name=cells.name, copy=False)


def as_text(cells: pd.Series) -> pd.Series:
    if is_text(cells):
        return cells
    return trimmed(pd.Series(map(cell_text, cells), cells.index, "str", cells.name))


def without_blanks(cells: pd.Series, blanks: Sequence[str] = BLANKS) -> pd.Series:
    if not is_text(cells):
        return cells
    texts = pa.array(cells.array)
    return _like(cells, _nulled(texts, pc.is_in(texts, pa.array(blanks, texts.type))))


def sample(cells: pd.Series) -> pd.Series:
    """Filled cells from all over the column."""
    return cells.iloc[sample_rows(np.flatnonzero(cells.notna()), SAMPLE_CELLS, 0)]


def varies(cells: pd.Series) -> bool:
    filled = cells.dropna()
    return len(filled) > 0 and bool((filled != filled.iloc[0]).any())


def by_distinct(cells: pd.Series, parse: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """`parse` of each cell, computed once for each different one."""
    codes, distinct = pd.factorize(cells)
    parsed = parse(pd.Series(distinct, name=cells.name))
    return pd.Series(parsed.array.take(codes, allow_fill=True), cells.index, name=cells.name)


def captures(cells: pd.Series, pattern: str) -> pd.DataFrame:
    """`str.extract` for a pattern of named groups that matches whole cells, at Arrow's speed."""
    found = pc.extract_regex(pa.array(cells, pa.large_string()), f"(?i)^(?:{pattern})$")
    parts = {
        field.name: pd.array(part, "str")
        for field, part in zip(found.type, found.flatten(), strict=True)
    }
    return pd.DataFrame(parts, cells.index).apply(trimmed) if len(cells) else pd.DataFrame(parts)


def examples(cells: pd.Series) -> str:
    """The commonest few of these cells, for a message."""
    commonest = as_text(cells).value_counts().index[:3]
    return ", ".join(f"'{tidy(text)[:30]}'" for text in commonest)
