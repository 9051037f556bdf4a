"""A table of measurements whose columns have roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from fieldlens.data import places, times
from fieldlens.data.places import planes
from fieldlens.data.recipe import Recipe
from fieldlens.errors import Check, UserError, match_name
from fieldlens.tables.cells import as_text, by_distinct
from fieldlens.tables.values.numeric_times import add_hours

# Columns of `Dataset.context`. Only GROUP is always there.
GROUP = "group"  # text; NO_GROUP when the data has none
TIME = "time"  # without a zone; UTC if the file gave zones
UTC_OFFSET = "utc_offset"  # hours that the file's clock is ahead of TIME, if it ever is
ISSUED = "issue_time"  # of a forecast, like TIME; missing if no target had been measured by then
LONGITUDE, LATITUDE = "longitude", "latitude"  # degrees, WGS 84
EASTING, NORTHING = PLACE = ["easting", "northing"]  # metres, on a plane (see `planes`)
DISTANCE, ANGLE, TRANSMITTER = "distance", "angle", "transmitter"  # metres, degrees, text
# The radio link, as far as the config gives it (see `fieldlens.features.link`).
FREQUENCY, TX_POWER = "link_frequency", "link_tx_power"  # MHz, dBm
TX_HEIGHT, RX_HEIGHT = "link_tx_height", "link_rx_height"  # metres

NO_GROUP = "all"
JOINER = " / "  # between the parts of a group that several columns make

_COORDINATES = "coordinates: set dataset.coordinates=[longitude,latitude]"
_POLAR = "a distance: use features=polar with dataset.transmitter or dataset.distance"
_HOW_TO_GET = {
    TIME: "a time for each row: set dataset.time",
    **dict.fromkeys((EASTING, NORTHING), _COORDINATES),
    **dict.fromkeys((LONGITUDE, LATITUDE), f"{_COORDINATES}, or name their system in dataset.crs"),
    **dict.fromkeys((DISTANCE, ANGLE), _POLAR),
    FREQUENCY: "the frequency: set dataset.frequency to MHz or a column",
    TX_HEIGHT: "the antenna's height: set dataset.tx_height to metres or a column",
    RX_HEIGHT: "the receiver's height: set dataset.rx_height to metres or a column",
    TX_POWER: "the transmit power: set dataset.tx_power to dBm or a column",
}


def local_times(context: pd.DataFrame) -> pd.Series:
    """The rows' times on the file's own clock, as users read and write them."""
    if UTC_OFFSET not in context:
        return context[TIME]
    return add_hours(context[TIME], context[UTC_OFFSET]).rename(TIME)


def group_names(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    if not columns:
        return pd.Series(NO_GROUP, table.index, "str")
    names = by_distinct(table[columns[0]], as_text)
    for column in columns[1:]:
        names = names + JOINER + by_distinct(table[column], as_text)
    return names


def place_context(
    points: pd.DataFrame, crs: str, plane: str | None, regions: planes.Regions
) -> pd.DataFrame:
    """Each row's easting and northing, and its degrees unless the coordinates are local."""
    if plane is None:
        known = points.where(points.notna().all(axis=1), axis=0)
        return known.set_axis(PLACE, axis=1)
    degrees = places.degrees(points, crs).set_axis([LONGITUDE, LATITUDE], axis=1)
    easting, northing = planes.metres(degrees, plane, regions).T
    return degrees.assign(**{EASTING: easting, NORTHING: northing})


class IfKnown(str):
    """The name of a context column that a model takes when the data has it, and can do without."""


class Numeric(str):
    """The name of a column that a model can take only if it holds numbers."""


