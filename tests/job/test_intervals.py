"""Intervals keep their level on rows like the split's, and never cost a group its scores."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from support import measurements, patches, quick_run

from fieldlens.errors import UserError
from fieldlens.learning import intervals
from fieldlens.learning.bounds import UNBOUNDED
from fieldlens.learning.intervals import Intervals
from fieldlens.learning.out_of_fold import HeldOut

PLAIN = ("dataset.target=y", "explainer=none")


class TooSure(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mean_, self.std_ = np.mean(y), np.std(y) / 10
        return self

    def predict(self, X, return_std=False):
        mean = np.full(len(X), self.mean_)
        return (mean, np.full(len(X), self.std_)) if return_std else mean


def too_sure_run(folder, frame, *overrides):
    target = f"model.estimator._target_={__name__}.TooSure"
    return quick_run(folder, *PLAIN, "model=mean", target, *overrides, data=frame)


def test_any_estimators_own_distribution_is_calibrated_in_the_run_and_in_predict(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=3000), "y": rng.normal(100, 4, 3000)})
    run = too_sure_run(tmp_path, frame, "split.repeats=2")
    assert run.metrics["coverage"] == pytest.approx(0.95, abs=0.02)
    assert run.metrics["nll"] == pytest.approx(stats.norm(0, 4).entropy(), abs=0.06)
    assert run.metrics["crps"] == pytest.approx(4 / np.sqrt(np.pi), rel=0.06)
    for rows in (run.predictions, run.predict(frame.head(), trust=[f"{__name__}.TooSure"])):
        np.testing.assert_allclose(rows["std"], 4, rtol=0.06)
        np.testing.assert_allclose(rows.upper - rows.lower, 2 * 1.96 * rows["std"], rtol=1e-3)


def test_a_model_that_predicted_its_inner_folds_is_not_fitted_on_them_again(tmp_path, monkeypatch):
    monkeypatch.setattr(intervals, "cross_predict", None)
    overrides = ["model=kriging", "split=spatial_block", "split.folds=3", "maps.enabled=false"]
    run = quick_run(tmp_path, *PLAIN, *overrides, data=patches(rows=2))
    assert run.metrics["coverage"] == pytest.approx(0.95, abs=0.05)


def test_too_few_rows_for_the_quantile_still_widen_a_models_own_interval(tmp_path):
    frame = measurements(20)[["a", "y"]]
    run = too_sure_run(tmp_path, frame, "intervals.level=0.99")
    assert (run.predictions["std"] > 0.8 * frame.y.std()).all()


def test_without_inner_folds_a_model_keeps_its_own_interval_and_says_so(tmp_path):
    frame = measurements().assign(site=["north", "south"] * 100)
    overrides = ["dataset.group=site", "split=leave_group_out"]
    run = too_sure_run(tmp_path, frame, *overrides)
    assert "intervals_not_calibrated" in [check.code for check in run.checks]
    with pytest.raises(UserError, match="needs inner folds"):
        too_sure_run(tmp_path, frame, *overrides, "intervals=conformal")


def test_a_level_that_no_fold_supports_is_refused_before_fitting(tmp_path):
    frame, overrides = measurements(30), [*PLAIN, "model=linear", "intervals=conformal"]
    with pytest.raises(UserError, match=r"needs 199 .* more than 24\. Lower .* to 0\.96 or less"):
        quick_run(tmp_path, *overrides, "intervals.level=0.995", data=frame)
    assert not list(tmp_path.glob("runs/*/config.yaml"))
    run = quick_run(tmp_path, *overrides, "intervals.level=0.96", data=frame)
    assert run.predictions.lower.notna().all()


def test_a_group_too_small_for_an_interval_is_scored_and_predicted_without_one(tmp_path):
    frame = measurements().assign(site=["short"] * 15 + ["long"] * 185)
    overrides = [*PLAIN, "model=linear", "dataset.group=site", "dataset.per_group=true"]
    plain = quick_run(tmp_path, *overrides, data=frame)
    run = quick_run(tmp_path, *overrides, "intervals=conformal", "intervals.level=0.95", data=frame)
    assert run.metrics["rmse"] == plain.metrics["rmse"]
    assert run.metrics["coverage"] == pytest.approx(run.group_scores.coverage["long"])
    assert "short" in {check.code: check.message for check in run.checks}["no_interval"]
    new = run.predict(frame)
    assert new.predicted.notna().all() and new.lower.isna().equals(frame.site == "short")


@pytest.mark.parametrize("unlikeness", [0, 0.5])
def test_intervals_cover_a_new_period_when_each_has_errors_of_its_own_size(unlikeness):
    rng, folds, covered = np.random.default_rng(0), np.repeat(np.arange(5), 100), []
    held = HeldOut(np.arange(500), folds, np.zeros(500), np.ones(500))
    for _ in range(100):
        sizes = rng.lognormal(0, unlikeness, 5)
        target = rng.normal(0, sizes[folds])
        training = SimpleNamespace(target=target, transform="none", times=None)
        calibration, _ = Intervals(level=0.9).calibrate(None, training, UNBOUNDED, held)
        new = rng.normal(0, rng.lognormal(0, unlikeness, 2000))
        covered.append(np.mean(np.abs(new) < stats.norm.ppf(0.95) * calibration.std_factor))
    assert 0.89 < np.mean(covered) < 0.93


@pytest.mark.parametrize("drift", [0, 0.03])
def test_conformal_intervals_cover_a_later_period_of_a_series_that_drifts(drift):
    """The errors' mean and size wander, and the folds are the windows of a split by time."""
    rng, folds, covered = np.random.default_rng(0), np.repeat(np.arange(5), 100), []
    for _ in range(150):
        mean, size = rng.normal(0, drift, (2, 750)).cumsum(axis=1)
        errors = np.abs(rng.normal(mean, np.exp(size / 2)))
        margins = Intervals(kind="conformal", level=0.9).margins
        widths = [margins(np.zeros(500), errors[:500], folds, later).at(0) for later in (0, 1)]
        covered.append([np.mean(errors[500:] <= width) for width in widths])
    without, allowed_for = np.mean(covered, axis=0)
    assert allowed_for == pytest.approx(0.9, abs=0.02)
    assert (without < 0.88) == (drift > 0)


