"""The log-distance law, fitted by least squares: PL(d) = PL(d₀) + 10 n log₁₀(d / d₀) + N(0, σ²)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fieldlens.core import Floats
from fieldlens.data.dataset import DISTANCE, TRANSMITTER
from fieldlens.errors import TooFewRowsError
from fieldlens.models.column import raw_column

POOLED = -1  # in place of a transmitter: the curve of all rows
NEAREST = 1.0  # metres: any shorter distance counts as this, so that its logarithm exists
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Line:
    """One transmitter's parameters."""

    coefficients: Floats  # PL(d₀) and n
    covariance: Floats  # of those two
    noise: float  # σ²

    def predict(self, decibels: Floats) -> tuple[Floats, Floats]:
        design = np.column_stack([np.ones_like(decibels), decibels])
        variance = self.noise + (design @ self.covariance * design).sum(axis=1)
        return design @ self.coefficients, np.sqrt(variance)


@dataclass(eq=False, repr=False, kw_only=True)
class LeastSquaresLogDistance(RegressorMixin, BaseEstimator):
    """One curve for each transmitter. `d0` is in metres.

    A transmitter with too few training rows, or none, gets the curve of all rows. A row with no
    distance gets the mean and the spread of the training targets.
    """

    for_methods = "a log-distance path-loss model, fitted by least squares"

    uses_features = False

    d0: float = 1.0

    def required_columns(self) -> tuple[str, ...]:
        return DISTANCE, TRANSMITTER

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        y, decibels = np.asarray(y, dtype=float), self._decibels(X)
        known = np.isfinite(decibels)
        if not _has_slope(decibels[known]):
            raise TooFewRowsError(
                f"The log-distance model needs {FEWEST_ROWS} training rows, at more than one "
                f"distance, but has {known.sum()} at {len(np.unique(decibels[known]))}. "
                "Give it more rows, or set dataset.per_group=false."
            )
        self.marginal_ = float(y.mean()), float(y.std())
        self.pooled_ = self._curve(decibels[known], y[known], POOLED)
        self.transmitters_, self.curves_ = [], []
        for transmitter, rows in _rows_by_transmitter(X[known]).items():
            if _has_slope(own := decibels[known][rows]):
                self.transmitters_.append(transmitter)
                self.curves_.append(self._curve(own, y[known][rows], transmitter))
        return self

    def _decibels(self, X: pd.DataFrame) -> Floats:
        distance = raw_column(X, DISTANCE).to_numpy(dtype=float)
        return 10 * np.log10(np.maximum(distance, NEAREST) / self.d0)

    def _curve(self, decibels: Floats, y: Floats, transmitter: object) -> Line:
        slope, intercept = np.polyfit(decibels, y, 1)
        noise = float(np.mean((y - intercept - slope * decibels) ** 2))
        design = np.column_stack([np.ones_like(decibels), decibels])
        return Line(np.array([intercept, slope]), noise * np.linalg.pinv(design.T @ design), noise)

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        check_is_fitted(self)
        decibels = self._decibels(X)
        mean, std = self.pooled_.predict(decibels)
        curves = self._own_curves()
        for transmitter, rows in _rows_by_transmitter(X).items():
            if transmitter in curves:
                mean[rows], std[rows] = curves[transmitter].predict(decibels[rows])
        unknown = ~np.isfinite(decibels)
        mean[unknown], std[unknown] = self.marginal_
        return (mean, std) if return_std else mean

    def _own_curves(self) -> dict[Any, Any]:
        return dict(zip(self.transmitters_, self.curves_, strict=True))


def _has_slope(decibels: Floats) -> bool:
    return len(decibels) >= FEWEST_ROWS and bool(np.ptp(decibels) > 0)


def _rows_by_transmitter(X: pd.DataFrame) -> dict[Any, Any]:
    if TRANSMITTER not in X:
        return {}
    codes, transmitters = pd.factorize(X[TRANSMITTER], sort=True)
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(transmitters.tolist())}