@dataclass(frozen=True)
class Dataset:
    """`table` has the user's columns and `context` says where and when each row was measured.

    Both are indexed by `row`, the row's position in the source. Numeric columns are float64;
    a feature of any other type is categorical. New rows to predict may lack the target.
    """

    table: pd.DataFrame
    context: pd.DataFrame
    target: str
    features: tuple[str, ...]
    group_feature: str | None = None  # a column of `table`; a feature only of a pooled model
    crs: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    sources: Mapping[str, str] = field(default_factory=dict)  # derived feature -> its column
    removed: Mapping[str, int] = field(default_factory=dict)  # rule -> rows that it removed
    checks: tuple[Check, ...] = ()
    recipe: Recipe = field(default_factory=Recipe)  # how to read new rows alike
    circular: tuple[str, ...] = ()  # columns of `table` that are directions, in degrees

    @classmethod
    def of(cls, table: pd.DataFrame, recipe: Recipe) -> Self:
        """The converted columns with their context and calendar features. No row is dropped."""
        timing, zone = recipe.timing, recipe.notation.timezone
        sources = {feature: column for feature, (column, _) in recipe.calendar.items()}
        local = {name: timing.local(table, name, zone) for name in set(sources.values())}
        full = timing.without_working_columns(table)
        for feature, (column, part) in recipe.calendar.items():
            full[feature] = times.calendar_part(local[column], part)
        groups = group_names(table, recipe.group)
        if group_feature := JOINER.join(recipe.group) or None:
            full[group_feature] = groups
        context = groups.to_frame(GROUP)
        if recipe.time and set(recipe.time) <= set(table):
            context[TIME], offsets = timing.of_rows(table, recipe.time, groups, zone)
            if offsets is not None:
                context[UTC_OFFSET] = offsets
        if recipe.coordinates and {*recipe.coordinates, *recipe.hemispheres.values()} <= set(table):
            points = places.Place(recipe.coordinates, hemispheres=recipe.hemispheres).points(table)
            placed = place_context(points, recipe.source_crs, recipe.crs, recipe.regions)
            context = context.join(placed)
        return cls(
            table=full,
            context=context,
            target=recipe.target,
            features=tuple(recipe.features),
            group_feature=group_feature,
            crs=recipe.crs,
            units=recipe.units,
            sources=sources,
            recipe=recipe,
            circular=tuple(recipe.circular),
        )

    def take(self, positions: Any) -> Self:
        """The rows at these positions, or under this mask."""
        return replace(self, table=self.table.iloc[positions], context=self.context.iloc[positions])

    def keep(self, mask: Any, rule: str) -> Self:
        """The rows under the mask, with the others counted against `rule`."""
        if not (lost := int(len(mask) - mask.sum())):
            return self
        kept = self.take(pd.Series(mask).to_numpy(dtype=bool))
        return replace(kept, removed={**self.removed, rule: lost})

    def with_features(self, derived: pd.DataFrame, sources: Mapping[str, str]) -> Self:
        """This data with more features, which replace any columns of the same names."""
        if self.target in derived:
            raise UserError(f"The target '{self.target}' has a derived feature's name: rename it.")
        kept = self.table.drop(columns=derived.columns, errors="ignore")
        circular = [name for name in self.circular if name in kept]
        circular += [name for name in derived if sources.get(name) in circular]
        return replace(
            self,
            table=pd.concat([kept, derived], axis=1),
            features=tuple(dict.fromkeys([*self.features, *derived.columns])),
            sources={**self.sources, **sources},
            circular=tuple(circular),
        )

    def require(self, column: str, who: str) -> pd.Series:
        """A column of the context, or an error that says how `who` can get it."""
        if column not in self.context:
            if column == TIME and self.recipe.time:  # so these are new rows
                names = ", ".join(f"'{name}'" for name in self.recipe.time)
                raise UserError(f"{who} needs a time for each row: add {names}.")
            raise UserError(f"{who} needs {_HOW_TO_GET[column]}.")
        return self.context[column]

    def raw_columns(self, names: Sequence[str], who: str) -> pd.DataFrame:
        """Columns that a model asks for by name: from the context, else from the table."""
        columns = {}
        for name in names:
            if isinstance(name, IfKnown) and name not in self.context:
                continue
            if name == TRANSMITTER:  # only worth a column when there are several
                if name in self.context and self.context[name].nunique() > 1:
                    columns[name] = self.context[name]
            elif name in _HOW_TO_GET:
                columns[str(name)] = self.require(name, who)
            elif (column := match_name(name, self.table.columns, who)) == self.target:
                raise UserError(f"{who} cannot take the target '{column}' as an input.")
            else:
                columns[str(name)] = self.table[column]
            if isinstance(name, Numeric) and name in columns and columns[name].dtype.kind != "f":
                raise UserError(
                    f"{who} needs numbers in the column '{name}', which holds text, categories or "
                    "dates. Name a column of numbers that dataset.categorical does not list."
                )
        return pd.DataFrame(columns, index=self.table.index)
