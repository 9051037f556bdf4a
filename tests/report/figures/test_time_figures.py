import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from support import quick_run

from fieldlens.evaluate.drift import by_period, on_drift
from fieldlens.report.figures.accuracy import cycles, overview
from fieldlens.report.figures.effects import wind
from fieldlens.store.run import Run

TIMES = pd.Series(pd.date_range("2023", periods=6000, freq="h"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A morning peak, a source to the east, and a sensor that drifts in the last weeks."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"at": TIMES, "wd": rng.uniform(0, 360, 6000), "ws": rng.gamma(3, 1, 6000)})
    plume = 3 * rows.ws * np.exp(4 * (np.sin(np.radians(rows.wd)) - 1))
    drift = np.maximum(np.arange(6000) - 4800, 0) / 200
    rows["y"] = 30 + 15 * (TIMES.dt.hour == 7) + plume + drift + rng.normal(size=6000)
    return quick_run(tmp_path_factory.mktemp("run"), "dataset.target=y", "model=lgbm", data=rows)


def test_the_daily_cycle_peaks_when_the_data_does(run):
    daily = next(cycles.cycles(run)).figure.axes[0]
    assert [line.get_xdata()[np.argmax(line.get_ydata())] for line in daily.lines] == [7, 7]


@pytest.mark.parametrize("kind", ["spatial_block", "knndm"])
def test_a_survey_has_no_cycles_since_its_times_follow_its_route(run, kind):
    survey = Run(run.path)
    survey.info["split"]["kind"] = kind
    assert not list(cycles.cycles(survey)) + list(cycles.drift(survey))


def test_the_polar_plot_points_to_the_source(run):
    for axes in next(wind.polar_plot(run)).figure.axes[:2]:
        means = axes.collections[0].get_array()
        radius, angle = np.unravel_index(means.argmax(), means.shape)
        assert 360 * angle / (means.shape[1] - 1) == pytest.approx(90, abs=20)
        assert radius > len(means) / 2


def test_drift_is_drawn_and_named(run):
    assert "drift" in {check.code for check in run.checks}
    assert next(cycles.drift(run)).name == "drift"


def test_errors_by_month():
    period, table = by_period(TIMES.dt.month * (-1.0) ** TIMES.index, TIMES)
    assert period == "month"
    np.testing.assert_allclose(table[["bias", "rmse"]].T, [np.zeros(9), np.arange(1, 10)])


def test_errors_with_a_memory_are_rarely_taken_for_drift():
    noise = lfilter([1], [1, -0.98], np.random.default_rng(1).normal(size=(100, 1500)))
    assert sum(bool(list(on_drift(pd.Series(each), TIMES[:1500]))) for each in noise) <= 4


def test_a_sensor_that_drifted_before_the_test_period_is_named():
    errors = pd.Series(np.random.default_rng(2).normal(-3, 2, 500))
    (check,) = on_drift(errors, TIMES[:500])
    assert f"stays near {errors.mean():+.3g}" in check.message
    assert not list(on_drift(errors + 2.5, TIMES[:500]))


def over_time(folder, times):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"at": times, "x": rng.normal(size=len(times))})
    rows["y"] = rows.x + rng.normal(size=len(times))
    keys = ["dataset.target=y", "dataset.features=[x]", "model=linear", "explainer=none"]
    run = quick_run(folder, *keys, "split=temporal", "intervals=conformal", data=rows)
    return run, next(overview.time_series(run))


def test_the_line_over_time_stops_at_a_gap_and_a_lone_row_is_marked(tmp_path):
    times = pd.concat([TIMES[:450], TIMES[[600]], TIMES[800:849]], ignore_index=True)
    axes = over_time(tmp_path, times)[1].figure.axes[0]
    assert np.isnan(axes.lines[1].get_ydata()).sum() == 2
    assert list(pd.to_datetime(axes.lines[2].get_xdata())) == [TIMES[600]]
    assert len(axes.collections[1].get_segments()) == 1


def test_rows_that_share_a_time_are_shown_by_their_mean(tmp_path):
    run, drawn = over_time(tmp_path, TIMES[:50].repeat(10).to_numpy())
    means = run.predictions.groupby(run.predictions.row // 10)[["observed", "predicted"]].mean()
    axes = drawn.figure.axes[0]
    np.testing.assert_allclose([line.get_ydata() for line in axes.lines[:2]], means.T)
    assert "their mean" in drawn.caption and not axes.collections
