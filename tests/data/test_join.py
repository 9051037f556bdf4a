"""Weather and site tables, joined to measurements, against a search row by row."""

import numpy as np
import pandas as pd
import pytest
from surveys import as_stored, loaded

from fieldlens.data.join_options import FileKeys
from fieldlens.data.new_rows import load_new
from fieldlens.data.spec import Quality
from fieldlens.errors import UnclearFileError, UserError

RNG = np.random.default_rng(0)
HOURS = pd.date_range("2022-10-28", periods=96, freq="h", unit="us")
ROWS = pd.DataFrame(
    {
        "stamp": HOURS[0] + pd.to_timedelta(RNG.integers(-30, 96 * 4, 150) * 15, "min"),
        "Site": RNG.choice(["Évry Nord", "Old Quay"], 150),
        "NO2": RNG.gamma(9, 3, 150).round(1),
    }
)
WEATHER = pd.DataFrame({"observed": HOURS, "temp": RNG.normal(9, 4, 96).round(3)}).drop([9, 10, 50])
SITES = pd.DataFrame(
    {
        "name": ["old quay", "EVRY-NORD", "Other"],
        "height": [3.5, 12, 7],
        "opened": HOURS[[0, 24, 48]],
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(table, name="weather.csv", **form):
        table.to_csv(tmp_path / name, index=False, **form)
        return str(tmp_path / name)

    return save


def latest(weather, stamps, oldest="59min"):
    found = []
    for stamp in stamps:
        past = weather[weather["observed"].between(stamp - pd.Timedelta(oldest), stamp)]
        found.append(past["temp"].iloc[-1] if len(past) else np.nan)
    return np.array(found)


@pytest.mark.parametrize(
    ("keys", "oldest"), [({}, "59min"), ({"tolerance": "2h"}, "2h"), ({"tolerance": 0}, "0s")]
)
def test_a_row_takes_the_latest_earlier_row_within_the_tolerance(saved, keys, oldest):
    file = saved(WEATHER.sample(frac=1, random_state=0), sep=";", decimal=",")
    dataset = loaded(ROWS, join=[{"path": file, **keys}], features=["temp"])
    truth = latest(WEATHER, ROWS["stamp"], oldest)
    np.testing.assert_array_equal(dataset.table["temp"], truth)
    (check,) = (check for check in dataset.checks if check.code == "joined")
    assert f"{np.isfinite(truth).mean():.1%}" in check.message


@pytest.mark.parametrize("group", [None, "Site"])
def test_several_tables_match_on_names_that_are_spelt_otherwise(saved, group):
    quay = WEATHER.assign(temp=WEATHER["temp"] + 1)
    both = pd.concat([WEATHER.assign(station="evry nord"), quay.assign(station="OLD_QUAY")])
    dataset = loaded(ROWS, join=[saved(both), saved(SITES, "sites.csv")], group=group)
    at_quay = ROWS["Site"] == "Old Quay"
    np.testing.assert_allclose(dataset.table["temp"], latest(WEATHER, ROWS["stamp"]) + at_quay)
    assert dataset.table["height"].tolist() == np.where(at_quay, 3.5, 12).tolist()
    assert dataset.recipe.time == ["stamp"]


def test_a_joined_namesake_of_the_target_gets_a_name_of_its_own(saved):
    reference = saved(WEATHER.rename(columns={"temp": "NO2"}), "reference.csv")
    dataset = loaded(ROWS, join=[reference])
    np.testing.assert_array_equal(dataset.table["NO2"], ROWS["NO2"])
    for rows in (dataset, load_new(ROWS.drop(columns="NO2"), as_stored(dataset.recipe))[0]):
        np.testing.assert_array_equal(rows.table["NO2 (reference)"], latest(WEATHER, ROWS["stamp"]))


def test_numbered_sites_match_their_own_column_and_not_any_count(saved):
    rows = ROWS.assign(Site=np.where(ROWS["Site"] == "Old Quay", 1, 2))
    sites = pd.DataFrame({"floors": [2, 1], "site": ["001", "002"], "height": [3.5, 12]})
    cloudy = WEATHER.assign(cloud=RNG.integers(0, 4, len(WEATHER)))
    dataset = loaded(rows, join=[saved(sites, "sites.csv"), saved(cloudy)], group="Site")
    assert dataset.table["height"].tolist() == np.where(rows["Site"] == 1, 3.5, 12).tolist()
    np.testing.assert_array_equal(dataset.table["temp"], latest(WEATHER, rows["stamp"]))


def test_times_in_another_zone_and_in_parts_are_matched(saved):
    rows = ROWS.assign(stamp=ROWS["stamp"] + pd.Timedelta(hours=9))
    when = WEATHER["observed"].dt
    parts = pd.DataFrame({part: getattr(when, part) for part in ("year", "month", "day", "hour")})
    zoned = saved(WEATHER, date_format="%Y-%m-%dT%H:%MZ")
    bare = {"path": saved(parts.assign(temp=WEATHER["temp"]), "parts.csv"), "timezone": "UTC"}
    for join in (zoned, bare):
        dataset = loaded(rows, join=[join], timezone="Asia/Tokyo")
        np.testing.assert_array_equal(dataset.table["temp"], latest(WEATHER, ROWS["stamp"]))


@pytest.mark.parametrize(
    ("keys", "resample", "days_back"),
    [({}, None, 1), ({}, "6h", 1), ({"known_ahead": True}, None, 0), ({}, "1D", 0)],
)
def test_a_days_value_reaches_finer_rows_only_once_the_day_has_ended(
    saved, keys, resample, days_back
):
    days = pd.DataFrame({"Year": 2022, "DoY": range(295, 310), "sun": RNG.random(15).round(2)})
    rows = ROWS.assign(stamp=ROWS["stamp"].astype(str) + "+09:00")
    dataset = loaded(rows, join=[{"path": saved(days), **keys}], resample=resample, group="Site")
    truth = days.set_index("DoY")["sun"][ROWS["stamp"].dt.day_of_year - days_back]
    np.testing.assert_allclose(dataset.table["sun"], truth.to_numpy()[dataset.table.index])


def test_a_months_value_reaches_the_days_of_the_next_month(saved):
    months = pd.DataFrame({"month": pd.date_range("2021", periods=9, freq="MS")})
    days = pd.DataFrame({"day": pd.date_range("2021-02", periods=200), "NO2": RNG.random(200)})
    dataset = loaded(
        days, join=[saved(months.assign(sales=np.arange(9) + 1.5))], features=["sales"]
    )
    np.testing.assert_array_equal(dataset.table["sales"], days["day"].dt.month - 0.5)
    new, _ = load_new(days.iloc[[28]], as_stored(dataset.recipe))
    assert new.table["sales"].tolist() == [2.5]


@pytest.mark.parametrize("zone", [None, "America/Chicago"])
def test_daily_rows_take_the_mean_of_their_own_hours(saved, zone):
    hours = pd.date_range("2023-03-01", periods=24 * 30, freq="h", tz=zone)
    temp = pd.Series(RNG.normal(9, 4, len(hours)).round(2))
    wind = RNG.normal(0, 20, len(hours)).round() % 360
    written = temp.mask(temp.index % 50 == 0, -9999).mask(temp.index == 30, 31)
    weather = pd.DataFrame({"at": hours.tz_convert("UTC") if zone else hours, "temp": written})
    days = pd.DataFrame({"day": pd.date_range("2023-03-01", periods=30), "NO2": RNG.random(30)})
    file = saved(weather.assign(wind_dir=wind), sep=";", decimal=",")
    dataset = loaded(days, join=[file], timezone=zone, quality=Quality([("temp", None, 30)]))
    truth = temp.where(temp == written).groupby(hours.date).mean()[:30]
    np.testing.assert_allclose(dataset.table["temp"], truth)
    assert (np.cos(np.radians(dataset.table["wind_dir"])) > 0.9).all()
    assert "-9999" in str(dataset.checks)
    new, _ = load_new(days.iloc[[1, 20]], as_stored(dataset.recipe))
    np.testing.assert_allclose(new.table["temp"], truth.iloc[[1, 20]])


def test_a_zone_on_one_side_alone_stops_the_run(saved):
    with pytest.raises(UnclearFileError) as stop:
        loaded(ROWS, join=[saved(WEATHER, date_format="%Y-%m-%dT%H:%MZ")])
    assert stop.value.keys == {"dataset.timezone": "UTC"}
    with pytest.raises(UnclearFileError) as stop:
        loaded(
            ROWS.assign(stamp=ROWS["stamp"].dt.tz_localize("UTC")), join=[file := saved(WEATHER)]
        )
    assert stop.value.keys == {"dataset.join": [{"path": file, "timezone": "UTC"}]}


def test_joined_columns_are_checked_and_a_namesake_gets_the_files_name(saved):
    coded = WEATHER.assign(temp=WEATHER["temp"].mask(WEATHER.index % 7 == 0, -9999))
    with pytest.raises(UnclearFileError, match="-9999"):
        loaded(ROWS, join=[saved(coded)])
    dataset = loaded(ROWS.assign(temp=RNG.random(150)), join=[saved(WEATHER)])
    assert {"temp", "temp (weather)"} <= set(dataset.features)


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (WEATHER.assign(observed=WEATHER["observed"] + pd.Timedelta(days=30)), {}, "no row has"),
        (pd.concat([WEATHER, WEATHER.assign(temp=1.5)]), {}, "several different rows"),
        (
            pd.concat([SITES, SITES.assign(height=1)]).drop(columns="opened"),
            {},
            "several different",
        ),
        (WEATHER[["temp"]], {}, "shares neither"),
        (WEATHER, {"tolerence": "1h"}, "Did you mean 'tolerance'"),
        (WEATHER, {"by": "Site"}, "no column 'Site'"),
        (WEATHER, {"timezone": "Paris"}, "no zone 'Paris'"),
    ],
)
def test_a_table_that_cannot_be_joined_says_why(saved, table, keys, message):
    with pytest.raises(UserError, match=message):
        loaded(ROWS, join=[{"path": saved(table), **keys}])


