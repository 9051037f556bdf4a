"""Checks on a run's results. Each says what to do, and stays quiet on a healthy run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldlens.core import Floats
from fieldlens.data.dataset import PLACE
from fieldlens.data.transforms import Transform
from fieldlens.errors import Check, listing, percent
from fieldlens.features.layout import Layout
from fieldlens.features.weather import TREND
from fieldlens.learning.bounds import Bounds
from fieldlens.learning.intervals import Intervals

LEAST_SKILL = 0.02
MOST_R2_GAP = 0.25
LEAST_TEST_SPREAD = 0.05
SUSPICIOUS_R2 = 0.995
STRONG_CORRELATION = 0.9
MATERIAL_SHARE = 0.05  # of importance
MOST_OUTSIDE = 0.05  # of test rows
COVERAGE_SLACK = 0.03
WIDE_RATIO, MOST_RELATIVE_MISS = 100, 0.5  # of the 95th percentile to the 5th; of the small values
CORRELATION_ROWS = 5000


@dataclass(frozen=True)
class Setup:
    """Facts about a run, so that no check advises what it has done already or what cannot help."""

    per_group: bool = False
    is_baseline: bool = False  # the model was chosen to predict a constant
    interpolates: bool = False
    is_ensemble: bool = False  # it weighs simple and flexible models on inner folds itself
    can_search: bool = True  # it has a grid, which was not searched
    is_explained: bool = True
    has_effects: bool = False  # curves that stay sound when features are correlated
    knows_future: bool = False  # dataset.known is set
    test_spread: float = 1.0  # the SD of the test rows' targets, over that of all rows


def either(*options: str | bool) -> str:
    """The options that are not False, as "a, b, or c"."""
    *first, last = (option for option in options if isinstance(option, str))
    return f"{', '.join(first)}, or {last}" if first else last


def _named(feature: str) -> str:
    """The axes of the place are no columns of the user's file."""
    return f"the place's {feature}" if feature in PLACE else f"'{feature}'"


def on_scores(metrics: Mapping[str, float], setup: Setup) -> Iterator[Check]:
    of_mean = metrics.get("rmse_training_mean", metrics["rmse_baseline"])
    other_model = not setup.is_ensemble and "try model=auto"
    if metrics["rmse"] > (1 - LEAST_SKILL) * of_mean > 0 and not setup.is_baseline:
        caution = " Its explanations describe the model and not the data." * setup.is_explained
        yield Check(
            "no_better_than_mean",
            f"The model's RMSE ({metrics['rmse']:.3g}) is about that of predicting the training "
            f"mean ({of_mean:.3g}), or worse.{caution} "
            f"{either('Add features that bear on the target', other_model)}.",
        )
    r2_test = metrics["r2" if setup.per_group else "r2_pooled"]  # over one model's rows
    is_judged = not (setup.is_baseline or setup.interpolates)
    if setup.test_spread < LEAST_TEST_SPREAD:
        yield Check(
            "flat_test_target",
            f"The target hardly varies in the test rows, whose SD is {setup.test_spread:.0%} of "
            "all rows', so the scores say little and R² nothing. If that is an outage, leave it "
            "out with dataset.quality.ranges. Or test on all rows, as split=time_block does.",
        )
    elif metrics["r2_train"] - r2_test > MOST_R2_GAP and is_judged:
        remedy = either("add rows", setup.can_search and "use search=halving", other_model)
        yield Check(
            "train_test_gap",
            f"R² is {metrics['r2_train']:.2f} on training rows and {r2_test:.2f} on test "
            f"rows. Report the second. To narrow the gap, {remedy}.",
        )
    # The last value alone can reach such an R², so a forecast is judged against its baseline.
    is_forecast = "rmse_persistence" in metrics
    if (1 - (1 - metrics["skill"]) ** 2 if is_forecast else metrics["r2"]) > SUSPICIOUS_R2:
        yield Check(
            "likely_leak",
            f"R² is {metrics['r2']:.4f}, which field measurements rarely allow. If a feature is "
            "computed from the target or unknown at prediction time, put it in dataset.exclude.",
        )


def on_zeros(metrics: Mapping[str, float], predictions: pd.DataFrame) -> Iterator[Check]:
    zeros = predictions["row"][predictions["observed"] == 0].nunique()
    if zeros and not np.isnan(metrics["mape"]):
        yield Check(
            "mape_skips_zeros",
            f"MAPE leaves out {zeros:,} test rows whose target is zero. Prefer MAE or NMGE.",
        )


