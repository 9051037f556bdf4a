"""Values beyond what an instrument can measure: <0.5, >9, ND, BDL, <LOD."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from fieldlens.errors import Check, UserError
from fieldlens.tables.cells import as_text, by_distinct, examples, is_text
from fieldlens.tables.options import Notation
from fieldlens.tables.values.numbers import parse_numbers
from fieldlens.tables.values.suffixes import bare

_BELOW, _ABOVE, _BEYOND = "[<≤]", "[>≥]", "[<≤>≥]"
_UNDER_LIMIT = r"(?i)(?:< ?|b|below )(?:[a-z]?dl|l?lo[dq]|[qr]l|l[dq]|detection.*)|b\.d\.l\.?"
_NOT_DETECTED = r"(?i)n\.?d\.?|no[nt][ -]?detect(?:ed)?"  # ND may also mean "no data"
_MUCH = 0.5


def with_limits(notation: Notation, columns: Iterable[pd.Series]) -> Notation:
    """The notation with the detection limit that each of these columns of numbers shows."""
    limits = list(notation.detection_limits)
    for cells in columns:
        if is_text(cells) and notation.limit_of(cells.name) is None:
            with suppress(UserError):  # converting the column raises it, if the run uses it
                if (limit := _limit_shown(cells, notation)) is not None:
                    limits.append((str(cells.name), limit))
    return replace(notation, detection_limits=limits)


def _limit_shown(cells: pd.Series, notation: Notation) -> float | None:
    """The commonest limit; or for <LOD and its like, the least that was measured."""
    words = cells[cells >= "<"]  # digits and signs sort before it
    below = words.str.match(_BELOW)
    is_under_limit = words.str.fullmatch(_UNDER_LIMIT).any()
    if not (below.any() or is_under_limit):
        return None
    values = parse_numbers(bare(cells), notation.decimal, with_bounds=True)
    if len(limits := values[below.index[below]].dropna()):
        return float(limits.mode().iloc[0])
    return float(values[values > 0].min()) if is_under_limit and (values > 0).any() else None


def restored(
    cells: pd.Series, values: pd.Series, notation: Notation
) -> tuple[pd.Series, tuple[Check, ...]]:
    """The values with a number for each censored cell, and a check that gives their share."""
    if notation.censored == "missing" or cells.dtype.kind in "fiu":
        return values, ()
    if (lost := as_text(cells[values.isna() & cells.notna()])).empty:
        return values, ()
    is_word = by_distinct(lost, _says_below_limit).fillna(False).astype(bool)
    limits = pd.Series(notation.limit_of(cells.name), lost.index, float).where(is_word)
    if (is_bound := lost.str.match(_BEYOND)).any():
        bounds = parse_numbers(bare(as_text(cells)), notation.decimal, with_bounds=True)
        limits = limits.fillna(bounds[lost.index].where(is_bound))
    if (limits := limits.dropna()).empty:
        return values, ()
    lost = lost[limits.index]
    # Half of a limit such as -120 dBm would lie above it.
    may_halve = (limits > 0) | (notation.censored == "half of any")
    halved = ~lost.str.match(_ABOVE) & may_halve & (notation.censored != "limit")
    values = values.fillna(limits.mask(halved, limits / 2))
    return values, (_share(lost, halved, values),)


def _says_below_limit(texts: pd.Series) -> pd.Series:
    return texts.str.fullmatch(_UNDER_LIMIT) | texts.str.fullmatch(_NOT_DETECTED)


def _share(censored: pd.Series, halved: pd.Series, values: pd.Series) -> Check:
    share = len(censored) / values.count()
    kept = "half the limit" if halved.any() else "the limit"
    if halved.any() and not halved.all():
        kept = "half a lower limit, or at an upper one"
    caveat = " With so many, results rest largely on that choice." if share > _MUCH else ""
    return Check(
        "censored_values",
        f"Column '{values.name}': {len(censored):,} of {values.count():,} values ({share:.0%}) lie "
        f"beyond a limit ({examples(censored)}) and are kept at {kept}.{caveat} dataset.censored "
        "sets this.",
    )


def remedy(lost: pd.Series, notation: Notation) -> str | None:
    """How to keep these unread cells, if they are censored."""
    texts = as_text(lost.drop_duplicates())
    has_words = _says_below_limit(texts).any()
    if notation.censored == "missing" and (has_words or texts.str.match(_BEYOND).any()):
        return "To keep values beyond a limit, set dataset.censored=half or =limit."
    if has_words:
        return "If they lie below a detection limit, give it in dataset.detection_limits."
    return None
