"""Kriging's default trend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, RidgeCV

from fieldlens.core import Estimator, Floats
from fieldlens.data.dataset import ANGLE, DISTANCE
from fieldlens.features.directions import on_circle
from fieldlens.features.scale import Scale
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.models.kriging.covariance import Covariance
from fieldlens.models.kriging.layers import PLACE_AND_MAST, Variable, places_of
from fieldlens.models.kriging.likelihood import whitened
from fieldlens.models.linear import RangeLimiter
from fieldlens.models.log_distance.line import LeastSquaresLogDistance

PENALTIES = np.logspace(-2, 4, 13)  # one over the prior variance of a standardised coefficient


def features_of(X: pd.DataFrame) -> pd.DataFrame:
    """The columns of numbers, without the place and the distance."""
    return X.drop(columns=[DISTANCE, *PLACE_AND_MAST], errors="ignore").select_dtypes(
        ["number", "bool"]
    )


def default_trend(X: pd.DataFrame) -> Estimator:
    return _law(X) if features_of(X).empty else LinearTrend()


def _law(X: pd.DataFrame) -> Estimator:
    return LeastSquaresLogDistance() if DISTANCE in X else DummyRegressor()


@dataclass(eq=False, repr=False)
class LinearTrend(RegressorMixin, BaseEstimator):
    """The log-distance law, or the mean without a distance, plus a ridge on the features.

    Given the field's covariance and layers, the ridge is fitted by generalised least squares.
    Otherwise a feature that is smooth in space would take credit for the field's chance pattern,
    and carry it to places where it does not hold.
    """

    covariance: Covariance | None = None
    transmitters: Sequence[object] = ()
    separated_by: Variable | None = None

    def required_columns(self) -> tuple[str, ...]:
        return PLACE_AND_MAST

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        self.features_ = list(features_of(X))
        self.scale_ = Scale.standard(self._columns(X))
        columns = self._standardised(X)
        self.limiter_ = RangeLimiter().fit(columns)
        self.law_ = _law(X).fit(X, y)
        left = y - self.law_.predict(X)
        unit = left.std() or 1.0
        table = np.column_stack([np.ones(len(X)), left / unit, columns])
        if self.covariance:
            places = places_of(X, self.transmitters, self.separated_by)
            is_located = places[:, 2] >= 0
            table = unit * whitened(places[is_located], table[is_located], self.covariance)
        # The intercept is not penalised, so its column is taken out of the others.
        ones, rest = table[:, :1], table[:, 1:]
        rest = rest - ones @ np.linalg.lstsq(ones, rest, rcond=None)[0]
        ridge = RidgeCV(PENALTIES, fit_intercept=False).fit(rest[:, 1:], rest[:, 0])
        self.coef_ = unit * ridge.coef_
        return self

    def _columns(self, X: pd.DataFrame) -> Floats:
        """The angle from a mast enters as its sine and cosine: a line would jump where it wraps."""
        columns = X[[name for name in self.features_ if name != ANGLE]].to_numpy(dtype=float)
        if ANGLE not in self.features_:
            return columns
        return np.column_stack([columns, *on_circle(X[ANGLE].to_numpy(dtype=float))])

    def _standardised(self, X: pd.DataFrame) -> Floats:
        return np.nan_to_num(self.scale_.apply(self._columns(X)))

    def _limited(self, X: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(self.limiter_.transform(self._standardised(X)), copy=False)

    def predict(self, X: pd.DataFrame) -> Floats:
        return self.law_.predict(X) + self._limited(X).to_numpy() @ self.coef_

    def summands(self) -> list[Summand]:
        line = LinearRegression()
        line.coef_, line.intercept_ = self.coef_, 0.0
        sources = [name for name in self.features_ if name != ANGLE]
        sources += [ANGLE, ANGLE] * (ANGLE in self.features_)
        asked = abilities.required_columns(self.law_)
        return [
            Summand(1.0, line, tuple(sources), self._limited),
            Summand(1.0, self.law_, asked, lambda X: X.filter(asked)),
        ]
