"""Where a map lies: its system, its areas and their cells."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat
from scipy import ndimage
from scipy.spatial import KDTree

from fieldlens.analyses.box import Box, check_box, eastwards
from fieldlens.analyses.maps.cell_table import CellTable
from fieldlens.analyses.maps.grid import Grid, round_size, two_digits
from fieldlens.analyses.maps.system import MapSystem
from fieldlens.core import Floats, Integers
from fieldlens.data.dataset import EASTING, LATITUDE, LONGITUDE, PLACE, Dataset
from fieldlens.data.outline import reach_of, read_outline
from fieldlens.data.places.apart import far_apart
from fieldlens.data.places.planes import nearest_region
from fieldlens.errors import UserError
from fieldlens.tables.projection import WGS84, transformer

CELLS, LEAST_CELLS = 40_000, 20_000  # by default: in all maps together, and in each


@dataclass(frozen=True, kw_only=True)
class Extent:
    """The keys of `maps` that say where to predict."""

    box: Box | None = None
    boundary: str | None = None  # a file of polygons
    grid: str | None = None  # a table of cells and their features
    crs: str | int | None = None
    resolution: PositiveFloat | None = None  # metres; or degrees if below 1, in a system of degrees
    cells: Annotated[int, Field(ge=100)] | None = None  # in all maps together

    def __post_init__(self) -> None:
        check_box(self.box, "maps.box")

    def system(self, dataset: Dataset) -> MapSystem:
        asked = f"EPSG:{self.crs}" if isinstance(self.crs, int) else self.crs
        system = MapSystem.for_data(dataset, asked)
        return replace(system, middle=sum(eastwards(self.box)[::2]) / 2) if self.box else system

    def region(self, dataset: Dataset) -> "Region":
        """These keys with their files read."""
        system, outline = self.system(dataset), None
        if self.boundary:
            outline = read_outline(self.boundary, system.crs)
            points = system.of(dataset.context.dropna(subset=EASTING))
            low, high = np.reshape(outline.bounds, (2, 2))
            if not (np.abs(points - (low + high) / 2) < 3 * (high - low).max()).all(axis=1).any():
                raise UserError(
                    f"maps.boundary: {self.boundary} lies far from every measurement. Does the "
                    "file name its coordinate system, and is dataset.crs right?"
                )
        if self.box:
            outline = _boxed(outline, self.box, system)
        table = CellTable.read(self.grid, dataset, system) if self.grid else None
        return Region(self, system, outline, table)


@dataclass(frozen=True)
class Region:
    keys: Extent
    system: MapSystem
    outline: Any  # a shapely geometry in the system, or None
    table: CellTable | None

    def areas(self, rows: Dataset) -> list["Area"]:
        """One for each part that lies far from the others, the largest first."""
        import shapely

        if self.outline is not None:
            polygons = shapely.get_parts(self.outline)
            edges = shapely.segmentize(polygons, math.sqrt(self.outline.envelope.area) / 200)
            corners, owners = shapely.get_coordinates(edges, return_index=True)
            parts = [corners[np.isin(owners, owners[part])] for part in self._apart(corners)]
            return [Area(self, rows, _bounds(part)) for part in parts]
        if self.table:
            points, half = self.table.points, self.table.spacing / 2
            return [Area(self, rows, _bounds(points[it], half)) for it in self._apart(points)]
        areas, places = [], rows.context[PLACE].to_numpy()
        for part in far_apart(places):
            points = self.system.of((own := rows.take(part)).context)
            metres = self.system.metres(points[:, 1].mean())
            reach = reach_of(places[part])
            bounds = _bounds(points, reach / metres)
            if self.system.in_degrees:
                bounds[:, 1] = bounds[:, 1].clip(-90, 90)
            areas.append(Area(self, own, bounds, reach))
        return areas

    def rings(self) -> pd.DataFrame:
        """The outline's corners, as `x`, `y` and the number of their `ring`."""
        import shapely

        rings = shapely.get_rings(shapely.get_parts(self.outline))
        corners, numbers = shapely.get_coordinates(rings, return_index=True)
        return pd.DataFrame(corners, columns=["x", "y"]).assign(ring=numbers)

    def _apart(self, points: Floats) -> list[Integers]:
        return far_apart(points * self.system.metres(points[:, 1].mean()), drop_strays=False)


