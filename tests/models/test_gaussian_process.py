"""The sparse Gaussian process, against known functions and an exact one."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.utils.estimator_checks import check_estimator

from fieldlens.errors import UserError
from fieldlens.models.gaussian_process import GaussianProcess
from fieldlens.models.gaussian_process.likelihood import LEAST_NOISE, negative_log_likelihood

RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (1500, 5))
NOISE = RNG.normal(size=1500)
TRUTH = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] ** 2 / 2


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def test_the_likelihood_is_that_of_a_normal_and_its_slopes_are_right():
    points, target, logs = X[:30, :2], TRUTH[:30], np.array([0.2, -0.4, 0.1, -1.0])
    squares = cdist(points * np.exp(logs[:2]), points * np.exp(logs[:2]), "sqeuclidean")
    bumps = 0.55 * np.exp(-squares / 4) + 0.35 * np.exp(-squares) + 0.1 * np.exp(-8 * squares)
    covariance = 1 + np.exp(logs[2]) * bumps + (np.exp(logs[3]) + LEAST_NOISE) * np.eye(30)
    expected = -multivariate_normal(cov=covariance).logpdf(target) - 15 * np.log(2 * np.pi)

    def found(logs):
        return negative_log_likelihood(logs, points, [np.eye(30)], target)

    assert found(logs)[0] == pytest.approx(expected)
    slopes = approx_fprime(logs, lambda logs: found(logs)[0], 1e-6)
    np.testing.assert_allclose(found(logs)[1], slopes, rtol=1e-4)


def test_it_finds_an_interaction_under_noise_and_ignores_idle_columns():
    model = GaussianProcess().fit(X[:1000], (TRUTH + 0.3 * NOISE)[:1000])
    assert rmse(model.predict(X[1000:]) - TRUTH[1000:]) < 0.2  # without interactions, 0.6
    shuffled = np.column_stack([X[1000:, :3], X[:500, 3:]])
    assert rmse(model.predict(shuffled) - model.predict(X[1000:])) < 0.15 * TRUTH.std()


def test_a_wild_input_moves_the_prediction_no_further_than_the_greatest_training_value_does():
    model = GaussianProcess().fit(X[:300], 3 * X[:300, 0] + NOISE[:300] / 10)
    greatest = X[:300, 0].max()
    edge, wild = model.predict([[greatest, 0, 0, 0, 0], [1e9, 0, 0, 0, 0]])
    assert wild == edge == pytest.approx(3 * greatest, abs=0.3)


def test_a_column_that_was_constant_in_training_has_no_effect():
    model = GaussianProcess().fit(X[:300] * [1, 1, 1, 1, 0], TRUTH[:300])
    np.testing.assert_allclose(model.predict(X[300:]), model.predict(X[300:] * [1, 1, 1, 1, 0]))


def test_a_wide_table_keeps_the_columns_that_matter_even_without_a_linear_effect():
    wide = np.hstack([RNG.normal(size=(1500, 60)), X[:, 2:3]])
    model = GaussianProcess(most_columns=4).fit(wide[:800], (X[:, 2] ** 2 + NOISE / 3)[:800])
    assert rmse(model.predict(wide[800:]) - X[800:, 2] ** 2) < 0.15


def test_no_centre_is_a_training_row():
    surface = GaussianProcess().fit(X[:40], TRUTH[:40]).surface_
    assert cdist(surface.centres, surface.points(X[:40])).min() > 1e-3


@pytest.mark.parametrize("rows", [1, 2, 50])
def test_constant_columns_and_repeated_rows_give_the_mean(rows):
    model = GaussianProcess().fit(np.ones((rows, 3)), 5 + NOISE[:rows])
    assert model.predict([[1, 1, 1]]) == pytest.approx(5 + NOISE[:rows].mean(), abs=0.02)


def test_a_bad_parameter_is_named():
    with pytest.raises(UserError, match="centres must be a whole number"):
        GaussianProcess(centres=0).fit(X, TRUTH)


def test_scikit_learns_conventions():
    check_estimator(GaussianProcess(centres=10), on_skip=None)
