import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from fieldlens.evaluate.significance import holm, interval, paired_tests, t_test, time_blocks

TRIALS = 1000


def test_interval_without_overlap_is_the_t_interval():
    scores = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert interval([*scores, np.nan], 0) == pytest.approx(tuple(expected))


def test_overlap_widens_the_interval_as_nadeau_and_bengio_say():
    scores = np.random.default_rng(0).normal(size=50)
    assert np.ptp(interval(scores, 0.25)) / np.ptp(interval(scores, 0)) == pytest.approx(13.5**0.5)


def test_one_score_has_no_interval():
    assert np.isnan(interval([1.0], 0.25)).all()


def test_pairs_match_scipy():
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 3)), columns=list("abc"))
    tests = paired_tests(scores, 0)
    assert len(tests) == 3
    for pair in tests.itertuples():
        expected = stats.ttest_rel(scores[pair.second], scores[pair.first])
        assert pair.p == pytest.approx(expected.pvalue)
        assert (pair.low, pair.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_equal_scores_do_not_differ():
    scores = np.array([1.0, 2.0, 3.0])
    tests = paired_tests(pd.DataFrame({"a": scores, "b": scores + 1e-14}), 0)
    assert tests["p"].tolist() == [1]


def test_holm_on_a_worked_example():
    adjusted = holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9]))
    assert adjusted == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_time_blocks_are_contiguous_and_keep_stations_together():
    hours = np.random.default_rng(0).permutation(np.repeat(np.arange(80), 3))
    assert (time_blocks(hours) == hours // 10).all()


def repeated_split_differences(second_effect, n_rows=200, repeats=20):
    """RMSE differences (repeats × trials) of two regressions, each on one of two causes."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(2, TRIALS, n_rows))
    target = causes[0] + second_effect * causes[1] + rng.normal(size=(TRIALS, n_rows))
    differences = []
    for _ in range(repeats):
        test, train = np.split(rng.permutation(n_rows), [n_rows // 5])
        seen = causes[..., train]
        slopes = (seen * target[:, train]).sum(axis=-1) / (seen**2).sum(axis=-1)
        errors = target[:, test] - slopes[..., None] * causes[..., test]
        differences.append(np.subtract(*np.sqrt((errors**2).mean(axis=-1))))
    return np.array(differences)


def temporal_differences(second_scale, hours=1416, stations=3):
    """RMSE differences (blocks × trials) of two models whose errors have autocorrelation 0.97."""
    rng = np.random.default_rng(0)
    blocks, warm_up = time_blocks(np.arange(hours)), 200
    rmse = []
    for scale in (1, second_scale):
        shocks = rng.standard_normal((TRIALS, stations + 1, warm_up + hours), dtype=np.float32)
        series = signal.lfilter([scale], [1, -0.97], shocks)[..., warm_up:]
        squares = (series[:, :1] + 0.5 * series[:, 1:]) ** 2  # mostly common to the stations
        by_station = [np.sqrt(squares[..., blocks == b].mean(axis=-1)) for b in np.unique(blocks)]
        rmse.append(np.mean(by_station, axis=-1))
    return np.subtract(*rmse)


def rejected(differences, test_to_train, in_time=False):
    return (t_test(differences, test_to_train, in_time)[1] < 0.05).mean()


def test_equal_models_are_rarely_told_apart_on_repeated_splits():
    differences = repeated_split_differences(second_effect=1)
    assert rejected(differences, 0.25) <= 0.07
    assert rejected(differences, 0) > 0.3  # the uncorrected test


def test_a_real_difference_is_found_on_repeated_splits():
    assert rejected(repeated_split_differences(second_effect=0.5), 0.25) > 0.8


def test_equal_models_are_rarely_told_apart_on_an_autocorrelated_series():
    assert rejected(temporal_differences(second_scale=1), 0, in_time=True) <= 0.07


def test_a_real_difference_is_found_on_an_autocorrelated_series():
    assert rejected(temporal_differences(second_scale=1.75), 0, in_time=True) > 0.8


def test_blocks_shorter_than_the_errors_memory_count_for_fewer():
    differences = temporal_differences(second_scale=1, hours=72)
    assert rejected(differences, 0, in_time=True) < 0.6 * rejected(differences, 0)
    assert rejected(differences, 0) > 0.2
    assert rejected(temporal_differences(second_scale=1.75, hours=72), 0, in_time=True) > 0.25
