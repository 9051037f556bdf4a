"""The columns, such as a station's name, on which the rows of two tables are matched."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import pandas as pd

from fieldlens.data.columns.categories import is_id
from fieldlens.data.dataset import TIME
from fieldlens.tables.cells import as_text, by_distinct, spelling_key
from fieldlens.tables.columns import Kind, kind_of
from fieldlens.tables.options import Notation

Pair = tuple[str, str]  # a column of the main table, and its counterpart in the joined one
_MOST_NAMES = 200_000  # a column with more different values is a key only if the config says so


def match_keys(cells: pd.Series) -> pd.Series:
    """The same for "Évry-Nord" and "evry nord", and for 007 and 7.0."""

    def key(text: str) -> str:
        text = unicodedata.normalize("NFKD", spelling_key(text))
        if re.fullmatch(r"-?\d+([.,]\d+)?", text):
            return re.sub(r"^0+(?=\d)|\.0+$", "", text.replace(",", "."))
        # A mark between digits stays, so that the plots 1-11 and 11-1 remain two.
        return re.sub(r"(?<!\d)[\W_]+|[\W_]+(?!\d)", "", text) or text

    return by_distinct(cells, lambda distinct: as_text(distinct).map(key).astype("str"))


@dataclass(frozen=True)
class Side:
    """One of the two tables of a join."""

    cells: pd.DataFrame
    times: pd.Series | None = None

    def keys(self, columns: Sequence[str]) -> pd.DataFrame:
        """The columns' match keys, then the time, in the rows that have them all."""
        keys = {f"key {at}": match_keys(self.cells[name]) for at, name in enumerate(columns)}
        if self.times is not None:
            keys[TIME] = self.times.dt.as_unit("us")
        return pd.DataFrame(keys, self.cells.index).dropna()

    def repeats(self, columns: Sequence[str]) -> int:
        """Rows that these columns and the time do not tell from an earlier one."""
        keys = self.keys(columns)
        return int(keys.duplicated().sum()) if keys.shape[1] else len(keys) - 1


def matches(wanted: pd.DataFrame, offered: pd.DataFrame, seconds: float) -> pd.Series:
    """For each row of wanted keys, the index of its match, which may be so many seconds older."""
    by = [name for name in wanted if name != TIME]
    wanted, offered = wanted.assign(ours=wanted.index), offered.assign(theirs=offered.index)
    if TIME in wanted:
        tolerance = pd.Timedelta(seconds=seconds).round("us").as_unit("us")
        wanted, offered = wanted.sort_values(TIME), offered.sort_values(TIME)
        matched = pd.merge_asof(wanted, offered, on=TIME, by=by or None, tolerance=tolerance)
    else:
        matched = wanted.merge(offered, on=by)
    return matched.set_index("ours")["theirs"]


def described(keys: pd.DataFrame) -> str:
    parts = [
        f"times from {values.min()} to {values.max()}"
        if name == TIME
        else f"names such as {', '.join(values.unique()[:3])}"
        for name, values in keys.items()
    ]
    return " and ".join(parts) if len(keys) else "none that can be read"


def found_pairs(ours: Side, theirs: Side, group: Sequence[str]) -> list[Pair]:
    """Columns that hold the same names: the group, and others that tell the joined rows apart."""
    ranks = {}
    for (our, their), (is_text, share) in _overlaps(ours.cells, theirs.cells, group).items():
        is_group = our in group or (is_text and ours.repeats([our]) < ours.repeats([]) / 2)
        is_namesake = spelling_key(our) == spelling_key(their)
        # Stations 1, 2 and 3 are among the values of any count, so numbers need their name too.
        is_sure = is_group and (is_namesake or (is_text and ours.times is not None))
        repeats = theirs.repeats([their])
        ranks[our, their] = is_sure, -repeats, is_group, is_text, is_namesake, share
    pairs: dict[str, str] = {}
    for our, their in sorted(ranks, key=ranks.__getitem__, reverse=True):
        used = list(pairs.values())
        if our in pairs or their in used:
            continue
        is_needed = theirs.repeats([*used, their]) < theirs.repeats(used)
        if is_needed or (ranks[our, their][0] and not pairs):
            pairs[our] = their
    return list(pairs.items())


def _overlaps(
    ours: pd.DataFrame, theirs: pd.DataFrame, group: Sequence[str]
) -> dict[Pair, tuple[bool, float]]:
    """For columns that have most of their names in common: whether they are text, and the share."""
    our_names, their_names = (cache(partial(_names, table)) for table in (ours, theirs))
    our_kinds, found = _key_kinds(ours), {}
    for our, their in product(our_kinds, _key_kinds(theirs)):
        is_text = our_kinds[our] == "text"
        if is_text or our in group or is_id(our) or spelling_key(our) == spelling_key(their):
            mine, other = our_names(our), their_names(their)
            if (share := len(mine & other) / max(1, min(len(mine), len(other)))) >= 0.5:
                found[our, their] = (is_text, share)
    return found


def _key_kinds(table: pd.DataFrame) -> dict[str, Kind]:
    kinds = {name: kind_of(table[name], Notation()) for name in table}
    return {name: kind for name, kind in kinds.items() if kind in ("text", "number")}


def _names(table: pd.DataFrame, column: str) -> set[str]:
    distinct = table[column].dropna().drop_duplicates()
    return set(match_keys(distinct)) if len(distinct) <= _MOST_NAMES else set()
