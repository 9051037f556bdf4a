"""Tree SHAP for a `Model`: through its pipeline, in the user's features."""

import numpy as np

from fieldlens.core import Estimator, Floats, Integers
from fieldlens.explainers.shap import columns
from fieldlens.explainers.shap.trees.read import is_sum_of_trees, read
from fieldlens.features.layout import Layout
from fieldlens.learning.abilities import final_step, is_lightgbm, is_xgboost
from fieldlens.learning.model import Model
from fieldlens.learning.variables import is_axis

MOST_SPLITS = 16_000  # what an unbounded tree grows on some 25,000 rows
MOST_DEPTH = 20


def covers(estimator: Estimator) -> bool:
    return is_sum_of_trees(final_step(estimator)) and columns.keeps_features_apart(estimator)


def steps_per_row(estimator: Estimator, n_features: int) -> int:
    """Splits × quadrature points, guessed from the parameters of an unfitted estimator."""
    final = final_step(estimator)
    settings = final.get_params()
    boosted = is_xgboost(final)  # its defaults are None
    trees = settings.get("n_estimators") or settings.get("max_iter") or (100 if boosted else 1)
    depth = settings.get("max_depth") or settings.get("Base__max_depth") or (6 if boosted else -1)
    depth = min(depth, MOST_DEPTH) if depth > 0 else MOST_DEPTH
    leaves = [settings.get(key) for key in ("num_leaves", "max_leaves", "max_leaf_nodes")]
    splits = min(2**depth, MOST_SPLITS, *filter(None, leaves))
    return int(trees * splits * (min(depth, n_features) + 1) // 2)


def tree_shap(
    model: Model, output: str, rows: Floats, background: Floats | None, pairs: bool = False
) -> tuple[Floats, float]:
    """Values (or, with `pairs`, interaction values), and the trees' mean output by cover."""
    values, expected = _as_fitted(model, output, rows, background, pairs)
    if output != "mean":  # log σ, to which a unit adds a constant
        return values, expected + float(np.log(model.scale.unit))
    values *= model.scale.unit
    return values, float(model.scale.restore(expected))


def tree_inputs(model: Model, values: Floats) -> Floats:
    """Rows × the columns that the trees split on."""
    # XGBoost takes the cells that a sparse matrix leaves out as missing, not as zero.
    absent = np.nan if is_xgboost(final_step(model.estimator)) else 0.0
    return columns.as_numbers(model.last_inputs(values), absent)


def _as_fitted(
    model: Model, output: str, rows: Floats, background: Floats | None, pairs: bool
) -> tuple[Floats, float]:
    final, owners = final_step(model.estimator), columns.column_owners(model)
    try:
        ensemble, numbers = read(final, output), tree_inputs(model, rows)
    except columns.NotCoveredError:
        if pairs or background is not None or not (is_xgboost(final) or is_lightgbm(final)):
            raise
        return _by_shap(model, rows)
    if ((players := _players(model.layout, owners)) < 0).any():
        ensemble = ensemble.played_by(players)
    usual = None if background is None else tree_inputs(model, background)
    return ensemble.values(numbers, owners, rows.shape[1], usual, pairs), ensemble.expected


def _players(layout: Layout, owners: Integers) -> Integers:
    """A number for each column. Columns that are known or unknown together share a negative one.

    Those are a direction's sine and cosine, and the axes of a place.
    """
    players = np.where(layout.is_direction[owners], -2 - owners, np.arange(len(owners)))
    return np.where(is_axis(layout)[owners], -1, players)


def _by_shap(model: Model, rows: Floats) -> tuple[Floats, float]:
    """shap asks XGBoost and LightGBM themselves, which know their own categorical splits."""
    import shap

    explainer = shap.TreeExplainer(final_step(model.estimator))
    values = explainer.shap_values(model.last_inputs(rows), check_additivity=False)
    summed = columns.per_feature(values, columns.column_owners(model), rows.shape[1])
    return summed, float(np.ravel(explainer.expected_value)[0])
