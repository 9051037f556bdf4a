"""Which columns and rows a run uses."""

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod, Transformer
from surveys import codes, kept, loaded, survey

from fieldlens.data.load import describe
from fieldlens.data.rows import inliers, keep_rows
from fieldlens.data.spec import DatasetSpec, Quality
from fieldlens.errors import UserError
from fieldlens.tables.options import Reading
from fieldlens.tables.read import read_path

TABLE = survey()
RNG = np.random.default_rng(1)
PLACED = TABLE.assign(GpsLon=3 + RNG.random(60), GpsLat=50 + RNG.random(60))


def test_unfit_columns_are_left_out_and_their_text_goes_nowhere():
    extras = {
        "No": (range(1, 61), "identifier"),
        "sample": ([f"Secret{n}" for n in range(60)], "identifier"),
        "Address": (["Secret Road", "Secret Lane"] * 30, "free text"),
        "seen": ([f"Secret van at gate {n % 25}" for n in range(60)], "free text"),
        "unit": (["Secret"] * 60, "constant"),
        "rare": ([1.5, 2.5] + [None] * 58, "mostly empty"),
    }
    dataset = loaded(TABLE.assign(**{name: cells for name, (cells, _) in extras.items()}))
    assert dataset.features == loaded(TABLE).features
    columns = describe(dataset)[0].frame.set_index("name")
    assert columns["why"][list(extras)].tolist() == [why for _, why in extras.values()]
    assert columns["missing"]["rare"] == pytest.approx(58 / 60)
    assert "known at prediction time" in dataset.checks[-1].message
    assert "Secret" not in f"{dataset.table.to_csv()}{dataset.recipe}{dataset.checks}"


def test_counts_and_paced_distances_are_no_identifiers():
    dataset = loaded(TABLE.assign(**{"Distance (m)": range(60), "sensor_id": [7, 12] * 30}))
    assert {"Distance (m)", "traffic, cars", "sensor_id"} <= set(dataset.features)
    assert set(dataset.table["sensor_id"]) == {"7", "12"}


def test_a_copy_of_the_target_stops_the_run_until_it_is_listed_or_excluded():
    table = TABLE.assign(AQI=-np.log(TABLE["NO2"]).round(2))
    with pytest.raises(UserError, match=r"'AQI'.*leak"):
        loaded(table)
    assert "AQI" not in loaded(table, exclude=["aqi"]).features
    assert loaded(table, features=["AQI"]).features == ("AQI",)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "N02"}, "Did you mean 'NO2'"),
        ({"target": None}, r"Set dataset\.target"),
        ({"target": "Site"}, "needs decimal numbers"),
        ({"features": ["NO2"]}, "cannot also be a feature"),
        ({"time": "Pressure"}, "no readable time"),
        ({"timezone": "Europe/Pari"}, "Europe/Paris"),
        ({"coordinates": ("GpsLat", "GpsLon")}, "longitude first"),
        ({"coordinates": ("GpsLon", "Pressure")}, "out of range"),
        ({"crs": "EPSG:0", "coordinates": ("GpsLon", "GpsLat")}, r"dataset\.crs"),
        ({"only": ["North"]}, r"dataset\.group"),
        ({"group": "Site", "only": ["Nort"]}, "Did you mean 'North'"),
        ({"where": [["Site", "Nort"]]}, "Did you mean 'North'"),
        ({"where": [["Pressure", ">5"]]}, r"quality\.ranges"),
        ({"where": [["Pressure", 5]]}, r"No rows are left.*dataset\.where: 60"),
        ({"where": [["NO2", TABLE["NO2"][0]]]}, "nothing to learn"),
        ({"target": "T [°C]", "transform": "log"}, "transform=log needs a target above 0"),
        ({"aggregate": "mean", "time": "none"}, r"needs a time"),
    ],
)
def test_mistakes_name_their_remedy(keys, message):
    with pytest.raises(UserError, match=message):
        kept(PLACED, **keys)


