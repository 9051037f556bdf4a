"""Predictions for training rows, from copies of a model that were fitted without them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold

from fieldlens.core import Estimator, Floats, Fold
from fieldlens.models.model import INNER_FOLDS


def random_folds(rows: int, seed: int | None) -> list[Fold]:
    splits = KFold(min(INNER_FOLDS, rows), shuffle=True, random_state=seed).split(np.arange(rows))
    return [Fold(train, test) for train, test in splits]


def held_out(
    estimator: Estimator, X: pd.DataFrame, y: Floats, folds: Sequence[Fold], **options: Any
) -> Iterator[Any]:
    """For each fold, what `predict(..., **options)` gives for its test rows."""
    for fold in folds:
        fitted = clone(estimator).fit(X.iloc[fold.train], y[fold.train])
        yield fitted.predict(X.iloc[fold.test], **options)
