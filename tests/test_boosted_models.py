"""NGBoost, the EBM and their stack."""

import numpy as np
import pytest
from roundtrip import stored_and_loaded
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from fieldlens import threads
from fieldlens.core import Fold
from fieldlens.errors import UserError
from fieldlens.models.ebm import EBM
from fieldlens.models.model import fresh
from fieldlens.models.ngboost import NGBoost, lean_normal
from fieldlens.models.stacking import EBM2NGB


def sample(seed, rows=600):
    """Rows, targets, true means and true SDs. The first column sets the mean, the second the SD."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    mean, sd = 100 + 5 * np.sin(3 * X[:, 0]), np.where(X[:, 1] > 0, 2.0, 0.5)
    return X, rng.normal(mean, sd), mean, sd


def small_ebm():
    return EBM(max_rounds=10, outer_bags=2, interactions=1, max_interaction_bins=8)


def small_stack():
    ngboost = NGBoost(n_estimators=4, learning_rate=0.5)
    return EBM2NGB(ebm=small_ebm(), ngboost=ngboost, second=small_ebm())


def test_the_lean_normal_fits_the_same_model_as_the_librarys():
    from ngboost import NGBRegressor
    from ngboost.distns import Normal

    X, y, _, _ = sample(0, 200)
    options = {"n_estimators": 20, "verbose": False, "random_state": 0}
    ours, theirs = (
        NGBRegressor(Dist=one, Base=DecisionTreeRegressor(max_depth=2), **options).fit(X, y)
        for one in (lean_normal(), Normal)
    )
    np.testing.assert_allclose(ours.pred_param(X), theirs.pred_param(X))


@pytest.mark.parametrize("col_sample", [1.0, 0.8])
def test_ngboost_predicts_and_is_explained_at_its_best_iteration(col_sample, capsys):
    X, y, _, _ = sample(0, 300)
    X[::7, 0], y = np.nan, (y - y.mean()) / y.std()
    model = NGBoost(learning_rate=0.2, col_sample=col_sample, random_state=0).fit(X, y)
    library = model._boost(X, (y - y.mean()) / y.std())
    best = library.best_val_loss_itr + 1
    assert best < len(library.base_models)
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_allclose([mean, np.log(std)], library.pred_param(X, best).T, atol=1e-9)
    assert [len(one.trees) for one in model.tree_outputs().values()] == [best, best]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "model", [NGBoost(), EBM2NGB(ebm=EBM(interactions=0))], ids=["ngb", "stack"]
)
def test_the_distribution_follows_the_true_one(model):
    X, y, _, _ = sample(0)
    X_test, y_test, true_mean, true_sd = sample(1, 2000)
    mean, std = fresh(model, 0).fit(X, y).predict(X_test, return_std=True)
    assert np.sqrt(np.mean((mean - true_mean) ** 2)) < 0.7
    assert std[true_sd == 2].mean() > 1.5 * std[true_sd == 0.5].mean()
    assert 0.88 < np.mean(np.abs(y_test - mean) < 1.96 * std) < 0.98


def test_the_second_stage_sees_only_held_out_errors_of_the_folds_given():
    rng = np.random.default_rng(0)
    X = np.arange(300.0)[:, None]
    y = X[:, 0] + rng.normal(size=300)
    ahead = [Fold(np.arange(200), np.arange(200, 300))]
    spreads = [
        fresh(small_stack(), 0).fit(X, y, folds).predict(X, return_std=True)[1].mean()
        for folds in ((), ahead)
    ]
    # Trees cannot extrapolate, which only the fold that lies ahead can reveal.
    assert spreads[1] > 2 * spreads[0]


@pytest.mark.parametrize("model", [NGBoost(n_estimators=20), small_ebm(), small_stack()])
def test_stored_models_and_other_thread_counts_predict_the_same(model):
    X, y, _, _ = sample(0, 200)
    X[::9, 2] = np.nan
    with threads.limited(1):
        expected = fresh(model, 0).fit(X, y).predict(X)
    with threads.limited(3):
        loaded = stored_and_loaded(fresh(model, 0).fit(X, y))
    np.testing.assert_array_equal(loaded.predict(X), expected)


def test_ngboost_refuses_a_constant_target():
    with pytest.raises(UserError, match="constant"):
        NGBoost().fit(sample(0, 60)[0], np.full(60, 3.0))


@pytest.mark.parametrize("model", [NGBoost(n_estimators=6, learning_rate=0.5), small_ebm()])
def test_scikit_learns_estimator_checks(model):
    check_estimator(model, on_skip=None)
