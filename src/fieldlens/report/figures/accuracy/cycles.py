"""Held-out predictions against the clock and the calendar."""

import calendar

import pandas as pd

from fieldlens.data.dataset import TIME
from fieldlens.evaluate.drift import by_period
from fieldlens.report.dates import date_ticks
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.accuracy.overview import timed_predictions
from fieldlens.report.figures.marks import legend_above, shared_legend, zero_line
from fieldlens.report.palette import BLUE, ORANGE, RED
from fieldlens.report.style import ReportFigure, label, panel, panels
from fieldlens.store.run import Run

LEAST_ROWS, LEAST_TURNS = 5, 2  # for a point, and of the cycle
# Each cycle's name: its part of a date, the fewest parts to draw, its length, and its ticks.
CYCLES = {
    "Hour of day": ("hour", 4, "1D", {hour: str(hour) for hour in range(0, 24, 6)}),
    "Day of week": ("day_of_week", 5, "7D", dict(enumerate(calendar.day_abbr))),
    "Month": ("month", 4, "45D", {month: calendar.month_abbr[month][0] for month in range(1, 13)}),
}


def _timed(run: Run) -> pd.DataFrame | None:
    """The held-out rows with their times, unless they are a survey, whose times are its route."""
    return None if run.manifest.split.kind in ("spatial_block", "knndm") else timed_predictions(run)


@needs(_timed)
def cycles(run: Run, rows: pd.DataFrame) -> Drawings:
    span, means = rows[TIME].max() - rows[TIME].min(), {}
    step = rows[TIME].drop_duplicates().sort_values().diff().median()
    for name, (part, fewest, length, _) in CYCLES.items():
        grouped = rows.groupby(getattr(rows[TIME].dt, part))[["observed", "predicted"]]
        own = grouped.mean()[grouped.size() >= LEAST_ROWS]
        if len(own) >= fewest and step < pd.Timedelta(length) <= span / LEAST_TURNS:
            means[name] = own.reindex(range(own.index.min(), own.index.max() + 1))
    if not means:
        return
    figure, grid = panels(len(means), width=3.0, height=2.9)
    for axes, (name, own) in zip(grid, means.items(), strict=True):
        axes.set_xticks(*map(list, zip(*CYCLES[name][3].items(), strict=True)))
        for column, colour in {"observed": BLUE, "predicted": ORANGE}.items():
            axes.plot(own.index, own[column], "o-", ms=3, color=colour, label=column)
        axes.set_xlabel(name)
    grid[0].set_ylabel(label(run, run.target))
    shared_legend(grid[0])
    caption = "Means of the held-out rows of all groups, on the data's own clock."
    columns = [TIME, run.target]
    yield ReportFigure("cycles", "Daily, weekly and yearly cycles", caption, figure, columns)


@needs(_timed)
def drift(run: Run, rows: pd.DataFrame) -> Drawings:
    if not (found := by_period(rows["predicted"] - rows["observed"], rows[TIME])):
        return
    period, table = found
    figure, axes = panel(6.4, 3.0)
    zero_line(axes)
    axes.plot(table.index, table["rmse"], "o-", ms=3, color=BLUE, label="RMSE")
    axes.plot(table.index, table["bias"], "o-", ms=3, color=RED, label="bias")
    date_ticks(axes.xaxis)
    axes.set(xlabel=f"Start of the {period}", ylabel=f"Error in {label(run, run.target)}")
    legend_above(axes)
    caption = (
        f"The error in each {period} of the test period. The bias is predicted less observed: one "
        "that keeps moving away from zero means that the model, or a sensor, is drifting."
    )
    yield ReportFigure("drift", f"Bias and error by {period}", caption, figure, columns=[TIME])
