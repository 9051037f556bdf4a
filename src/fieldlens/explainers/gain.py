"""Gain: each feature's share of the training loss that a tree model's splits removed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldlens.core import Estimator, Floats
from fieldlens.errors import Check, UserError
from fieldlens.explainers.importance import shares
from fieldlens.explainers.method import Case, Importance, Method, Result
from fieldlens.explainers.shap import columns
from fieldlens.explainers.shap.trees.read import used_booster
from fieldlens.learning.abilities import final_step, has_gain, is_lightgbm, is_xgboost


@dataclass(frozen=True, kw_only=True)
class Gain(Method):
    measure = "Share of the gain"
    for_methods = "Features were ranked by the gain of the trees' splits on training rows."

    def validate(self, estimator: Estimator, features: Sequence[str]) -> None:
        if not (has_gain(estimator) and columns.keeps_features_apart(estimator)):
            raise UserError(
                "gain needs trees that split on the features themselves, and this "
                f"{type(final_step(estimator)).__name__} reports no such splits. Use model=xgb, "
                "lgbm, rf or dt, or explainer=permutation, which works with any model."
            )

    def __call__(self, case: Case) -> list[Result]:
        try:
            owners = columns.column_owners(case.model)
        except columns.NotCoveredError as reason:
            return [Check("no_gain", f"This model has no gain for each feature: {reason}.")]
        by_column = _total_gain(final_step(case.model.estimator), len(owners))
        gain = columns.per_feature(by_column, owners, len(case.model.layout.features))
        return [Importance("gain", shares(gain), self.measure)]


def _total_gain(estimator: Estimator, n_columns: int) -> Floats:
    """Totals, which add up over one-hot columns. XGBoost's and LightGBM's defaults do not."""
    if is_xgboost(estimator):
        booster = used_booster(estimator)
        scores = booster.get_score(importance_type="total_gain")
        names = booster.feature_names or [f"f{column}" for column in range(n_columns)]
        return np.array([scores.get(name, 0.0) for name in names])
    if is_lightgbm(estimator):
        return estimator.booster_.feature_importance("gain")
    return estimator.feature_importances_
