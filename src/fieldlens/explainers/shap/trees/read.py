"""From a fitted estimator to its trees: treelite parses the boosting libraries' own formats."""

from copy import copy
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeRegressor

from fieldlens.core import Estimator, Floats
from fieldlens.explainers.shap.columns import NotCoveredError
from fieldlens.explainers.shap.trees.ensemble import TreeEnsemble
from fieldlens.learning.abilities import has_tree_outputs, is_lightgbm, is_ngboost, is_xgboost
from fieldlens.models.restored import RestoredLightGBM
from fieldlens.models.tree_sum import TreeSum, tree_of

SCIKIT_LEARN = (
    RandomForestRegressor,
    ExtraTreesRegressor,
    DecisionTreeRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
)
# Words in an objective or a loss whose trees add up to something other than the prediction.
LINKED = ("poisson", "gamma", "tweedie", "logistic", "survival", "entropy")
# These models never change, and are explained block by block.
_PARSED = WeakKeyDictionary[RestoredLightGBM, TreeEnsemble]()


def used_booster(estimator: Estimator) -> Any:
    """XGBoost's trees, without those that it grew after its best iteration."""
    booster = estimator.get_booster()
    return booster[: booster.best_iteration + 1] if hasattr(booster, "best_iteration") else booster


@dataclass(frozen=True)
class _BareTree:
    tree_: Any

    def predict(self, X: Floats) -> Floats:
        return self.tree_.predict(X.astype(np.float32)).ravel()


def validating_once(estimator: Estimator) -> Estimator:
    """The same model, but ngboost's trees no longer each validate rows that it has validated.

    That takes ten times as long as computing the SHAP values.
    """
    rounds = estimator.base_models if is_ngboost(estimator) else []
    if not (rounds and isinstance(rounds[0][0], DecisionTreeRegressor)):
        return estimator
    lean = copy(estimator)
    lean.base_models = [[_BareTree(tree.tree_) for tree in trees] for trees in rounds]
    return lean


def is_sum_of_trees(estimator: Estimator) -> bool:
    """Whether the estimator's kind and parameters say so. It need not be fitted."""
    if has_tree_outputs(estimator) or is_ngboost(estimator):
        return True
    if not (isinstance(estimator, SCIKIT_LEARN) or is_xgboost(estimator) or is_lightgbm(estimator)):
        return False
    settings = estimator.get_params()
    loss = str(settings.get("objective") or settings.get("loss"))
    is_linked = any(word in loss for word in LINKED) or settings.get("reg_sqrt")
    names_categories = not isinstance(settings.get("categorical_features"), str | None)
    return not (is_linked or names_categories or settings.get("linear_tree"))


def read(estimator: Estimator, output: str = "mean") -> TreeEnsemble:
    """The trees behind an output. A model can hold surprises: check their sum against it."""
    if has_tree_outputs(estimator):
        return TreeEnsemble.of(estimator.tree_outputs()[output], np.float32)
    if isinstance(estimator, RestoredLightGBM):
        if estimator not in _PARSED:
            _PARSED[estimator] = _booster(estimator)
        return _PARSED[estimator]
    histogram = isinstance(estimator, HistGradientBoostingRegressor)
    if histogram or is_xgboost(estimator) or is_lightgbm(estimator):
        return _booster(estimator)
    return TreeEnsemble.of(_members(estimator), np.float32)


def _members(estimator: Estimator) -> TreeSum:
    """An ensemble of scikit-learn trees. treelite reads past the end of one that stopped early."""
    if is_ngboost(estimator):
        trees = [parameters[0] for parameters in estimator.base_models]
        if not trees or not all(hasattr(tree, "tree_") for tree in trees):
            raise NotCoveredError("its base learners are not trees")
        weights = -estimator.learning_rate * np.array(estimator.scalings)
        return TreeSum.of_scikit_learn(estimator.init_params[0], trees, weights, estimator.col_idxs)
    return TreeSum.of_fitted(estimator)


def _booster(estimator: Estimator) -> TreeEnsemble:
    import treelite

    try:
        if is_xgboost(estimator):
            booster = used_booster(estimator)
            missing = np.nan if estimator.missing is None else estimator.missing
            return _parsed(treelite.frontend.from_xgboost(booster), np.float32, missing)
        if is_lightgbm(estimator):
            if estimator.booster_.params.get("zero_as_missing"):
                raise NotCoveredError("it takes zero as missing")  # treelite loses the direction
            return _parsed(treelite.frontend.from_lightgbm(estimator.booster_), np.float64)
        if estimator.is_categorical_ is not None:
            raise NotCoveredError("it splits on categories")
        return _parsed(treelite.sklearn.import_model(estimator), np.float64)
    except treelite.TreeliteError as error:
        raise NotCoveredError(f"treelite cannot read it ({error})") from error


def _parsed(model: Any, precision: type, missing: float = np.nan) -> TreeEnsemble:
    if not model.num_tree:
        raise NotCoveredError("it has no trees")
    header = model.get_header_accessor()
    weight = 1 / model.num_tree if header.get_field("average_tree_output")[0] else 1
    trees = [_nodes(model.get_tree_accessor(tree)) for tree in range(model.num_tree)]
    offset = header.get_field("base_scores")[0]
    return TreeEnsemble.of(TreeSum.of(offset, trees, weight), precision, missing)


def _nodes(tree: Any) -> np.ndarray:
    if tree.get_field("has_categorical_split")[0]:
        raise NotCoveredError("it splits on categories")
    threshold = tree.get_field("threshold")
    # XGBoost alone has float32 thresholds, compares by <, and weighs rows by their Hessians.
    from_xgboost = threshold.dtype == np.float32
    cover = tree.get_field("sum_hess" if from_xgboost else "data_count")
    return tree_of(
        left=tree.get_field("cleft"),
        right=tree.get_field("cright"),
        column=tree.get_field("split_index"),
        threshold=np.nextafter(threshold, -np.inf) if from_xgboost else threshold,
        gap_left=tree.get_field("default_left"),
        cover=cover if len(cover) else np.ones(len(threshold)),  # a lone leaf may have no count
        value=tree.get_field("leaf_value"),
    )
