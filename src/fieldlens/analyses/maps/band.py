"""A map's two bands: for a new measurement at a cell, and for the field there, without noise.

A measurement's error has the variance V = F + N: that of the map's error in the field, plus the
noise. So the field's band is the measurement's, times √(1 - N / V). The noise is the nugget of the
run's held-out errors: what near rows do not share, and no feature explains.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.spatial import KDTree
from scipy.special import ndtri

from fieldlens.analyses.maps.noise import Noise, noise_of
from fieldlens.core import Floats
from fieldlens.data.transforms import FORWARD, INVERSE
from fieldlens.learning import abilities
from fieldlens.learning.predictor import Predictor
from fieldlens.models.kriging.covariance import LAYER_GAP
from fieldlens.models.kriging.field import Field

EXCEEDS, FIELD_LOWER, FIELD_UPPER = "p_exceed", "field_lower", "field_upper"
MOST_ERRORS, FEWEST_ERRORS = 100_000, 30
KNOTS = np.linspace(0.05, 0.95, 10)  # quantiles of the held-out rows' distances
LEAST_SHARE = 0.01  # of V: even the mean of a flat field is uncertain


@dataclass(frozen=True)
class Bands:
    """For the model that draws one group's maps."""

    predictor: Predictor
    run_errors: pd.DataFrame  # the held-out predictions of the run's own model, by row
    surveys: Sequence[pd.DataFrame]  # each map's measured places, by row

    def columns(self, values: Floats, cells: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
        """The predictions for these inputs, which are those at the places `cells`."""
        predictor, model = self.predictor, self.predictor.model
        widening = np.ones(1)
        if predictor.margins:
            widening = np.interp(_distances(cells, measured), *self._widening)
        found = predictor.apply(model, values, widening)
        if found.half_width is not None and self.noise:
            std = found.normal[1] if found.normal else None
            reach = found.half_width * np.sqrt(self._field_share(self.noise, std, widening))
            ends = {FIELD_LOWER: found.output - reach, FIELD_UPPER: found.output + reach}
            for name, end in ends.items():
                found.columns[name] = predictor.bounds.clip(INVERSE[model.transform](end))
        return found.columns

    @cached_property
    def noise(self) -> Noise | None:
        """On the fitted scale. Features' effects can add to the target's, and trees' steps to the
        errors', so it is the lesser of those two.
        """
        if (errors := _without_copies(self._errors.head(MOST_ERRORS))).empty:
            return None
        # Each fold has its own model, so errors step where two folds meet.
        layers = LAYER_GAP * errors.groupby(["survey", "fold"]).ngroup()
        places = np.column_stack([errors[["x", "y"]], layers])
        found = [
            noise_of(Field.measured(places, errors[it].to_numpy())) for it in ("error", "observed")
        ]
        if not (noise := min(filter(None, found), key=lambda it: it.variance, default=None)):
            return None
        # Close pairs may lie where the noise is greatest, but it is only a part of the errors.
        return replace(noise, variance=min(noise.variance, np.mean(errors["error"] ** 2)))

    def _field_share(self, found: Noise, std: Floats | None, widening: Floats) -> Floats:
        """F / V. As a difference, F cannot be known to be less than the standard error of N.

        Kriging knows better, and its own N counts as far as it is within that error.
        """
        model, noise, least = self.predictor.model, found.variance, found.error
        own = abilities.noise_variance(model.estimator)
        if own is None or std is None or self.predictor.margins:
            variance = widening**2 * self._unit_variance
        else:
            variance, own = (std / self.predictor.std_factor) ** 2, own * model.scale.unit**2
            noise = np.clip(own, noise - least, noise + least)
            least = np.fmin(least, variance - own)
        share = np.fmax(variance - noise, least) / np.fmax(variance, np.finfo(float).tiny)
        return np.clip(share * self._tail_allowance, LEAST_SHARE, 1)

    @cached_property
    def _tail_allowance(self) -> float:
        """Noise with long tails makes a band narrower than the Normal's of its variance.

        The field's errors need not have such tails, so its share is raised by that much.
        """
        predictor, errors = self.predictor, self._errors
        if predictor.margins is None:
            return max(predictor.std_factor**-2, 1)
        squares = np.mean(predictor.margins.at(errors["output"].to_numpy()) ** 2)
        z = ndtri((1 + predictor.level) / 2)
        return max(z**2 * self._unit_variance / squares, 1) if squares else 1

    @cached_property
    def _errors(self) -> pd.DataFrame:
        """Held-out values on the fitted scale, with each row's place, fold and survey."""
        tested, forward = self.run_errors, FORWARD[self.predictor.model.transform]
        output, observed = (forward(tested[it].to_numpy()) for it in ("predicted", "observed"))
        errors = tested[["fold"]].assign(observed=observed, output=output, error=observed - output)
        parts = [
            errors.join(places.set_axis(["x", "y"], axis=1), how="inner").assign(survey=number)
            for number, places in enumerate(self.surveys)
        ]
        errors = pd.concat(parts).rename_axis("row").reset_index()
        return errors[np.isfinite(errors["error"])].drop_duplicates(["row", "fold"])

    @cached_property
    def _gaps(self) -> Floats:
        """From each held-out row to the nearest row of its survey that its fold did not test."""
        gaps = np.full(len(self._errors), np.inf)
        for (survey, _), own in self._errors.groupby(["survey", "fold"]).indices.items():
            tested = self._errors.iloc[own]
            if len(others := self.surveys[survey].drop(tested["row"])):
                gaps[own] = _distances(tested[["x", "y"]], others)
        return gaps

    @cached_property
    def _widening(self) -> tuple[Floats, Floats]:
        """Distances from the nearest measurement, and the factor on the margins at each.

        Margins know nothing of that distance, but held-out errors grow with it. The factor follows
        them, and leaves the share of them that the band holds as it was.
        """
        if self.predictor.margins is None:
            return np.zeros(1), np.ones(1)
        margins = self.predictor.margins.at(self._errors["output"].to_numpy())
        usable = (margins > 0) & np.isfinite(self._gaps)
        gaps, sizes = self._gaps[usable], np.abs(self._errors["error"][usable] / margins[usable])
        if len(gaps) < FEWEST_ERRORS or not (reach := np.quantile(sizes, self.predictor.level)):
            return np.zeros(1), np.ones(1)
        distances, first = np.unique(np.quantile(gaps, KNOTS), return_index=True)
        curves = KNOTS[first, None] ** [0, 0.5, 1, 2]  # any sum of them rises smoothly
        at_rows = np.column_stack([np.interp(gaps, distances, curve) for curve in curves.T])
        weights = nnls(at_rows, sizes)[0]
        needed = np.quantile(sizes / (at_rows @ weights), self.predictor.level)
        return distances, curves @ weights * needed / reach

    @cached_property
    def _unit_variance(self) -> float:
        """V where the widening is 1."""
        widening = np.interp(self._gaps, *self._widening)
        return float(np.mean(self._errors["error"] ** 2) / np.mean(widening**2))


def width_ratio(columns: pd.DataFrame) -> float:
    """The typical width of the field's band over that of a measurement's. NaN without both."""
    ends = columns.reindex(columns=[FIELD_UPPER, FIELD_LOWER, "upper", "lower"])
    ratios = (ends[FIELD_UPPER] - ends[FIELD_LOWER]) / (ends["upper"] - ends["lower"])
    return ratios.dropna().median()


def _without_copies(errors: pd.DataFrame) -> pd.DataFrame:
    """Where all rows of a place are the same, they are one measurement that was copied.

    Equal rows among others that differ stay, since rounded readings often tie.
    """
    place = ["survey", "fold", "x", "y"]
    distinct = errors.groupby(place)[["observed", "output"]].transform("nunique").max(axis=1)
    return errors[(distinct > 1) | ~errors.duplicated(place)]


def _distances(places: pd.DataFrame, measured: pd.DataFrame) -> Floats:
    """Slightly inexact, which is much quicker far from a dense track."""
    return KDTree(measured.drop_duplicates(), balanced_tree=False).query(places, eps=0.01)[0]
