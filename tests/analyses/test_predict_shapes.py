"""`predict` lays out, pivots, joins and merges new rows as the run did its own."""

import numpy as np
import pandas as pd
import pytest
from support import quick_run
from surveys import loaded, survey

from fieldlens.cli import main
from fieldlens.data.join_options import FileKeys
from fieldlens.data.new_rows import load_new
from fieldlens.data.spec import DatasetSpec

RNG = np.random.default_rng(0)
HOURS = pd.date_range("2023-05-01", periods=120, freq="h")
WEATHER = pd.DataFrame({"hour_utc": HOURS, "wind": RNG.gamma(4, 1, 120).round(2)})
WIDE = pd.DataFrame(
    {"at": pd.date_range(HOURS[0], periods=240, freq="30min"), "o3": RNG.normal(50, 9, 240)}
).assign(no2=lambda rows: 90 - rows["o3"] - 3 * WEATHER["wind"].repeat(2).to_numpy())
LONG = WIDE.melt("at").set_axis(range(1000, 1480))


def run_in(folder, weather):
    weather.to_csv(folder / "weather.csv", index=False)
    keys = ["pivot=[variable,value]", "target=no2", "resample=1h", "features=[o3,wind]"]
    keys.append(f"join='{folder / 'weather.csv'}'")
    overrides = [f"dataset.{key}" for key in keys]
    return quick_run(folder / "runs", *overrides, "model=linear", "explainer=none", data=LONG)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shapes")


@pytest.fixture(scope="module")
def run(folder):
    return run_in(folder, WEATHER)


def test_long_rows_are_pivoted_joined_and_resampled(run):
    predicted = run.predict(LONG[LONG["variable"] == "o3"])["predicted"]
    assert list(predicted.index) == list(range(1000, 1240))
    truth = WIDE.groupby(WIDE["at"].dt.floor("h"))["no2"].transform("mean")
    np.testing.assert_allclose(predicted, truth, atol=0.5)


def test_the_command_takes_another_file_to_join_and_overwrites_neither(run, folder, capsys):
    LONG.to_csv(new := folder / "new.csv", index=False)
    WEATHER.assign(wind=WEATHER["wind"] + 1).to_csv(windier := folder / "windier.csv", index=False)
    command = ["predict", str(run.path), str(new), "--out"]
    assert main([*command, str(folder / "out.csv"), f"dataset.join={windier}"]) == 0
    out = pd.read_csv(folder / "out.csv")
    assert (out["no2"] - out["predicted"]).mean() == pytest.approx(3, abs=0.1)
    for file in (windier, folder / "weather.csv"):
        before = file.read_bytes()
        assert main([*command, str(file), f"dataset.join={windier}"]) == 2
        assert file.read_bytes() == before
    assert main([*command, str(folder / "out.csv"), "dataset.shet=a"]) == 2
    assert "Did you mean 'sheet'" in capsys.readouterr().err
    for key, cause in {"header=0": "starts at 1", "delimiter=ab": "one ASCII character"}.items():
        assert main([*command, str(folder / "out.csv"), f"dataset.{key}"]) == 2
        assert cause in capsys.readouterr().err


def test_a_changed_joined_file_makes_another_run(tmp_path):
    first = run_in(tmp_path, WEATHER)
    assert run_in(tmp_path, WEATHER).path == first.path
    assert run_in(tmp_path, WEATHER.assign(unused=1)).path != first.path


def test_the_header_and_sheet_are_replayed_where_they_fit(tmp_path):
    table = survey()
    with pd.ExcelWriter(book := tmp_path / "report.xlsx") as writer:
        for sheet, rows in {"May": table.head(40), "June": table.tail(20)}.items():
            pd.DataFrame([list("abcdefgh")] * 3).to_excel(writer, sheet_name=sheet, index=False)
            rows.to_excel(writer, sheet_name=sheet, index=False, startrow=6)
    layout = {"sheet": "May", "header": 7}
    recipe, trained = loaded(book, **layout).recipe, DatasetSpec(**layout)
    assert len(load_new(book, recipe, trained)[1]) == 40
    assert len(load_new(book, recipe, trained, FileKeys(sheet="June"))[1]) == 20
    table.to_csv(clean := tmp_path / "clean.csv", index=False)
    table.to_excel(plain := tmp_path / "plain.xlsx", index=False)
    assert [len(load_new(file, recipe, trained)[1]) for file in (clean, plain)] == [60, 60]


def test_the_encoding_and_delimiter_are_replayed_where_they_fit(tmp_path):
    table = survey()[["Site", "Pressure", "NO2"]]
    table.to_csv(old := tmp_path / "old.csv", index=False, sep="^", encoding="cp850")
    table.to_csv(clean := tmp_path / "clean.csv", index=False)
    layout = {"delimiter": "^", "encoding": "cp850"}
    for file in (old, clean):
        new, _ = load_new(file, loaded(old, **layout).recipe, DatasetSpec(**layout))
        assert new.table["Site"].tolist() == table["Site"].tolist()
