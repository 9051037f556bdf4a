"""The input checks of regressors that take missing values."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fieldlens.core import Floats


class GapTolerantRegressor(RegressorMixin, BaseEstimator):
    def _training_arrays(self, X: Any, y: Any, fewest_rows: int) -> tuple[Floats, Floats]:
        return validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            ensure_all_finite="allow-nan",
            ensure_min_samples=fewest_rows,
            y_numeric=True,
        )

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
