"""The one interface to a fitted estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fieldlens import threads
from fieldlens.core import Estimator, Floats, Fold, Integers
from fieldlens.data.transforms import FORWARD, INVERSE, Transform
from fieldlens.errors import TooFewRowsError, UserError
from fieldlens.features.layout import Layout, safe_name
from fieldlens.features.scale import UNSCALED, Scale
from fieldlens.learning import abilities, encoding
from fieldlens.learning.anchor import Anchor
from fieldlens.learning.bounds import UNBOUNDED, Bounds
from fieldlens.learning.column_names import use_encoded_names

INNER_FOLDS = 5
PROBE_ROWS = 20
SWALLOWED_INTERRUPT = "Training interrupted by user"  # scikit-learn's warning in place of Ctrl-C


@dataclass(frozen=True)
class Model:
    """A fitted estimator. Its methods take values (rows × features), from `Layout.values`."""

    estimator: Estimator
    layout: Layout
    transform: Transform = "none"
    scale: Scale = UNSCALED  # on which the estimator got the transformed target
    anchor: Anchor | None = None  # of a forecast: the estimator got the target less this

    def restored(self, fitted: Floats, values: Floats) -> Floats:
        """From what the estimator gives for these values to the transformed target."""
        output = self.scale.restore(fitted).ravel()
        return output + self.anchor(values) if self.anchor else output

    def last_inputs(self, values: Floats) -> Any:
        """What the estimator's final step is given."""
        inputs = self.layout.frame(values)
        for step in abilities.leading_steps(self.estimator):
            inputs = step.transform(inputs)
        return inputs

    def output(self, values: Floats) -> Floats:
        """Predictions of the transformed target, which attributions add up to."""
        return self.restored(self.estimator.predict(self.layout.frame(values)), values)

    def predict(self, values: Floats) -> Floats:
        """Predictions in the target's units."""
        return INVERSE[self.transform](self.output(values))

    def distribution(self, values: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation of the Normal prediction, on the scale of `output`."""
        mean, std = self.estimator.predict(self.layout.frame(values), return_std=True)
        return self.restored(mean, values), self.scale.unit * np.asarray(std, dtype=float)


@dataclass(frozen=True)
class Training:
    """A fold's training rows: all that fitting, search, selection and calibration may see."""

    layout: Layout
    values: Floats
    target: Floats  # in the user's units
    transform: Transform
    seed: int
    positions: Integers  # of these rows, as `splitter` knows them
    splitter: Callable[[Integers, int], Sequence[Fold]]
    standardize: tuple[encoding.Standardized, ...] = ()
    last_value: str | None = None  # of a forecast: the feature that holds the target's last value
    bounds: Bounds = UNBOUNDED
    times: pd.Series | None = None  # only if the split tests on a period after all of these rows

    def inner_folds(self, count: int = INNER_FOLDS) -> Sequence[Fold]:
        """At most `count` folds of these rows, split the way that the run splits.

        Their test parts never overlap, but need not cover every row.
        """
        return self.splitter(self.positions, count)

    def rmse(self, predicted: Floats) -> float:
        """The error of these predictions of the rows, kept within the bounds as a run's are."""
        errors = np.where(np.isinf(predicted), np.inf, self.bounds.clip(predicted) - self.target)
        return float(np.sqrt(np.mean(errors**2)))

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            values=self.values[rows],
            target=self.target[rows],
            positions=self.positions[rows],
            times=None if self.times is None else self.times.iloc[rows],
        )


def _set_everywhere(estimator: Estimator, name: str, value: Any, keep_set: bool = False) -> None:
    """Set each parameter of this name, however deep. With `keep_set`, only where it is None."""
    for key, old in estimator.get_params().items():
        if key.split("__")[-1] == name and (old is None or not keep_set):
            estimator.set_params(**{key: value})


def use_thread_budget(estimator: Estimator) -> Estimator:
    """Set every `n_jobs` to the threads that are available now."""
    _set_everywhere(estimator, "n_jobs", threads.available())
    return estimator


def fresh(estimator: Estimator, seed: int) -> Estimator:
    """An unfitted copy, within the thread budget, with every unset `random_state` seeded."""
    copy = use_thread_budget(clone(estimator))
    _set_everywhere(copy, "random_state", seed, keep_set=True)
    return copy


def fit(estimator: Estimator, training: Training) -> Model:
    fitted = fresh(estimator, training.seed)
    _set_everywhere(fitted, "target_transform", training.transform)
    target, folds = FORWARD[training.transform](training.target), cache(training.inner_folds)
    if anchor := _anchor(fitted, training, target):
        target = target - anchor(training.values)
    layout = encoding.within_reach(fitted, training.layout, training.values)
    layout, columns = encoding.with_effects(layout, training.values, target, folds, training.seed)
    layout = encoding.with_scale(layout, columns, "features" in training.standardize)
    columns = layout.scale.apply(columns)
    scale = encoding.target_scale(fitted, target, "target" in training.standardize)
    inner = _folds_for(abilities.final_step(fitted), training)
    extra = abilities.fit_options(fitted, inner_folds=inner, times=training.times)
    use_encoded_names(fitted, layout)
    try:
        fitted.fit(layout.named(columns), scale.apply(target), **extra)
    except UserWarning as warning:  # callers make it an error, or the network stays half trained
        raise (KeyboardInterrupt if SWALLOWED_INTERRUPT in str(warning) else warning) from None
    _require_raw_columns_intact(fitted, layout.named(columns[:PROBE_ROWS]))
    # A search of scikit-learn's own hides what its winner can do.
    fitted = getattr(fitted, "best_estimator_", fitted)
    return Model(fitted, layout, training.transform, scale, anchor)


def _anchor(estimator: Estimator, training: Training, target: Floats) -> Anchor | None:
    """A constant stays one, and a formula on columns of its own gives the whole target."""
    features = training.layout.features
    if training.last_value not in features:
        return None
    if abilities.is_constant(estimator) or not abilities.uses_features(estimator):
        return None
    position = features.index(training.last_value)
    return Anchor.learn(position, training.transform, training.values, target)


def _folds_for(estimator: Estimator, training: Training) -> Sequence[Fold] | None:
    if not abilities.wants_inner_folds(estimator):
        return None
    try:
        return training.inner_folds(getattr(estimator, "inner_fold_count", INNER_FOLDS))
    except TooFewRowsError:
        if getattr(estimator, "makes_own_folds", False):
            return []
        raise


def _require_raw_columns_intact(fitted: Estimator, given: pd.DataFrame) -> None:
    raw = [name for name in map(safe_name, abilities.required_columns(fitted)) if name in given]
    if not (raw and isinstance(fitted, Pipeline) and len(fitted) > 1):
        return
    if not pd.DataFrame(fitted[:-1].transform(given)).reindex(columns=raw).equals(given[raw]):
        raise UserError(
            f"The pipeline's last step needs {', '.join(raw)} as measured, but an earlier step "
            "changes or drops them. Pass them through, or use model.standardize to scale the rest."
        )