@dataclass(frozen=True)
class Area:
    """One map's ground."""

    region: Region
    rows: Dataset
    bounds: Floats  # (south-west, north-east) × (x, y)
    reach: float | None = None  # metres: without an outline or a table, cells are this near a row
    cell_budget: int = CELLS

    @property
    def metres(self) -> Floats:
        """The length of one unit of x, and of y."""
        return self.region.system.metres(self.bounds[:, 1].mean())

    @property
    def places(self) -> pd.DataFrame:
        """Where its rows were measured."""
        return self.rows.context[PLACE]

    @cached_property
    def grid(self) -> Grid:
        keys, system, table = self.region.keys, self.region.system, self.region.table
        corner = np.zeros(2)
        size = math.sqrt(np.prod(np.ptp(self.bounds, axis=0)) / self.cell_budget)
        if keys.resolution:
            is_own_unit = self.metres[1] == 1 or (system.in_degrees and keys.resolution < 1)
            size = keys.resolution if is_own_unit else two_digits(keys.resolution / self.metres[1])
        elif keys.cells:
            size = two_digits(size)
        elif table and table.is_lattice:
            size, corner = table.spacing, table.points[0] - table.spacing / 2
        else:
            size = round_size(table.spacing if table else size)
        return Grid.over(self.bounds, size, system.crs, corner)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The context of each centre to predict at, indexed by its cell's number in the grid."""
        import shapely

        region, centres = self.region, self.grid.centres()
        wanted = np.ones(len(centres), dtype=bool)
        if region.keys.boundary:
            shapely.prepare(region.outline)
            wanted &= shapely.contains_xy(region.outline, centres)
        if region.table:
            wanted &= region.table.rows_at(centres) >= 0
        if self.reach:  # so that no rasters are fetched for empty land
            places = pd.DataFrame(region.system.of(self.rows.context) * self.metres)
            reach = max(self.reach, self.grid.cell * self.metres[1])
            # Slightly inexact, which is much quicker far from a dense track.
            found = KDTree(places.drop_duplicates()).query(centres * self.metres, 1, 0.01, 2, reach)
            wanted &= np.isfinite(found[0])
        if region.system.in_degrees:
            wanted &= np.abs(centres[:, 1]) < 90
        cells = region.system.context(centres[wanted], self.rows).set_axis(np.flatnonzero(wanted))
        if (cells := self._without_borders(cells)).empty:
            raise UserError("No cell is left: check maps.boundary, .grid, .box and .resolution.")
        return cells

    def _without_borders(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Positions jump from one region's plane to the next, which would draw a cliff.

        So cells along a border stay empty, as do those beyond it where this map has no rows.
        """
        if not (regions := self.rows.recipe.regions):
            return cells
        own, measured = (
            nearest_region(it[[LONGITUDE, LATITUDE]], regions) for it in (cells, self.rows.context)
        )
        image = self.grid.band(pd.Series(own, cells.index))
        highest = ndimage.maximum_filter(np.nan_to_num(image, nan=-1), 3).ravel()[cells.index]
        return cells[(own == highest) & np.isin(own, measured)]


def _boxed(outline: Any, box: Box, system: MapSystem) -> Any:
    """The part of the outline that is in the box, or else all of the box."""
    import shapely

    if system.crs is None:
        raise UserError("maps.box is in degrees, and these coordinates are local metres.")
    west, south, east, north = eastwards(box)
    # For PROJ, a box across the 180th meridian has the lesser longitude in the east.
    degrees = west, south, east - 360 if east > 180 else east, north
    left, bottom, right, top = transformer(WGS84, system.crs).transform_bounds(*degrees)
    if system.in_degrees and east > 180:
        right = right + 360 if right <= left else right
        if outline is not None:
            outline |= shapely.transform(outline, lambda points: points + np.array([360, 0]))
    whole = shapely.box(left, bottom, right, top)
    if (outline := whole if outline is None else outline & whole).area == 0:
        raise UserError("maps.box and maps.boundary do not overlap.")
    return outline


def _bounds(points: Floats, margin: Floats | float = 0.0) -> Floats:
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])
