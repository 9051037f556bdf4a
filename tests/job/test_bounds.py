"""Predictions and intervals stay within the values that the target can take."""

import numpy as np
import pandas as pd
import pytest
from support import quick_run

from fieldlens.errors import UserError
from fieldlens.learning.bounds import Bounds

LINEAR = ("dataset.target=y", "model=linear", "intervals=conformal")
HOURS = np.linspace(0, 180 * np.pi, 2000)
FLOORED = {
    "concentration": lambda rng: rng.lognormal(3, 0.6, 2000),
    "count": lambda rng: rng.poisson(3, 2000),
    "rain": lambda rng: rng.exponential(1e-6, 2000) * (rng.random(2000) < 0.1),
    "sunshine": lambda rng: np.clip(rng.normal(70, 60, 2000), 0, 100),
}
FREE = {
    "summer": lambda rng: rng.normal(21, 5, 2000),
    "days and nights": lambda rng: 14 + 9 * np.sin(HOURS) + rng.normal(size=2000),
    "winter": lambda rng: rng.gamma(2, 3, 2000) - 1,
    "pressure": lambda rng: rng.normal(1000, 10, 2000),
}


def skewed(rows=400):
    """A straight line through these goes well below zero."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return frame.assign(y=np.exp(frame.a + rng.normal(0, 0.5, rows)))


@pytest.mark.parametrize("name", [*FLOORED, *FREE])
def test_a_floor_is_learned_from_values_that_crowd_towards_zero(name):
    target = (FLOORED | FREE)[name](np.random.default_rng(0))
    assert Bounds.of(None, target).low == (0 if name in FLOORED else -np.inf)
    assert Bounds.of(None, target).high == (100 if name == "sunshine" else np.inf)


def test_whole_numbers_and_a_single_stop_show_no_ceiling():
    rng = np.random.default_rng(0)
    stop = np.concatenate([rng.normal(-90, 5, 500), np.full(300, -60.0), rng.normal(-90, 5, 500)])
    for target in (stop, rng.integers(-80, -70, 2000), rng.normal(-80, 1, 2000).round()):
        assert Bounds.of(None, target) == Bounds()


def test_a_run_keeps_below_a_ceiling_and_says_so(tmp_path):
    frame = skewed().assign(y=lambda rows: np.minimum(90 + 7 * (rows.a + rows.b), 100))
    run = quick_run(tmp_path, *LINEAR, "explainer=none", "dataset.features=[a,b]", data=frame)
    assert run.predictions.predicted.max() == run.predictions.upper.max() == 100
    assert "at or below 100" in run.info["bounds"] and "pile up" in run.info["bounds"]


def test_the_floor_holds_in_the_run_and_in_predict_and_attributions_add_up(tmp_path):
    frame = skewed()
    run = quick_run(tmp_path, *LINEAR, data=frame)
    assert "at or above 0" in run.info["bounds"] and "at or above 0" in run.report.read_text()
    new = run.predict(frame, explain=True)
    for rows in (run.predictions, new):
        assert rows.predicted.min() == rows.lower.min() == 0
    assert run.metrics["coverage"] == pytest.approx(0.9, abs=0.04)
    np.testing.assert_allclose(new.filter(like="shap").sum(axis=1), new.predicted, atol=1e-9)
    total = run.attributions["shap"].sum(axis=1) + run.attribution_details["shap"]["base"]
    predicted = run.predictions.set_index(["row", "group", "fold"]).predicted
    np.testing.assert_allclose(total, predicted[total.index], atol=1e-9)


@pytest.mark.parametrize("transform", ["none", "log", "log1p"])
def test_given_bounds_are_in_the_targets_unit(transform, tmp_path):
    overrides = ["dataset.bounds=[-5,2]", f"dataset.transform={transform}", "explainer=none"]
    rows = quick_run(tmp_path, *LINEAR, *overrides, data=skewed()).predictions
    assert rows.upper.max() == pytest.approx(2) and rows.predicted.max() <= 2
    assert (rows.predicted.min() < 0) == (transform != "log")


def test_test_rows_neither_set_the_floor_nor_lift_it(tmp_path):
    frame = skewed().assign(when=pd.date_range("2021", periods=400, freq="h"))
    frame.loc[350:, "y"] -= 3
    overrides = [*LINEAR, "dataset.features=[a,b]", "explainer=none"]
    run = quick_run(tmp_path, *overrides, data=frame)
    assert run.predictions.predicted.min() == 0
    assert "in 1 of 2 fits (not in the stored model)" in run.info["bounds"]
    assert "outside_bounds" in [check.code for check in run.checks]
    free = quick_run(tmp_path, *overrides, "dataset.bounds=[null,null]", data=frame)
    assert free.predictions.predicted.min() < 0 and free.info["bounds"] is None


@pytest.mark.parametrize(("bounds", "cause"), [("[5,1]", "lowest"), ("[900,null]", "runs from")])
def test_impossible_bounds_are_refused(bounds, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        quick_run(tmp_path, *LINEAR, f"dataset.bounds={bounds}", data=skewed())


def test_search_selection_and_permutation_score_bounded_predictions(tmp_path):
    """Bounds this narrow make every model the same constant. Earlier, free results are cached."""
    overrides = [
        *("dataset.target=y", "model=dt", "split.repeats=1", "search=grid", "search.folds=2"),
        *("selection=shap95", "selection.curve=true", "explainer=permutation"),
    ]
    for bounds, is_constant in [("[null,null]", False), ("[1,1.000000001]", True)]:
        frame = skewed().assign(y=lambda rows: rows.y.mask(rows.index == 0, 1))
        run = quick_run(tmp_path, *overrides, f"dataset.bounds={bounds}", data=frame)
        spreads = [
            np.ptp(run.table("search").query("inner_fold == 0").rmse),
            np.ptp(run.table("selection_curve").rmse),
            run.importance.mean_abs.max(),
        ]
        assert [spread < 1e-8 for spread in spreads] == [is_constant] * 3
