"""The Bayesian log-distance model: the posterior around the least-squares line."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Table, seed_for
from fieldlens.data.dataset import TRANSMITTER
from fieldlens.errors import Check, UserError
from fieldlens.models.log_distance import sampler
from fieldlens.models.log_distance.checks import checks, widening
from fieldlens.models.log_distance.line import POOLED, LeastSquaresLogDistance, Line

PARAMETERS = ("PL(d₀)", "n", "σ")
TRACE_DRAWS = 250  # kept of each chain


@dataclass(frozen=True)
class Curve(Line):
    """A line of posterior means, with the rest of the posterior."""

    summary: list[dict[str, Any]]  # a record for each parameter
    trace: Floats  # parameters × chains × thinned draws
    widening: float  # that an honest interval of n needs; NaN if the residuals look independent


@dataclass(eq=False, repr=False, kw_only=True)
class LogDistance(LeastSquaresLogDistance):
    """Each curve is sampled with NUTS."""

    for_methods = "a Bayesian log-distance path-loss model, sampled with NUTS"

    chains: int = 4
    draws: int = 1000
    tune: int = 500
    random_state: int | None = None

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        if self.d0 <= 0 or self.chains < 2 or min(self.draws, self.tune) < 10:
            raise UserError(
                "The log-distance model needs d0 above 0 (metres), at least 2 chains, and at "
                "least 10 draws and 10 tune steps: see model.estimator."
            )
        return super().fit(X, y)

    def _curve(self, decibels: Floats, y: Floats, transmitter: object) -> Curve:
        fitted = super()._curve(decibels, y, transmitter)
        (intercept, slope), scale = fitted.coefficients, np.sqrt(fitted.noise)
        seed = seed_for(self.random_state, transmitter)
        (level, tilt, sigma), divergences = sampler.sample(
            len(y), chains=self.chains, draws=self.draws, tune=self.tune, seed=seed
        )
        steeper = tilt * scale / decibels.std()
        higher = level * scale - steeper * decibels.mean()
        draws = np.array([intercept + higher, slope + steeper, scale * sigma])
        line = draws[:2].reshape(2, -1)
        return Curve(
            coefficients=line.mean(axis=1),
            covariance=np.cov(line),
            noise=float(np.mean(draws[2] ** 2)),
            summary=[
                {"parameter": name, **sampler.summarise(values), "divergences": divergences}
                for name, values in zip(PARAMETERS, draws, strict=True)
            ],
            trace=draws[..., :: max(1, self.draws // TRACE_DRAWS)].copy(),
            widening=widening(decibels, y - intercept - slope * decibels),
        )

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


def _trace_frame(trace: Floats) -> pd.DataFrame:
    chain, draw = np.indices(trace.shape[1:]).reshape(2, -1)
    values = dict(zip(PARAMETERS, trace.reshape(len(PARAMETERS), -1), strict=True))
    return pd.DataFrame({"chain": chain, "draw": draw, **values})