def test_only_a_split_by_time_allows_for_a_later_period(tmp_path, monkeypatch):
    asked, margins = [], Intervals.margins
    monkeypatch.setattr(
        Intervals, "margins", lambda *given: asked.append(given[4]) or margins(*given)
    )
    frame = measurements().assign(when=pd.date_range("2021", periods=200, freq="h"))
    for split in ("temporal", "time_block"):
        asked.clear()
        quick_run(
            tmp_path, *PLAIN, "model=linear", "intervals=conformal", f"split={split}", data=frame
        )
        assert set(asked) == {split == "temporal"}


@pytest.mark.parametrize(("level", "rows"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99)])
def test_the_rows_that_a_level_needs(level, rows):
    assert Intervals(level=level).rows_needed == rows


def test_widths_have_no_steps_and_each_band_holds_its_share():
    rng = np.random.default_rng(0)
    output = rng.lognormal(3, 0.8, 5000)
    errors = np.abs(rng.normal(0, output / 4))
    margins = Intervals(kind="conformal", level=0.9).margins(output, errors, np.zeros(5000, int))
    assert len(margins.edges) == 4
    either_side = [margins.at(margins.edges + offset) for offset in (-1e-9, 1e-9)]
    np.testing.assert_allclose(*either_side)
    held = pd.Series(errors <= margins.at(output)).groupby(np.searchsorted(margins.edges, output))
    np.testing.assert_allclose(held.mean(), 0.9, atol=0.003)


@pytest.mark.parametrize("growth", [0, 1, -1])
def test_a_small_tables_intervals_hold_at_both_ends_of_the_prediction(growth):
    rng, folds, covered = np.random.default_rng(0), np.repeat(np.arange(3), 40), []

    def size(output):
        return 1 + 0.7 * growth * output

    for _ in range(200):
        output = rng.uniform(-1, 1, 120)
        errors = np.abs(rng.normal(0, size(output)))
        margins = Intervals(kind="auto", level=0.9).margins(output, errors, folds)
        ends = np.array([-0.75, 0.75])
        covered.append(2 * stats.norm.cdf(margins.at(ends) / size(ends)) - 1)
    # One width for all rows would hold 100% at one end and 76% at the other.
    assert np.mean(covered, axis=0) == pytest.approx([0.9, 0.9], abs=0.06)


def test_a_short_series_has_one_width():
    output = np.linspace(1, 10, 120)
    margins = Intervals(kind="auto").margins(output, output, np.repeat(np.arange(3), 40), True)
    assert np.ptp(margins.at(output)) == 0
