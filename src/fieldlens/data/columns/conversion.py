"""The kind that each column is read as, given its role, and the columns converted to it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from fieldlens.data.columns import categories
from fieldlens.data.roles import Roles, column_named
from fieldlens.errors import UserError
from fieldlens.tables.columns import Converted, Kind, RawTable, convert
from fieldlens.tables.options import Notation

NUMERIC: tuple[Kind, ...] = ("number", "time of day")
_MOST_SEPARATE_COLUMNS = 40


def with_exact_names(notation: Notation, names: list[str]) -> Notation:
    missing = [
        [column_named(entry[0], names, "missing"), *entry[1:]]
        if isinstance(entry, list) and entry
        else entry
        for entry in notation.missing
    ]
    limits = [
        (column_named(name, names, "detection_limits"), limit)
        for name, limit in notation.detection_limits
    ]
    return replace(notation, missing=missing, detection_limits=limits)


def with_found_categories(roles: Roles, raw: RawTable, amounts: Collection[str]) -> Roles:
    """`amounts` are columns that the file or the config shows to be measured."""

    def holds_names(name: str) -> bool:
        is_only_feature = not roles.of(name) and not roles.why_no_candidate(name)
        if not is_only_feature or name in amounts:
            return False
        return categories.are_names(raw.cells[name], is_listed=roles.features is not None)

    found = [name for name in raw.of_kind("number") if categories.is_id(name) or holds_names(name)]
    return replace(roles, categorical=roles.categorical + found)


def kinds_for_roles(found: dict[str, Kind], roles: Roles) -> dict[str, Kind]:
    kinds = dict(found)
    kinds.update(dict.fromkeys(roles.categorical, "text"))
    kinds.update(dict.fromkeys(roles.group, "label"))
    if set(roles.group) & set(roles.time + roles.coordinates):  # such as one group for each day
        kinds.update({name: found[name] for name in roles.time + roles.coordinates})
    needs = {
        roles.target: "dataset.target",
        **dict.fromkeys(roles.coordinates, "dataset.coordinates"),
    }
    for name, key in needs.items():
        if found[name] != "number":
            raise UserError(
                f"{key} needs decimal numbers, but column '{name}' holds {found[name]}."
            )
        kinds[name] = "number"
    return kinds


def converted_table(raw: RawTable, roles: Roles) -> tuple[pd.DataFrame, dict[str, Converted]]:
    """The columns that the run may use, as a table and each with its checks."""
    converted = {}
    for name, kind in raw.kinds.items():
        if roles.of(name) or not roles.why_no_candidate(name):
            converted[name] = convert(raw.cells[name], kind, raw.notation)
        elif kind in NUMERIC:
            with suppress(UserError):  # a doubt about a column that may never be used stops no run
                converted[name] = convert(raw.cells[name], kind, raw.notation)
    # A copy joins the columns into one block. pandas warns of a frame with over 100 blocks.
    values = {name: column.values for name, column in converted.items()}
    return pd.DataFrame(values, copy=len(values) > _MOST_SEPARATE_COLUMNS), converted
