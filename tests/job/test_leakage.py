"""Nothing is learned from test rows, and the seed decides everything."""

import numpy as np
import pandas as pd
import pytest
from support import SMALL_AIR, measurements, quick_run

from fieldlens.features.gaps import GapFiller
from fieldlens.job.fitting import Fitting

ROWS, TRAIN = 200, 160
TABLE = ("dataset.target=y", "dataset.time=when", "split=temporal", "explainer=none")
TABLE += ("maps.enabled=false",)
ON_ALL_ROWS = ("trees", "deep_trees", "random_trees", "ridge_and_random_trees")
ON_ALL_ROWS += ("gaussian_process", "ridge")
LEARNERS = {
    "imputation": ["model=knn"],
    "outliers": ["model=linear", "dataset.quality.outliers=2", "dataset.transform=log"],
    "selection": ["model=dt", "selection=shap95"],
    "search": ["model=dt", "search=grid", "search.folds=2"],
    "calibration": ["model=linear", "intervals=conformal"],
    "ensemble": ["model=auto"],
    "ensemble_with_places": ["model=auto", "dataset.coordinates=[x,z]", "dataset.crs=local"],
    "recent_members": [
        "model=auto",
        *(f"model.estimator.members.{name}=null" for name in ON_ALL_ROWS),
    ],
}


def series(seed):
    frame = measurements(ROWS, seed).assign(when=pd.date_range("2020", periods=ROWS, freq="h"))
    x, z = np.random.default_rng(seed).uniform(0, 1000, (2, ROWS))
    return frame.assign(x=x, z=z, y=frame.y + 3 * np.sin(x / 200))


def learned(frame, folder, overrides, rows=slice(None)):
    """All that the fold's model says of these test rows."""
    run = quick_run(folder, *TABLE, *overrides, data=frame)
    assert list(run.predictions.row) == list(range(TRAIN, ROWS))
    return run.predictions.drop(columns="observed").iloc[rows]


def with_other_predictors(frame, seed):
    """Only the first twenty test rows keep their predictors, so they show what was fitted."""
    changed = frame.copy()
    changed.loc[TRAIN + 20 :, ["a", "b", "c"]] = np.random.default_rng(seed).normal(3, 9, (20, 3))
    changed.loc[TRAIN + 20 :, ["x", "z"]] += 300
    changed.loc[TRAIN + 20 :, "kind"] = "new"
    return changed


@pytest.mark.parametrize(("seed", "learner"), list(enumerate(LEARNERS)))
def test_test_rows_change_nothing_that_is_fitted(seed, learner, tmp_path):
    frame, overrides = series(seed), LEARNERS[learner]
    expected = learned(frame, tmp_path, overrides)
    other_targets = frame.assign(y=frame.y.where(frame.index < TRAIN, frame.y[::-1].array * 2))
    pd.testing.assert_frame_equal(learned(other_targets, tmp_path, overrides), expected)
    found = learned(with_other_predictors(frame, seed), tmp_path, overrides, slice(20))
    pd.testing.assert_frame_equal(found, expected.iloc[:20])


def test_a_leaky_imputer_fails_that_test(tmp_path, monkeypatch):
    def learned_from_all_rows(self):
        layout = self._encoded[0]
        return GapFiller.learn(layout, layout.values(self.rows.inputs), 5)

    monkeypatch.setattr(Fitting, "imputation", property(learned_from_all_rows))
    with pytest.raises(AssertionError, match="predicted"):
        test_test_rows_change_nothing_that_is_fitted(0, "imputation", tmp_path)


def test_rows_without_a_target_or_any_predictor_are_counted_and_left_out(tmp_path):
    frame = measurements()
    frame.loc[:4, "y"] = np.nan
    frame.loc[5:7, ["a", "b", "c", "kind"]] = np.nan
    run = quick_run(tmp_path, "dataset.target=y", "model=linear", data=frame)
    assert run.rows.index.min() == 8
    assert sorted(run.info["data"]["removed"].values()) == [3, 5]


@pytest.mark.parametrize("model", ["rf", "mlp"])
def test_the_seed_decides_the_results(model, tmp_path):
    overrides = [*SMALL_AIR, f"model={model}", "split=stratified_monthly", "explainer=shap_lime"]
    overrides += ["explainer.rows=5", "dataset.only=sim_1"]
    first, again = (quick_run(tmp_path / name, *overrides) for name in "ab")
    assert first.metrics == again.metrics
    for method in ("shap", "lime"):
        pd.testing.assert_frame_equal(first.attributions[method], again.attributions[method])
    assert quick_run(tmp_path / "a", *overrides, "seed=1").metrics != first.metrics


def test_folds_do_not_depend_on_the_model_the_features_or_per_group(tmp_path):
    common = [*SMALL_AIR, "split=repeated_random", "split.repeats=2", "explainer=none"]
    variants = (["model=dt"], ["model=mean", "features=lags"], ["dataset.per_group=false"])
    runs = [quick_run(tmp_path, *common, *variant) for variant in variants]
    tested = [set(zip(run.predictions.row, run.predictions.fold, strict=True)) for run in runs]
    assert tested[0] == tested[1] == tested[2]
