"""`dataset.resample`, against pandas on the local clock."""

import numpy as np
import pandas as pd
import pytest
from surveys import kept, loaded

from fieldlens.data.merging import merged
from fieldlens.data.new_rows import load_new
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import UnclearFileError, UserError

RNG = np.random.default_rng(0)


def readings(step, count, zone=None):
    stamps = pd.date_range("2021-10-20 00:07", periods=count, freq=step, tz=zone, unit="us")
    return pd.DataFrame({"at": stamps, "rain": RNG.random(count), "NO2": RNG.random(count)})


@pytest.mark.parametrize("zone", [None, "Europe/Lisbon", "Asia/Kolkata"])
@pytest.mark.parametrize(
    ("step", "rule", "how"),
    [("1h", "h", None), ("1D", "D", "sum"), ("1W", "W-MON", "last"), ("3M", "QS", "max")],
)
def test_steps_follow_the_local_clock(step, rule, how, zone):
    table = readings("50min", 2500, zone)
    truth = table.resample(rule, on="at", closed="left", label="left").agg(how or "mean")
    dataset = loaded(table.iloc[::-1], resample=step, aggregate=how, timezone=zone)
    read = dataset.table.set_index(dataset.context["time"]).sort_index()
    assert list(read.index) == list(truth.index.tz_convert(None) if zone else truth.index)
    np.testing.assert_allclose(read[["rain", "NO2"]], truth)
    assert ("at_hour" in dataset.features) == (step == "1h")
    assert ("at_weekday" in dataset.features) == (step in ("1h", "1D"))


def test_days_are_those_of_the_offset_that_the_file_writes():
    table = readings("h", 240, "Asia/Shanghai")
    dataset = loaded(table.assign(at=table["at"].astype(str)), resample="1D")
    np.testing.assert_allclose(
        dataset.table["NO2"], table["NO2"].to_numpy().reshape(10, 24).mean(1)
    )


def test_a_slow_sensor_is_kept_and_rejected_rows_reach_no_mean():
    table = readings("10min", 300).assign(flag=np.tile([1, 2, 9], 100))
    table["rain"] = table["rain"].where(table.index % 6 == 0)
    dataset = kept(table, resample="1h", where=[["flag", 1, 2]])
    truth = table[table["flag"] < 9].resample("h", on="at").mean()
    assert "rain" in dataset.features
    np.testing.assert_allclose(dataset.table[["rain", "NO2"]], truth[["rain", "NO2"]])


def test_stations_are_not_merged_unasked():
    table = pd.concat([readings("20min", 90).assign(mast=name) for name in ("east", "west")])
    with pytest.raises(UnclearFileError) as stop:
        loaded(table, resample="1h")
    assert stop.value.keys == {"dataset.group": ["mast"]}
    assert len(loaded(table, resample="1h", group="mast").table) == 60
    assert len(loaded(table, resample="1h", aggregate="mean").table) == 30


@pytest.mark.parametrize(
    "keys", [{"resample": "0h"}, {"resample": "5"}, {"resample": "1h", "time": "none"}]
)
def test_a_step_that_cannot_be_taken_is_refused(keys):
    with pytest.raises(UserError, match=r"dataset\.resample"):
        loaded(readings("h", 30), **keys)


@pytest.mark.parametrize(("column", "lacking"), [("at", "time"), ("site", "group")])
def test_a_new_row_that_cannot_be_merged_is_named(column, lacking):
    table = readings("20min", 90).assign(site=["quay", "park"] * 45)
    recipe = loaded(table, resample="2h", group="site").recipe
    table.loc[6, column] = None
    with pytest.raises(UserError, match=f"row 7 has no {lacking}"):
        merged(load_new(table, recipe)[0], DatasetSpec(resample="2h"))
