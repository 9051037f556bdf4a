"""Each check has a case that fires, beside a healthy run on which all are quiet."""

import numpy as np
import pandas as pd
import pytest
from support import measurements, quick_run

ROWS = 600


def codes(folder, frame, *overrides):
    run = quick_run(folder, "dataset.target=y", "model=linear", *overrides, data=frame)
    return {check.code: check.message for check in run.checks}


def noise(scale=1.0):
    return np.random.default_rng(1).normal(0, scale, ROWS)


@pytest.fixture
def healthy():
    return measurements(ROWS).assign(when=pd.date_range("2020", periods=ROWS, freq="h"))


def fired(folder, frame, *overrides):
    return codes(folder, frame, "dataset.features=[a,b,c,kind]", *overrides)


def test_a_healthy_run_is_quiet(healthy, tmp_path):
    assert fired(tmp_path, healthy, "intervals=conformal") == {}
    assert fired(tmp_path, healthy, "model=mean", "explainer=none") == {}
    assert fired(tmp_path, healthy.drop(columns="when"), "split=repeated_random") == {}


def test_no_better_than_the_mean_and_the_gap_to_training(healthy, tmp_path):
    assert set(fired(tmp_path, healthy.assign(y=noise()))) == {"no_better_than_mean"}
    assert "train_test_gap" in fired(tmp_path, healthy.assign(y=noise()), "model=xgb")


def test_an_outage_in_the_test_period_is_not_called_overfitting(healthy, tmp_path):
    found = fired(tmp_path, healthy.assign(y=healthy.y.mask(healthy.index >= 470, 0)))
    assert "flat_test_target" in found and "train_test_gap" not in found


def test_a_target_of_many_magnitudes_is_pointed_to_the_log(healthy, tmp_path):
    wide = healthy.assign(y=np.exp(2 * healthy.a / healthy.a.std() + noise(0.3)))
    assert "dataset.transform=log" in fired(tmp_path, wide)["wide_target"]
    assert "wide_target" not in fired(tmp_path, wide, "dataset.transform=log")
    assert "wide_target" not in fired(tmp_path, wide.assign(a=wide.y * (1 + noise(1e-4))))


def test_a_leak_that_no_single_column_shows(healthy, tmp_path):
    assert "likely_leak" in fired(tmp_path, healthy.assign(y=healthy.a + healthy.c + 9))


def test_correlated_features(healthy, tmp_path):
    twins = healthy.assign(c=healthy.a + noise(0.3), y=lambda rows: rows.y + 3 * rows.c)
    assert "'a' and 'c'" in fired(tmp_path, twins)["correlated_features"].replace(
        "'c' and 'a'", "'a' and 'c'"
    )


def test_test_rows_outside_the_training_range(healthy, tmp_path):
    trend = np.arange(ROWS) / 60
    drifting = healthy.assign(c=trend, y=healthy.y + trend)
    assert "'c' (100%)" in fired(tmp_path, drifting)["outside_training_range"]


def test_under_coverage(healthy, tmp_path):
    noisier_later = healthy.assign(y=healthy.y + noise(5) * (healthy.index > 480))
    assert "under_coverage" in fired(tmp_path, noisier_later, "intervals=conformal")


def test_zeros_in_mape(healthy, tmp_path):
    assert "mape_skips_zeros" in fired(tmp_path, healthy.assign(y=(healthy.y - 20).clip(lower=0)))


def test_a_random_split_in_time_or_space_gives_its_evidence(healthy, tmp_path):
    message = fired(tmp_path, healthy, "split=repeated_random")["optimistic_split"]
    assert int(message.split("%")[0][-3:]) == pytest.approx(96, abs=4)  # 1 − 0.2²
    places = pd.DataFrame({"lon": 3 + np.arange(ROWS) % 60 / 100, "lat": 50 + np.arange(ROWS) % 6})
    revisited = healthy.drop(columns="when").join(places)
    message = fired(tmp_path, revisited, "split=repeated_random")["optimistic_split"]
    assert "100% of the test rows have a training row at the same place" in message
    assert "optimistic_split" not in fired(tmp_path, revisited)


@pytest.mark.parametrize(("model", "transform"), [("linear", "none"), ("knn", "log")])
def test_conformal_intervals_cover_at_every_level_of_the_prediction(model, transform, tmp_path):
    rng = np.random.default_rng(0)
    level = rng.uniform(1, 5, 6000)
    frame = pd.DataFrame({"a": level, "y": 4 * level * rng.lognormal(0, 0.3, 6000)})
    overrides = [f"model={model}", f"dataset.transform={transform}", "intervals=conformal"]
    overrides += ["dataset.target=y", "explainer=none", "split.repeats=2"]
    run = quick_run(tmp_path, *overrides, data=frame)
    assert 0.87 < run.metrics["coverage"] < 0.93
    rows = run.predictions
    covered = rows.observed.between(rows.lower, rows.upper)
    assert covered.groupby(pd.qcut(rows.predicted, 3)).mean().between(0.85, 0.95).all()
