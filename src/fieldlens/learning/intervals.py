"""Prediction intervals, calibrated on a model's errors on inner folds."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtri, stdtrit

from fieldlens.core import Estimator, Floats, Integers
from fieldlens.data.transforms import FORWARD, INVERSE, Transform
from fieldlens.errors import Check, TooFewRowsError
from fieldlens.learning import abilities
from fieldlens.learning.bounds import UNBOUNDED, Bounds
from fieldlens.learning.exceedance import ErrorQuantiles
from fieldlens.learning.model import INNER_FOLDS, Model, Training
from fieldlens.learning.out_of_fold import HeldOut, cross_predict

MOST_BANDS = 5
LEAST_BAND_ROWS = 300
SHUFFLES = 20
LEAST_SLOPE_ROWS, NARROWEST = 15, 0.25  # of the mean width
SLOPE_DOUBT = 10  # the square of the t statistic at which half of a slope is believed
ADJUSTMENTS = 12  # of the bands' widths, each of which reaches into its neighbours


@dataclass(frozen=True)
class Margins:
    """An interval's half-width on the fitted scale, for each band of predictions.

    It changes linearly between the bands' `centres`. Without them, it steps at their `edges`.
    """

    edges: Floats
    half_widths: Floats
    centres: Floats | None = None

    def at(self, output: Floats) -> Floats:
        if self.centres is not None:
            return np.interp(output, self.centres, self.half_widths)
        return self.half_widths[np.searchsorted(self.edges, output)]


@dataclass(frozen=True)
class Prediction:
    columns: pd.DataFrame  # `predicted`, and where they apply `lower`, `upper`, `std`, `p_exceed`
    normal: tuple[Floats, Floats] | None  # mean and SD on the fitted scale, if the model has them
    clipped_by: Floats  # what the bounds added to the model's output, on the fitted scale
    output: Floats  # within the bounds, on the fitted scale
    half_width: Floats | None  # of the interval around the output


@dataclass(frozen=True)
class Calibration:
    """What training rows taught about a model's outputs."""

    level: float
    bounds: Bounds = UNBOUNDED
    margins: Margins | None = None
    std_factor: float = 1.0
    errors: ErrorQuantiles | None = None
    threshold: float | None = None

    def apply(self, model: Model, values: Floats, widening: Floats | float = 1.0) -> Prediction:
        """Under a log transform `predicted` is the median, and `std` is that of the log-normal.

        `widening` is a factor on the margins, and on the errors unless an SD scales them already.
        """
        std = half_width = None
        if abilities.has_distribution(model.estimator):
            unbounded, std = model.distribution(values)
            std = self.std_factor * std
            half_width = ndtri((1 + self.level) / 2) * std
        else:
            unbounded = model.output(values)
        output = self.bounds.clip_output(unbounded, model.transform)
        if self.margins:
            half_width = widening * self.margins.at(output)
        ends = {"predicted": output}
        if half_width is not None:
            ends |= {"lower": output - half_width, "upper": output + half_width}
        inverse = INVERSE[model.transform]
        columns = pd.DataFrame({name: self.bounds.clip(inverse(end)) for name, end in ends.items()})
        if std is not None:
            variance = std**2
            if model.transform != "none":
                variance = np.expm1(variance) * np.exp(2 * output + variance)
            columns["std"] = np.sqrt(variance)
        if self.threshold is not None:
            unit = widening if std is None else std / self.std_factor
            columns["p_exceed"] = self._above(self.threshold, model.transform, output, unit)
        normal = None if std is None else (output, std)
        return Prediction(columns, normal, output - unbounded, output, half_width)

    def _above(
        self, threshold: float, transform: Transform, output: Floats, unit: Floats | float
    ) -> Floats | float:
        if self.errors is None:  # too few rows for inner folds
            return np.nan
        if not self.bounds.low <= threshold < self.bounds.high:
            return float(threshold < self.bounds.low)
        return self.errors.above(FORWARD[transform](np.array([threshold])).item(), output, unit)


