"""Predictions for training rows, from copies of a model that were fitted without them.

An estimator that makes such predictions while it is fitted, on the `inner_folds` that it is given,
can offer them as its attribute `held_out_`, a `HeldOut`. Its intervals then cost no further fit.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold

from fieldlens import threads
from fieldlens.core import Estimator, Floats, Fold, Integers, Result
from fieldlens.errors import TooFewRowsError, UserError
from fieldlens.learning import abilities
from fieldlens.learning.model import INNER_FOLDS, Model, Training, fit, use_thread_budget


@dataclass(frozen=True)
class HeldOut:
    """Held-out predictions, on the scale of the target that was fitted, fold after fold."""

    rows: Integers  # positions among the training rows
    folds: Integers  # for each of them, the number of the fold that tested it
    mean: Floats
    std: Floats | None = None


def random_folds(rows: int, seed: int | None) -> list[Fold]:
    splits = KFold(min(INNER_FOLDS, rows), shuffle=True, random_state=seed).split(np.arange(rows))
    return [Fold(train, test) for train, test in splits]


def on_folds(
    rows: Training | Integers, trials: Sequence[tuple[Callable[[Any, Any], Result], Fold]]
) -> list[Result]:
    """The one held-out loop. Each trial gets its fold's training rows and test rows, in threads."""

    def run(task: tuple[Callable[[Any, Any], Result], Fold]) -> Result:
        trial, fold = task
        return trial(rows.take(fold.train), rows.take(fold.test))

    with warnings.catch_warnings():  # filters are global: threads may restore them out of order
        return threads.map_fits(run, trials)


def _gathered(answers: Sequence[Any], folds: Sequence[Fold]) -> HeldOut:
    """An answer is a fold's means, or its means and SDs, or None to leave the fold out."""
    done = [(fold, each) for fold, each in zip(folds, answers, strict=True) if each is not None]
    if not done:
        raise TooFewRowsError("The model cannot be fitted on any inner fold.")
    columns = np.hstack([np.reshape(each, (-1, len(fold.test))) for fold, each in done])
    tests = [fold.test for fold, _ in done]
    numbers = np.repeat(np.arange(len(tests)), list(map(len, tests)))
    return HeldOut(np.concatenate(tests), numbers, *columns)


def predict_folds(
    predict: Callable[[Integers, Integers], Any], n_rows: int, folds: Sequence[Fold]
) -> HeldOut:
    """For an estimator's own use: what `predict(train, test)` answers on every fold."""
    try:
        return _gathered(on_folds(np.arange(n_rows), [(predict, fold) for fold in folds]), folds)
    except TooFewRowsError as error:
        raise TooFewRowsError(f"An inner fold of the {n_rows} rows is too small. {error}") from None


def refitted(estimator: Estimator, X: pd.DataFrame, y: Floats) -> Estimator:
    return use_thread_budget(clone(estimator)).fit(X, y)


def held_out(
    estimator: Estimator, X: pd.DataFrame, y: Floats, folds: Sequence[Fold], **options: Any
) -> HeldOut:
    """What `predict(..., **options)` gives on every fold, from a copy fitted without it."""

    def predict(train: Integers, test: Integers) -> Any:
        return refitted(estimator, X.iloc[train], y[train]).predict(X.iloc[test], **options)

    return predict_folds(predict, len(y), folds)


def cross_predict(estimator: Estimator, training: Training, count: int) -> HeldOut:
    """Predict `count` inner folds. A fold whose rows the model refuses is left out."""
    has_distribution, folds = abilities.has_distribution(estimator), training.inner_folds(count)

    def predict(train: Training, test: Training) -> Any:
        try:
            model = fit(estimator, train)
        except UserError:
            return None
        return model.distribution(test.values) if has_distribution else model.output(test.values)

    return _gathered(on_folds(training, [(predict, fold) for fold in folds]), folds)


def pop_held_out(estimator: Estimator) -> HeldOut | None:
    """Take the estimator's `held_out_` from it: a stored model has no use for that."""
    return abilities.final_step(estimator).__dict__.pop("held_out_", None)


def take_offered(model: Model, training: Training) -> HeldOut | None:
    """Take the model's `held_out_` from it, on the scale of the model's output."""
    if (held := pop_held_out(model.estimator)) is None:
        return None
    std = None if held.std is None else model.scale.unit * held.std
    return replace(held, mean=model.restored(held.mean, training.values[held.rows]), std=std)
