"""The member that favours the latest rows, on simulated series."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.estimator_checks import check_estimator

from fieldlens.core import Fold
from fieldlens.errors import UserError
from fieldlens.models import ensemble
from fieldlens.models.ensemble import Ensemble, Forest, Recent
from fieldlens.models.ensemble.recent import recency

RNG = np.random.default_rng(0)


def of_one_group(times):
    return pd.Series(times, index=np.zeros(len(times)))


def test_the_weight_halves_with_the_rows_that_follow_however_far_apart_they_are():
    weights = recency(of_one_group(np.arange(1000) ** 3), 0.1)
    assert weights[[999, 899, 799]] == pytest.approx([1, 0.5, 0.25])


def test_a_station_that_stopped_early_keeps_its_own_latest_rows():
    times = pd.Series([*range(1000), *range(200)], index=["on"] * 1000 + ["stopped"] * 200)
    assert recency(times, 0.1)[[999, 899, 1199, 1179]] == pytest.approx([1, 0.5, 1, 0.5])


def test_a_short_series_has_a_half_life_of_ten_rows_and_a_survey_is_one_moment():
    assert recency(of_one_group(np.arange(50)), 0.03)[39] == pytest.approx(0.5)
    assert (recency(of_one_group(np.arange(3).repeat(300)), 0.03)[600:] == 1).all()


def test_the_order_of_the_rows_does_not_matter():
    x, y, times = RNG.normal(size=(900, 2)), RNG.normal(size=900), np.arange(300).repeat(3)
    found = [
        Recent(LinearRegression()).fit(x[rows], y[rows], of_one_group(times[rows])).predict(x)
        for rows in (np.arange(900), RNG.permutation(900))
    ]
    np.testing.assert_allclose(*found)


@pytest.mark.parametrize("estimator", [LinearRegression(), Forest()])
def test_a_slope_that_changed_lately_is_mostly_the_new_one(estimator):
    x, is_late = RNG.choice([0.0, 1.0], size=(4000, 1)), np.arange(4000) >= 3760
    model = Recent(estimator).fit(x, is_late * x[:, 0])
    assert model.predict([[1.0]]) == pytest.approx([0.75], abs=0.04)  # two half-lives


def test_an_ensemble_that_tries_its_members_on_a_sample_keeps_each_rows_time(monkeypatch):
    monkeypatch.setattr(ensemble, "TRIAL_ROWS", 1000)
    times = RNG.permutation(4000)
    folds = [Fold(np.flatnonzero(times < 3600), np.flatnonzero(times >= 3600))]
    model = Ensemble({"mean": DummyRegressor(), "recent": Recent(DummyRegressor())})
    model.fit(np.zeros((4000, 1)), 1.0 * (times > 2400), folds, of_one_group(times))
    assert model.inner_rmse_ < 0.02 and model.predict([[0.0]]) == pytest.approx([1], abs=0.02)


@pytest.mark.parametrize(
    ("member", "words"),
    [
        (Recent(), "sample_weight"),
        (Recent(KNeighborsRegressor()), "sample_weight"),
        *((Recent(Forest(), half_life=bad), "at most 1") for bad in (0, 5, "abc", None, np.nan)),
    ],
)
def test_bad_parameters_are_refused_before_any_fit(member, words):
    with pytest.raises(UserError, match=words):
        Ensemble({"recent": member}).required_columns()


def test_scikit_learns_conventions():
    check_estimator(Recent(LinearRegression(), half_life=1.0), on_skip=None)
