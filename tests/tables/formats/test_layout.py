"""The table among titles, units and summaries."""

import pandas as pd
import pytest
from surveys import codes, loaded, survey

TABLE = survey()[["Date", "Pressure", "NO2"]]
TRIALS = survey()[["Pressure", "NO2"]].reset_index(names="trial")


def test_a_header_of_two_rows_below_scattered_titles(tmp_path):
    rows = [
        ["Exported", "", "", "by", "", "the agency", "", "page 1"],
        ["", "Station", "Harbour", "", "", "Interval", "hourly", "raw"],
        ["", "", "Pressure", "", "NO2", "", "", ""],
        ["Start", "", "hPa", "", "ppb", "", "", ""],
        *([day, "", pressure, "", gas, "", "", ""] for day, pressure, gas in TABLE.to_numpy()),
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False, header=False)
    dataset = loaded(tmp_path / "a.csv")
    assert dataset.table["NO2"].tolist() == TABLE["NO2"].tolist()
    assert dataset.table["Start"].tolist() == TABLE["Date"].tolist()
    assert dataset.units == {"Pressure": "hPa", "NO2": "ppb"}


@pytest.mark.parametrize("label", ["", "Keskiarvo"])
@pytest.mark.parametrize("statistics", [["mean"], ["sum"], ["mean", "std", "max"]])
def test_summaries_are_known_by_their_values(tmp_path, label, statistics):
    summaries = TRIALS.agg(statistics).round(2).assign(trial=label)
    pd.concat([TRIALS, summaries]).to_csv(tmp_path / "a.csv", index=False)
    assert loaded(tmp_path / "a.csv").table["NO2"].tolist() == TRIALS["NO2"].tolist()


def test_measurements_below_a_blank_row_are_kept(tmp_path):
    lines = TRIALS.to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:-2], ",,", *lines[-2:]]))
    assert loaded(tmp_path / "a.csv").table["NO2"].tolist() == TRIALS["NO2"].tolist()


def test_a_delimiter_after_the_header_alone_is_no_fault(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE.to_csv(index=False).replace("NO2", "NO2,"))
    assert "short_rows" not in codes(loaded(tmp_path / "a.csv"))


def test_a_row_of_units_may_be_mostly_dashes(tmp_path):
    header, *rows = TRIALS.to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([header, "-,-,ppb", *rows]))
    dataset = loaded(tmp_path / "a.csv")
    assert len(dataset.table) == len(TRIALS) and dataset.units == {"NO2": "ppb"}


def test_comment_lines_are_no_rows_but_a_numbered_label_is(tmp_path):
    header, *lines = TRIALS.to_csv(index=False).splitlines()
    comments = ["#", "# by the river" + ", near the bridge" * 20]
    (tmp_path / "a.csv").write_text("\n".join([header, *comments, *lines[:3], "# x", *lines[3:]]))
    dataset = loaded(tmp_path / "a.csv")
    assert dataset.table["NO2"].tolist() == TRIALS["NO2"].tolist()
    assert dataset.removed == {"comment": 3} and "short_rows" not in codes(dataset)
    (tmp_path / "b.csv").write_text("no,NO2,x\n# 1,5,2\n# 2,6\n# 3,7,1\n# 4,8,5\n")
    assert loaded(tmp_path / "b.csv").table["NO2"].tolist() == [5, 6, 7, 8]
