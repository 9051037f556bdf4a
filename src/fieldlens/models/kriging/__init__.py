"""Regression kriging: any trend model, plus a Gaussian process on its residuals."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fieldlens.core import Estimator, Floats, Fold, Integers, Table
from fieldlens.data.dataset import DISTANCE, TRANSMITTER, IfKnown
from fieldlens.data.transforms import Transform
from fieldlens.errors import Check, TooFewRowsError, UserError
from fieldlens.features.scale import UNSCALED
from fieldlens.learning import abilities
from fieldlens.learning.encoding import target_scale
from fieldlens.learning.model import fresh
from fieldlens.learning.out_of_fold import held_out, predict_folds, random_folds, refitted
from fieldlens.models.column import Column
from fieldlens.models.kriging import variogram
from fieldlens.models.kriging.field import Field, Posterior
from fieldlens.models.kriging.layers import PLACE_AND_MAST, places_of, separating_variable
from fieldlens.models.kriging.likelihood import likeliest_covariance
from fieldlens.models.kriging.single import RoughSurface
from fieldlens.models.kriging.trend import LinearTrend, default_trend, features_of

FEWEST_PLACES = 3
SCALES = 12  # clusters that a tile draws on, in multiples of `neighbors`
CALIBRATION_CLUSTERS = 48  # for each held-out row: only the errors' size matters there


@dataclass(eq=False, repr=False)
class Kriging(RegressorMixin, BaseEstimator):
    """`trend` is a regressor, or the name of a column of predictions.

    With none, it is a ridge on the features, added to the log-distance line where the rows have a
    distance. Each transmitter is a field of its own, and so is each level of `separated_by_`. A row
    of an unseen one, or with no position, gets the trend with the residuals' full variance.
    """

    for_methods = (
        "regression kriging: a trend, by default a ridge regression, plus a Gaussian process on "
        "its residuals [@vecchia1988]"
    )

    has_field = True
    # For models stored before 0.3.0, which have none of these and krige from the nearest places.
    trend_scale_ = UNSCALED
    separated_by_ = None
    budget_ = 0

    trend: Estimator | str | None = None
    _: KW_ONLY
    neighbors: int = 32
    target_transform: Transform = "none"
    random_state: int | None = None

    @property
    def uses_features(self) -> bool:
        if (trend := self._given_trend()) is None:
            return True
        return abilities.uses_features(trend) and not abilities.is_constant(trend)

    def required_columns(self) -> tuple[str, ...]:
        if self.trend is None:
            return IfKnown(DISTANCE), *PLACE_AND_MAST
        return tuple(
            dict.fromkeys([*abilities.required_columns(self._given_trend()), *PLACE_AND_MAST])
        )

    def _given_trend(self) -> Estimator:
        is_name = isinstance(self.trend, str)
        return Column(self.trend, self.target_transform) if is_name else self.trend

    def _trend_columns(self, X: pd.DataFrame) -> pd.DataFrame:
        wanted = abilities.required_columns(self.trend_)
        return X.drop(
            columns=[name for name in PLACE_AND_MAST if name not in wanted], errors="ignore"
        )

    def _trend(self, X: pd.DataFrame) -> Floats:
        return self.trend_scale_.restore(self.trend_.predict(self._trend_columns(X)))

    def places(self, X: pd.DataFrame) -> Floats:
        """Rows × (easting, northing, layer), like the measured ones in `field_.places`.

        `covariance_.between(places, others)` gives the fitted covariance of any such places.
        """
        return places_of(X, self.transmitters_, self.separated_by_)

    def fit(self, X: pd.DataFrame, y: Floats, inner_folds: Sequence[Fold] = ()) -> Self:
        if self.neighbors < 1:
            raise UserError("model.estimator.neighbors must be at least 1.")
        y, rng = np.asarray(y, dtype=float), np.random.default_rng(self.random_state)
        self.__dict__.pop("_posterior", None)  # of an earlier fit
        self.transmitters_ = X[TRANSMITTER].dropna().unique().tolist() if TRANSMITTER in X else []
        places_by = partial(places_of, X, self.transmitters_)
        _require_places(Field.measured(places_by(None), y))
        shuffled = random_folds(len(y), self.random_state)
        folds = inner_folds or shuffled
        trend = default_trend(X) if self.trend is None else self._given_trend()
        residuals = self._fit_trend(trend, X, y, shuffled)
        self.separated_by_ = separating_variable(
            features_of(X), places_by, residuals, (shuffled, folds), rng
        )
        self._fit_field(X, residuals, rng)
        if isinstance(trend, LinearTrend):  # again, now that the covariance is roughly known
            trend = LinearTrend(self.covariance_, self.transmitters_, self.separated_by_)
            residuals = self._fit_trend(trend, X, y, shuffled)
            self._fit_field(X, residuals, rng)
        self.budget_ = SCALES * self.neighbors
        self._calibrate(X, y, self._trend(X) + residuals, folds)
        return self

    def _fit_trend(
        self, trend: Estimator, X: pd.DataFrame, y: Floats, shuffled: Sequence[Fold]
    ) -> Floats:
        """Returns the residuals, without their mean."""
        self.trend_ = fresh(trend, self.random_state or 0)
        columns = self._trend_columns(X)
        self.trend_columns_ = tuple(columns)
        self.trend_scale_ = target_scale(self.trend_, y)
        self.trend_.fit(columns, self.trend_scale_.apply(y))
        residuals = y - self._trend(X)
        if self.trend is not None and self.uses_features:
            # Such a trend can overfit. Random folds, whatever the run's split, show what it leaves
            # of a new measurement among its training rows: it has fitted the rest already.
            held = held_out(self.trend_, columns, self.trend_scale_.apply(y), shuffled)
            residuals[held.rows] = y[held.rows] - self.trend_scale_.restore(held.mean)
        self.bias_ = float(residuals.mean())
        return residuals - self.bias_

    def _fit_field(self, X: pd.DataFrame, residuals: Floats, rng: np.random.Generator) -> None:
        self.field_ = Field.measured(self.places(X), residuals)
        self.covariance_ = likeliest_covariance(self.field_, rng)

    def _calibrate(self, X: pd.DataFrame, y: Floats, whole: Floats, folds: Sequence[Fold]) -> None:
        """Finds the factor on the variance that makes it match the squared errors on these folds.

        `whole` is the trend plus the residuals, from which each fold takes its own trend.
        """
        places, columns, scale = self.places(X), self._trend_columns(X), self.trend_scale_

        def predict(train: Integers, test: Integers) -> tuple[Floats, Floats]:
            fitted = refitted(self.trend_, columns.iloc[train], scale.apply(y[train]))
            trend = scale.restore(fitted.predict(columns))
            field = Field.measured(places[train], (whole - trend)[train])
            posterior = Posterior(field, self.covariance_, CALIBRATION_CLUSTERS, RoughSurface)
            local, variance = posterior.predict(places[test])
            return trend[test] + self.bias_ + local, np.sqrt(variance)

        held = predict_folds(predict, len(y), folds)
        std = np.asarray(held.std)
        self.calibration_ = float(np.mean(((y[held.rows] - held.mean) / std) ** 2))
        self.held_out_ = replace(held, std=np.sqrt(self.calibration_) * std)

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self.field_, self.covariance_, self.budget_)

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        check_is_fitted(self, "field_")
        if self.budget_:
            local = self._posterior.predict(self.places(X), return_std)
        else:
            local = self.field_.from_nearest(self.places(X), self.covariance_, self.neighbors)
        mean = self._trend(X) + self.bias_ + local[0]
        return (mean, np.sqrt(self.calibration_ * local[1])) if return_std else mean

    def noise_variance(self) -> float:
        return self.calibration_ * self.covariance_.nugget

    def summands(self) -> list[abilities.Summand]:
        unit, names = self.trend_scale_.unit, self.trend_columns_
        return [abilities.Summand(unit, self.trend_, names, self._trend_columns)]

    def diagnostics(self) -> list[Table | Check]:
        fitted = variogram.parameters(self.covariance_) | {
            "calibration": np.sqrt(self.calibration_),
            "separated_by": self.separated_by_.name if self.separated_by_ else "",
        }
        # The trend's checks are left out: correlated residuals are what kriging is for.
        return [
            Table("covariance", pd.DataFrame([fitted])),
            Table("variogram", variogram.variogram(self.field_, self.covariance_)),
        ]


def _require_places(field: Field) -> None:
    if (count := len(field.places)) < FEWEST_PLACES:
        raise TooFewRowsError(
            f"Kriging needs training rows at {FEWEST_PLACES} places or more, but has {count}. "
            "For stations, fit one model to all of them: dataset.per_group=false."
        )
