"""`fieldlens.explain`: the same explainers, for a model that was fitted anywhere."""

import warnings
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from fieldlens.core import Estimator, Floats
from fieldlens.errors import UserError, suggestion
from fieldlens.explainers.frames import OwnColumns, as_frame, fitted_names, in_order, stacked
from fieldlens.explainers.lime import lime_weights
from fieldlens.explainers.lime.bins import learn_bins
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap import checked_interactions, checked_shap
from fieldlens.explainers.shap.columns import NotCoveredError
from fieldlens.explainers.shap.methods import ShapInteractions
from fieldlens.explainers.shap.reference import Reference
from fieldlens.explainers.shap.trees import explain as trees
from fieldlens.explainers.shap.trees.read import validating_once
from fieldlens.learning.model import Model

if TYPE_CHECKING:
    import shap

METHODS = ("shap", "shap_interactions", "lime")


def explain(
    model: Estimator, rows: Any, method: str = "shap", background: Any = None, seed: int = 0
) -> "shap.Explanation":
    """Explain what `model.predict` gives for each of `rows`, a data frame or an array.

    `model` is any fitted scikit-learn-style regressor. `method` is "shap", "shap_interactions"
    (trees only) or "lime". Trees get path-dependent values without a `background`, and
    interventional ones with it. For "lime" the background is the training data. The base value is
    the mean over the whole background; where one is needed and none is given, `rows` stand in.

    The result has the columns of `rows`, in their order. It also has, for each row, the
    `standard_error` of sampled values or the `local_r2` of LIME.
    """
    if method not in METHODS:
        raise UserError(f"method: there is no method '{method}'. {suggestion(method, METHODS)}")
    if not hasattr(model, "predict") or (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise UserError(f"model must be a regressor with `predict`, not a {type(model).__name__}.")
    estimator = validating_once(getattr(model, "best_estimator_", model))
    names = fitted_names(estimator)
    given = as_frame(rows, "rows", names or list(getattr(background, "columns", [])))
    table = in_order(given, names, "rows") if names else given
    if background is not None:
        usual = as_frame(background, "background", list(given.columns))
        table = stacked(table, in_order(usual, list(table.columns), "background"))

    is_named = bool(names) or isinstance(rows, pd.DataFrame | pd.Series)
    layout, values = OwnColumns.of(table, as_array=not is_named)
    wrapped, own, usual = Model(estimator, layout), values[: len(given)], values[len(given) :]
    _require_predictions(wrapped, own)
    found = _attributions(wrapped, method, own, usual if len(usual) else None, seed)
    return _explanation(found, given, table.columns.get_indexer(given.columns))


def _require_predictions(model: Model, rows: Floats) -> None:
    try:
        outputs = model.output(rows[:1])
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise UserError(f"The model cannot predict the first of the rows: {error}") from error
    if len(outputs) != 1:
        raise UserError(f"The model has {len(outputs)} outputs, but explain takes one target.")


def _attributions(
    model: Model, method: str, rows: Floats, background: Floats | None, seed: int
) -> Attributions:
    if method == "shap_interactions":
        ShapInteractions().validate(model.estimator, model.layout.features)
        try:
            return Attributions(method, *checked_interactions(model, "mean", rows, background))
        except NotCoveredError as reason:
            raise UserError(f"This model has no interaction values: {reason}.") from reason
    lone_row = background is None and len(rows) == 1
    no_reference = UserError("One row needs others to compare with: pass background=training_rows.")
    if lone_row and (method == "lime" or not trees.covers(model.estimator)):
        raise no_reference
    train = rows if background is None else background
    if method == "lime":
        return lime_weights(model.output, rows, learn_bins(train, model.layout.categorical), seed)
    found, checks = checked_shap(model, "mean", rows, Reference(train, seed, background))
    if lone_row and checks:
        raise no_reference
    for check in checks:
        warnings.warn(check.message, stacklevel=3)
    return found


def _explanation(found: Attributions, rows: pd.DataFrame, order: Any) -> "shap.Explanation":
    import shap

    values = found.values[:, order]
    explanation = shap.Explanation(
        values[:, :, order] if values.ndim == 3 else values,
        base_values=found.base,
        data=rows.to_numpy(),
        feature_names=list(map(str, rows.columns)),
    )
    vars(explanation).update(found.details)
    return explanation
