"""From a table as read to converted columns and the recipe that made them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from fieldlens.data import places, screening, sentinels, times
from fieldlens.data.cells import sample, without_blanks
from fieldlens.data.columns import Converted, Kind, convert, kind_of, settled
from fieldlens.data.recipe import Column, Recipe
from fieldlens.data.roles import Roles, column_named, declared_roles, with_found_context
from fieldlens.data.rows import meets
from fieldlens.data.spec import DatasetSpec, Notation
from fieldlens.errors import Check, UserError

_MOST_LEVELS = 1000
_NUMERIC: tuple[Kind, ...] = ("number", "time of day")


@dataclass(frozen=True)
class Interpretation:
    table: pd.DataFrame
    recipe: Recipe
    checks: tuple[Check, ...]


def interpret(
    cells: pd.DataFrame, units: Mapping[str, str], spec: DatasetSpec, strict_context: bool
) -> Interpretation:
    declared = declared_roles(spec, list(cells))
    kinds = {name: kind_of(cells[name], spec) for name in cells}
    notation = settled(spec, cells, kinds)
    roles = with_found_context(declared, spec, cells, kinds, notation, strict_context)
    kinds = _kinds_for_roles(kinds, roles, cells, notation)
    left_out = {name: why for name in cells if (why := _why_no_candidate(name, roles))}
    converted = _converted(
        cells, kinds, notation, {n for n in cells if roles.of(n) or n not in left_out}
    )
    table = pd.DataFrame({name: column.values for name, column in converted.items()}, copy=False)
    crs = None
    if roles.coordinates:
        table[roles.coordinates] = places.without_lost_fixes(table[roles.coordinates])

    judged = table[table[roles.target].notna() & meets(table, spec.where)]
    if roles.features is None and len(judged) > 1:
        candidates = (name for name in cells if name not in left_out)
        left_out |= {name: why for name in candidates if (why := screening.why_unfit(judged[name]))}
    chosen = [name for name in roles.features or cells if name not in left_out]
    used = [name for name in cells if name in chosen or roles.of(name)]
    implausible = {
        name: sentinels.implausible(table[name], spec.not_missing)
        for name in used
        if kinds[name] == "number"
    }
    sentinels.refuse(table, implausible, spec.missing)
    checks = [*roles.checks, *(check for name in used for check in converted[name].checks)]
    if roles.features is None:
        screening.refuse_leaks(judged[chosen], judged[roles.target])
        checks.append(_reminder(left_out, roles))
        for name in chosen:
            if kinds[name] == "number" and not roles.of(name) and screening.is_code(table[name]):
                kinds[name], table[name] = "text", convert(table[name], "text", notation).values
    if roles.coordinates:
        crs = _local_crs(table[roles.coordinates], spec.crs)

    features, calendar = _with_calendar(chosen, table, spec)
    columns = [
        Column(
            name,
            kinds[name],
            roles.of(name) + ["feature"] * (name in chosen),
            float((table[name] if name in table else without_blanks(cells[name])).isna().mean()),
            "" if roles.of(name) else left_out.get(name, ""),
            _levels(table[name]) if name in used and kinds[name] in ("text", "label") else [],
            implausible.get(name, []),
        )
        for name in cells
    ]
    recipe = Recipe(
        columns=columns,
        notation=notation,
        target=roles.target,
        features=features,
        calendar=calendar,
        group=roles.group,
        time=roles.time,
        coordinates=roles.coordinates,
        source_crs=spec.crs,
        crs=crs,
        required=list(dict.fromkeys(chosen + roles.group + declared.time + declared.coordinates)),
        units={**units, **{column_named(name, cells, "units"): unit for name, unit in spec.units}},
    )
    # Numbers stay for models and steps that ask for them by name; unused text goes no further.
    kept = [name for name in table if name in used or kinds[name] in _NUMERIC]
    return Interpretation(table[kept], recipe, tuple(checks))


def _kinds_for_roles(
    found: Mapping[str, Kind], roles: Roles, cells: pd.DataFrame, notation: Notation
) -> dict[str, Kind]:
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
    if not roles.time:
        return kinds
    first = roles.time[0]
    numeric = found[first] == "number"
    if (
        numeric
        and convert(sample(cells[first]), "number", notation).values.between(1800, 2200).any()
    ):
        parts = {name: found[name] if found[name] in _NUMERIC else "number" for name in roles.time}
        return kinds | parts
    if len(roles.time) > 2:
        raise UserError(
            f"dataset.time: give its parts as [year,month,day,...]; '{first}' is no year."
        )
    stamp: tuple[Kind, ...] = ("date", "time of day")
    return kinds | dict(zip(roles.time, stamp, strict=False))


def _why_no_candidate(name: str, roles: Roles) -> str | None:
    if name == roles.target or name in roles.group:
        return "has another role"
    if name in roles.excluded:
        return "in dataset.exclude"
    if roles.features is not None and name not in roles.features:
        return "not in dataset.features"
    return None


def _converted(
    cells: pd.DataFrame, kinds: Mapping[str, Kind], notation: Notation, needed: set[str]
) -> dict[str, Converted]:
    converted = {}
    for name, kind in kinds.items():
        if name in needed:
            converted[name] = convert(cells[name], kind, notation)
        elif kind in _NUMERIC:
            with suppress(UserError):  # a doubt about a column that may never be used stops no run
                converted[name] = convert(cells[name], kind, notation)
    return converted


def _local_crs(coordinates: pd.DataFrame, source_crs: str) -> str:
    if coordinates.dropna().empty:
        raise UserError(f"dataset.coordinates: no row has a place in {', '.join(coordinates)}.")
    return places.local_crs(places.degrees(coordinates, source_crs))


def _with_calendar(
    chosen: list[str], table: pd.DataFrame, spec: DatasetSpec
) -> tuple[list[str], dict[str, list[str]]]:
    """The features, with each date replaced by those of its calendar parts that vary."""
    features, calendar = [], {}
    for name in chosen:
        if table[name].dtype.kind != "M":
            features.append(name)
            continue
        for part in spec.calendar:
            values, feature = (
                times.calendar_part(table[name], part, spec.timezone),
                f"{name}_{part}",
            )
            if values.min() < values.max() and feature not in table:
                features.append(feature)
                calendar[feature] = [name, part]
    return features, calendar


def _levels(values: pd.Series) -> list[str]:
    return sorted(values.value_counts().index[:_MOST_LEVELS])


def _reminder(left_out: Mapping[str, str], roles: Roles) -> Check:
    dropped = [f"'{name}' ({why})" for name, why in left_out.items() if not roles.of(name)]
    but = f" but {', '.join(dropped)}" if dropped else ""
    return Check(
        "features_not_listed",
        f"dataset.features is unset, so the features are all other columns{but}. Keep only what is "
        "known at prediction time, with dataset.features or dataset.exclude.",
    )