def test_new_rows_join_the_same_file_another_or_none(saved, tmp_path):
    dataset = loaded(ROWS, join=[saved(SITES, "sites.csv"), saved(WEATHER)])
    recipe, truth = as_stored(dataset.recipe), latest(WEATHER, ROWS["stamp"])
    np.testing.assert_array_equal(load_new(ROWS, recipe)[0].table["temp"], truth)

    month = pd.Timedelta(days=30)
    later = ROWS.assign(stamp=ROWS["stamp"] + month)
    with pytest.raises(UserError, match="no row has a match"):
        load_new(later, recipe)
    forecast = pd.DataFrame({"TEMP": WEATHER["temp"] + 1, "valid": WEATHER["observed"] + month})
    new, given = load_new(later, recipe, keys=FileKeys(join=[saved(forecast, "next.csv")]))
    np.testing.assert_allclose(new.table["temp"], truth + 1)
    assert list(given) == list(ROWS)

    (tmp_path / "weather.csv").unlink()
    assert (load_new(ROWS.assign(temp=4.0), recipe)[0].table["temp"] == 4).all()
    with pytest.raises(UserError, match=r"weather\.csv, which is not there"):
        load_new(ROWS, recipe)


def test_the_hours_of_two_stations_are_not_averaged_into_one_day(saved):
    days = pd.DataFrame({"day": HOURS[::24], "NO2": RNG.random(4)})
    both = pd.concat([WEATHER, WEATHER.assign(temp=WEATHER["temp"] + 3)])
    with pytest.raises(UserError, match="several different rows"):
        loaded(days, join=[saved(both)])
