"""Formats with types, places or times of their own."""

import gzip
import json
import pickle
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import pytest
import shapely
import xarray
from pyproj import CRS, Transformer
from surveys import loaded

from fieldlens.errors import UserError
from fieldlens.tables.formats import limits, packed

RNG = np.random.default_rng(3)
WELLS = pd.DataFrame(
    {
        "lng": RNG.uniform(2, 3, 30).round(4),
        "lat": RNG.uniform(47, 48, 30).round(4),
        "level": RNG.normal(8, 2, 30).round(3),
        "nitrate": RNG.normal(30, 5, 30).round(1),
    }
)
RECORDS = WELLS.to_dict("records")
NESTED = [
    {"at": {"lng": row.pop("lng"), "lat": row.pop("lat")}, **row} for row in map(dict, RECORDS)
]
FEATURES = [
    {
        "type": "Feature",
        "properties": {"level": level, "nitrate": nitrate},
        "geometry": {"type": "Point", "coordinates": place},
    }
    for *place, level, nitrate in WELLS.to_numpy().tolist()
]
LAMBERT = Transformer.from_crs(4326, 2154, always_xy=True).transform(WELLS["lng"], WELLS["lat"])


def assert_holds_the_wells(dataset):
    np.testing.assert_allclose(dataset.table[["level", "nitrate"]], WELLS[["level", "nitrate"]])
    np.testing.assert_allclose(dataset.context[["longitude", "latitude"]], WELLS[["lng", "lat"]])


def write_points(file, crs="EPSG:2154", frame=WELLS[["level", "nitrate"]], shapes=None, **options):
    shapes = shapely.points(*LAMBERT) if shapes is None else shapes
    table = pa.Table.from_pandas(frame.assign(shape=shapely.to_wkb(shapes)))
    kind = shapes[-1].geom_type
    pyogrio.write_arrow(table, file, geometry_name="shape", geometry_type=kind, crs=crs, **options)
    return file


DOCUMENTS = {
    "records.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"meta": {"found": 30}, "links": [{"a": 1}], "results": NESTED}),
    "columns.json": json.dumps({"units": {"level": "m"}, "daily": WELLS.to_dict("list")}),
    "pandas.json": WELLS.to_json(),
    "keyed.json": WELLS.to_json(orient="index"),
    "split.json": WELLS.to_json(orient="split"),
    "nameless.geojson": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "lines.jsonl": "\ufeff" + "\r\n".join(map(json.dumps, NESTED)) + "\r\n\r\n",
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_table_in_json_is_found(tmp_path, name):
    (tmp_path / name).write_bytes(DOCUMENTS[name].encode())
    assert_holds_the_wells(loaded(tmp_path / name, "nitrate"))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_geodata_brings_its_own_system(tmp_path, suffix):
    assert_holds_the_wells(loaded(write_points(tmp_path / f"wells.{suffix}"), "nitrate"))


def test_a_zipped_shapefile_and_geojson_called_json(tmp_path):
    write_points(tmp_path / "wells.shp")
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "wells.zip", "w") as archive:
        for part in parts:
            archive.write(part, f"export/{part.name}")
    assert_holds_the_wells(loaded(tmp_path / "wells.zip", "nitrate"))
    file = write_points(tmp_path / "wells.json", driver="GeoJSON")
    assert_holds_the_wells(loaded(file, "nitrate"))


def test_plots_lie_at_their_centres_and_the_layer_with_the_target_is_read(tmp_path):
    file = write_points(tmp_path / "farm.gpkg", frame=WELLS[["level"]], layer="notes")
    write_points(file, shapes=shapely.buffer(shapely.points(*LAMBERT), 20), layer="plots")
    assert_holds_the_wells(loaded(file, "nitrate"))