def on_magnitudes(predictions: pd.DataFrame, transform: Transform) -> Iterator[Check]:
    observed = predictions["observed"]
    low, high = observed.quantile([0.05, 0.95])
    if transform != "none" or observed.min() <= 0 or high < WIDE_RATIO * low:
        return
    small = predictions[observed <= observed.median()]
    if (miss := (small["predicted"] / small["observed"] - 1).abs().median()) > MOST_RELATIVE_MISS:
        yield Check(
            "wide_target",
            f"The target runs from about {low:,.4g} to {high:,.4g}, and the fit serves its large "
            f"values: the smaller half are typically off by {miss:.0%}. If relative errors matter, "
            "set dataset.transform=log.",
        )


def on_intervals(
    metrics: Mapping[str, float], predictions: pd.DataFrame, intervals: Intervals, setup: Setup
) -> Iterator[Check]:
    level, lacking = intervals.level, predictions.reindex(columns=["lower"])["lower"].isna()
    if intervals.kind != "none" and lacking.any():
        pool = setup.per_group and "fit one model for all groups with dataset.per_group=false"
        groups = listing(predictions["group"][lacking].unique(), 10)
        yield Check(
            "no_interval",
            f"{lacking.sum():,} predictions are scored but have no interval (groups: {groups}): "
            f"a level of {percent(level)} needs {intervals.rows_needed} held-out training rows. "
            f"{either('Lower intervals.level', pool)}.",
        )
    if "coverage" in metrics:
        error = np.sqrt(level * (1 - level) / predictions["row"][~lacking].nunique())
        if metrics["coverage_pooled"] < level - max(COVERAGE_SLACK, 2 * error):
            yield Check(
                "under_coverage",
                f"The {percent(level)} intervals hold only {metrics['coverage_pooled']:.1%} of the "
                "test rows, whose errors are larger than those of the training rows that the "
                "intervals were calibrated on. Read the intervals as too narrow.",
            )


def on_bounds(observed: Floats, bounds: Bounds) -> Iterator[Check]:
    if (bounds.clip(observed) != observed).mean() > MOST_OUTSIDE:
        yield Check(
            "outside_bounds",
            f"Predictions are kept {bounds}, but over {MOST_OUTSIDE:.0%} of a fold's test rows are "
            "not. If the target can take such values, set dataset.bounds=[null,null].",
        )


def on_correlation(
    rows: pd.DataFrame, shares: pd.Series, sources: Mapping[str, str], setup: Setup
) -> Iterator[Check]:
    """Features that matter and move together. Those derived from one column are expected to."""
    important = shares.index[shares >= MATERIAL_SHARE]
    numeric = rows[important].select_dtypes("number")
    matrix = numeric.iloc[:: max(len(rows) // CORRELATION_ROWS, 1)].corr("spearman")
    pairs = [
        f"{_named(first)} and {_named(second)} (ρ = {matrix.loc[first, second]:.2f})"
        for position, first in enumerate(matrix)
        for second in matrix.columns[position + 1 :]
        if abs(matrix.loc[first, second]) > STRONG_CORRELATION
        and sources.get(first, first) != sources.get(second, second)
    ]
    if pairs:
        curves = not setup.has_effects and "use explainer=ale"
        yield Check(
            "correlated_features",
            f"Strongly correlated features share their credit: {'; '.join(pairs[:3])}. "
            f"{either('Read each pair as one', 'exclude one of them', curves)}.",
        )


def share_outside(train: Floats, test: Floats, layout: Layout) -> pd.DataFrame:
    """For each numeric feature, the share of test rows beyond the training rows' range.

    Not for the trend of weather normalisation, whose model is only ever used within its period.
    """
    outside = (test < np.fmin.reduce(train)) | (test > np.fmax.reduce(train))
    frame = pd.DataFrame({"feature": layout.features, "share": outside.mean(axis=0)})
    return frame[~layout.categorical & ~frame["feature"].isin([*layout.circular, TREND])]


def on_range(outside: pd.Series, shares: pd.Series | None) -> Iterator[Check]:
    """`outside` is each feature's share of test rows beyond the training rows' range."""
    if shares is not None:
        outside = outside[shares.reindex(outside.index) >= MATERIAL_SHARE]
    if len(beyond := outside[outside > MOST_OUTSIDE].nlargest(3)):
        listed = ", ".join(f"{_named(name)} ({share:.0%})" for name, share in beyond.items())
        yield Check(
            "outside_training_range",
            f"Test rows lie outside the training range of {listed}. The model extrapolates there: "
            "exclude the feature, or add training data that covers it.",
        )
