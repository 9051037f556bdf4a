"""From the `dataset` config to a `Dataset`."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Table
from fieldlens.data import dataset as names
from fieldlens.data.dataset import Dataset
from fieldlens.data.spec import DatasetSpec, Quality
from fieldlens.errors import match_name


def load(
    spec: DatasetSpec,
    data_dir: Path,
    seed: int,
    frame: pd.DataFrame | None = None,
    strict_context: bool = False,
) -> Dataset:
    if frame is None and spec.simulator:
        module = import_module(f"fieldlens.data.simulate.{spec.simulator}")
        frame = module.simulate(seed, **spec.simulation)
    if frame is None:
        path = data_dir / str(spec.path) if spec.download else Path(str(spec.path)).absolute()
        read = pd.read_parquet if path.suffix == ".parquet" else pd.read_csv
        frame = pd.concat(map(read, sorted(path.parent.glob(path.name))))
    table = frame.reset_index(drop=True).rename_axis("row")
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    target = match_name(spec.target, table.columns, "dataset.target")
    context = pd.DataFrame({names.GROUP: names.NO_GROUP}, index=table.index)
    if spec.group:
        context[names.GROUP] = table[spec.group].astype(str)
    if spec.time:
        context[names.TIME] = pd.to_datetime(table[spec.time])
    crs = None
    if spec.coordinates:
        from pyproj import Transformer

        lon, lat = (table[name] for name in spec.coordinates)
        crs = f"+proj=aeqd +lat_0={lat.mean():.2f} +lon_0={lon.mean():.2f} +datum=WGS84"
        x, y = Transformer.from_crs(spec.crs, crs, always_xy=True).transform(lon, lat)
        context = context.assign(longitude=lon, latitude=lat, easting=x, northing=y)
    unused = [target, spec.group, spec.time, *spec.exclude]
    features = spec.features or [name for name in table if name not in unused]
    group = str(spec.group) if spec.group else None
    return Dataset(table, context, target, tuple(features), group, crs, dict(spec.units))


def keep_rows(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    if spec.only:
        dataset = dataset.keep(dataset.context[names.GROUP].isin(spec.only), "dataset.only")
    return dataset.keep(dataset.table[dataset.target].notna(), "no measured target")


def inliers(target: Floats, quality: Quality) -> np.ndarray:
    return np.ones(len(target), dtype=bool)


def describe(dataset: Dataset) -> list[Table]:
    return []
