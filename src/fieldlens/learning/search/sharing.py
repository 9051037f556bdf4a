"""Candidates that one fit can answer for.

The first n trees of an ensemble are the ensemble of n trees, and the first k neighbours of a
query are the k neighbours. So only the largest of such a family of candidates is fitted.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from fieldlens.core import Estimator, Floats
from fieldlens.data.transforms import INVERSE
from fieldlens.learning.abilities import final_prefix, final_step
from fieldlens.learning.model import Training, fit

Candidate = Mapping[str, Any]  # parameter -> value


def _neighbours(fitted: Estimator, columns: Any, members: list[Estimator]) -> Iterator[Floats]:
    found = fitted.kneighbors(columns)
    return (fitted.predict_from(*found, member.n_neighbors, member.weights) for member in members)


def _xgboost(fitted: Estimator, columns: Any, members: list[Estimator]) -> Iterator[Floats]:
    return (fitted.predict(columns, iteration_range=(0, member.n_estimators)) for member in members)


def _lightgbm(fitted: Estimator, columns: Any, members: list[Estimator]) -> Iterator[Floats]:
    return (fitted.predict(columns, num_iteration=member.n_estimators) for member in members)


def _forest(fitted: Estimator, columns: Any, members: list[Estimator]) -> Iterator[Floats]:
    array = np.asarray(columns, dtype=np.float32)
    totals = np.cumsum([tree.predict(array) for tree in fitted.estimators_], axis=0)
    return (totals[member.n_estimators - 1] / member.n_estimators for member in members)


def _trees_stay_as_grown(parameters: Candidate) -> bool:
    """Dropout rescales earlier trees, and a linear booster has none."""
    words = {value for value in parameters.values() if isinstance(value, str)}
    drops = parameters.get("rate_drop") or parameters.get("one_drop")
    return not (drops or words & {"dart", "gblinear"})


def _weights_are_known(parameters: Candidate) -> bool:
    return parameters["weights"] in ("uniform", "distance")


@dataclass(frozen=True)
class _Sharing:
    predict: Callable[[Estimator, Any, list[Estimator]], Iterator[Floats]]
    size: str = "n_estimators"
    free: tuple[str, ...] = ()  # parameters that the fit does not depend on
    holds: Callable[[Candidate], bool] = _trees_stay_as_grown


# By package and exact class: a subclass may predict in its own way, and nothing is imported.
_SHARINGS = {
    "fieldlens.KnnRegressor": _Sharing(
        _neighbours, "n_neighbors", ("weights",), _weights_are_known
    ),
    "xgboost.XGBRegressor": _Sharing(_xgboost),
    "lightgbm.LGBMRegressor": _Sharing(_lightgbm),
    "fieldlens.RandomForest": _Sharing(_forest),
    "sklearn.RandomForestRegressor": _Sharing(_forest),
    "sklearn.ExtraTreesRegressor": _Sharing(_forest),
}


def configured(estimator: Estimator, candidate: Candidate) -> Estimator:
    return clone(estimator).set_params(**clone(dict(candidate), safe=False))


def _sharing(estimator: Estimator) -> _Sharing | None:
    final = final_step(estimator)
    sharing = _SHARINGS.get(f"{type(final).__module__.split('.')[0]}.{type(final).__name__}")
    if sharing is None:
        return None
    size = getattr(final, sharing.size)
    is_sound = isinstance(size, int) and size > 0 and sharing.holds(final.get_params())
    return sharing if is_sound else None


def family(estimator: Estimator, candidate: Candidate) -> str:
    """Equal for candidates that can share a fit."""
    member = configured(estimator, candidate)
    sharing = _sharing(member)
    prefix = final_prefix(member)
    shared = [prefix + name for name in (sharing.size, *sharing.free)] if sharing else []
    return repr({name: value for name, value in candidate.items() if name not in shared})


def predictions(
    estimator: Estimator, candidates: Sequence[Candidate], training: Training, values: Floats
) -> list[Floats]:
    """What each candidate of one family predicts for `values`, in the target's units."""
    members = [configured(estimator, candidate) for candidate in candidates]
    sharing = _sharing(members[0])
    if sharing is None or len(members) == 1:
        return [fit(member, training).predict(values) for member in members]
    largest = max(members, key=lambda member: getattr(final_step(member), sharing.size))
    model = fit(largest, training)
    fitted, columns = final_step(model.estimator), model.last_inputs(values)
    outputs = sharing.predict(fitted, columns, [final_step(member) for member in members])
    return [INVERSE[training.transform](model.restored(output, values)) for output in outputs]
