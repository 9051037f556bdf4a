"""`fieldlens.explain`: the same explainers, for a model that was fitted anywhere."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier

from fieldlens.core import Estimator, Floats
from fieldlens.errors import UserError, suggestion
from fieldlens.explainers import linear
from fieldlens.explainers.columns import NotCoveredError
from fieldlens.explainers.lime import lime_weights
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap import ShapInteractions, checked_interactions, checked_shap
from fieldlens.explainers.trees import explain as trees
from fieldlens.explainers.trees.read import validating_once
from fieldlens.features.layout import Layout
from fieldlens.models.model import Model

if TYPE_CHECKING:
    import shap

METHODS = ("shap", "shap_interactions", "lime")
SLOW_BACKGROUND = 1000


def explain(
    model: Estimator, rows: Any, method: str = "shap", background: Any = None, seed: int = 0
) -> "shap.Explanation":
    """Explain what `model.predict` gives for each of `rows`, a data frame or an array.

    `model` is any fitted scikit-learn-style regressor. `method` is "shap", "shap_interactions"
    (trees only) or "lime". Trees get path-dependent values without a `background`, and
    interventional ones with it. For "lime" the background is the training data. Every background
    row is used; where one is needed and none is given, `rows` stand in for it.

    The result has the columns of `rows`, in their order. It also has, for each row, the
    `standard_error` of sampled values or the `local_r2` of LIME.
    """
    if method not in METHODS:
        raise UserError(f"method: there is no method '{method}'. {suggestion(method, METHODS)}")
    if not hasattr(model, "predict") or (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise UserError(f"model must be a regressor with `predict`, not a {type(model).__name__}.")
    estimator = validating_once(getattr(model, "best_estimator_", model))
    names = _fitted_names(estimator)
    given = _as_frame(rows, "rows", names or list(getattr(background, "columns", [])))
    table = _in_order(given, names, "rows") if names else given
    if background is not None:
        usual = _as_frame(background, "background", list(given.columns))
        table = _stacked(table, _in_order(usual, list(table.columns), "background"))

    is_named = bool(names) or isinstance(rows, pd.DataFrame | pd.Series)
    layout, values = OwnColumns.of(table, as_array=not is_named)
    wrapped, own, usual = Model(estimator, layout), values[: len(given)], values[len(given) :]
    _require_predictions(wrapped, own)
    found = _attributions(wrapped, method, own, usual if len(usual) else None, seed)
    return _explanation(found, given, table.columns.get_indexer(given.columns))


@dataclass(frozen=True)
class OwnColumns(Layout):
    """Gives the estimator the user's columns back, in their own types, with nothing encoded."""

    types: pd.Series = field(default_factory=pd.Series)
    as_array: bool = False

    @classmethod
    def of(cls, table: pd.DataFrame, as_array: bool) -> tuple[Self, Floats]:
        """The layout of this table, and the table's values."""
        values, categories = np.empty(table.shape), {}
        for position, (name, column) in enumerate(table.items()):
            if pd.api.types.is_any_real_numeric_dtype(column):
                values[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
            else:
                codes = values[:, position] = pd.factorize(column, use_na_sentinel=False)[0]
                # From the column itself: factorize turns None to NaN, which encoders tell apart.
                categories[str(name)] = tuple(column.iloc[np.unique(codes, return_index=True)[1]])
        names = tuple(map(str, table.columns))
        return cls(names, categories, names, table.dtypes, as_array), values

    def frame(self, values: Floats) -> Any:
        if (self.types == np.float64).all():
            frame = pd.DataFrame(values, columns=self.types.index, copy=False)
        else:
            parts = map(self._restore, self.features, self.types, values.T)
            frame = pd.DataFrame(dict(zip(self.types.index, parts, strict=True)))
        return frame.to_numpy() if self.as_array else frame

    def _restore(self, feature: str, kind: Any, values: Floats) -> pd.Series:
        if feature in self.categories:
            levels = pd.Series(self.categories[feature], dtype=kind)
            return levels.take(values.astype(int)).reset_index(drop=True)
        # LIME draws values between whole numbers, which an encoder would not know.
        is_whole = pd.api.types.is_integer_dtype(kind)
        return pd.Series(values.round() if is_whole else values).astype(kind)


def _fitted_names(estimator: Estimator) -> list[str]:
    names = list(getattr(estimator, "feature_names_in_", []))
    made_up = [f"Column_{position}" for position in range(len(names))]  # LightGBM's, for arrays
    return [] if names == made_up else names


def _as_frame(rows: Any, key: str, names: list[Any]) -> pd.DataFrame:
    """A frame as it is; a series as one row; an array under `names`, if they are known."""
    if isinstance(rows, pd.DataFrame):
        frame = rows
    elif isinstance(rows, pd.Series):
        frame = rows.to_frame().T.infer_objects()
    else:
        if sparse.issparse(rows) or np.ndim(rows) not in (1, 2):
            raise UserError(f"{key} must be a data frame or a dense array of rows × features.")
        frame = pd.DataFrame([rows] if np.ndim(rows) == 1 else rows).infer_objects()
        if names and len(names) != frame.shape[1]:
            raise UserError(f"{key} has {frame.shape[1]} columns, but needs {len(names)}.")
        frame.columns = names or [f"Feature {position}" for position in frame.columns]
    if frame.empty:
        raise UserError(f"{key} is empty: give at least one row.")
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise UserError(f"{key} has several columns named '{repeated[0]}'.")
    return frame


def _in_order(frame: pd.DataFrame, names: list[Any], key: str) -> pd.DataFrame:
    own = {str(name): name for name in frame.columns}
    # LightGBM remembers names with underscores for spaces.
    own = {text.replace(" ", "_"): name for text, name in own.items()} | own
    if missing := [name for name in names if str(name) not in own]:
        raise UserError(f"{key} lacks the column '{missing[0]}'.")
    ordered = [own[str(name)] for name in names]
    if extra := [name for name in frame.columns if name not in ordered]:
        raise UserError(f"{key} has a column '{extra[0]}' that the model does not take: drop it.")
    return frame[ordered]


def _stacked(rows: pd.DataFrame, background: pd.DataFrame) -> pd.DataFrame:
    parts = rows, background.set_axis(rows.columns, axis=1)
    # Categories with different levels come out of concat as text.
    types = {name: "category" for part in parts for name in part.select_dtypes("category")}
    return pd.concat(parts, ignore_index=True).astype(types)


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
        return lime_weights(model.output, rows, train, model.layout.categorical, seed)
    is_exact = trees.covers(model.estimator) or linear.covers(model.estimator)
    if not is_exact and background is not None and len(background) > SLOW_BACKGROUND:
        message = f"Time grows with the {len(background):,} background rows: 100 usually suffice."
        warnings.warn(message, stacklevel=3)
    found, checks = checked_shap(model, "mean", rows, train, seed, background)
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
