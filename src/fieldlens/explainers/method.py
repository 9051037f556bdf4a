"""What an explanation method is given, and the few types that it may return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from fieldlens.core import Estimator, Floats, Integers, Table
from fieldlens.errors import Check, UserError
from fieldlens.learning.bounds import UNBOUNDED, Bounds
from fieldlens.learning.model import Model

# A name in `explainer.methods` -> its class, whose fields are the keys under `explainer.<name>`.
METHODS = {
    "shap": "fieldlens.explainers.shap.methods:Shap",
    "shap_interactions": "fieldlens.explainers.shap.methods:ShapInteractions",
    "lime": "fieldlens.explainers.lime:Lime",
    "ebm": "fieldlens.explainers.terms:Terms",
    "gain": "fieldlens.explainers.gain:Gain",
    "permutation": "fieldlens.explainers.permutation:Permutation",
    "ale": "fieldlens.explainers.ale:Ale",
    "counterfactual": "fieldlens.explainers.counterfactual:Counterfactual",
}


@dataclass(frozen=True)
class Case:
    """One fitted model and the held-out rows to explain. Matrices are rows × features."""

    model: Model
    train: Floats
    rows: Floats
    observed: Floats  # the rows' targets, in the user's units
    row_ids: Integers
    seed: int
    # For a method that `settles`: it may stop after this many rows. None asks for all of them.
    least_rows: int | None = None
    fits: int = 1  # the run's importance is a mean over this many cases
    bounds: Bounds = UNBOUNDED

    def predict(self, values: Floats) -> Floats:
        """Predictions as the run reports them: in the target's units, and within its bounds."""
        return self.bounds.clip(self.model.predict(values))

    def levels(self, feature: int, values: Floats) -> pd.Series:
        """The names of these values of a category. Those of a number are missing."""
        layout = self.model.layout
        name, is_category = layout.features[feature], layout.categorical[feature]
        names = [layout.label(name, one) if is_category else None for one in values]
        return pd.Series(names, dtype="str")

    def curve(self, feature: int, values: Floats, effects: Floats) -> pd.DataFrame:
        """One feature's lines of `Effects.curves`."""
        name, levels = self.model.layout.features[feature], self.levels(feature, values)
        return pd.DataFrame({"feature": name, "value": values, "level": levels, "effect": effects})

    def first(self, count: int) -> Self:
        kept = slice(count)
        return replace(
            self, rows=self.rows[kept], observed=self.observed[kept], row_ids=self.row_ids[kept]
        )


@dataclass(frozen=True)
class Attributions:
    """Each feature's part in each row's output, on the scale that the model was fitted on."""

    method: str  # names the stored file, such as "shap" or "shap_log_sigma"
    values: Floats  # rows × features
    base: Floats  # one for each row
    output: str = "mean"  # or "log σ"
    details: Mapping[str, Floats] = field(default_factory=dict)  # "local_r2", "standard_error"
    adds_up: bool = True  # whether base + values is the row's output
    scale: Floats | None = None  # rows × features: the factors, if any, that give SHAP's scale

    @property
    def comparable(self) -> Floats:
        """The values as effects against the average row, so that methods' sizes can be compared."""
        return self.values if self.scale is None else self.values * self.scale


@dataclass(frozen=True)
class Importance:
    method: str
    values: Floats  # one for each feature
    measure: str = "Importance"  # what the values are, for the axis of their figure


@dataclass(frozen=True)
class Effects:
    """Curves of one feature each: columns `feature`, `value`, `level` (of a category), `effect`."""

    method: str
    curves: pd.DataFrame


Result = Attributions | Importance | Effects | Table | Check


@dataclass(frozen=True, kw_only=True)
class Method:
    # Whether it is offered more than `default_rows`, and explains them `until_settled`.
    settles: ClassVar[bool] = False
    title: ClassVar[str] = ""  # how figures and sentences write a built-in one, if not by its name
    # As in the results that it gives. They stand in for runs that did not record them.
    adds_up: ClassVar[bool] = Attributions.adds_up
    measure: ClassVar[str] = Importance.measure

    def validate(self, estimator: Estimator, features: Sequence[str]) -> None:
        """Before any fitting, raise a `UserError` that says why this cannot work, and what can."""

    def default_rows(self, estimator: Estimator, n_features: int) -> int:
        """How many test rows of a group to explain, given the (unfitted) estimator's cost."""
        return 2000

    def __call__(self, case: Case) -> list[Result]:
        raise NotImplementedError

    def against(self, case: Case, background: Floats) -> Floats | None:
        """The attributions against exactly these rows, if the method can take any background."""
        return None


def built_in(name: str) -> type[Method]:
    """The class of the method of this name, or the base class for a user's own."""
    return resolve_name(METHODS[name]) if name in METHODS else Method


def results_of(method: Method, case: Case) -> list[Result]:
    """`method(case)`, or an error if a method of the user's own breaks its contract."""
    results, name, features = method(case), type(method).__name__, case.rows.shape[1]
    if not (isinstance(results, list) and all(isinstance(each, Result) for each in results)):
        raise UserError(f"{name} must return a list of Attributions, Importance, Effects or Table.")
    for each in results:
        if isinstance(each, Attributions | Importance) and np.shape(each.values)[-1] != features:
            raise UserError(
                f"{name} gave {np.shape(each.values)[-1]} values for {features} features. "
                "Give one for each column of case.rows."
            )
    return results
