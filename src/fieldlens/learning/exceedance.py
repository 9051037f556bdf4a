"""The probability that the target exceeds a threshold, from a model's errors on inner folds.

The errors keep their signs and their shape, so a skewed or biased model still gives calibrated
probabilities. They also change with the level of the prediction, so each band of predictions has
its own, and a row draws on the two bands that it lies between. This is a Mondrian conformal
predictive distribution, as in the crepes package.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldlens.core import Floats

MOST_BANDS, LEAST_BAND_ROWS = 10, 150
MOST_QUANTILES = 200


@dataclass(frozen=True)
class ErrorQuantiles:
    """On the fitted scale. A model with a distribution has its errors in units of its own SD."""

    centres: Floats  # each band's median prediction
    quantiles: Floats  # bands × evenly spaced levels

    @classmethod
    def learn(cls, output: Floats, observed: Floats, std: Floats | None) -> Self:
        errors = (observed - output) / _unit(std)
        count = int(np.clip(len(errors) // LEAST_BAND_ROWS, 1, MOST_BANDS))
        # Equal predictions, such as those at a floor, stay in one band.
        band = np.searchsorted(np.quantile(output, np.arange(1, count) / count), output)
        bands = [np.flatnonzero(band == each) for each in np.unique(band)]
        levels = _levels(min(MOST_QUANTILES, len(errors) // count))
        return cls(
            np.array([np.median(output[rows]) for rows in bands]),
            np.array([np.quantile(errors[rows], levels, method="hazen") for rows in bands]),
        )

    def above(self, limit: float, output: Floats, std: Floats | float | None) -> Floats:
        """For each row, the probability that the observed value is above the limit."""
        needed, levels = (limit - output) / _unit(std), _levels(self.quantiles.shape[1])
        below = np.zeros(len(output))
        for own, quantiles in zip(np.eye(len(self.centres)), self.quantiles, strict=True):
            weight = np.interp(output, self.centres, own)
            below += weight * np.interp(needed, quantiles, levels, left=0, right=1)
        return np.clip(1 - below, 0, 1)


def _levels(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _unit(std: Floats | float | None) -> Floats | float:
    return 1.0 if std is None else np.fmax(std, np.finfo(float).tiny ** 0.5)
