"""Which transmitter each row was measured from, and where that transmitter stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fieldlens.data.dataset import GROUP, LATITUDE, LONGITUDE, NO_GROUP, TRANSMITTER, Dataset
from fieldlens.data.spec import Names
from fieldlens.errors import UserError, match_name

KEY = "dataset.transmitter"
AZIMUTH = "azimuth"
WGS84 = "EPSG:4326"


@dataclass(frozen=True)
class Site:
    """One group's transmitter."""

    group: str
    x: float
    y: float
    azimuth: float = 0.0


@dataclass(frozen=True)
class SiteFile:
    """A table with a row for each group's transmitter. Its columns default to the data's own."""

    path: str
    group: Names | None = None
    coordinates: tuple[str, str] | None = None

    def read(self, azimuth: float | str | None) -> list[Site]:
        if not self.group or not self.coordinates:
            raise UserError(f"A file in {KEY} is joined by group: set dataset.group.")
        table = pd.read_csv(Path(self.path))
        x, y = (numbers(table, name, f"{KEY}.coordinates") for name in self.coordinates)
        sites = pd.DataFrame(
            {
                GROUP: table[match_name(self.group, table.columns, f"{KEY}.group")].astype(str),
                "x": x,
                "y": y,
                AZIMUTH: _azimuths(table, azimuth),
            }
        )
        sites = sites.dropna().drop_duplicates()
        if len(repeated := sites[GROUP][sites[GROUP].duplicated()]):
            raise UserError(
                f"{KEY}: {self.path} has several transmitters for '{repeated.iloc[0]}'."
            )
        return [Site(*site) for site in sites.itertuples(index=False)]


Transmitter = tuple[float, float] | tuple[str, str] | list[Site]


def locate(
    transmitter: Transmitter, azimuth: float | str | None, crs: str, dataset: Dataset
) -> pd.DataFrame:
    """For each row, its transmitter's name, longitude, latitude and azimuth."""
    table = dataset.table
    if isinstance(transmitter, list):
        return _in_degrees(_join(transmitter, dataset.context[GROUP]), crs)
    x, y = (numbers(table, part, KEY) if isinstance(part, str) else part for part in transmitter)
    located = pd.DataFrame({"x": x, "y": y, AZIMUTH: _azimuths(table, azimuth)}, index=table.index)
    if not isinstance(transmitter[0], str):
        return _in_degrees(located.assign(**{TRANSMITTER: NO_GROUP}), crs)
    names = located["x"].map("{:.9g}".format) + ", " + located["y"].map("{:.9g}".format)
    if isinstance(azimuth, str):  # the sectors of one mast are different transmitters
        names += located[AZIMUTH].map(" facing {:g}°".format)
    return _in_degrees(located.assign(**{TRANSMITTER: names}), crs)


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


def _join(sites: Iterable[Site], groups: pd.Series) -> pd.DataFrame:
    by_name = {site.group: site for site in sites}
    chosen = {
        group: by_name[match_name(group, by_name, KEY, "transmitter for the group")]
        for group in groups.unique()
    }
    joined = pd.DataFrame(chosen.values(), index=list(chosen)).loc[groups].set_axis(groups.index)
    return joined.rename(columns={GROUP: TRANSMITTER})


def _in_degrees(located: pd.DataFrame, crs: str) -> pd.DataFrame:
    """Add longitude and latitude. Numbers too large to be degrees are in the data's `crs`."""
    from pyproj import CRS, Transformer

    x, y = located["x"], located["y"]
    if (x.abs() > 360).any() or (y.abs() > 90).any():
        if CRS(crs).is_geographic:
            raise UserError(f"{KEY} is not on Earth. Give it as [longitude,latitude], in degrees.")
        x, y = Transformer.from_crs(crs, WGS84, always_xy=True).transform(x, y)
    return located.assign(**{LONGITUDE: x, LATITUDE: y})
