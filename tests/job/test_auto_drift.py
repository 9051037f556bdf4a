"""`model=auto` on simulated sensors whose zero drifts."""

import numpy as np
import pandas as pd
import pytest
from support import measurements, quick_run

from fieldlens import load_run
from fieldlens.analyses.export import export
from fieldlens.analyses.one_row import explain_row
from fieldlens.analyses.predict import predict
from fieldlens.errors import UserError
from fieldlens.report.one_row import write_explanation

PLAIN = ("dataset.target=y", "maps.enabled=false")
SENSORS = (*PLAIN, "dataset.features=[signal]", "dataset.group=site", "split=temporal")


def drifting_sensors():
    """Two sites, newest rows first. Their zero climbs, and then stays up for the test period."""
    rng, when = np.random.default_rng(0), pd.date_range("2021", periods=1000, freq="h")
    frame = pd.DataFrame({"when": when.repeat(2), "site": ["north", "south"] * 1000})
    zero = np.minimum(np.arange(2000), 1600) / 200
    frame["signal"] = rng.normal(size=2000)
    frame["y"] = zero + 2 * frame.signal + rng.normal(size=2000) / 3
    return frame.sort_values(["site", "when"], ascending=False)


def test_a_drift_is_followed_though_time_is_no_feature(tmp_path):
    run = quick_run(tmp_path, *SENSORS, data=drifting_sensors())
    assert run.metrics["rmse"] < 1  # a fit to all rows misses the zero by 4
    assert run.table("members").set_index("member").weight.filter(like="recent").sum() > 0.9
    total = run.attributions["shap"].sum(axis=1) + run.attribution_details["shap"]["base"]
    predicted = run.predictions.set_index(["row", "group", "fold"])["predicted"]
    assert np.allclose(total, predicted.loc[total.index]) and "when" not in run.features
    assert "follows_drift" in {check.code for check in run.checks}
    assert "followed a drift" in (run.path / "methods.md").read_text("utf-8")
    later = pd.DataFrame({"when": "2022-01-01", "signal": [0.0, 1.0], "site": "north"})
    new = load_run(run.path).predict(later)
    assert list(new.predicted) == pytest.approx([8, 10], abs=1)


def test_normalising_a_drifting_series_keeps_its_trend(tmp_path):
    keys = [*PLAIN, "analysis=normalise", "dataset.weather=[signal]", "dataset.group=site"]
    keys += ["model=auto", "split=temporal", "explainer=none"]
    run = quick_run(tmp_path, *keys, data=drifting_sensors())
    assert all(each.earlier for each in run.predictors.values())
    series = run.table("normalised").set_index("time").normalised
    assert series[series.index < "2021-01-03"].mean() == pytest.approx(0.24, abs=0.6)


def test_no_member_favours_the_latest_rows_where_the_model_fills_in_the_whole_period(tmp_path):
    keys = [*PLAIN, "dataset.features=[signal]", "split=time_block", "split.folds=2"]
    run = quick_run(tmp_path, *keys, "explainer=none", data=drifting_sensors().iloc[:1000])
    assert not run.table("members").member.str.contains("recent").any()


def test_a_steady_series_is_not_said_to_drift(tmp_path):
    frame = measurements(1000).assign(when=pd.date_range("2020", periods=1000, freq="h"))
    run = quick_run(tmp_path, *PLAIN, "split=temporal", "explainer=none", data=frame)
    assert "follows_drift" not in {check.code for check in run.checks}
    assert "followed a drift" not in (run.path / "methods.md").read_text("utf-8")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    keys = [*SENSORS, "explainer=none", "threshold=4"]
    return quick_run(tmp_path_factory.mktemp("drift"), *keys, data=drifting_sensors().iloc[::3])


def codes(predicted):
    return {check.code for check in predicted.checks}


def test_gaps_are_filled_with_the_zero_of_their_own_time(run):
    gaps = drifting_sensors().iloc[1::3].reset_index(drop=True)
    found = predict(run, gaps.drop(columns="y"), explain=True)
    columns, y = found.predictions, gaps.y.to_numpy()
    assert codes(found) == {"before_drift"}
    assert columns.before_drift.mean() == pytest.approx(0.9, abs=0.01)
    assert np.sqrt(np.mean((columns.predicted - y) ** 2)) < 0.5  # the noise is 0.33
    assert np.mean((columns.lower <= y) & (y <= columns.upper)) > 0.85
    assert np.mean((columns.p_exceed - (y > 4)) ** 2) < 0.06
    assert np.allclose(columns.filter(like="shap").to_numpy().sum(axis=1), columns.predicted)
    assert columns.outside_applicability.mean() < 0.2


def test_later_rows_get_no_warning(run):
    later = pd.DataFrame({"when": ["2022-01-01"], "signal": 0.0, "site": "north"})
    found = predict(run, later)
    assert found.predictions.predicted.item() == pytest.approx(8, abs=1)
    assert not codes(found) and not found.predictions.before_drift.any()


@pytest.mark.parametrize("times", [{}, {"when": [None, "2022-01-01"]}])
def test_rows_without_a_time_are_taken_as_later_and_that_is_said(run, times):
    found = predict(run, pd.DataFrame({"signal": [0.0, 0.0], "site": "north", **times}))
    assert list(found.predictions.predicted) == pytest.approx([8, 8], abs=1)
    (check,) = found.checks
    assert f"({2 - len(times)} here)" in check.message and "'when'" in check.message


@pytest.mark.parametrize("per_group", [False, True])
def test_a_site_that_stopped_early_has_its_own_latest_rows(per_group, tmp_path):
    frame = drifting_sensors()
    frame = frame[(frame.site == "north") | (frame.when < "2021-01-20")]
    keys = [*SENSORS, f"dataset.per_group={per_group}", "explainer=none"]
    rows = pd.DataFrame({"when": "2021-01-21", "signal": 0.0, "site": ["north", "south"]})
    found = predict(quick_run(tmp_path, *keys, data=frame), rows).predictions
    assert list(found.before_drift) == [True, False]
    assert list(found.predicted) == pytest.approx([4.8, 4.6], abs=1)


def test_an_export_and_one_row_take_the_model_of_their_time(run, tmp_path):
    rows = run.rows.assign(when=run.context.time, site=run.context.group)
    expected = predict(run, rows).predictions.predicted
    export(run, tmp_path / "model.zip")
    exported = predict(load_run(tmp_path / "model.zip"), rows)
    assert np.allclose(exported.predictions.predicted, expected)
    first = rows.when.argmin()
    found = explain_row(run, rows.index[first], None)
    assert found.output == pytest.approx(expected.iloc[first])
    assert "time_trend (-" in " ".join(write_explanation(run, found, tmp_path / "row.svg"))


def test_the_scored_model_flags_the_rows_that_are_too_early_for_it(run, tmp_path):
    export(run, tmp_path / "model.zip", scored=True)
    rows = pd.DataFrame({"when": ["2021-01-02", "2022-01-01"], "signal": 0.0, "site": "north"})
    found = predict(load_run(tmp_path / "model.zip"), rows)
    assert list(found.predictions.outside_applicability) == [True, False]
    assert codes(found) == {"before_drift"}


def test_a_model_of_hourly_means_names_the_time_column_that_new_rows_lack(tmp_path):
    keys = [*SENSORS, "dataset.resample=2h", "model=linear", "explainer=none"]
    run = quick_run(tmp_path, *keys, data=drifting_sensors())
    with pytest.raises(UserError, match="'when'"):
        predict(run, pd.DataFrame({"signal": [0.0], "site": "north"}))
