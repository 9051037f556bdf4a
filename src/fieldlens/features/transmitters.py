"""Which transmitter each row was measured from, and where that transmitter stands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from fieldlens.core import Integers
from fieldlens.data import places
from fieldlens.data.dataset import (
    GROUP,
    LATITUDE,
    LONGITUDE,
    NO_GROUP,
    PLACE,
    TRANSMITTER,
    Dataset,
    group_names,
)
from fieldlens.data.recipe import Recipe
from fieldlens.data.spec import Names, listed
from fieldlens.errors import UserError, folded, match_label, match_name
from fieldlens.tables.columns import Kind, convert, kind_of, settled
from fieldlens.tables.options import Notation, Reading
from fieldlens.tables.projection import LOCAL, WGS84
from fieldlens.tables.read import read_path

KEY = "dataset.transmitter"
AZIMUTH = "azimuth"


@dataclass(frozen=True)
class Site:
    """One group's transmitter."""

    group: str
    x: float
    y: float
    azimuth: float = 0.0
    values: dict[str, float | str | None] = field(default_factory=dict)  # of the file's columns


@dataclass(frozen=True)
class SiteFile:
    """A table with a row for each group's transmitter. Its columns default to the data's own."""

    path: str
    group: Names | None = None
    coordinates: tuple[str, str] | None = None

    def read(
        self,
        azimuth: float | str | None,
        recipe: Recipe,
        needed: Sequence[str] = (),
        wanted: Sequence[str] = (),
    ) -> list[Site]:
        """The sites, with their `needed` columns and those `wanted` ones that the file has."""
        if not recipe.coordinates:
            raise UserError(f"A file in {KEY} needs the rows' places: set dataset.coordinates.")
        groups = listed(self.group) or recipe.group
        cells = read_path(self.path, Reading(), groups).frame
        groups = self._columns(cells, groups or list(cells)[:1], f"{KEY}.group")
        x, y = self._columns(cells, self.coordinates or recipe.coordinates, f"{KEY}.coordinates")
        facing = [azimuth] if isinstance(azimuth, str) else []
        kinds: dict[str, Kind] = dict.fromkeys(groups, "label")
        kinds |= dict.fromkeys([x, y, *self._columns(cells, facing, "dataset.azimuth")], "number")
        present = set(map(folded, cells))
        extra = [*needed, *(name for name in wanted if folded(name) in present)]
        extras = dict(zip(extra, self._columns(cells, extra, KEY), strict=True))
        kinds = {name: _kind(cells[name]) for name in extras.values()} | kinds
        notation = settled(Notation(), cells, kinds)
        table = pd.DataFrame({n: convert(cells[n], kinds[n], notation).values for n in kinds})
        columns = {GROUP: group_names(table, groups), "x": table[x], "y": table[y]}
        sites = pd.DataFrame({**columns, AZIMUTH: _azimuths(table, azimuth)})
        values = pd.DataFrame({name: table[own] for name, own in extras.items()}, table.index)
        is_copy = pd.concat([sites, values], axis=1, ignore_index=True).duplicated()
        sites = sites[~is_copy].dropna()
        if len(repeated := sites[GROUP][sites[GROUP].duplicated()]):
            raise UserError(
                f"{KEY}: {self.path} has several transmitters for '{repeated.iloc[0]}'. Keep one, "
                "or add the column that tells them apart to dataset.group."
            )
        values = values.astype(object).where(values.notna(), None)
        return [
            Site(group, x, y, facing, values.loc[row].to_dict())
            for row, group, x, y, facing in sites.itertuples()
        ]

    def _columns(self, cells: pd.DataFrame, names: Sequence[str], key: str) -> list[str]:
        return [match_name(name, cells, f"{key}, in {self.path}") for name in names]


def _kind(cells: pd.Series) -> Kind:
    return "number" if kind_of(cells, Notation()) == "number" else "text"


Transmitter = tuple[float, float] | tuple[str, str] | list[Site]


