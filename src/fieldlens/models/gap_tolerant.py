"""The input checks of regressors that take missing values."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fieldlens.core import Floats
from fieldlens.errors import TooFewRowsError


class GapTolerantRegressor(RegressorMixin, BaseEstimator):
    def _training_arrays(self, X: Any, y: Any, fewest_rows: int) -> tuple[Floats, Floats]:
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True
        )
        if len(y) < fewest_rows:
            raise TooFewRowsError(
                f"{type(self).__name__} needs {fewest_rows} training rows, but has "
                f"n_samples={len(y)}. Give it more rows, or set dataset.per_group=false."
            )
        return X, y

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
