"""Ridge regressions that one wild input cannot throw far off."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.utils import _safe_indexing, gen_batches  # the first is public, despite its name
from sklearn.utils.validation import check_is_fitted, validate_data

from fieldlens.core import Floats, sample_rows
from fieldlens.errors import UserError
from fieldlens.features.scale import Scale

MARGIN = 0.2
TWIN_CORRELATION, TWIN_MARGINS, TWIN_ROWS, TWIN_BLOCK = 0.95, 5, 1000, 1000
PENALTIES = np.logspace(-2, 4, 13)
TUNING_CELLS, FEWEST_TUNING_ROWS = 50_000, 400  # the best penalty hardly depends on the rows


class RangeLimiter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Holds each column within its training range, widened on each side by `margin` of it.

    A column with a near twin gets five times the margin. A line may weigh twins against each other,
    as it does the bands of a spectrum, and holding back one of them would upset that balance.
    """

    def __init__(self, margin: float = MARGIN) -> None:
        self.margin = margin

    def fit(self, X: Any, y: Any = None) -> Self:
        if not self.margin >= 0:
            raise UserError(f"model.estimator.margin must be 0 or more, not {self.margin}.")
        values = validate_data(self, X, dtype=float)
        low, high = values.min(axis=0), values.max(axis=0)
        reach = np.multiply(self.margin, high - low, out=np.zeros_like(low), where=high > low)
        reach[_has_twin(values)] *= TWIN_MARGINS
        self.low_, self.high_ = low - reach, high + reach
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False).clip(self.low_, self.high_)


def _has_twin(values: Floats) -> np.ndarray:
    sample = sample_rows(values, TWIN_ROWS, 0)
    scores = Scale.standard(sample).apply(sample)
    alike = [
        (np.abs(scores[:, block].T @ scores) > TWIN_CORRELATION * len(sample)).sum(axis=1)
        for block in gen_batches(values.shape[1], TWIN_BLOCK)
    ]
    return np.concatenate(alike) > 1  # each is like itself


class _LimitedLine:
    coef_: Floats
    intercept_: Any
    limiter_: RangeLimiter

    def limited_inputs(self, X: Any) -> Floats:
        """What the coefficients multiply."""
        check_is_fitted(self)
        return self.limiter_.transform(X)

    def predict(self, X: Any) -> Floats:
        return self.limited_inputs(X) @ self.coef_.T + self.intercept_


class LimitedRidge(_LimitedLine, Ridge):
    """scikit-learn's `Ridge` behind a `RangeLimiter`. With `margin=inf` it is a plain line."""

    for_methods = (
        "a ridge regression with its inputs limited to a margin around their training range"
    )

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        margin: float = MARGIN,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: int | None = None,
    ) -> None:
        super().__init__(
            alpha,
            fit_intercept=fit_intercept,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            solver=solver,
            positive=positive,
            random_state=random_state,
        )
        self.margin = margin

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        if (weights := np.asarray(sample_weight)).ndim:  # a row of no weight is no training row
            X = _safe_indexing(X if hasattr(X, "shape") else np.asarray(X), weights > 0)
        self.limiter_ = RangeLimiter(self.margin).fit(X)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.array_api_support = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class TunedRidge(_LimitedLine, RegressorMixin, BaseEstimator):
    """A `LimitedRidge` whose penalty is the best by leave-one-out, for standardised columns.

    Leaving one row out flatters where neighbouring rows are alike, so the penalty is at least
    `least_penalty` times the number of rows. A frame with no columns, such as the trend of
    a survey that has only coordinates, gives the mean.
    """

    for_methods = "a ridge regression with its penalty chosen by leave-one-out"

    least_penalty: float = 0.002
    margin: float = MARGIN

    def fit(self, X: Any, y: Any) -> Self:
        if _has_no_columns(X):
            self.coef_, self.intercept_ = np.empty(0), float(np.mean(y))
            return self
        values, target = validate_data(self, X, y, dtype=float, y_numeric=True)
        most = max(TUNING_CELLS // values.shape[1], FEWEST_TUNING_ROWS)
        rows = sample_rows(np.arange(len(target)), most, 0)
        tuned = RidgeCV(PENALTIES).fit(values[rows], target[rows]).alpha_ if len(rows) > 2 else 1.0
        self.alpha_ = max(float(tuned), self.least_penalty * len(target))
        line = Ridge(self.alpha_).fit(values, target)
        self.coef_, self.intercept_ = line.coef_, line.intercept_
        self.limiter_ = RangeLimiter(self.margin).fit(X)
        return self

    def predict(self, X: Any) -> Floats:
        return np.full(len(X), self.intercept_) if _has_no_columns(X) else super().predict(X)


def _has_no_columns(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and X.columns.empty