def locate(transmitter: Transmitter, azimuth: float | str | None, dataset: Dataset) -> pd.DataFrame:
    """For each row, its transmitter's name, place and azimuth."""
    if isinstance(transmitter, list):
        used, of_row = _used(transmitter, dataset.context[GROUP])
        return site_places(used, dataset).iloc[of_row].set_axis(dataset.context.index)
    return _with_place(_from_pair(transmitter, azimuth, dataset.table), dataset)


def site_places(sites: Iterable[Site], dataset: Dataset) -> pd.DataFrame:
    """As `locate`, with a line for each site."""
    lines = [(site.group, site.x, site.y, site.azimuth) for site in sites]
    return _with_place(pd.DataFrame(lines, columns=[TRANSMITTER, "x", "y", AZIMUTH]), dataset)


def site_values(transmitter: Transmitter | None, dataset: Dataset) -> pd.DataFrame:
    """For each row, the columns that were read from the transmitter file."""
    if not isinstance(transmitter, list):
        return pd.DataFrame(index=dataset.table.index)
    # Each column's type comes from all sites, since those in use may have no value in it.
    values = pd.DataFrame([site.values for site in transmitter], [it.group for it in transmitter])
    used, of_row = _used(transmitter, dataset.context[GROUP])
    values = values.fillna(float("nan")).infer_objects().loc[[site.group for site in used]]
    return values.iloc[of_row].set_axis(dataset.context.index)


def numbers(table: pd.DataFrame, name: str, key: str) -> pd.Series:
    """The numeric column that the config's `key` names."""
    column = table[match_name(name, table.columns, key)]
    if not pd.api.types.is_numeric_dtype(column):
        raise UserError(f"{key}: the column '{column.name}' must hold numbers.")
    return column.astype(float)


def _azimuths(table: pd.DataFrame, azimuth: float | str | None) -> pd.Series | float:
    if isinstance(azimuth, str):
        # An omnidirectional antenna has none, and its angles are taken from north.
        return numbers(table, azimuth, "dataset.azimuth").fillna(0.0)
    return azimuth or 0.0


def _from_pair(
    pair: Sequence[float | str], azimuth: float | str | None, table: pd.DataFrame
) -> pd.DataFrame:
    """From a point or two columns. The sectors of one mast are different transmitters."""
    x, y = (numbers(table, part, KEY) if isinstance(part, str) else part for part in pair)
    located = pd.DataFrame({"x": x, "y": y, AZIMUTH: _azimuths(table, azimuth)}, table.index)
    if not any(isinstance(part, str) for part in (*pair, azimuth)):
        return located.assign(**{TRANSMITTER: NO_GROUP})
    names = located["x"].map("{:.9g}".format) + ", " + located["y"].map("{:.9g}".format)
    if isinstance(azimuth, str):
        names += located[AZIMUTH].map(" facing {:g}°".format)
    return located.assign(**{TRANSMITTER: names})


def _used(sites: Iterable[Site], groups: pd.Series) -> tuple[list[Site], Integers]:
    """The sites of these rows, and each row's position among them. A file may list far more."""
    by_group, (of_row, names) = {site.group: site for site in sites}, pd.factorize(groups)
    kind = "transmitter for the group"
    return [by_group[match_label(name, by_group, KEY, kind)] for name in names], of_row


def _with_place(located: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Adds degrees, or local metres. Numbers too large for degrees are in the data's own system."""
    crs, points = dataset.recipe.source_crs, located[["x", "y"]]
    if crs == LOCAL:
        return located.join(points.set_axis(PLACE, axis=1))
    if (points.abs() > [360, 90]).any(axis=None):
        if crs == WGS84:
            raise UserError(f"{KEY} is not on Earth. Give it as [longitude,latitude], in degrees.")
        points = places.degrees(points, crs)
    return located.join(points.set_axis([LONGITUDE, LATITUDE], axis=1))
