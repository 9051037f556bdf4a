"""Values of a GeoTIFF at points, on a common grid, read in small windows.

The common grid is GHSL's: square cells in the equal-area Mollweide projection. A point gets the
pixel under it, or, from a raster finer than the grid, the mean or majority over its cell.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers, row_means
from fieldlens.errors import UserError
from fieldlens.tables.projection import transformer

GRID_CRS = "ESRI:54009"
MOST_SAMPLES_ACROSS = 10  # of a cell: every pixel of a 10 m raster in a 100 m cell
WINDOW_PIXELS = 512
CELLS_AT_ONCE = 10_000
FLOAT32_FILL = 3.4e38


@dataclass(frozen=True)
class Band:
    """One band of a GeoTIFF."""

    path: Path
    number: int = 1
    categorical: bool = False
    nodata: float | None = None  # besides the value that the file declares

    def sample(self, x: Floats, y: Floats, cell: float | None) -> Floats:
        """Values at points of `GRID_CRS`, for cells of `cell` metres. NaN where there is none."""
        import rasterio

        try:
            with rasterio.open(self.path, driver="GTiff") as raster:
                self._validate(raster)
                project = transformer(GRID_CRS, raster.crs.to_wkt())
                if cell and (across := _samples_across(raster, project, cell)) > 1:
                    return self._over_cells(raster, project, x, y, cell, across)
                return self._pixels(raster, *project.transform(x, y))
        except rasterio.RasterioIOError as error:
            raise UserError(f"{self.path} cannot be read as a GeoTIFF: {error}") from error

    def _validate(self, raster: Any) -> None:
        if raster.crs is None:
            raise UserError(f"{self.path} has no CRS. Assign one, as with `rio edit-info --crs`.")
        if self.number not in raster.indexes:
            raise UserError(
                f"features.files: {self.path} has no band {self.number}, only 1 to {raster.count}."
            )

    def _over_cells(
        self, raster: Any, project: Any, x: Floats, y: Floats, cell: float, across: int
    ) -> Floats:
        # North-west corners, as complex numbers so that one sort finds the distinct cells.
        corners, owner = np.unique(np.floor(x / cell) + 1j * np.ceil(y / cell), return_inverse=True)
        steps = (np.arange(across) + 0.5) / across
        offsets = (steps - 1j * steps[:, None]).ravel()
        summarise, values = _majority if self.categorical else row_means, np.empty(len(corners))
        for start in range(0, len(corners), CELLS_AT_ONCE):
            block = slice(start, start + CELLS_AT_ONCE)
            points = cell * (corners[block, None] + offsets).ravel()
            samples = self._pixels(raster, *project.transform(points.real, points.imag))
            values[block] = summarise(samples.reshape(-1, len(offsets)))
        return values[owner]

    def _pixels(self, raster: Any, x: Floats, y: Floats) -> Floats:
        """The pixel under each point of the raster's own CRS."""
        from rasterio.transform import rowcol

        if raster.crs.is_geographic:  # some rasters run from 0° to 360°
            x = np.where(x < raster.bounds.left, x + 360, x)
        with np.errstate(invalid="ignore"):  # a point that the CRS cannot hold is infinite
            row, column = rowcol(raster.transform, x, y, op=np.floor)
        inside = (column >= 0) & (column < raster.width) & (row >= 0) & (row < raster.height)
        values = np.full(len(x), np.nan)
        values[inside] = _read(raster, self.number, *np.array([row, column])[:, inside].astype(int))
        values[np.isinf(values) | self._is_nodata(values, raster)] = np.nan
        return values * raster.scales[self.number - 1] + raster.offsets[self.number - 1]

    def _is_nodata(self, values: Floats, raster: Any) -> np.ndarray:
        if self.nodata is None:
            return np.zeros(len(values), dtype=bool)
        if raster.dtypes[self.number - 1] != "float32":
            return values == self.nodata
        # Single precision cannot hold -9999.9, and tools print its lowest number as -3.40282e+38.
        if abs(self.nodata) >= FLOAT32_FILL:
            return values * np.sign(self.nodata) >= FLOAT32_FILL
        return values == float(np.float32(self.nodata))


def _samples_across(raster: Any, project: Any, cell: float) -> int:
    """How many pixels span a cell. Judged at the raster's centre, so that no point decides it."""
    rows, columns = raster.height // 2 + np.r_[0, 1, 0], raster.width // 2 + np.r_[0, 0, 1]
    x, y = project.transform(*raster.xy(rows, columns), direction="INVERSE")
    pixel_area = abs(np.linalg.det([x[1:] - x[0], y[1:] - y[0]]))
    return min(round(cell / np.sqrt(pixel_area)), MOST_SAMPLES_ACROSS)


def _read(raster: Any, band: int, rows: Integers, columns: Integers) -> Floats:
    """These pixels, with one read around each cluster of them."""
    values = np.empty(len(rows))
    windows = rows // WINDOW_PIXELS * raster.width + columns // WINDOW_PIXELS
    for members in pd.Series(windows).groupby(windows).indices.values():
        row, column = rows[members], columns[members]
        top, left = row.min(), column.min()
        window = ((top, row.max() + 1), (left, column.max() + 1))
        pixels = raster.read(band, window=window, masked=True)[row - top, column - left]
        values[members] = np.where(pixels.mask, np.nan, pixels.data)
    return values


def _majority(samples: Floats) -> Floats:
    """Each row's most frequent class; the lowest of tied ones."""
    codes, classes = pd.factorize(samples.ravel(), sort=True)
    slots = np.arange(len(samples)).repeat(samples.shape[1]) * (len(classes) + 1) + codes + 1
    votes = np.bincount(slots, minlength=len(samples) * (len(classes) + 1))
    votes = votes.reshape(len(samples), -1)
    votes[:, 0] = 0  # gaps, which win only where there is nothing else
    return np.r_[np.nan, classes][votes.argmax(axis=1)]
