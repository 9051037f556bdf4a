"""How near the held-out predictions are to the measurements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fieldlens.data.dataset import TIME, local_times
from fieldlens.evaluate.baselines import IN_WORDS, better_baseline
from fieldlens.evaluate.headline import LEAST_GROUP_ROWS
from fieldlens.evaluate.scores import directions, labels
from fieldlens.report.dates import broken, date_ticks
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.marks import legend_above, name_lines, short, zero_line
from fieldlens.report.palette import BLUE, GREY, ORANGE
from fieldlens.report.style import ReportFigure, ReportTable, label, panel, panels, thinned
from fieldlens.store.run import Run

MOST_GROUPS = 24  # in one figure
MOST_SERIES = 3
SERIES_POINTS = 1500
SHARED_TIMES = 0.1  # of the rows: with more, the table is a panel of sites or samples
UNSEEN_GAP = 0.01  # of a panel's width
SHEET = (
    *("rmse", "mae", "mape", "r2", "skill"),
    *("rmse_persistence", "rmse_seasonal"),  # of a forecast
    *("coverage", "width", "nll", "crps"),  # of intervals and distributions
)


def sheet_of(run: Run, title: str, caption: str, names: Sequence[str]) -> ReportTable:
    """The table of scores, without those that are undefined or meaningless for this target."""
    names = [name for name in names if run.metrics.get(name) is not None]
    groups = run.group_scores[["n_test", *names]]
    if len(groups) > 1 and groups["n_test"].min() < LEAST_GROUP_ROWS:
        caption += f" In the mean, groups of under {LEAST_GROUP_ROWS} rows are scored together."
    lines = {"mean over groups": "", "all rows pooled": "_pooled"} if len(groups) > 1 else {}
    lines |= {"SD over folds": "_sd", "95% interval from": "_ci_low", "to": "_ci_high"}
    values = [[run.metrics.get(name + suffix) for name in names] for suffix in lines.values()]
    summary = pd.DataFrame(values, list(lines), list(names), dtype=float).dropna(how="all")
    sheet = pd.concat([groups, summary]).rename(columns={"n_test": "test rows", **labels(names)})
    return ReportTable(title, f"{caption} {directions(names)}", sheet.reset_index(names="group"))


def score_sheet(run: Run) -> Drawings:
    caption = "On held-out rows. Skill is 1 − RMSE / the RMSE of each group's training mean."
    if forecast := run.manifest.forecast:
        caption = (
            f"Forecasts {forecast.horizon} ahead, on held-out rows. Skill is 1 − RMSE / the RMSE "
            f"of the better baseline, here {IN_WORDS[better_baseline(run.metrics)]}."
        )
    yield sheet_of(run, "Scores", caption, SHEET)


def observed_against_predicted(run: Run) -> Drawings:
    shown, target = thinned(run.predictions), label(run, run.target)
    figure, axes = panel(4.8, 4.5)
    axes.plot(shown["observed"], shown["predicted"], ".", ms=4, mew=0, alpha=0.4, color=BLUE)
    limits = (min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim()))
    axes.plot(limits, limits, color=GREY, lw=1)
    axes.set(xlim=limits, ylim=limits, xlabel=f"Observed {target}", ylabel=f"Predicted {target}")
    caption = f"{len(shown):,} held-out rows. A perfect model would lie on the line."
    yield ReportFigure(
        "observed_predicted", "Observed against predicted", caption, figure, columns=[run.target]
    )


def residuals(run: Run) -> Drawings:
    rows = run.predictions.assign(error=lambda rows: rows["observed"] - rows["predicted"])
    shown, name = thinned(rows), "Observed − predicted"
    figure, (scatter, histogram) = panels(2, width=3.8, height=3.2)
    scatter.plot(shown["predicted"], shown["error"], ".", ms=4, mew=0, alpha=0.4, color=BLUE)
    zero_line(scatter)
    scatter.set(xlabel=f"Predicted {label(run, run.target)}", ylabel=name)
    span = tuple(rows["error"].quantile([0.002, 0.998]))
    histogram.stairs(*np.histogram(rows["error"], 50, span), fill=True, color=BLUE)
    histogram.set(xlabel=name, ylabel="Rows")
    caption = "A funnel means that errors grow with the level; a tilt, that extremes are missed."
    yield ReportFigure("residuals", "Residuals", caption, figure, columns=[run.target])


def timed_predictions(run: Run) -> pd.DataFrame | None:
    if TIME not in run.context:
        return None
    return run.predictions.drop_duplicates("row").join(local_times(run.context), on="row")


@needs(timed_predictions)
def time_series(run: Run, rows: pd.DataFrame) -> Drawings:
    groups = rows["group"].value_counts().index[:MOST_SERIES].sort_values()
    caption = f"The last held-out times (up to {SERIES_POINTS:,}) of the groups that have most."
    if rows.duplicated(["group", TIME]).mean() > SHARED_TIMES:
        caption += " Rows that share a time are shown by their mean, which has no interval."
        rows = rows.drop(columns=["lower", "upper"], errors="ignore")
    columns = rows.columns.intersection(["observed", "predicted", "lower", "upper"])
    figure, grid = panels(len(groups), columns=1, width=8, height=2.2)
    for axes, group in zip(grid, groups, strict=True):
        series = rows[rows["group"] == group].groupby(TIME)[columns].mean().tail(SERIES_POINTS)
        _draw_series(axes, broken(series.reset_index(), UNSEEN_GAP))
        axes.set_ylabel(label(run, run.target))
        axes.set_title(short(group) if len(run.group_scores) > 1 else "", loc="left")
    legend_above(grid[0], markerscale=3)
    yield ReportFigure("time_series", "Over time", caption, figure, columns=[TIME, run.target])


def _draw_series(axes: Axes, series: pd.DataFrame) -> None:
    """A time between two gaps has no line or band, so it gets marks of its own."""
    predicted = series["predicted"]
    lone = series[predicted.shift(1).isna() & predicted.shift(-1).isna() & predicted.notna()]
    if "lower" in series:
        pale: dict[str, Any] = {"color": ORANGE, "alpha": 0.25}
        axes.fill_between(series[TIME], series["lower"], series["upper"], lw=0, **pale)
        axes.vlines(lone[TIME], lone["lower"], lone["upper"], lw=3, **pale)
    axes.plot(series[TIME], series["observed"], ".", ms=2.5, color=BLUE, label="observed")
    axes.plot(series[TIME], predicted, lw=0.7, color=ORANGE, label="predicted")
    axes.plot(lone[TIME], lone["predicted"], "_", ms=4, color=ORANGE)
    date_ticks(axes.xaxis)


def scores_by_group(run: Run) -> Drawings:
    if len(run.group_scores) < 2:
        return
    groups = run.group_scores.nlargest(MOST_GROUPS, "n_test").sort_values("rmse")
    figure, grid = panels(2, width=3.8, height=1.2 + 0.22 * len(groups))
    names = {"rmse": f"RMSE of {label(run, run.target)}", "r2": "R²"}
    for axes, (score, name) in zip(grid, names.items(), strict=True):
        axes.plot(groups[score], range(len(groups)), "o", color=BLUE)
        if (headline := run.metrics[score]) is not None:
            axes.axvline(headline, color=GREY, lw=1)
        name_lines(axes, groups.index.map(short))
        axes.set_xlabel(name)
    grid[1].tick_params(labelleft=grid[1].get_subplotspec().is_first_col())  # type: ignore[union-attr]
    caption = "The line is the headline score."
    if len(groups) < len(run.group_scores):
        caption += f" Of {len(run.group_scores):,}, the {len(groups)} most tested are shown."
    yield ReportFigure("scores_by_group", "Scores by group", caption, figure, columns=[])