def test_time_and_place_are_found_unless_the_config_says_none():
    found = loaded(PLACED)
    assert found.context["latitude"].tolist() == PLACED["GpsLat"].tolist()
    assert {"GpsLon", "GpsLat"} <= set(found.features)
    assert list(loaded(PLACED, time="none", coordinates="none").context) == ["group"]


@pytest.mark.parametrize(
    ("extra", "key"),
    [
        ({"Sent": TABLE["Date"][::-1].to_numpy()}, "time"),
        ({"lon2": PLACED["GpsLon"], "lat2": PLACED["GpsLat"] + 1}, "coordinates"),
    ],
)
def test_unclear_context_stops_only_the_automatic_split(extra, key):
    table = PLACED.assign(**extra)
    with pytest.raises(UserError, match=rf"dataset\.{key}=none"):
        loaded(table)
    assert f"{key}_unclear" in codes(loaded(table, strict=False))
    assert {"time", "latitude"} <= set(loaded(table, exclude=list(extra)).context)


@pytest.mark.parametrize("west", [3, 179.5])
def test_metres_match_geodesic_distances(west):
    longitude, latitude = (PLACED["GpsLon"] - 3 + west + 180) % 360 - 180, PLACED["GpsLat"]
    metres = loaded(PLACED.assign(GpsLon=longitude)).context[["easting", "northing"]].diff()[1:]
    true = Geod(ellps="WGS84").line_lengths(longitude, latitude)
    np.testing.assert_allclose(np.hypot(metres["easting"], metres["northing"]), true, rtol=1e-4)


def test_projected_coordinates():
    to_lambert = Transformer.from_crs(4326, 2154, always_xy=True)
    x, y = to_lambert.transform(PLACED["GpsLon"], PLACED["GpsLat"])
    table = TABLE.assign(Easting=x, Northing=y)
    assert "coordinates_assumed" in codes(loaded(table))
    np.testing.assert_allclose(loaded(table, crs="EPSG:2154").context["latitude"], PLACED["GpsLat"])


def test_rows_without_a_gps_fix_are_counted():
    table = PLACED.copy()
    table.loc[3, ["GpsLon", "GpsLat"]] = 0
    table.loc[4, "GpsLat"] = np.nan
    assert loaded(table).removed == {"no coordinates": 2}


def test_several_columns_make_a_group():
    dataset = loaded(TABLE.assign(mast=[1, 2] * 30), group=["Site", "mast"])
    assert dataset.context["group"][0] == f"{TABLE['Site'][0]} / 1"
    assert dataset.table[dataset.group_feature].equals(dataset.context["group"])
    assert not {"Site", "mast"} & set(dataset.features)


def test_a_group_that_hydra_read_as_a_number_still_matches():
    table = TABLE.assign(Site=["2015_01", "2015_02"] * 30)
    assert set(kept(table, group="Site", only=["201501"]).context["group"]) == {"2015_01"}


def test_each_rule_counts_its_rows():
    table = pd.DataFrame(
        [
            (1, "A", "ok", 1, 1, 1, 5),
            (1, "A", "ok", 1, 1, 1, 5),
            (2, "B", "ok", 1, 1, 1, 5),
            (3, "A", "bad", 1, 1, 1, 5),
            (4, "A", "ok", 50, 1, 1, 5),
            (5, "A", "ok", 1, 1, 1, None),
            (6, "A", "ok", None, None, None, 5),
            (None, "A", "ok", None, None, 1, 5),
            (None, "A", "ok", None, 2, 2, 6),
        ],
        columns=["key", "site", "flag", "a", "b", "c", "NO2"],
    )
    quality = Quality(ranges=[("a", None, 10)], duplicates="key", most_missing=0.5)
    keys = {"group": "site", "only": ["A"], "where": [["flag", "OK"]], "quality": quality}
    dataset = kept(table, features=["a", "b", "c"], **keys)
    assert dataset.table.index.tolist() == [0, 8]
    assert list(dataset.removed.values()) == [1] * 7


