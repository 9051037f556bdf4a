"""The coordinate reference system in which a map is stored and drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats
from fieldlens.data.dataset import LATITUDE, LONGITUDE, PLACE, Dataset, place_context
from fieldlens.data.places.planes import EARTH_RADIUS
from fieldlens.errors import UserError
from fieldlens.tables.projection import LOCAL, NMEA, WGS84, transformed


@dataclass(frozen=True)
class MapSystem:
    """Its points are rows × (x, y), with the longitude as x. No `crs` means local metres."""

    crs: str | None = None
    middle: float | None = None  # the map's x, if known: longitudes lie within 180° of it

    @classmethod
    def for_data(cls, dataset: Dataset, asked: str | None = None) -> Self:
        """The system that `maps.crs` asks for, else that of the user's file."""
        from pyproj.exceptions import CRSError

        if dataset.crs is None:
            if asked not in (None, LOCAL):
                raise UserError("maps.crs needs a place on Earth: name the data's in dataset.crs.")
            return cls()
        own = dataset.recipe.file_crs or dataset.recipe.source_crs
        name = asked or (WGS84 if own == NMEA else own)
        try:
            system = cls(name)._system
        except CRSError as error:
            raise UserError(
                f"maps.crs: '{name}' is no known system. Give one such as EPSG:32631."
            ) from error
        if not (system.is_projected or system.is_geographic):
            raise UserError(f"maps.crs: '{name}' ({system.name}) has no east and north.")
        return cls(name)

    @cached_property
    def _system(self) -> Any:
        from pyproj import CRS

        return CRS(self.crs) if self.crs else None

    @property
    def name(self) -> str:
        return self._system.name if self.crs else "local metres"

    @property
    def in_degrees(self) -> bool:
        return bool(self.crs and self._system.is_geographic)

    @property
    def unit(self) -> str:
        return self._system.axis_info[0].unit_name if self.crs else "metre"

    def metres(self, y: float = 0.0) -> Floats:
        """The length of one unit of x, and of y, at this y."""
        factor = self._system.axis_info[0].unit_conversion_factor if self.crs else 1.0
        if not self.in_degrees:
            return np.array([factor, factor])
        return EARTH_RADIUS * factor * np.array([np.cos(factor * y), 1.0])

    def of(self, context: pd.DataFrame) -> Floats:
        """The points of these rows. Across the 180th meridian, longitudes go on past 180."""
        if self.crs is None:
            return context[PLACE].to_numpy()
        x, y = transformed(context[[LONGITUDE, LATITUDE]], WGS84, self.crs)
        if np.isinf(x).any():
            raise UserError(f"maps.crs: some places lie outside {self.name}.")
        if self.in_degrees and self.middle is not None:
            x = _turned(x, self.middle)
        elif self.in_degrees and len(x) and np.ptp(x) > 180 > np.ptp(x % 360):
            x = x % 360
        return np.column_stack([x, y])

    def context(self, points: Floats, dataset: Dataset) -> pd.DataFrame:
        """The columns that rows of this data set would have in their context at these points."""
        x, y = points.T
        places = pd.DataFrame({"x": _turned(x, 0) if self.in_degrees else x, "y": y})
        return place_context(places, self.crs or LOCAL, dataset.crs, dataset.recipe.regions)


def _turned(longitudes: Floats, middle: float) -> Floats:
    return longitudes - 360 * np.round((longitudes - middle) / 360)
