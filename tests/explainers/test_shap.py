"""The choice of a SHAP method, its check, the interaction tables, and gain."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from fieldlens.errors import Check, UserError
from fieldlens.explainers.gain import Gain
from fieldlens.explainers.method import Case
from fieldlens.explainers.shap import attribute
from fieldlens.explainers.shap.methods import Shap, ShapInteractions
from fieldlens.explainers.shap.reference import Reference
from fieldlens.explainers.shap.sampled import sampled_shap
from fieldlens.features.layout import Layout
from fieldlens.learning.model import Model
from fieldlens.models.knn import KnnRegressor
from fieldlens.models.ngboost import NGBoost

XGB = {"n_estimators": 20, "n_jobs": 1}
LGBM = {**XGB, "verbose": -1}


def case_for(estimator):
    """a and b interact, wind adds to them, and `idle` sets the noise alone."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    table["wind"], table["idle"] = rng.choice(list("NESW"), 600), rng.integers(2, size=600)
    noise = rng.normal(size=600) * (0.1 + table.idle)
    target = (20 + 3 * table.a + table.a * table.b + 2 * (table.wind == "N") + noise).to_numpy()
    layout = Layout.learn(table)
    values = layout.values(table)
    model = Model(estimator.fit(layout.frame(values[:500]), target[:500]), layout)
    return Case(model, values[:500], values[500:520], target[500:520], np.arange(500, 520), 0)


def assert_sums_to(found, outputs):
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), outputs, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "exact"),
    [
        (XGBRegressor(**XGB), True),
        (make_pipeline(StandardScaler(), LGBMRegressor(**LGBM)), True),
        (make_pipeline(StandardScaler(), Ridge()), True),
        (DummyRegressor(), True),
        (KnnRegressor(), False),
        (SVR(), False),
        (XGBRegressor(objective="reg:gamma", **XGB), False),
        (LGBMRegressor(objective="poisson", **LGBM), False),
        (LGBMRegressor(linear_tree=True, **LGBM), False),
        (LGBMRegressor(reg_sqrt=True, **LGBM), False),
        (HistGradientBoostingRegressor(max_iter=20, categorical_features=["idle"]), False),
        (make_pipeline(PCA(), DecisionTreeRegressor()), False),
    ],
)
def test_every_model_adds_up_and_exact_ones_get_every_row(estimator, exact):
    assert (Shap().default_rows(estimator, 4) >= 10_000) == exact
    case = case_for(estimator)
    (found,) = Shap()(case)
    assert found.values.shape == case.rows.shape
    assert ("standard_error" not in found.details) == exact
    assert_sums_to(found, case.model.output(case.rows))


def test_large_forests_get_fewer_rows():
    assert 200 <= Shap().default_rows(RandomForestRegressor(), 15) <= 2000


def test_linear_values_are_shapley_values():
    case = case_for(make_pipeline(StandardScaler(), LinearRegression()))
    found = attribute(case.model, case.rows, Reference(case.train, 0, background=case.train[:30]))
    enumerated = sampled_shap(case.model.output, case.rows, case.train[:30], 0)
    np.testing.assert_allclose(found.values, enumerated.values, atol=1e-9)


def test_the_base_is_the_mean_over_the_whole_background():
    case = case_for(XGBRegressor(**XGB))
    (found,) = Shap(background=500)(case)
    assert found.base == pytest.approx(case.model.output(case.train).mean())
    assert_sums_to(found, case.model.output(case.rows))


class Capped(DecisionTreeRegressor):
    def predict(self, X):
        return super().predict(X).clip(max=21)


@pytest.mark.parametrize("estimator", [Capped(), PoissonRegressor()])
def test_a_model_that_only_looks_covered_falls_back_and_says_so(estimator):
    case = case_for(estimator)
    found, check = Shap()(case)
    assert check.code == "shap_fallback"
    assert_sums_to(found, case.model.output(case.rows))


def test_a_model_with_random_predictions_is_reported():
    class Noisy(SVR):
        rng = np.random.default_rng(0)

        def predict(self, X):
            return self.rng.normal(size=len(X))

    assert Shap()(case_for(Noisy()))[1].code == "shap_not_additive"


def test_log_sigma_names_what_sets_the_noise():
    case = case_for(NGBoost(n_estimators=60, learning_rate=0.2, col_sample=0.8, random_state=0))
    case.rows[0, 0] = np.nan
    mean, spread = Shap()(case)
    assert (spread.method, spread.output) == ("shap_log_sigma", "log σ")
    assert_sums_to(mean, case.model.output(case.rows))
    assert_sums_to(spread, np.log(case.model.distribution(case.rows)[1]))
    assert np.abs(spread.values).mean(axis=0).argmax() == 3
    assert set(ShapInteractions()(case)[0].frame.output) == {"mean", "log σ"}


def test_interaction_tables_find_the_planted_pair():
    case = case_for(XGBRegressor(**XGB))
    means, by_row = (table.frame for table in ShapInteractions(pairs=2)(case))
    assert len(means) == 4 * 4
    assert by_row.row.tolist() == 2 * case.row_ids.tolist()
    strongest = by_row[:20]
    assert set(zip(strongest.feature, strongest.other, strict=True)) == {("a", "b")}
    assert np.corrcoef(strongest.value, case.rows[:, 0] * case.rows[:, 1])[0, 1] > 0.7
    size = means.set_index(["feature", "other"]).mean_abs["b", "a"]
    assert strongest.value.abs().mean() == pytest.approx(size)


def test_interactions_are_withheld_if_they_do_not_add_up():
    (result,) = ShapInteractions()(case_for(Capped()))
    assert isinstance(result, Check)


@pytest.mark.parametrize("method", [ShapInteractions(), Gain()])
@pytest.mark.parametrize(
    "estimator",
    [SVR(), XGBRegressor(booster="gblinear"), make_pipeline(PCA(), DecisionTreeRegressor())],
)
def test_tree_methods_refuse_other_models(method, estimator):
    with pytest.raises(UserError, match="model=xgb"):
        method.validate(estimator, ["a"])


@pytest.mark.parametrize(
    "estimator",
    [XGBRegressor(**XGB), LGBMRegressor(**LGBM), RandomForestRegressor(10, random_state=0)],
)
def test_gain_is_each_features_share_of_the_variance(estimator):
    Gain().validate(estimator, ["a"])
    (gain,) = Gain()(case_for(estimator))
    # Of a variance of 11.4, a has 9 and part of 1 with b, and wind has 0.75.
    assert gain.values.sum() == pytest.approx(1)
    assert 0.75 < gain.values[0] < 0.92
    assert 0.03 < gain.values[2] < 0.1
