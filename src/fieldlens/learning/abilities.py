"""What a model needs and what it can do: the one place that asks.

An estimator of any origin opts in by having these members:

- `predict(X, return_std=True)`: a Normal predictive distribution.
- `fit(X, y, inner_folds=...)`: gets a list of `Fold`s, made the way that the run splits. It
  may set `inner_fold_count`, and `makes_own_folds = True` if it can do with an empty list.
- `fit(X, y, times=...)`: where the run tests on a later period, gets a Series that orders the
  rows in time, indexed by their groups. If it then leans on the latest rows, it says so by
  `follows_drift = True`, and earlier rows are predicted by a copy that has the time as a feature.
- `required_columns()`: raw columns, of the table or the context, to find in `X` under their
  `safe_name`. With `uses_features = False` it gets those alone. A name may be marked as
  `IfKnown` or `Numeric` (see `fieldlens.data.dataset`).
- a `target_transform` parameter: is set to the run's, for inputs in the target's units.
- `held_out_`: the predictions that it made for its inner folds (see `out_of_fold`).
- `noise_variance()`: the part of its predictive variance that is a measurement's own noise.
- `diagnostics()`: `Table`s and `Check`s about the fit.
- `input_checks(inputs)`: `Check`s about the rows that it is given, fitted or not.
- `tree_outputs()`: for each output ("mean", "log σ"), a `TreeSum`.
- `additive_terms(X)`: its prediction as a sum, in `AdditiveTerms`.
- `summands()`: the `Summand`s that add up to its prediction, but for a constant. With
  `has_field = True`, what they leave is not constant but belongs to the place.

A `Pipeline` has the abilities of its last step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature

import pandas as pd
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fieldlens.core import Estimator, Floats, Table
from fieldlens.errors import Check


@dataclass(frozen=True)
class AdditiveTerms:
    """A prediction is `intercept + values.sum(axis=1) + correction`."""

    intercept: float
    columns: list[tuple[int, ...]]  # for each term, the positions of its one or two columns
    values: Floats  # rows × terms
    correction: Floats | None = None  # a stack's second stage, which belongs to no column


@dataclass(frozen=True)
class Summand:
    """`weight × estimator.predict(inputs(X))` is one part of the prediction for `X`."""

    weight: float
    estimator: Estimator
    sources: tuple[str, ...]  # for each column of `inputs(X)`, the column of `X` behind it
    inputs: Callable[[pd.DataFrame], pd.DataFrame]


def steps_of(estimator: Estimator) -> list[Estimator]:
    """A pipeline's steps, however they are nested, without "passthrough". Else the one object."""
    if isinstance(estimator, Pipeline):
        return [step for _, inner in estimator.steps for step in steps_of(inner)]
    return [] if isinstance(estimator, str | None) else [estimator]


def final_step(estimator: Estimator) -> Estimator:
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def leading_steps(estimator: Estimator) -> list[Estimator]:
    """Those that transform the columns before the final step gets them."""
    return [step for step in steps_of(estimator)[:-1] if hasattr(step, "transform")]


def _innermost(estimator: Estimator) -> Estimator:
    """The final step, also inside a search of scikit-learn's own."""
    final = final_step(estimator)
    is_search = isinstance(final, GridSearchCV | RandomizedSearchCV) and final is estimator
    return final_step(final.estimator) if is_search else final


def is_constant(estimator: Estimator) -> bool:
    """Whether it is a baseline that ignores the features by design."""
    return type(_innermost(estimator)).__module__ == "sklearn.dummy"


def has_distribution(estimator: Estimator) -> bool:
    inner = _innermost(estimator)
    predict = getattr(inner, "predict", None) or type(inner).predict  # an unfitted stack hides it
    # The constant baseline accepts return_std, and answers zero.
    takes_it = "return_std" in signature(predict).parameters
    return takes_it and not is_constant(estimator)


def final_prefix(estimator: Estimator) -> str:
    """What precedes the names of the final step's parameters."""
    if not isinstance(estimator, Pipeline):
        return ""
    name, last = estimator.steps[-1]
    return f"{name}__{final_prefix(last)}"


def fit_takes(estimator: Estimator, name: str) -> bool:
    return name in signature(final_step(estimator).fit).parameters


def wants_inner_folds(estimator: Estimator) -> bool:
    return fit_takes(estimator, "inner_folds")


