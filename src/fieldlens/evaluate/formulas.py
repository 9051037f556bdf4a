"""Held-out rows, with the quantities that several scores are computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


def mean(values: np.ndarray) -> float:
    return ratio(values.sum(), len(values))


@dataclass(frozen=True)
class Errors:
    """With `groups`, a row varies about its own group's mean and not about that of all rows."""

    rows: pd.DataFrame  # with the columns of predictions.parquet
    groups: Integers | None = None  # numbered from 0

    def __getitem__(self, column: str) -> Floats:
        return self.rows[column].to_numpy(dtype=float)

    @cached_property
    def observed(self) -> Floats:
        return self["observed"]

    @cached_property
    def error(self) -> Floats:
        return self["predicted"] - self.observed

    @cached_property
    def absolute(self) -> float:
        return np.abs(self.error).sum()

    @cached_property
    def deviation(self) -> Floats:
        return self._about_the_mean(self.observed)

    def _about_the_mean(self, values: Floats) -> Floats:
        if self.groups is None:
            return values - values.mean() if np.ptp(values) else np.zeros(len(values))
        by_group = pd.Series(values).groupby(self.groups)
        counts = by_group.transform("size").to_numpy()
        varies = (by_group.transform("max") > by_group.transform("min")).to_numpy()
        # A few rows lie nearer to their own mean than to the true one: Bessel's correction.
        correction = np.sqrt(counts / np.maximum(counts - 1, 1))
        own = (values - by_group.transform("mean").to_numpy()) * correction * varies
        return np.where(counts > 1, own, values - self["baseline"])

    def rmse(self, column: str = "predicted") -> float:
        return np.sqrt(mean((self[column] - self.observed) ** 2))

    def r2(self, column: str = "predicted") -> float:
        return 1 - ratio(self.rmse(column) ** 2, mean(self.deviation**2))

    def skill(self) -> float:
        return 1 - ratio(self.rmse(), self.rmse("baseline"))

    def nmb(self) -> float:
        return ratio(self.error.sum(), self.observed.sum())

    def nmge(self) -> float:
        return ratio(self.absolute, max(self.observed.sum(), 0))

    def mape(self) -> float:
        nonzero = self.observed != 0
        return 100 * mean(np.abs(self.error[nonzero] / self.observed[nonzero]))

    def fac2(self) -> float:
        predicted = self["predicted"]
        with np.errstate(divide="ignore", invalid="ignore"):
            factor = (predicted / self.observed)[(self.observed != 0) | (predicted != 0)]
        return mean((factor >= 0.5) & (factor <= 2))

    def correlation(self) -> float:
        observed, predicted = self.deviation, self._about_the_mean(self["predicted"])
        lengths = float(np.linalg.norm(observed) * np.linalg.norm(predicted))
        return np.clip(ratio(float(observed @ predicted), lengths), -1, 1)

    def coe(self) -> float:
        return 1 - ratio(self.absolute, np.abs(self.deviation).sum())

    def ioa(self) -> float:
        spread = 2 * np.abs(self.deviation).sum()
        return ratio(spread - self.absolute, max(spread, self.absolute))

    def brier(self, column: str = "p_exceed") -> float:
        """Of the rows that have a probability."""
        return mean(((self[column] - self["exceeded"]) ** 2)[~np.isnan(self["p_exceed"])])

    def brier_skill(self) -> float:
        """Undefined where every row or none exceeded, as the base rate is then all but exact."""
        varies = np.ptp(self["exceeded"]) > 0
        return 1 - ratio(self.brier(), self.brier("base_rate")) if varies else np.nan

    def alerts(self, least: float = 0.5) -> dict[str, float]:
        """What an alert from this probability on would have done."""
        alerted, exceeded = self["p_exceed"] >= least, self["exceeded"] > 0
        hits, false = int((alerted & exceeded).sum()), int((alerted & ~exceeded).sum())
        return {
            "hits": hits,
            "misses": int(exceeded.sum()) - hits,
            "false alarms": false,
            "hit rate": ratio(hits, exceeded.sum()),
            "false alarm ratio": ratio(false, hits + false),
        }

    def coverage(self) -> float:
        """Of the rows that have an interval."""
        lower, upper = self["lower"], self["upper"]
        return mean(((lower <= self.observed) & (self.observed <= upper))[~np.isnan(lower)])

    def width(self) -> float:
        widths = self["upper"] - self["lower"]
        return mean(widths[~np.isnan(widths)])
