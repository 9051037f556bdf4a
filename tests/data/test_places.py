"""Places are known by their values, and distances between them are true."""

import numpy as np
import pandas as pd
import pytest
import rasterio
from pyproj import Geod, Transformer
from support import quick_run
from surveys import codes, loaded

from fieldlens.data.spec import Quality
from fieldlens.errors import UserError

RNG = np.random.default_rng(5)
EAST, NORTH = RNG.uniform(-1, 1, (2, 200))
LON, LAT = -58.4 + 0.03 * EAST, -34.6 + 0.03 * NORTH
SOIL = pd.DataFrame({"clay": RNG.normal(20, 4, 200), "NO2": 9 * EAST + RNG.normal(40, 1, 200)})
UTM = Transformer.from_crs(4326, 32721, always_xy=True).transform(LON, LAT)
METRES = ["easting", "northing"]


def with_pair(names, x, y):
    return SOIL.assign(**dict(zip(names, (x, y), strict=True)))


def nmea(degrees):
    return (100 * (np.abs(degrees) // 1) + 60 * (np.abs(degrees) % 1)).round(5)


@pytest.mark.parametrize(
    "table",
    [
        with_pair(["X", "Y"], LON, LAT),
        with_pair(["POINT_X", "POINT_Y"], LON, LAT),
        with_pair(["Länge (°E)", "Breite (°N)"], LON, LAT),
        with_pair(["lon", "lat"], -nmea(LON), -nmea(LAT)),
        with_pair(
            ["lon", "lat"], [f"{x:010.4f}W" for x in nmea(LON)], [f"{y}S" for y in nmea(LAT)]
        ),
        SOIL.assign(lat=nmea(LAT), ns="S", lon=nmea(LON), ew="W"),
        SOIL.assign(lat=-LAT, ns="S", lon=-LON, ew="W"),
        SOIL.assign(tx_lon=-58.0, tx_lat=-34.0, rx_lon=LON, rx_lat=LAT, x=UTM[0], y=UTM[1]),
        SOIL.assign(lon=LON, lat=LAT, gps_lon=LON.round(5), gps_lat=LAT.round(5)),
    ],
)
def test_degrees_are_found_however_they_are_written(table):
    context = loaded(table).context
    np.testing.assert_allclose(context[["longitude", "latitude"]], np.c_[LON, LAT], atol=1e-5)


@pytest.mark.parametrize(
    ("names", "points"),
    [
        (["Easting (m)", "Northing (m)"], UTM),
        (["UTM_E", "UTM_N"], UTM),
        (["c1", "c2"], UTM),
        (["pos_x_m", "pos_y_m"], (30 + 30 * EAST, 20 + 20 * NORTH)),
        (["x", "y"], (500 * EAST, 500 * NORTH)),
    ],
)
def test_metres_of_an_unnamed_system_are_a_plane(names, points):
    dataset = loaded(with_pair(names, *points))
    np.testing.assert_array_equal(dataset.context[METRES].T, points)
    assert "longitude" not in dataset.context
    assert "coordinates_assumed" in codes(dataset)
    declared = loaded(with_pair(names, *points), coordinates=tuple(names), crs="local")
    assert declared.context.equals(dataset.context)
    assert "coordinates_assumed" not in codes(declared)


@pytest.mark.parametrize(
    "table",
    [
        with_pair(["acc_x", "acc_y"], EAST, NORTH),
        with_pair(["wind east (m/s)", "wind north (m/s)"], EAST, NORTH),
        with_pair(["E", "N"], EAST, NORTH),
        with_pair(["x", "y"], EAST, NORTH).assign(at=pd.date_range("2021", periods=200, freq="s")),
    ],
)
def test_the_axes_of_a_sensor_are_no_place(table):
    assert "easting" not in loaded(table).context


@pytest.mark.parametrize("fix", [(120.0, 61.0), (-58.4, 34.6), (-57.0, -34.6), (-58.4, 934.6)])
def test_a_wild_fix_is_set_aside(fix):
    table = with_pair(["lon", "lat"], LON, LAT)
    table.loc[7, ["lon", "lat"]] = fix
    dataset = loaded(table)
    assert dataset.removed == {"no coordinates": 1}
    assert "wild_fixes" in codes(dataset)
    assert dataset.context[METRES].abs().max(axis=None) < 4000


def test_remote_places_that_were_measured_are_kept():
    table = with_pair(["lon", "lat"], LON, LAT)
    table.loc[:3, "lon"] += 3
    assert not loaded(table).removed
    table.loc[1:3, "lon"] -= 3
    assert not loaded(table, quality=Quality(wild_fixes=False)).removed


def test_distances_hold_on_every_continent():
    cities = np.array([(-58.4, -34.6), (18.4, -33.9), (139.7, 35.7), (-122.3, 47.6), (180, -17)])
    lon, lat = (cities.repeat(40, axis=0) + 0.3 * np.c_[EAST, NORTH]).T
    metres = loaded(with_pair(["lon", "lat"], lon, lat)).context[METRES].to_numpy()
    true = Geod(ellps="WGS84").inv(lon[1:], lat[1:], lon[:-1], lat[:-1])[2]
    on_plane, same_city = np.hypot(*np.diff(metres, axis=0).T), true < 1e5
    np.testing.assert_allclose(on_plane[same_city], true[same_city], rtol=0.002)
    assert (on_plane[~same_city] > 0.95 * true[~same_city]).all()


def test_each_region_has_a_map_in_its_right_place(tmp_path):
    lon = LON + np.repeat([0, 170], 100)
    table = with_pair(["lon", "lat"], lon, LAT)
    run = quick_run(tmp_path, "dataset.target=NO2", "model=linear", "maps.cells=200", data=table)
    centres = []
    for file in run.path.glob("maps/*.tif"):
        with rasterio.open(file) as raster:
            centres.append(raster.lnglat())
    np.testing.assert_allclose(sorted(centres), [(-58.4, -34.6), (111.6, -34.6)], atol=0.02)


def test_local_metres_serve_a_drive_test_from_split_to_map(tmp_path):
    table = with_pair(["x", "y"], 60 * EAST, 40 * NORTH)
    keys = ["dataset.target=NO2", "dataset.crs=local", "dataset.transmitter=[10,-5]"]
    run = quick_run(tmp_path, *keys, "features=polar", "model=linear", "maps.cells=200", data=table)
    np.testing.assert_allclose(run.rows["distance"], np.hypot(table.x - 10, table.y + 5).clip(1))
    assert run.choices["split"] == "spatial_block"
    assert list(run.path.glob("maps/*.tif"))
    assert run.predict(table)["predicted"].corr(table["NO2"]) > 0.9
    with pytest.raises(UserError, match=r"dataset\.crs"):
        quick_run(tmp_path, *keys, "features=ghsl", data=table)


def test_an_x_beside_an_n_is_no_place():
    assert loaded(with_pair(["x", "y"], 9 + EAST, 5 + NORTH)).recipe.coordinates
    assert not loaded(with_pair(["x", "N"], 9 + EAST, 5 + NORTH)).recipe.coordinates
