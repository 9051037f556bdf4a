"""Whole runs under a horizon."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from series import hours, stations, with_other_future
from support import config_of, quick_run

from fieldlens.errors import UserError
from fieldlens.job.plan import prepare
from fieldlens.report.comparison import compare
from fieldlens.splits.auto import Auto
from fieldlens.splits.by_time import Rolling
from fieldlens.splits.scikit import ScikitSplit

TABLE = ("dataset=table", "dataset.target=level", "dataset.time=when", "dataset.group=site")
LINEAR = (*TABLE, "model=linear", "explainer=none")
START = pd.Timestamp("2022-03-09")


def planned(frame, *overrides):
    return prepare(config_of(*LINEAR, *overrides).settings, Path(), frame)


def early_forecasts(folder, moment, is_changed):
    """Those issued by the moment, from half-hourly rows with gaps, a large category and a join."""
    frame = stations(pd.date_range("2022-03-01", "2022-03-11", freq="30min"), gaps=0.1)
    frame["truck"] = [f"t{row % 70}" for row in range(len(frame))]
    days = pd.date_range("2022-02-27", "2022-03-11")
    daily = pd.DataFrame({"when": days, "rain": np.random.default_rng(0).gamma(2, size=len(days))})
    if is_changed:
        # A step that starts at the moment ends an hour later, and a day at the next midnight.
        frame = with_other_future(frame, moment + pd.Timedelta("59min"))
        daily.loc[daily.when + pd.Timedelta("1D") > moment, "rain"] += 5
    folder.mkdir()
    daily.to_csv(folder / "daily.csv", index=False)
    keys = [f"dataset.join=['{folder / 'daily.csv'}']", "dataset.resample=1h", "dataset.known=tide"]
    keys += ["horizon=6h", f"split.test_from='{START.date()}'", "intervals=conformal"]
    # What is known in advance stays as it was.
    frame["tide"] = stations(pd.date_range("2022-03-01", "2022-03-11", freq="30min"), gaps=0.1).tide
    run = quick_run(folder, *LINEAR, *keys, data=frame)
    assert {"rain_last", "truck_last"} <= set(run.features) and run.rows.tide.isna().any()
    issued = run.context.issue_time
    forecasts = run.predictions.set_index("row")[["predicted", "upper", "persistence", "seasonal"]]
    return forecasts[issued[forecasts.index] <= moment]


def largest_change(folder, moment):
    before, after = (early_forecasts(folder / str(each), moment, each) for each in (False, True))
    shared = before.index.intersection(after.index)
    assert len(shared) >= 2
    return (before - after).loc[shared].abs().max().max()


@pytest.mark.parametrize("issue", ["-6h", "17h"])
def test_nothing_after_its_issue_time_changes_a_forecast(tmp_path, issue):
    assert largest_change(tmp_path, START + pd.Timedelta(issue)) == 0


def test_that_test_finds_training_rows_that_end_too_late(tmp_path, monkeypatch):
    def untrimmed(folds, rows):
        return folds

    monkeypatch.setattr("fieldlens.splits.split._known_when_issued", untrimmed)
    assert largest_change(tmp_path, START - pd.Timedelta("6h")) > 0.01


@pytest.mark.parametrize(
    "split", [Auto(), Rolling(), ScikitSplit(splitter="sklearn.model_selection.TimeSeriesSplit")]
)
def test_training_ends_a_horizon_before_the_test_period_in_inner_folds_too(split):
    settings = replace(config_of(*LINEAR, "horizon=12h").settings, split=split)
    plan = prepare(settings, Path(), stations(hours(300), gaps=0))
    rows = plan.scheme.rows
    training = rows.iloc[plan.scheme.folds[-1].train]
    for part, folds in (
        (rows, plan.scheme.folds),
        (training, plan.settings.split.inner_folds(training, 3, 0)),
    ):
        for fold in folds:
            train, test = part.time.iloc[fold.train], part.time.iloc[fold.test]
            assert test.min() - train.max() == pd.Timedelta("12h")
            assert train.min() == hours(13)[-1]


@pytest.mark.parametrize(
    "split", ["repeated_random", "stratified_monthly", "leave_group_out", "row_block"]
)
def test_a_split_that_would_leak_is_refused(split):
    with pytest.raises(UserError, match="use split=temporal or split=rolling"):
        planned(stations(hours(300)), "horizon=1h", f"split={split}")


def test_a_column_that_a_model_asks_for_must_be_known():
    keys = ["horizon=1h", "model=column", "model.estimator.column=tide"]
    with pytest.raises(UserError, match=r"list it in dataset\.known"):
        planned(stations(hours(100)), *keys)
    assert planned(stations(hours(100)), *keys, "dataset.known=tide").raw == ("tide",)


def test_rows_that_where_removes_are_no_history_and_a_twin_sensor_is_no_leak():
    frame = stations(hours(100), count=1, gaps=0).assign(flag="ok", twin=lambda it: it.level + 1)
    frame.loc[50, "flag"] = "bad"
    inputs = planned(frame, "horizon=1h", "dataset.where=[[flag,ok]]").inputs
    assert inputs.twin_last[51] == frame.twin[49]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("horizons"), stations(hours(500), gaps=0)
    return {
        (model, horizon): quick_run(
            folder, *LINEAR, f"model={model}", f"horizon={horizon}", data=frame
        )
        for model in ("linear", "mean")
        for horizon in ("2h", "6h")
    }


def test_skill_is_against_the_better_baseline(runs):
    run, frame = runs["linear", "2h"], stations(hours(500), gaps=0)
    tested, scores = frame.loc[run.predictions.row], {}
    for name, lag in {"persistence": 2, "seasonal": 24}.items():
        errors = tested.level - frame.level.shift(lag)[tested.index]
        scores[name] = np.sqrt((errors**2).groupby(tested.site).mean()).mean()
        assert run.metrics[f"rmse_{name}"] == pytest.approx(scores[name])
    assert run.metrics["rmse_baseline"] == pytest.approx(min(scores.values()))
    # `push` tells two hours ahead, and no further.
    assert run.metrics["skill"] > 0.45 > runs["linear", "6h"].metrics["skill"]
    assert "forecasts 2h ahead" in run.report.read_text()


def test_a_forecast_that_loses_to_the_day_before_gets_a_check(tmp_path, runs):
    frame = stations(hours(300), count=1, gaps=0)[["when", "site", "level"]]
    frame["level"] += 50 * np.sin(frame.when.dt.hour * np.pi / 12)
    run = quick_run(tmp_path, *LINEAR, "model=mean", "horizon=6h", data=frame)
    assert run.metrics["rmse_baseline"] == run.metrics["rmse_seasonal"] < 10
    assert "cycle before" in {c.code: c.message for c in run.checks}["no_better_than_persistence"]
    assert "no_better_than_persistence" not in {c.code for c in runs["linear", "2h"].checks}


def test_horizons_are_drawn_together_and_ranked_apart(runs, tmp_path):
    comparison = compare(list(runs.values()), tmp_path / "page.html")
    boards = {s.title: s.frame for s in comparison.sheets if s.title.startswith("Leaderboard")}
    assert [len(board) for board in boards.values()] == [2, 2]
    assert ["2h ahead" in title for title in boards] == [True, False]
    skills = [runs["linear", horizon].metrics["skill"] for horizon in ("2h", "6h")]
    assert "for linear is {:.2f} at 2h, {:.2f} at 6h".format(*skills) in comparison.verdicts[-2]
    assert any(picture.name.startswith("horizons") for picture in comparison.pictures)


@pytest.mark.parametrize(
    "keys",
    [
        ["model=lgbm", "explainer=shap", "dataset.transform=log", "search=grid", "search.folds=2"],
        ["model=auto", "explainer=shap", "explainer.shap.background=20"],
        ["model=ebm", "explainer=ebm", "model.estimator.max_rounds=20"],
    ],
)
def test_trees_follow_a_trend_and_their_explanations_add_up(tmp_path, keys):
    months = pd.date_range("2000-01-01", periods=200, freq="MS")
    level = 100 + np.arange(200) + 3 * np.sin(months.month * np.pi / 6)
    frame = pd.DataFrame(
        {"when": months, "site": "one", "level": level + np.cos(np.arange(200) ** 2)}
    )
    if "search=grid" in keys:
        keys = [*keys, "~model.grid", "+model.grid={n_estimators:[20,40]}"]
    run = quick_run(tmp_path, *TABLE, "horizon=1M", *keys, data=frame)
    assert run.metrics["rmse"] < 2  # the test period lies up to 40 above every training row
    ((method, values),) = run.attributions.items()
    total = (values.sum(axis=1) + run.attribution_details[method].base).droplevel([1, 2])
    predicted = run.predictions.set_index("row").predicted[total.index]
    np.testing.assert_allclose(np.exp(total) if "search=grid" in keys else total, predicted, 1e-6)
    assert values.abs().mean().idxmax() == "level_last"
    assert not {"shap_fallback", "shap_not_additive"} & {check.code for check in run.checks}
