"""The member that favours the latest rows, on simulated series."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from fieldlens.core import Fold
from fieldlens.errors import UserError
from fieldlens.models import ensemble
from fieldlens.models.ensemble import Ensemble, Recent
from fieldlens.models.ensemble.recent import thinned

RNG = np.random.default_rng(0)


def test_each_share_keeps_half_as_many_rows_as_the_next():
    kept = thinned(np.arange(10_000), 0.1)
    by_share = np.bincount((9999 - kept) // 1000)
    assert by_share[0] == 1000
    assert by_share[1:5] == pytest.approx(1000 / np.log(2) / np.array([2, 4, 8, 16]), abs=5)


def test_the_rows_are_chosen_by_their_times_and_not_by_their_order():
    times = RNG.permutation(3000) ** 2.0
    in_order = np.sort(times)
    assert sorted(times[thinned(times, 0.03)]) == list(in_order[thinned(in_order, 0.03)])


@pytest.mark.parametrize("stations", [2, 3, 8, 13])
def test_every_station_keeps_its_share_of_rows(stations):
    kept = thinned(np.arange(4000).repeat(stations), 0.05)
    assert np.bincount(kept % stations) == pytest.approx(len(kept) / stations, rel=0.05)


def test_a_short_series_keeps_its_last_twenty_rows_and_the_whole_of_its_last_survey():
    assert set(range(30, 50)) <= set(thinned(np.arange(50), 0.03))
    assert set(range(600, 900)) <= set(thinned(np.arange(3).repeat(300), 0.03))


def test_a_slope_that_changed_is_the_new_one():
    x, is_late = RNG.normal(size=(2000, 1)), np.arange(2000) >= 1200
    model = Recent(LinearRegression()).fit(x, np.where(is_late, 3, -1) * x[:, 0])
    assert model.predict([[1.0]]) == pytest.approx([3])


def test_an_ensemble_that_tries_its_members_on_a_sample_keeps_each_rows_time(monkeypatch):
    monkeypatch.setattr(ensemble, "TRIAL_ROWS", 1000)
    times = RNG.permutation(4000).astype(float)
    folds = [Fold(np.flatnonzero(times < 3600), np.flatnonzero(times >= 3600))]
    members = {"mean": DummyRegressor(), "recent": Recent(DummyRegressor())}
    model = Ensemble(members).fit(np.zeros((4000, 1)), 1.0 * (times > 2400), folds, times)
    assert model.inner_rmse_ < 0.02 and model.predict([[0.0]]) == pytest.approx([1], abs=0.02)


def test_it_needs_a_regressor():
    with pytest.raises(UserError, match="estimator"):
        Recent().fit(np.zeros((9, 1)), np.zeros(9))


def test_scikit_learns_conventions():
    check_estimator(Recent(LinearRegression(), share=1.0), on_skip=None)
