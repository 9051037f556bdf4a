"""From a table as read to a `Dataset`, with the recipe that made it."""

from dataclasses import replace

import pandas as pd

from fieldlens.data import places, times
from fieldlens.data.columns import conversion, directions, leaks, screening, sentinels
from fieldlens.data.columns.calendar_features import (
    calendar_of,
    restating,
    with_calendar,
    without_excluded,
)
from fieldlens.data.dataset import Dataset
from fieldlens.data.places import fixes
from fieldlens.data.recipe import Recipe, SourceColumn
from fieldlens.data.roles import Roles, column_named, declared_roles, with_found_context
from fieldlens.data.rows import meets, named_ranges
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import Check, listing
from fieldlens.tables.cells import is_text, spelling_key, without_blanks
from fieldlens.tables.columns import Kind, RawTable, kind_of, settled
from fieldlens.tables.formats.grid import Source
from fieldlens.tables.values import censoring

_MOST_LEVELS = 1000
_MOST_NAMED = 12  # the table of columns has them all


def interpret(
    source: Source,
    spec: DatasetSpec,
    strict_context: bool,
    merged_later: pd.Series | None = None,
    forecasts: bool = False,
) -> Dataset:
    """Rows with the same `merged_later` value fill each other's gaps when columns are judged."""
    compass = directions.named_or_compass(source.frame, spec)
    cells = directions.in_degrees(source.frame, compass)
    declared = declared_roles(spec, list(cells))
    kinds = {name: kind_of(cells[name], spec) for name in cells}
    raw = RawTable(cells, kinds, settled(spec, cells, kinds))
    roles = with_found_context(declared, spec, raw, strict_context)
    hour_form = roles.time_columns.hour_form(raw)
    units = source.units | {column_named(name, cells, "units"): unit for name, unit in spec.units}
    roles = conversion.with_found_categories(roles, raw, {*units, *listed(spec.circular)})
    kinds = conversion.kinds_for_roles(kinds, roles) | roles.time_columns.kinds(raw, hour_form)
    notation = conversion.with_exact_names(raw.notation, list(cells))
    notation = censoring.with_limits(notation, (cells[n] for n in kinds if kinds[n] == "number"))
    table, converted = conversion.converted_table(RawTable(cells, kinds, notation), roles)
    table = fixes.without_lost_fixes(table, roles.coordinates, roles.place.crs)
    parts = list(roles.time_columns.parts.values())
    timing = times.Timing(parts, hour_form, times.clocks_of(table, cells, notation))
    table = timing.applied(table, cells, roles.time, notation)
    timing = timing.with_century(table)
    table = timing.in_their_century(table)

    judged = table[table[roles.target].notna() & meets(table, spec.where)]
    if merged_later is not None:
        judged = judged.fillna(table.groupby(merged_later).transform("first"))
    left_out = _left_out(list(cells), roles, judged)
    chosen = [name for name in roles.features or cells if name not in left_out]
    calendar = calendar_of(chosen, table, roles, timing, spec)
    time_parts = [part for column, part in calendar.values() if column in roles.time]
    if time_parts and roles.features is None:
        local = timing.local(table, roles.time[0], spec.timezone)
        others = table[[name for name in chosen if not roles.of(name)]]
        left_out |= dict.fromkeys(restating(others, local, time_parts), "repeats the time")
        chosen = [name for name in chosen if name not in left_out]
    calendar = without_excluded(calendar, spec, list(cells))
    columns = [
        _column(table.get(name, cells[name]), kinds[name], roles, left_out.get(name))
        for name in cells
    ]
    columns = sentinels.with_spans(columns, table, spec, notation)
    used = [column.name for column in columns if column.roles]
    checks = [*source.checks, *roles.checks]
    checks += [check for name in used for check in converted[name].checks]
    if forecasts:  # a column's past gives nothing away
        known = set(map(spelling_key, listed(spec.known)))
        ahead = [name for name in chosen if spelling_key(name) in known]
        checks += leaks.on_listed(judged[ahead], judged[roles.target], "dataset.known")
    elif roles.features is None:
        leaks.refuse_leaks(judged[chosen], judged[roles.target], spec.exclude)
        checks.append(_reminder(columns))
    else:
        checks += leaks.on_listed(judged[chosen], judged[roles.target], "dataset.features")

    plane, regions = None, list[list[float]]()
    if roles.coordinates:
        table, wild = fixes.without_wild_fixes(table, roles.place, spec.quality)
        checks += wild
        plane, regions = places.planes_for(roles.place.points(table), roles.place.crs)
    needed = chosen + roles.group + declared.time + declared.coordinates
    needed += roles.time if any(column not in chosen for column, _ in calendar.values()) else []
    # Numbers stay for models and steps that ask for them by name; unused text goes no further.
    unused = [name for name in cells if name not in used and kinds[name] not in conversion.NUMERIC]
    table = table.drop(columns=unused, errors="ignore")
    recipe = Recipe(
        columns=columns,
        notation=notation,
        target=roles.target,
        features=with_calendar(chosen, table, calendar),
        calendar=calendar,
        group=roles.group,
        time=roles.time,
        timing=timing,
        ranges=named_ranges(spec, cells),
        coordinates=roles.coordinates,
        source_crs=roles.place.crs,
        crs=plane,
        regions=regions,
        hemispheres=roles.place.hemispheres,
        required=list(dict.fromkeys(needed)),
        units=units,
        circular=directions.circular(table, compass, roles, spec),
        file_crs=source.crs,
    )
    return replace(Dataset.of(table, recipe), removed=source.removed, checks=tuple(checks))


def _left_out(names: list[str], roles: Roles, judged: pd.DataFrame) -> dict[str, str]:
    """Why each column that is no feature is none."""
    screened = roles.features is None and len(judged) > 1
    return {
        name: why
        for name in names
        if (why := roles.why_no_candidate(name) or (screened and screening.why_unfit(judged[name])))
    }


def _column(values: pd.Series, kind: Kind, roles: Roles, left_out: str | None) -> SourceColumn:
    name = str(values.name)
    missing = float((values if kind == "label" else without_blanks(values)).isna().mean())
    if not (parts := roles.of(name) + ([] if left_out else ["feature"])):
        return SourceColumn(name, kind, [], missing, left_out=str(left_out))
    levels = values.value_counts().index[:_MOST_LEVELS] if is_text(values) else []
    return SourceColumn(name, kind, parts, missing, levels=sorted(levels))


def _reminder(columns: list[SourceColumn]) -> Check:
    dropped = [f"'{column.name}' ({column.left_out})" for column in columns if not column.roles]
    but = f" but {listing(dropped, _MOST_NAMED)}" if dropped else ""
    return Check(
        "features_not_listed",
        f"dataset.features is unset, so the features are all other columns{but}. Keep only what is "
        "known at prediction time, with dataset.features or dataset.exclude.",
    )
