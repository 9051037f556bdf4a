"""Predictions that already exist, scored on the same folds as any other model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from fieldlens.core import Floats
from fieldlens.data.dataset import Numeric
from fieldlens.data.transforms import FORWARD, Transform
from fieldlens.errors import UserError
from fieldlens.features.layout import safe_name


def raw_column(X: pd.DataFrame, name: str) -> pd.Series:
    """A column that a model requires, under its own name or the one that a run gives it."""
    for spelling in (name, safe_name(name)):
        if spelling in getattr(X, "columns", ()):
            return X[spelling]
    raise UserError(f"This model needs a data frame with a column '{name}'.")


@dataclass(eq=False, repr=False)
class Column(RegressorMixin, BaseEstimator):
    """Answers with the values of `column`, such as a Hata or a dispersion model's output."""

    for_methods = "a column of existing predictions, for which nothing was fitted"

    uses_features = False

    column: str | None = None
    target_transform: Transform = "none"

    def required_columns(self) -> tuple[str]:
        if self.column is None:
            raise UserError(
                "model=column scores a column of existing predictions: "
                "name it with model.estimator.column=NAME."
            )
        return (Numeric(self.column),)

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        self.predict(X)
        return self

    def predict(self, X: pd.DataFrame) -> Floats:
        values = raw_column(X, *self.required_columns()).to_numpy(dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            values = FORWARD[self.target_transform](values)
        if gaps := int((~np.isfinite(values)).sum()):
            raise UserError(
                f"The column of predictions '{self.column}' has no value in {gaps} of "
                f"{len(values)} rows, or none that dataset.transform can take: fill them in or "
                "remove those rows."
            )
        return values

    def __sklearn_is_fitted__(self) -> bool:
        return True
