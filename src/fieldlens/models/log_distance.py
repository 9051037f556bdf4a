"""The Bayesian log-distance model: PL(d) = PL(d₀) + 10 n log₁₀(d / d₀) + N(0, σ²)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fieldlens.core import Floats, Table, seed_for
from fieldlens.data.dataset import DISTANCE, TRANSMITTER
from fieldlens.errors import Check, UserError
from fieldlens.models import log_distance_sampler as sampler
from fieldlens.models.column import raw_column
from fieldlens.models.log_distance_checks import checks, widening

PARAMETERS = ("PL(d₀)", "n", "σ")
POOLED = -1  # in place of a transmitter: the curve of all rows
NEAREST = 1.0  # metres: any shorter distance counts as this, so that its logarithm exists
FEWEST_ROWS = 10
TRACE_DRAWS = 250  # kept of each chain


@dataclass(frozen=True)
class Curve:
    """The posterior of one transmitter's parameters."""

    coefficients: Floats  # mean of PL(d₀) and n
    covariance: Floats  # of those two
    noise: float  # mean of σ²
    summary: list[dict[str, Any]]  # a record for each parameter
    trace: Floats  # parameters × chains × thinned draws
    widening: float  # that an honest interval of n needs; NaN if the residuals look independent

    def predict(self, decibels: Floats) -> tuple[Floats, Floats]:
        design = np.column_stack([np.ones_like(decibels), decibels])
        variance = self.noise + (design @ self.covariance * design).sum(axis=1)
        return design @ self.coefficients, np.sqrt(variance)


class LogDistance(RegressorMixin, BaseEstimator):
    """One curve for each transmitter, sampled with NUTS. `d0` is in metres.

    A transmitter with too few training rows, or none, gets the curve of all rows. A row with no
    distance gets the mean and the spread of the training targets.
    """

    uses_features = False

    def __init__(
        self,
        *,
        d0: float = 1.0,
        chains: int = 4,
        draws: int = 1000,
        tune: int = 500,
        random_state: int | None = None,
    ) -> None:
        self.d0 = d0
        self.chains = chains
        self.draws = draws
        self.tune = tune
        self.random_state = random_state

    def required_columns(self) -> tuple[str, ...]:
        return DISTANCE, TRANSMITTER

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        if self.d0 <= 0 or self.chains < 2 or min(self.draws, self.tune) < 10:
            raise UserError(
                "The log-distance model needs d0 above 0 (metres), at least 2 chains, and at "
                "least 10 draws and 10 tune steps: see model.estimator."
            )
        y, decibels = np.asarray(y, dtype=float), self._decibels(X)
        known = np.isfinite(decibels)
        if not _has_slope(decibels[known]):
            raise UserError(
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

    def _curve(self, decibels: Floats, y: Floats, transmitter: object) -> Curve:
        slope, intercept = np.polyfit(decibels, y, 1)
        residuals = y - intercept - slope * decibels
        scale = np.sqrt(np.mean(residuals**2))
        seed = seed_for(self.random_state, transmitter)
        unit = sampler.sample(
            len(y), chains=self.chains, draws=self.draws, tune=self.tune, seed=seed
        )
        steeper = unit.slope * scale / decibels.std()
        higher = unit.level * scale - steeper * decibels.mean()
        draws = np.array([intercept + higher, slope + steeper, scale * unit.sigma])
        line = draws[:2].reshape(2, -1)
        return Curve(
            coefficients=line.mean(axis=1),
            covariance=np.cov(line),
            noise=float(np.mean(draws[2] ** 2)),
            summary=[
                {"parameter": name, **sampler.summarise(values), "divergences": unit.divergences}
                for name, values in zip(PARAMETERS, draws, strict=True)
            ],
            trace=draws[..., :: max(1, self.draws // TRACE_DRAWS)].copy(),
            widening=widening(decibels, residuals),
        )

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

    def _own_curves(self) -> dict[Any, Curve]:
        return dict(zip(self.transmitters_, self.curves_, strict=True))

    def diagnostics(self) -> list[Table | Check]:
        curves = self._own_curves() or {POOLED: self.pooled_}
        summary = pd.DataFrame(
            {TRANSMITTER: transmitter, **record, "widening": curve.widening}
            for transmitter, curve in curves.items()
            for record in curve.summary
        )
        worst = summary.at[summary["r_hat"].fillna(np.inf).idxmax(), TRANSMITTER]
        trace = _trace_frame(curves[worst].trace).assign(**{TRANSMITTER: worst})
        return [Table("posterior", summary), Table("posterior_trace", trace), *checks(summary)]


def _has_slope(decibels: Floats) -> bool:
    return len(decibels) >= FEWEST_ROWS and bool(np.ptp(decibels) > 0)


def _rows_by_transmitter(X: pd.DataFrame) -> dict[Any, Any]:
    if TRANSMITTER not in X:
        return {}
    codes, transmitters = pd.factorize(X[TRANSMITTER], sort=True)
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(transmitters.tolist())}


def _trace_frame(trace: Floats) -> pd.DataFrame:
    chain, draw = np.indices(trace.shape[1:]).reshape(2, -1)
    values = dict(zip(PARAMETERS, trace.reshape(len(PARAMETERS), -1), strict=True))
    return pd.DataFrame({"chain": chain, "draw": draw, **values})