def test_a_feature_without_a_shape_has_no_place(tmp_path):
    shapes = shapely.points(*LAMBERT)
    shapes[0] = None
    dataset = loaded(write_points(tmp_path / "a.gpkg", shapes=shapes), "nitrate")
    assert dataset.removed == {"no coordinates": 1}


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_stations_become_rows(tmp_path, engine):
    ozone = RNG.normal(60, 9, (3, 40)).round(1)
    ozone[1, 5] = np.nan
    times = pd.date_range("2022-06-01", periods=40, freq="h")
    xarray.Dataset(
        {
            "ozone": (("station", "time"), ozone, {"units": "ppb"}),
            "height": ("station", [5.0, 80.0, 31.0]),
            "spectrum": (("time", "band"), np.zeros((40, 500))),
        },
        {"time": times, "station": np.array([b"Kew", b"Ely", b"Rye"])},
    ).to_netcdf(tmp_path / "a.nc", engine=engine, encoding={"ozone": {"_FillValue": -999.0}})
    dataset = loaded(tmp_path / "a.nc", "ozone", group="station")
    np.testing.assert_array_equal(dataset.table["ozone"], ozone.ravel())
    assert dataset.context["time"].tolist() == [*times] * 3
    assert dataset.context["group"].unique().tolist() == ["Kew", "Ely", "Rye"]
    assert dataset.units["ozone"] == "ppb"


@pytest.mark.parametrize(("unit", "metres"), [("m", 1), ("km", 1000)])
@pytest.mark.parametrize("has_wkt", [True, False])
def test_netcdf_brings_its_own_projection(tmp_path, unit, metres, has_wkt):
    variables = {
        name: ("obs", WELLS[name], {"grid_mapping": "crs"}) for name in ("level", "nitrate")
    }
    for axis, values in zip("xy", LAMBERT, strict=True):
        attributes = {"standard_name": f"projection_{axis}_coordinate", "units": unit}
        variables[axis] = ("obs", values / metres, attributes)
    mapping = CRS(2154).to_cf()
    mapping |= {key: mapping[key] / metres for key in ("false_easting", "false_northing")}
    if not has_wkt:
        del mapping["crs_wkt"]
    variables["crs"] = ((), 0, mapping)
    xarray.Dataset(variables).to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    assert_holds_the_wells(loaded(tmp_path / "a.nc", "nitrate"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pkl", pickle.dumps(WELLS), r"\.pkl is not supported"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", r"\.pdf is not supported"),
        ("a.kml", b'<?xml version="1.0"?>\n<kml>1,2\n3,4</kml>', r"\.kml is not supported"),
        ("a.json", b'{"a": [1, 2', "cannot be read as a .json"),
        ("a.json", b'{"a": 1}', "holds no table"),
        ("a.jsonl", b'{"a": 1}\n{"a":', "line 2"),
        ("a.nc", b"a,b\n1,2\n" * 9, "cannot be read as NetCDF"),
        ("a.gpkg", b"a,b\n1,2\n", "damaged"),
        ("a.shp", b"\0" * 200, "lacks a part"),
    ],
    ids=range(9),
)
def test_other_and_broken_formats_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        loaded(tmp_path / name)


def test_text_is_read_under_any_suffix(tmp_path):
    WELLS.to_csv(tmp_path / "logger.001", index=False)
    assert_holds_the_wells(loaded(tmp_path / "logger.001", "nitrate"))


def test_an_oversized_compressed_file_never_fills_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "_BLOCK_BYTES", 10_000)
    monkeypatch.setattr(packed, "_UNMEASURED_BYTES", 100)
    (file := tmp_path / "a.csv.gz").write_bytes(gzip.compress(WELLS.to_csv().encode()))
    assert_holds_the_wells(loaded(file, "nitrate"))
    monkeypatch.setitem(limits.MOST, "bytes", 20_000_000)
    file.write_bytes(gzip.compress(b"1" * 30_000_000, 1))
    tracemalloc.start()
    with pytest.raises(UserError, match="bytes"):
        loaded(file)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000
