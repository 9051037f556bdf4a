"""The figures that any attributions get: importance, beeswarm and waterfall."""

import numpy as np
import pandas as pd
from matplotlib import colormaps

from fieldlens.analyses.one_row import stored_explanation
from fieldlens.report.figures import Drawings
from fieldlens.report.figures.drivers.waterfall import waterfall_of
from fieldlens.report.figures.explained import has_own_figures, output_scale, rows_of, title
from fieldlens.report.figures.marks import name_panel, short, zero_line
from fieldlens.report.palette import BLUE, RED, SEQUENTIAL
from fieldlens.report.style import ReportFigure, thinned
from fieldlens.store.attributions import meaning
from fieldlens.store.run import Run

MOST_FEATURES = 15
SWARM_ROWS = 1200
SWARM_BINS = 80


def importance(run: Run) -> Drawings:
    for method, lines in run.importance.groupby("method", sort=False):
        if has_own_figures(run, str(method)):
            continue
        by_group = lines.pivot_table("mean_abs", "feature", "group")
        means = by_group.mean(axis=1).nlargest(MOST_FEATURES)
        figure, axes = name_panel(map(short, means.index), _measure(run, str(method)))
        axes.barh(range(len(means)), means, 0.7, color=BLUE)
        caption = "The mean over groups and folds."
        if by_group.shape[1] > 1:
            axes.plot(by_group.loc[means.index].to_numpy(), range(len(means)), "k|", alpha=0.5)
            caption += " Each tick is a group."
        if (errors := _standard_errors(lines)).any():
            margins = 1.96 * errors[means.index]
            axes.errorbar(means, range(len(means)), xerr=margins, fmt="none", color=RED, capsize=2)
            caption += (
                " Whiskers are 95% intervals, for the choice of the rows that were explained."
            )
        yield ReportFigure(
            f"{method}_importance", f"Importance: {title(method)}", caption, figure, columns=[]
        )


def _measure(run: Run, method: str) -> str:
    if method in run.attributions:
        return f"Mean absolute effect on {output_scale(run, method)}"
    return meaning(run, method).measure


def _standard_errors(lines: pd.DataFrame) -> pd.Series:
    """The standard error of each feature's mean over groups and folds, or NaN if not stored."""
    variances = lines.reindex(columns=["mean_abs_se"])["mean_abs_se"].astype(float) ** 2
    by_feature = variances.groupby(lines["feature"])
    return np.sqrt(by_feature.mean() / by_feature.size())


def beeswarm(run: Run) -> Drawings:
    for method, values in run.attributions.items():
        if has_own_figures(run, method):
            continue
        top = values.abs().mean().nlargest(MOST_FEATURES).index
        shown = thinned(values[top], SWARM_ROWS).fillna(0)
        rows = rows_of(run.rows[top], shown)
        ranks = rows.select_dtypes("number").rank(pct=True).reindex(columns=top)
        heights = [line + _spread(shown[feature].to_numpy()) for line, feature in enumerate(top)]
        figure, axes = name_panel(map(short, top), f"Effect on {output_scale(run, method)}", 0.3)
        zero_line(axes, upright=True)
        points = shown.to_numpy().T.ravel(), np.concatenate(heights)
        dots = axes.scatter(*points, 6, ranks.to_numpy(float).T.ravel(), lw=0, plotnonfinite=True)
        dots.set(cmap=colormaps[SEQUENTIAL].with_extremes(bad="#AAAAAA"), clim=(0, 1))
        bar = figure.colorbar(dots, ax=axes, aspect=30, label="Feature's value")
        bar.set_ticks([0, 1], labels=["low", "high"])
        caption = f"A dot for each of {len(shown):,} held-out rows. Grey: a category, or missing."
        yield ReportFigure(
            f"{method}_beeswarm", f"Beeswarm: {title(method)}", caption, figure, columns=[]
        )


def _spread(values: np.ndarray) -> np.ndarray:
    """Offsets that stack dots of like value, alternately above and below their line."""
    bins = np.round(SWARM_BINS * (values - values.min()) / (np.ptp(values) or 1))
    place = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets = np.ceil(place / 2) * np.where(place % 2, 1, -1)
    return 0.4 * offsets / max(np.abs(offsets).max(), 4)


def waterfall(run: Run) -> Drawings:
    why = "Its output is at the 90th percentile; 'fieldlens explain' draws any other row."
    for method, values in run.attributions.items():
        if not meaning(run, method).adds_up:
            continue
        outputs = values.sum(axis=1) + run.attribution_details[method]["base"]
        row, _, fold = values.index[np.argsort(outputs.to_numpy())[len(values) * 9 // 10]]
        if found := stored_explanation(run, method, row, fold):
            yield waterfall_of(run, found, f"{method}_waterfall", why)
