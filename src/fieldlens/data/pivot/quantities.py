"""Noticing long format: one column of values that holds several quantities."""

import re
from contextlib import suppress

import pandas as pd

from fieldlens.data.occasions import codes_of, combined, count, occasion_keys
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import Doubt, UnclearFileError, UserError
from fieldlens.tables.cells import (
    among,
    as_text,
    has_word,
    is_text,
    spelling_key,
    without_blanks,
    words,
)
from fieldlens.tables.columns import convert, kind_of
from fieldlens.tables.options import Notation

_JUDGED_ROWS = 5000
_UNIT_WORDS = {"unit", "units", "uom", "einheit", "unité", "unite", "unidad", "eenheid"}
_VALUE_NAME = re.compile(
    r"val(ue|eur|or|ore)?|(mess)?wert|results?|conc(entration)?|measurement|reading"
)
_QUANTITY_NAME = re.compile(
    r"param\w*|pollu\w*|species|variable|determin[ae]nd|characteristic|analyte|quantity"
    r"|element|compon\w*|magnitud"
)
_STATION_NAME = re.compile(r"sites?|station\w*|location|gauge|well|sensor|device|city|route")
_QUANTITY = re.compile(
    r"(pm ?[\d.,]+|no[23x]?|o3|so[24]|co2?|nh[34]|ch4|po4|ph|rh|ws|wd|temp)( ?[(\[].*)?"
    r"|.*(temperat|humidity|pressure|wind |oxide|ozone|oxygen|nitr|phosph|ammoni|turbid|conduct).*"
)


def unit_column(columns: list[str], value: str) -> str | None:
    """The column that gives the values' unit. Of several, it is the nearest, or the next."""
    units = [name for name in columns if words(name) & _UNIT_WORDS and name != value]
    after = columns.index(value) + 0.25
    return min(units, key=lambda name: abs(columns.index(name) - after), default=None)


def unit_key(unit: str) -> str:
    """The same for µg/m³ and ug/m3."""
    return spelling_key(unit).replace("μ", "u").replace(" ", "")


def refuse_mixed_target(cells: pd.DataFrame, spec: DatasetSpec) -> None:
    """Stop if the target holds several quantities, unless the config already tells them apart."""
    if spec.target is None or not (found := among(list(cells), [spec.target])):
        return
    target = found[0]
    rows = cells.sample(_JUDGED_ROWS, random_state=0) if len(cells) > _JUDGED_ROWS else cells
    sizes = pd.Series(float("nan"), rows.index)
    with suppress(UserError):  # the target's own faults are reported when it is read
        sizes = convert(rows[target], "number", spec).values.abs()
    signs = {name: _signs(cells, rows[name], sizes.rename(target), spec) for name in rows}
    if not (columns := [name for name in signs if signs[name]]):
        return
    declared = [*listed(spec.group), *(spec.features or ()), *(name for name, *_ in spec.where)]
    if among(columns, declared):
        return
    best = max(columns, key=signs.__getitem__)
    counts = convert(cells[best], "label", spec).values.value_counts(sort=False)
    names = counts.sort_values(ascending=False, kind="stable").index
    message = (
        f"The target '{target}' seems to mix the {len(names)} quantities that '{best}' names: "
        f"{', '.join(names[:10])}. With dataset.pivot each becomes a column, and any of them can "
        "be dataset.target. If it is one quantity, set dataset.pivot=none."
    )
    keys = {"dataset.pivot": [best, target], "dataset.target": names[0]}
    raise UnclearFileError(Doubt(message, keys))


def _signs(cells: pd.DataFrame, labels: pd.Series, sizes: pd.Series, spec: DatasetSpec) -> int:
    """How many signs show that the labels name quantities, or 0 if they do not suffice.

    No sign suffices by itself: stations differ in level too, and a column of pollutants may only
    say which was the worst.
    """
    name, target = str(labels.name), str(sizes.name)
    is_named_so = has_word(name, _QUANTITY_NAME)
    if name == target or not (is_text(labels) or is_named_so):
        return 0
    if not 2 <= labels.nunique() <= min(len(labels) / 3, 500):
        return 0
    unit = unit_column(list(cells), target)
    if name == unit or not (is_named_so or kind_of(labels, spec) == "text"):
        return 0
    levels = as_text(labels.dropna().drop_duplicates()).str.casefold()
    known = sum(bool(_QUANTITY.fullmatch(level)) for level in levels)
    are_known = known >= max(2, len(levels) / 3)
    sets_unit = unit is not None and _sets_unit(labels, cells.loc[labels.index, unit])
    medians = sizes.groupby(labels).median()
    scales_differ = bool(medians.max() > 10 * medians.min())
    is_value = has_word(target, _VALUE_NAME)

    if are_known or sets_unit:
        suffice = is_value or (are_known and sets_unit) or _read_together(cells, name, target, spec)
    elif is_named_so and is_value:
        suffice = True
    else:
        is_odd = scales_differ and not has_word(name, _STATION_NAME)
        suffice = is_odd and _read_together(cells, name, target, spec, alone=True)
    return suffice * (2 * are_known + is_named_so + sets_unit + scales_differ)


def _sets_unit(labels: pd.Series, units: pd.Series) -> bool:
    """Whether the units are several, and follow from the labels."""
    if kind_of(units, Notation()) != "text":
        return False
    units = without_blanks(units).dropna()
    counts = pd.crosstab(labels[units.index], units.map(unit_key))
    if counts.empty or counts.idxmax(axis=1).nunique() < 2:
        return False
    return bool(counts.max(axis=1).sum() >= 0.9 * counts.to_numpy().sum())


def _read_together(
    cells: pd.DataFrame, name: str, target: str, spec: DatasetSpec, alone: bool = False
) -> bool:
    """Whether the labels each have one reading on the same occasions.

    With `alone`, the table must also have no other column of numbers, as a station's has.
    """
    others = cells.drop(columns=[name, target])
    if alone and any(kind_of(others[other], spec) == "number" for other in others):
        return False
    labels = codes_of(cells[name])
    keys = occasion_keys(others, labels, [], dated=True)
    occasions = combined(0 * labels, *(codes_of(cells[key]) for key in keys))
    filled = count(combined(occasions, labels))
    return filled >= 0.8 * len(cells) and count(occasions) <= 0.7 * filled