def fit_options(estimator: Estimator, **offered: object) -> dict[str, object]:
    """Those that its final step takes and that are not None, as arguments of its own `fit`."""
    return {
        final_prefix(estimator) + name: value
        for name, value in offered.items()
        if value is not None and fit_takes(estimator, name)
    }


def required_columns(estimator: Estimator) -> tuple[str, ...]:
    return tuple(getattr(_innermost(estimator), "required_columns", tuple)())


def uses_features(estimator: Estimator) -> bool:
    return bool(getattr(_innermost(estimator), "uses_features", True))


def needs_target_unit(estimator: Estimator) -> bool:
    """Whether it has inputs in the target's unit, or is a formula on columns of its own."""
    names = {key.split("__")[-1] for key in estimator.get_params()}
    return "target_transform" in names or not uses_features(estimator)


def accepts_gaps(estimator: Estimator) -> bool:
    if isinstance(estimator, Pipeline):
        return all(map(accepts_gaps, steps_of(estimator)))
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan


def needs_positive_target(estimator: Estimator) -> bool:
    final = final_step(estimator)
    return hasattr(final, "__sklearn_tags__") and get_tags(final).target_tags.positive_only


def least_leaf_rows(estimator: Estimator) -> int:
    """The fewest rows that its trees can set apart. It is 1 for a model without such a limit."""
    parameters = _innermost(estimator).get_params(deep=False)
    names = ("min_data_in_leaf", "min_child_samples", "min_samples_leaf")  # the first one set wins
    return next((parameters[name] for name in names if isinstance(parameters.get(name), int)), 1)


def has_field(estimator: Estimator) -> bool:
    return bool(getattr(estimator, "has_field", False))


def follows_drift(estimator: Estimator) -> bool:
    return bool(getattr(final_step(estimator), "follows_drift", False))


def noise_variance(estimator: Estimator) -> float | None:
    return estimator.noise_variance() if hasattr(estimator, "noise_variance") else None


def interpolates(estimator: Estimator) -> bool:
    """Whether it passes through its training rows by design, so that their score means nothing."""
    weights = getattr(_innermost(estimator), "weights", None)
    return has_field(estimator) or (isinstance(weights, str) and weights == "distance")


def has_summands(estimator: Estimator) -> bool:
    """Whether it is a sum of other models, and of nothing else."""
    return hasattr(estimator, "summands") and not has_field(estimator)


def has_additive_terms(estimator: Estimator) -> bool:
    return hasattr(final_step(estimator), "additive_terms")


def has_tree_outputs(estimator: Estimator) -> bool:
    return hasattr(estimator, "tree_outputs")


# The boosting libraries are known by their members, so that none has to be imported.
def is_xgboost(estimator: Estimator) -> bool:
    return hasattr(estimator, "get_booster") and estimator.booster != "gblinear"


def is_lightgbm(estimator: Estimator) -> bool:
    return hasattr(type(estimator), "booster_")


def is_ngboost(estimator: Estimator) -> bool:
    return hasattr(estimator, "pred_param")


def has_gain(estimator: Estimator) -> bool:
    final = final_step(estimator)
    is_linear = getattr(final, "booster", None) == "gblinear"  # XGBoost without trees
    return hasattr(type(final), "feature_importances_") and not is_linear


def has_diagnostics(estimator: Estimator) -> bool:
    return hasattr(_innermost(estimator), "diagnostics")


def diagnostics(estimator: Estimator) -> list[Table | Check]:
    return list(getattr(final_step(estimator), "diagnostics", list)())


def members_of(estimator: Estimator) -> list[Estimator]:
    """The regressors among its parameters, alone or in a mapping. It need not be fitted."""
    values = estimator.get_params(deep=False).values()
    flat = [one for each in values for one in (each.values() if isinstance(each, dict) else [each])]
    return [one for one in flat if hasattr(one, "predict")]


def input_checks(model: Estimator, inputs: pd.DataFrame) -> list[Check]:
    """Of the estimator, and of those inside it, such as a trend or an ensemble's members."""
    if hasattr(model, "input_checks"):
        return list(model.input_checks(inputs))
    if hasattr(model, "get_params") and not isinstance(model, type):
        model = {name: getattr(model, name, None) for name in signature(type(model)).parameters}
    parts = (
        model.values() if isinstance(model, dict) else model if type(model) in (list, tuple) else ()
    )
    return [check for part in parts for check in input_checks(part, inputs)]