@dataclass(frozen=True, kw_only=True)
class Intervals:
    """With `none`, only a model with a predictive distribution gives intervals.

    `auto` is `conformal`, but where too few rows are held out for that, it gives Student's t.
    """

    kind: Literal["none", "conformal", "auto"] = "none"
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    folds: Annotated[int, Field(ge=2)] = INNER_FOLDS

    @property
    def rows_needed(self) -> int:
        """The fewest errors whose largest bounds a new one with the level's probability."""
        return math.ceil(round(self.level / (1 - self.level), 6))

    def apply_to(self, estimator: Estimator) -> bool:
        return self.kind != "none" or abilities.has_distribution(estimator)

    def calibrate(
        self, estimator: Estimator, training: Training, bounds: Bounds, offered: HeldOut | None
    ) -> tuple[Calibration, list[Check]]:
        """`offered` are the predictions that the fitted model made for its own inner folds.

        Too few rows cost a model its margins, and never its predictions.
        """
        try:
            reusable = offered if self.folds == INNER_FOLDS else None
            held = reusable or cross_predict(estimator, training, self.folds)
        except TooFewRowsError as error:
            message = f"Some intervals could not be calibrated, so may be too narrow. {error}"
            checks = [Check("intervals_not_calibrated", message)]
            has_own = abilities.has_distribution(estimator)
            return Calibration(self.level, bounds), checks if has_own else []
        output = bounds.clip_output(held.mean, training.transform)
        observed = FORWARD[training.transform](training.target[held.rows])
        errors = np.abs(observed - output)
        later = training.times is not None
        margins = self.margins(output, errors, held.folds, later)
        factor = 1.0 if held.std is None else self._std_factor(errors, held.std, held.folds, later)
        quantiles = ErrorQuantiles.learn(output, observed, held.std)
        return Calibration(self.level, bounds, margins, factor, quantiles), []

    def margins(
        self, output: Floats, errors: Floats, folds: Integers, later: bool = False
    ) -> Margins | None:
        """From held-out predictions and their absolute errors, on the fitted scale."""
        if self.kind != "none" and len(errors) >= self.rows_needed:
            return self._margins(output, errors, folds, later)
        if self.kind == "auto":
            return Margins(np.empty(0), np.array([self._student(errors)]))
        return None

    def _std_factor(self, errors: Floats, std: Floats, folds: Integers, later: bool) -> float:
        """The factor on the SD with which the Normal's interval holds the level's share of errors.

        This is normalised conformal regression (Papadopoulos et al., 2008).
        """
        scores, tail = errors[std > 0] / std[std > 0], (1 + self.level) / 2
        if not scores.any():
            return 1.0
        reach = self._quantile(scores) if len(scores) >= self.rows_needed else 0.0
        reach = reach or self._student(scores)
        return float(reach / ndtri(tail)) * self._allowance(errors, reach * std, folds, later)

    def _margins(self, output: Floats, errors: Floats, folds: Integers, later: bool) -> Margins:
        """Errors of field measurements grow with their level, so each band has its own quantile.

        This is Mondrian conformal regression (Boström and Johansson, 2020). Steps between the bands
        would show as blotches on a map, so the widths are joined by lines, and adjusted until each
        band holds the level's share of its errors again. Too few rows for two bands give one line.
        """
        edges = _band_edges(output, max(LEAST_BAND_ROWS, 2 * self.rows_needed))
        # A later period may lie at any level, so its few errors are not trusted with a slope.
        if not (len(edges) or later) and (slope := _sloped(output, errors)):
            usual = slope.at(output)
            factor = self._quantile(errors / usual)
            factor *= self._allowance(errors, factor * usual, folds, later)
            return replace(slope, half_widths=factor * slope.half_widths)
        band = np.searchsorted(edges, output)
        bands = [np.flatnonzero(band == each) for each in range(len(edges) + 1)]
        centres = np.array([np.median(output[rows]) for rows in bands])
        widths, reach = np.zeros(len(bands)), np.zeros(len(errors))
        for _ in range(ADJUSTMENTS):
            lacking = [self._quantile(errors[rows] - reach[rows]) for rows in bands]
            widths = np.fmax(widths + lacking, 0)
            reach = np.interp(output, centres, widths)
        return Margins(edges, widths * self._allowance(errors, reach, folds, later), centres)

    def _allowance(
        self, errors: Floats, half_widths: Floats, folds: Integers, later: bool
    ) -> float:
        """A factor of 1 or more on the widths, for knowing only a few periods or areas.

        A conformal quantile allows for having few rows, if they are independent. Rows of a period
        or an area are not, so the widths that single folds need differ more than those of shuffled
        rows would. The factor adds the standard error that this excess gives their mean.

        A `later` period has no folds on both sides of it, and may drift away from them all. Its
        factor adds the error of predicting one more fold's width: the mean's, and a fold's own.
        """
        usable = half_widths > 0
        scores = errors[usable] / half_widths[usable]
        starts = np.flatnonzero(np.diff(folds[usable])) + 1
        if not len(starts):
            return 1.0

        def variance(scores: Floats) -> float:
            needed = [np.quantile(fold, self.level) for fold in np.split(scores, starts)]
            return float(np.var(needed, ddof=1))

        rng = np.random.default_rng(0)
        by_chance = np.mean([variance(rng.permutation(scores)) for _ in range(SHUFFLES)])
        excess = max(variance(scores) - by_chance, 0)
        return 1 + math.sqrt(excess / (len(starts) + 1) + (excess if later else 0))

    def _student(self, errors: Floats) -> float:
        """The half-width for Normal errors of unknown size, where too few give no quantile."""
        return float(stdtrit(len(errors), (1 + self.level) / 2) * np.sqrt(np.mean(errors**2)))

    def _quantile(self, errors: Floats) -> float:
        rank = math.ceil(round((len(errors) + 1) * self.level, 6))
        return float(np.sort(errors)[rank - 1])


def _sloped(output: Floats, errors: Floats) -> Margins | None:
    """The errors' relative size, as a line in the prediction. A doubtful slope is flattened."""
    if len(errors) < LEAST_SLOPE_ROWS or not (np.ptp(output) and np.ptp(errors)):
        return None
    correlation = np.corrcoef(output, errors)[0, 1]
    evidence = len(errors) * correlation**2
    believed = evidence / (evidence + SLOPE_DOUBT * (1 - correlation**2))
    slope = believed * correlation * errors.std() / output.std() / errors.mean()
    ends = np.array([output.min(), output.max()])
    return Margins(np.empty(0), np.fmax(1 + slope * (ends - output.mean()), NARROWEST), ends)


def _band_edges(output: Floats, band_rows: int) -> Floats:
    """Quantiles of the predictions: as many as leave enough rows in each band, despite ties."""
    for bands in range(min(MOST_BANDS, len(output) // band_rows), 1, -1):
        edges = np.quantile(output, np.arange(1, bands) / bands)
        counts = np.bincount(np.searchsorted(edges, output), minlength=bands)
        if counts.min() >= band_rows / 2:
            return edges
    return np.empty(0)
