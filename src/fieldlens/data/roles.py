"""Which columns play which part: as the config says, or else as their names and cells suggest."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args

from fieldlens.data.places import Place
from fieldlens.data.places.finding import PlaceFinder
from fieldlens.data.spec import NONE, CalendarPart, DatasetSpec, listed
from fieldlens.data.times.columns import TimeColumns, declared_time
from fieldlens.data.times.finding import time_options, with_repeats
from fieldlens.errors import Check, Doubt, UnclearFileError, UserError, match_name
from fieldlens.tables.cells import among
from fieldlens.tables.columns import RawTable
from fieldlens.tables.formats.grid import SHEET
from fieldlens.tables.options import ALL_SHEETS


@dataclass(frozen=True)
class Roles:
    target: str
    features: list[str] | None
    excluded: list[str]
    categorical: list[str]
    group: list[str]
    time: list[str]
    coordinates: list[str]
    filters: list[str]  # of `where` and the quality rules
    inputs: list[str]  # of lags and polar coordinates
    checks: tuple[Check, ...] = ()
    place: Place = field(default_factory=Place)  # how to read the coordinates
    time_columns: TimeColumns = field(default_factory=TimeColumns)  # and the time
    other_targets: tuple[str, ...] = ()  # of the sweep

    def of(self, column: str) -> list[str]:
        """The column's roles other than being a feature."""
        holders = {
            "target": [self.target],
            "group": self.group,
            "time": self.time,
            "coordinate": [*self.coordinates, *self.place.hemispheres.values()],
            "filter": self.filters,
            "input": self.inputs,
        }
        return [role for role, columns in holders.items() if column in columns]

    def why_no_candidate(self, column: str) -> str | None:
        """Why the column cannot be a feature, whatever its values."""
        if column == self.target or column in self.group:
            return "has another role"
        if column in self.excluded:
            return "in dataset.exclude"
        if self.features is None and column in self.other_targets:
            return "another target of the sweep"
        if self.features is None:
            return self.time_columns.why_no_feature(column)
        return None if column in self.features else "not in dataset.features"


def column_named(wanted: object, columns: Iterable[str], key: str) -> str:
    """`match_name`, for names that may also differ in how their accents are stored."""
    columns = list(columns)
    same = among(columns, [wanted])
    return same[0] if len(same) == 1 else match_name(wanted, columns, f"dataset.{key}")


def excluded_calendar(spec: DatasetSpec, columns: list[str]) -> list[str]:
    """The names in `exclude` that are no columns, and end like a calendar feature's."""
    ends = tuple(f"_{part}" for part in get_args(CalendarPart))
    names = (name for name in map(str, spec.exclude) if name.endswith(ends))
    return [name for name in names if not among(columns, [name])]


def excluded_columns(spec: DatasetSpec, columns: list[str]) -> list[str]:
    calendar = excluded_calendar(spec, columns)
    names = (name for name in spec.exclude if name not in calendar)
    return list(dict.fromkeys(column_named(name, columns, "exclude") for name in names))


def declared_roles(spec: DatasetSpec, columns: list[str]) -> Roles:
    def named(wanted: Iterable[object], key: str) -> list[str]:
        return list(dict.fromkeys(column_named(name, columns, key) for name in wanted))

    if spec.target is None:
        raise UserError(f"Set dataset.target to the column to predict: {', '.join(columns[:50])}.")
    group = (
        SHEET
        if spec.group is None and spec.sheet == ALL_SHEETS and SHEET in columns
        else spec.group
    )
    roles = Roles(
        target=column_named(spec.target, columns, "target"),
        features=None if spec.features is None else named(spec.features, "features"),
        excluded=excluded_columns(spec, columns),
        categorical=named(spec.categorical, "categorical"),
        group=named(listed(group), "group"),
        time=named(listed(spec.time), "time"),
        coordinates=named(listed(spec.coordinates), "coordinates"),
        filters=named((column for column, *_ in spec.where), "where")
        + named((column for column, *_ in spec.quality.ranges), "quality.ranges"),
        inputs=_step_inputs(spec, columns),
        other_targets=_other_targets(spec, columns),
    )
    others = (*(roles.features or ()), *roles.categorical, *roles.group, *roles.time)
    if roles.target in (*others, *roles.coordinates):
        raise UserError(
            f"The target '{roles.target}' cannot also be a feature, a category, a group, a time or "
            "a coordinate: take it out of that dataset key."
        )
    if len(roles.coordinates) == 1:
        raise UserError("dataset.coordinates takes two different columns: [longitude,latitude].")
    return roles


def _other_targets(spec: DatasetSpec, columns: list[str]) -> tuple[str, ...]:
    """The sweep's other targets, but for wrong names and those listed in `dataset.known`."""
    found = []
    for name in spec.other_targets:
        with suppress(UserError):
            found.append(column_named(name, columns, "target"))
    return tuple(name for name in found if not among([name], listed(spec.known)))


def _step_inputs(spec: DatasetSpec, columns: list[str]) -> list[str]:
    """The columns that a features step reads. The step itself reports a wrong name."""
    transmitter = spec.transmitter if isinstance(spec.transmitter, list | tuple) else []
    link = spec.azimuth, spec.distance, spec.frequency, spec.tx_height, spec.rx_height
    wanted = [*(spec.lagged or ()), *(spec.weather or ()), *transmitter, *link, spec.tx_power]
    return among(columns, [name for name in wanted if name not in (None, NONE)])


def with_found_context(roles: Roles, spec: DatasetSpec, raw: RawTable, strict: bool) -> Roles:
    """The roles with a time and coordinates where the config is silent and the table is clear."""
    free = raw.without([roles.target])
    if spec.time is None:
        roles = _with_time(roles, free, strict)
    elif roles.time:
        roles = replace(roles, time_columns=with_repeats(declared_time(roles.time, free), free))
    roles = replace(roles, time=list(roles.time_columns.parts))
    finder = PlaceFinder(raw, spec.crs)
    if spec.coordinates is None:
        names = list(free.without([*roles.inputs, *roles.time]).kinds)
        place = finder.found(names, roles.excluded, bool(roles.time), strict)
    else:
        place = finder.declared(roles.coordinates) if roles.coordinates else Place()
    checks = roles.checks + place.checks
    return replace(roles, coordinates=place.coordinates, place=place, checks=checks)


def _with_time(roles: Roles, raw: RawTable, strict: bool) -> Roles:
    options = time_options(raw, roles.excluded)
    usable = [list(option.parts) for option in options if option.is_usable]
    if len(options) == 1 and usable:
        return replace(roles, time_columns=options[0])
    if not options:
        return roles
    names = ", ".join(f"'{name}'" for name in dict.fromkeys(n for o in options for n in o.parts))
    message = (
        f"It is unclear whether or how {names} can give the rows' time, which an honest split "
        "needs. Set dataset.time or dataset.time_format, or dataset.time=none."
    )
    if strict:
        pattern, time = options[0].likely_format, next(iter(usable), NONE)
        keys = {"dataset.time_format": pattern} if pattern else {"dataset.time": time}
        raise UnclearFileError(Doubt(message, keys))
    return replace(roles, checks=(*roles.checks, Check("time_unclear", message)))
