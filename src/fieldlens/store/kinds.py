"""What a stored model may hold, under names that never change.

A kind turns an object into a dictionary of simpler values, and back. A class may move or be renamed
as long as its line here follows it. A new attribute needs a default, for models stored without it.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from fieldlens.models.restored import RestoredLightGBM, RestoredTrees
from fieldlens.models.tree_sum import TreeSum

State = dict[str, Any]


def own_state(held: Any) -> State:
    """Its attributes, without those that it computes when first asked."""
    return {
        name: value
        for name, value in vars(held).items()
        if not isinstance(getattr(type(held), name, None), cached_property)
    }


def _public_state(fitted: Any) -> State:
    """Parameters and fitted attributes: the part of an estimator that its library keeps stable."""
    return {name: value for name, value in vars(fitted).items() if not name.startswith("_")}


def _rebuilt(cls: Any, state: State) -> Any:
    """Made by the installed class, so that what it has gained since has its default."""
    parameters = inspect.signature(cls).parameters
    rebuilt = cls(**{name: value for name, value in state.items() if name in parameters})
    vars(rebuilt).update(state)
    return rebuilt


def _xgboost_state(fitted: Any) -> State:
    return {"model": bytes(fitted.get_booster().save_raw("ubj")), "missing": fitted.missing}


def _xgboost(cls: Any, state: State) -> Any:
    rebuilt = cls(missing=np.nan if state["missing"] is None else state["missing"])
    rebuilt.load_model(bytearray(state["model"]))
    return rebuilt


@dataclass(frozen=True)
class Kind:
    path: str  # where the class is today
    state: Callable[[Any], State] = own_state
    rebuild: Callable[[Any, State], Any] = _rebuilt

    def holds(self, cls: type) -> bool:
        """The name is compared first, so that no library is imported in vain."""
        package, name = self.path.partition(".")[0], self.path.rpartition(".")[2]
        is_namesake = (cls.__module__.partition(".")[0], cls.__name__) == (package, name)
        return is_namesake and resolve_name(self.path) is cls


_OWN = {
    "anchor": "learning.anchor.Anchor",
    "applicability": "learning.applicability.Applicability",
    "boosted": "models.ensemble.Boosted",
    "bounds": "learning.bounds.Bounds",
    "column": "models.column.Column",
    "drift": "learning.drift.Drift",
    "ebm": "models.ebm.EBM",
    "ebm2ngb": "models.stacking.EBM2NGB",
    "ensemble": "models.ensemble.Ensemble",
    "ensemble_member": "models.ensemble.members.Member",
    "forest": "models.ensemble.Forest",
    "free_space": "models.propagation.FreeSpace",
    "error_quantiles": "learning.exceedance.ErrorQuantiles",
    "gap_filler": "features.gaps.GapFiller",
    "gaussian_process": "models.gaussian_process.GaussianProcess",
    "gaussian_surface": "models.gaussian_process.surface.Surface",
    "hata": "models.propagation.Hata",
    "held_out": "learning.out_of_fold.HeldOut",
    "knn": "models.knn.KnnRegressor",
    "knn_imputer": "features.impute.KnnImputer",
    "kriging": "models.kriging.Kriging",
    "kriging_covariance": "models.kriging.covariance.Covariance",
    "kriging_field": "models.kriging.field.Field",
    "kriging_trend": "models.kriging.trend.LinearTrend",
    "kriging_variable": "models.kriging.layers.Variable",
    "layout": "features.layout.Layout",
    "lightgbm": "models.restored.RestoredLightGBM",
    "limited_ridge": "models.linear.LimitedRidge",
    "log_distance": "models.log_distance.LogDistance",
    "log_distance_curve": "models.log_distance.Curve",
    "log_distance_least_squares": "models.log_distance.line.LeastSquaresLogDistance",
    "log_distance_line": "models.log_distance.line.Line",
    "margins": "learning.intervals.Margins",
    "model": "learning.model.Model",
    "ngboost": "models.ngboost.NGBoost",
    "predictor": "learning.predictor.Predictor",
    "range_limiter": "models.linear.RangeLimiter",
    "recent": "models.ensemble.Recent",
    "scale": "features.scale.Scale",
    "short_tails": "models.ensemble.tails.ShortTails",
    "tr38901": "models.propagation.TR38901",
    "training_range": "learning.applicability.TrainingRange",
    "tree_sum": "models.tree_sum.TreeSum",
    "tuned_ridge": "models.linear.TunedRidge",
    "trees": "models.restored.RestoredTrees",
}
_BY_PUBLIC_ATTRIBUTES = {
    "constant": "sklearn.dummy.DummyRegressor",
    "explainable_boosting": "interpret.glassbox.ExplainableBoostingRegressor",
    "least_squares": "sklearn.linear_model.LinearRegression",
    "network": "sklearn.neural_network.MLPRegressor",
    "pipeline": "sklearn.pipeline.Pipeline",
    "ridge": "sklearn.linear_model.Ridge",
    "standard_scaler": "sklearn.preprocessing.StandardScaler",
}
KINDS = {
    **{name: Kind(f"fieldlens.{path}") for name, path in _OWN.items()},
    **{name: Kind(path, _public_state) for name, path in _BY_PUBLIC_ATTRIBUTES.items()},
    "xgboost": Kind("xgboost.XGBRegressor", _xgboost_state, _xgboost),
}
# A model that holds one of these is, in part, its training rows.
MADE_OF_ROWS = {"knn", "kriging_field", "held_out"}

TREE_MODELS = (
    *("sklearn.tree.DecisionTreeRegressor", "sklearn.tree.ExtraTreeRegressor"),
    *("sklearn.ensemble.RandomForestRegressor", "sklearn.ensemble.ExtraTreesRegressor"),
    *("sklearn.ensemble.GradientBoostingRegressor", "fieldlens.models.trees.forest.RandomForest"),
)


def restorable(held: Any) -> Any:
    """The object, or for a fitted one that its library cannot keep, one that predicts alike."""
    if isinstance(held, RestoredTrees):
        return RestoredTrees(held.trees)
    is_fitted = hasattr(held, "n_features_in_")
    if is_fitted and any(Kind(path).holds(type(held)) for path in TREE_MODELS):
        return RestoredTrees(TreeSum.of_fitted(held))
    if is_fitted and Kind("lightgbm.LGBMRegressor").holds(type(held)):
        return RestoredLightGBM(held.booster_.model_to_string())
    return held
