"""A regressor of any kind inside another model: the columns and the target that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from fieldlens.core import Estimator, Floats, Fold
from fieldlens.features.layout import safe_name
from fieldlens.features.scale import UNSCALED, Scale
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.learning.encoding import target_scale
from fieldlens.learning.model import use_thread_budget
from fieldlens.learning.out_of_fold import HeldOut, pop_held_out


@dataclass(frozen=True)
class Member:
    """A fitted regressor. One that takes no gaps gets standardised columns, with 0 in the gaps.

    The columns that it asks for by name stay as they were measured.
    """

    estimator: Estimator
    columns: tuple[str, ...]
    raw: tuple[str, ...] = ()
    column_scale: Scale | None = None
    target_scale: Scale = UNSCALED

    @classmethod
    def fit(cls, estimator: Estimator, X: pd.DataFrame, y: Floats, **offered: object) -> Self:
        """Of the `offered` arguments, the regressor gets those that its `fit` takes."""
        return cls.fit_with_folds(estimator, X, y, (), **offered)[0]

    @classmethod
    def fit_with_folds(
        cls,
        estimator: Estimator,
        X: pd.DataFrame,
        y: Floats,
        folds: Sequence[Fold],
        **offered: object,
    ) -> tuple[Self, HeldOut | None]:
        """Also the predictions for these inner folds, if the regressor makes them itself."""
        options = abilities.fit_options(estimator, inner_folds=folds or None, **offered)
        member = cls._fit(estimator, X, y, options)
        held = pop_held_out(member.estimator)
        return member, held and HeldOut(
            held.rows, held.folds, member.target_scale.restore(held.mean)
        )

    @classmethod
    def _fit(cls, estimator: Estimator, X: pd.DataFrame, y: Floats, options: Any) -> Self:
        estimator = use_thread_budget(clone(estimator))
        asked = set(map(safe_name, abilities.required_columns(estimator)))
        raw = tuple(name for name in X if name in asked)
        columns = tuple(X) if abilities.uses_features(estimator) else raw
        standardize, column_scale = not abilities.accepts_gaps(estimator), None
        if standardize and len(raw) < len(columns):
            column_scale = Scale.standard(X.to_numpy()).except_for(X.columns.isin(raw))
        standardize &= not abilities.needs_positive_target(estimator)
        member = cls(estimator, columns, raw, column_scale, target_scale(estimator, y, standardize))
        estimator.fit(member.inputs(X), member.target_scale.apply(y), **options)
        # A search of scikit-learn's own hides what its winner can do.
        return replace(member, estimator=getattr(estimator, "best_estimator_", estimator))

    def inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        if self.column_scale is None:
            return X if len(self.columns) == X.shape[1] else X[list(self.columns)]
        values = self.column_scale.apply(X.to_numpy())
        values = np.where(np.isfinite(values) | X.columns.isin(self.raw), values, 0.0)
        return pd.DataFrame(values, columns=X.columns, copy=False)

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.target_scale.restore(self.estimator.predict(self.inputs(X))).ravel()

    def summand(self, weight: float) -> Summand:
        return Summand(weight * self.target_scale.unit, self.estimator, self.columns, self.inputs)
