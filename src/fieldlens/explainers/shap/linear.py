"""SHAP for linear models: coefficient × (column − its mean over the background)."""

import numpy as np
from sklearn import linear_model
from sklearn.dummy import DummyRegressor

from fieldlens.core import Estimator, Floats
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap import columns
from fieldlens.learning.abilities import final_step
from fieldlens.learning.model import Model
from fieldlens.models.linear import TunedRidge

# Known to be linear before they are fitted. Any other shows it by its `coef_`.
LINEAR = (
    DummyRegressor,
    linear_model.BayesianRidge,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.HuberRegressor,
    linear_model.LassoCV,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    TunedRidge,
)


def covers(estimator: Estimator) -> bool:
    final = final_step(estimator)
    is_linear = isinstance(final, LINEAR) or hasattr(final, "coef_")
    return is_linear and columns.keeps_features_apart(estimator)


def linear_shap(model: Model, rows: Floats, background: Floats) -> Attributions:
    base = np.full(len(rows), model.output(background).mean())
    final = final_step(model.estimator)
    if isinstance(final, DummyRegressor):
        return Attributions("shap", np.zeros(rows.shape), base)
    owners, slopes = columns.column_owners(model), np.ravel(final.coef_)
    if len(slopes) != len(owners):
        raise columns.NotCoveredError("it does not have one coefficient for each column")

    def multiplied(values: Floats) -> Floats:
        inputs = model.last_inputs(values)
        return getattr(final, "limited_inputs", columns.as_numbers)(inputs)

    terms = model.scale.unit * slopes * (multiplied(rows) - multiplied(background).mean(axis=0))
    return Attributions("shap", columns.per_feature(terms, owners, rows.shape[1]), base)
