"""Numbers such as -999 that instruments write in place of a measurement."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fieldlens.data.columns.code_shapes import FILLERS, Tally, find_codes
from fieldlens.data.recipe import SourceColumn, within_ranges
from fieldlens.data.rows import meets, named_ranges
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import Check, Doubt, UnclearFileError, listing
from fieldlens.tables.cells import cell_text, is_text
from fieldlens.tables.options import Notation
from fieldlens.tables.values.numbers import holds

_MOST_COLUMNS_NAMED = 5
_SMALL_CODES = 255
# A filler this low, in this many columns, is the whole file's code.
_HIGHEST_GENERAL, _GENERAL_COLUMNS = -999, 6


def with_spans(
    columns: list[SourceColumn], table: pd.DataFrame, spec: DatasetSpec, notation: Notation
) -> list[SourceColumn]:
    """The columns with the span of their numbers. Stops if any that is used holds a code."""
    selections = [slice(None), *([meets(table, spec.where)] if spec.where else [])]
    accepted = within_ranges(table, named_ranges(spec, table))  # what they reject is settled
    spanned, codes = {}, {}
    for column in columns:
        if column.kind != "number" or not column.roles or "time" in column.roles:
            continue
        values = accepted[column.name].to_numpy()
        tallies = [Tally.of(values[rows]) for rows in selections]
        if not len((whole := tallies[0]).values):
            continue
        # A far station repeats its coordinates just as a code repeats.
        is_place = "coordinate" in column.roles
        found = {code for tally in tallies for code in find_codes(tally, fillers_only=is_place)}
        if unsettled := _unsettled(found, column.name, notation):
            codes[column.name] = unsettled
        is_discrete = is_place or min(map(whole.usual_repeats, (True, False))) > 1
        span = whole.values[[0, -1]].tolist()
        spanned[column.name] = replace(column, span=span, is_discrete=is_discrete)
    columns = [spanned.get(column.name, column) for column in columns]
    if codes:
        raise UnclearFileError(_doubt(codes, columns, table, spec))
    return columns


def _unsettled(codes: Collection[float], name: str, notation: Notation) -> list[float]:
    """Without the numbers that are declared measured, or that stand for a censored value."""
    found = pd.Series(sorted(codes), dtype=float)
    if (limit := notation.limit_of(name)) is not None:
        found = found[~found.isin([limit, limit / 2])]
    return found[~holds(found, notation.not_missing)].tolist()


def _as_written(code: float) -> float:
    """-99.9 for the float32 that is nearest to it."""
    single = np.float32(code)
    return float(str(single)) if code % 1 and float(single) == code else code


def _doubt(
    codes: Mapping[str, list[float]],
    columns: list[SourceColumn],
    table: pd.DataFrame,
    spec: DatasetSpec,
) -> Doubt:
    seen, entries = [], list(spec.missing)
    for code in sorted({code for found in codes.values() for code in found}):
        names, number = [name for name in codes if code in codes[name]], _as_written(code)
        counts = {name: (table[name] == code).sum() for name in names}
        places = [f"'{name}' ({rows:,} row{'s' * int(rows > 1)})" for name, rows in counts.items()]
        seen.append(f"{number:.12g} in {listing(places, _MOST_COLUMNS_NAMED)}")
        others = [column for column in columns if column.roles and column.name not in names]
        is_general = code in FILLERS and code <= _HIGHEST_GENERAL and len(names) >= _GENERAL_COLUMNS
        is_shared = not is_general and any(_may_be_real(code, table[one.name]) for one in others)
        entries += [[name, number] for name in names] if is_shared else [number]
    message = (
        f"Far from the other values, and likely a code for a missing one: {'; '.join(seen)}. List "
        "any that is measured in dataset.not_missing."
    )
    return Doubt(message, {"dataset.missing": entries})


def _may_be_real(number: float, values: pd.Series) -> bool:
    """Whether this column holds the number, or its new rows could, as a real value."""
    if is_text(values):
        return bool((values == cell_text(number)).any())
    if values.dtype.kind != "f":
        return False
    tally = Tally.of(values.to_numpy())
    real = np.setdiff1d(tally.values, find_codes(tally))
    if not len(real) or (number < 0 <= real[0] and number in FILLERS):
        return False
    reach = real[-1] - real[0]
    return bool(real[0] - reach <= number <= real[-1] + reach)


def blanked(
    values: pd.Series, column: SourceColumn, notation: Notation
) -> tuple[pd.Series, list[Check]]:
    """For new rows, which have no config that could declare their codes missing."""
    codes = _new_codes(values, column, notation) if column.span else column.sentinels
    if not codes or not (found := holds(values, codes)).any():
        return values, []
    message = (
        f"Column '{values.name}': {found.sum():,} cells such as {values[found].iloc[0]:.12g} look "
        "like a code for a missing value, and are read as missing."
    )
    return values.mask(found), [Check("sentinels_in_new_rows", message)]


def _new_codes(values: pd.Series, column: SourceColumn, notation: Notation) -> list[float]:
    """The codes among these values, were they added to a column that fills the training span."""
    low, high = column.span
    numbers = values.to_numpy()
    if not (outside := numbers[(numbers < low) | (numbers > high)]).size:
        return []
    tally = Tally.of(np.concatenate([np.linspace(low, high, 1000), outside]))
    # One value in every row is a scenario, and a new level may be a new site.
    fillers_only = column.is_discrete or 0 <= np.nanmin(numbers) == np.nanmax(numbers)
    # A humidity of 99 is real, even if training saw only dry days.
    highest_real = max(high, min(high + 2 * (high - low), _SMALL_CODES))
    found = [code for code in find_codes(tally, fillers_only) if not low <= code <= highest_real]
    return _unsettled(found, column.name, notation) if found else []