def test_a_calendar_feature_saves_a_row_and_a_derived_one_does_not():
    table = TABLE.assign(x=[None, *range(59)])
    assert not kept(table, features=["Date", "x"]).removed
    dataset = loaded(table, features=["x"])
    derived = dataset.with_features(pd.DataFrame({"x_lag": 1.0}, dataset.table.index), {})
    assert keep_rows(derived, DatasetSpec()).removed == {"no measured predictor": 1}


@pytest.mark.parametrize("how", ["mean", "median", "sum", "last"])
def test_aggregate_merges_the_rows_that_where_keeps(how):
    table = TABLE.assign(Date=TABLE["Date"].dt.normalize(), flag=[1, 1, 0] * 20)
    dataset = kept(table, group="Site", where=[["flag", 1]], aggregate=how)
    expected = table[table["flag"] == 1].groupby(["Site", "Date"])["NO2"].agg(how)
    merged = dataset.table.set_index(["Site", "Date"]).sort_index()
    pd.testing.assert_series_equal(merged["NO2"], expected)
    assert merged["Date_weekday"].tolist() == [day.weekday() for _, day in merged.index]
    assert sum(dataset.removed.values()) == 60 - len(expected)


def test_inliers():
    target = np.append(np.random.default_rng(0).normal(0, 1, 5000), [30, -30])
    assert inliers(target, Quality()).all()
    assert inliers(target, Quality(outliers=2)).mean() == pytest.approx(0.954, abs=0.01)
    assert np.flatnonzero(~inliers(target, Quality(outliers=6))).tolist() == [5000, 5001]
    mostly_zero = np.array([0.0] * 6 + [1, 1, 1, 40])
    assert inliers(mostly_zero, Quality(outliers=3.5)).tolist() == [True] * 9 + [False]


def test_row_numbers_are_no_feature_where_targets_are_missing():
    rng = np.random.default_rng(0)
    target = np.where(rng.random(90) < 0.3, np.nan, rng.random(90))
    frame = pd.DataFrame({"k": range(1, 91), "wind": rng.random(90), "NO2": target})
    assert loaded(frame).features == ("wind",)


@pytest.mark.parametrize("padding", ["", ",,"])
def test_a_wider_table_of_site_details_is_not_the_header(tmp_path, padding):
    details = "lat,lon,height,zone,owner\n47.1,8.3,440,CET,canton\n\n"
    rows = "".join(f"{at % 7}.5,{at % 5}.25,{at * at % 31}{padding}\n" for at in range(40))
    (file := tmp_path / "export.csv").write_text(f"{details}wind,rain,NO2{padding}\n{rows}")
    frame = read_path(str(file), Reading(), []).frame
    assert list(frame) == ["wind", "rain", "NO2"] and len(frame) == 40


def test_exclude_takes_a_calendar_feature_by_the_name_that_a_run_shows():
    features = loaded(TABLE).features
    assert "Date_hour" in features
    others = tuple(name for name in features if name != "Date_hour")
    assert loaded(TABLE, exclude=["Date_hour"]).features == others
    with pytest.raises(UserError, match=r"'Dote_hour'.*Date_hour"):
        loaded(TABLE, exclude=["Dote_hour"])
    own = loaded(TABLE.assign(rush_hour=RNG.random(60)), exclude=["rush_hour"])
    assert own.features == features


def test_a_loggers_file_names_are_no_feature():
    names = [f"run_{row // 12}.csv" for row in range(360)]
    assert "FILENAME_HF" not in loaded(survey(360).assign(FILENAME_HF=names)).features
    assert "plot" in loaded(survey(360).assign(plot=names)).features


def test_a_column_that_ends_like_a_calendar_feature_is_excluded_however_its_accents_are_stored():
    table = TABLE.assign(**{"de\u0301bit_hour": RNG.random(60)})
    for name in ("de\u0301bit_hour", "d\u00e9bit_hour"):
        assert loaded(table, exclude=[name]).features == loaded(TABLE).features
