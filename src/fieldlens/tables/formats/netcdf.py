"""NetCDF: a row for each cell of the target's dimensions, such as each station and time."""

import io
import math
from dataclasses import replace
from typing import Any

import pandas as pd

from fieldlens.errors import UserError
from fieldlens.tables.cells import tidy
from fieldlens.tables.formats.frames import read_frame
from fieldlens.tables.formats.geodata import with_places
from fieldlens.tables.formats.grid import Source, has_any
from fieldlens.tables.formats.limits import within_limits
from fieldlens.tables.options import TableFile


def read_netcdf(data: bytes, file: TableFile) -> list[Source]:
    """xarray applies the file's fill values, scale factors and units of time."""
    import xarray

    try:
        opened = xarray.open_dataset(io.BytesIO(data), decode_timedelta=False)
    except (ValueError, TypeError, IndexError, ImportError) as error:
        raise UserError(
            f"{file.name} cannot be read as NetCDF: it is damaged, or its times are not on the "
            "usual calendar."
        ) from error
    with opened:
        variables = [each for each in opened.data_vars.values() if each.ndim]
        if not variables:
            raise UserError(f"{file.name} holds no table: no variable has a dimension.")
        main = max(variables, key=lambda it: (has_any([str(it.name)], file.expected), it.size))
        fitting = [each.name for each in variables if set(each.dims) <= set(main.dims)]
        table = opened[fitting]
        within_limits(file.name, math.prod(main.shape), len(table.variables))
        frame = table.to_dataframe(main.dims).reset_index()
        # A dimension without values of its own only counts, unless it tells series apart.
        if main.ndim == 1 and main.dims[0] not in table.coords:
            frame = frame.drop(columns=main.dims[0])
        source = _placed(frame.apply(_decoded), opened, main)
        units = {
            tidy(key): str(each.attrs["units"])
            for key, each in table.variables.items()
            if each.attrs.get("units", "1") != "1" and tidy(key) in source.frame
        }
    return [replace(source, units=units)]


def _decoded(cells: pd.Series) -> pd.Series:
    """Classic NetCDF holds names as bytes."""
    is_bytes = len(cells) and isinstance(cells.iloc[0], bytes)
    return cells.str.decode("utf-8", "replace") if is_bytes else cells


def _placed(frame: pd.DataFrame, opened: Any, main: Any) -> Source:
    """With projected axes as degrees, where the file describes its projection as CF does."""
    from pyproj import CRS

    named = {each.attrs.get("standard_name"): key for key, each in opened.variables.items()}
    axes = [named.get(f"projection_{axis}_coordinate") for axis in "xy"]
    if (mapping := main.attrs.get("grid_mapping")) not in opened or not set(axes) <= set(frame):
        return read_frame(frame)
    metres = 1000 if str(opened[axes[0]].attrs.get("units")).startswith(("km", "kilom")) else 1
    # CF gives the false easting and northing in the axes' unit, and pyproj reads them as metres.
    described = opened[mapping].attrs
    origin = {key: metres * value for key, value in described.items() if key.startswith("false_")}
    crs = CRS.from_cf(described | origin).to_wkt()
    return with_places(frame.drop(columns=axes), metres * frame[axes].to_numpy(float), crs)
