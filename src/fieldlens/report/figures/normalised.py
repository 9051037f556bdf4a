"""Weather normalisation: the series, its years, its trend and the change after a date."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fieldlens.analyses.normalise import Normalise
from fieldlens.analyses.normalise.blocks import AFTER
from fieldlens.analyses.normalise.series import NORMALISED, OBSERVED, WEATHER
from fieldlens.data.dataset import GROUP, TIME
from fieldlens.report.dates import broken, date_ticks
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.marks import legend_above, name_panel, shared_legend, short, zero_line
from fieldlens.report.palette import BLUE, GREY, ORANGE, RED, SKY
from fieldlens.report.style import ReportFigure, ReportTable, label, panel, panels
from fieldlens.store.run import Run
from fieldlens.store.table_names import NETWORK

PALE = "#B5B5B5"
MOST_PANELS, MOST_LINES = 12, 40


@dataclass(frozen=True)
class _Chosen:
    kind: str | None = None  # a user's own analysis has none


def _table(run: Run, name: str) -> pd.DataFrame | None:
    """None under any other analysis: a user's own may have a table of the same name."""
    return run.table(name) if run.options("analysis", _Chosen).kind == "normalise" else None


def _overall(name: str) -> Callable[[Run], pd.DataFrame | None]:
    """Reads the table of all groups as one, or of the only group."""
    return lambda run: _table(run, NETWORK + name if NETWORK + "trend" in run.tables else name)


def _finished(run: Run, name: str, title: str, caption: str, figure: Figure) -> ReportFigure:
    """A figure of overall tables, whose first panel has the legend and shows the target."""
    axes = figure.axes[0]
    axes.set_ylabel(axes.get_ylabel() or label(run, run.target))
    legend_above(axes)
    caption += " All groups are taken as one." if NETWORK + "trend" in run.tables else ""
    return ReportFigure(name, title, caption, figure, [TIME, run.target])


def _time_axis(run: Run, axes: Axes) -> None:
    date_ticks(axes.xaxis)
    for date in run.options("analysis", Normalise).dates:
        axes.axvline(date, color=GREY, linewidth=0.8, linestyle=":")


def _series(run: Run, axes: Axes, blocks: pd.DataFrame) -> None:
    blocks = broken(blocks)
    for name, colour, width in [(OBSERVED, PALE, 0.8), (NORMALISED, BLUE, 1.4)]:
        axes.plot(blocks[TIME], blocks[name], ".-", color=colour, lw=width, ms=width, label=name)
    _time_axis(run, axes)


@needs(_overall("trend_blocks"))
def series(run: Run, blocks: pd.DataFrame) -> Drawings:
    figure, (top, bottom) = panels(2, columns=1, width=8, height=2.5)
    bottom.sharex(top)
    _series(run, top, blocks)
    colours = [RED if part > 0 else SKY for part in blocks[WEATHER]]
    bottom.vlines(blocks[TIME], 0, blocks[WEATHER], colours, linewidth=min(400 / len(blocks), 8))
    bottom.set_ylabel(f"due to weather:\n{label(run, run.target)}")
    zero_line(bottom)
    _time_axis(run, bottom)
    caption = (
        "Above, the target as measured, and in the weather that is usual for its season and time "
        "of day. Below, what the actual weather added. Means of blocks of time."
    )
    yield _finished(run, "normalised", "Without the weather", caption, figure)


@needs(_overall("trend_blocks"))
def trend(run: Run, blocks: pd.DataFrame) -> Drawings:
    if "trend" not in blocks:
        return
    figure, axes = panel(8, 3.4)
    axes.plot(blocks[TIME], blocks["adjusted"], ".", color=PALE, label="without weather and season")
    for number, (_, own) in enumerate(blocks.groupby("period")):
        axes.plot(own[TIME], own["trend"], color=BLUE, label=None if number else "Theil-Sen trend")
    if "business_as_usual" in blocks:
        own = blocks[blocks["period"] <= AFTER]
        axes.plot(
            own[TIME], own["business_as_usual"], "--", color=ORANGE, label="business as usual"
        )
    _time_axis(run, axes)
    caption = (
        "Each point is a block of time, as measured, less the parts due to weather and season. "
        "What the model cannot explain stays in, and sets the interval."
    )
    yield _finished(run, "trend", "The trend", caption, figure)


@needs(_overall("placebos"), _overall("change"))
def placebos(run: Run, table: pd.DataFrame, real: pd.DataFrame) -> Drawings:
    figure, axes = panel(6, 3.2, ylabel=f"change in {label(run, run.target)}")
    axes.plot(table[TIME], table["change"], "o", color=PALE, ms=4, label="placebo dates")
    date, margin = run.options("analysis", Normalise).dates[:1], real["high"] - real["change"]
    axes.errorbar(date, real["change"], margin, fmt="o", color=RED, label="the date, 95% interval")
    zero_line(axes)
    _time_axis(run, axes)
    caption = (
        "The change against business as usual, and the same estimate at earlier dates, scaled to "
        "the real date's length of history and of period."
    )
    yield _finished(run, "placebos", "The change", caption, figure)


@needs(_overall("yearly"))
def years(run: Run, table: pd.DataFrame) -> Drawings:
    if len(table) < 2:
        return
    figure, axes = panel(6, 3.2, xlabel="year")
    whole, partial = table.mask(table["partial"]), table[table["partial"]]
    for name, colour in [(OBSERVED, GREY), (NORMALISED, BLUE)]:
        axes.plot(table["year"], whole[name], "o-", color=colour, label=name)
        hollow = "partial year" if name == NORMALISED and len(partial) else None
        axes.plot(partial["year"], partial[name], "o", color=colour, mfc="none", label=hollow)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.ticklabel_format(axis="x", useOffset=False)
    caption = "A partial year lacks some seasons or days, so do not compare it."
    yield _finished(run, "yearly_means", "Each year's mean", caption, figure)


def groups(run: Run) -> Drawings:
    trends, blocks = _table(run, "trend"), _table(run, "trend_blocks")
    if trends is None or blocks is None or len(trends) < 2:
        return
    columns, names = [TIME, GROUP, run.target], trends[GROUP][:MOST_PANELS]
    figure, all_axes = panels(len(names), width=3.4, height=2.1)
    for axes, name in zip(all_axes, names, strict=True):
        _series(run, axes, blocks[blocks[GROUP] == name])
        axes.set_title(short(name))
    figure.supylabel(label(run, run.target), fontsize="medium")
    shared_legend(all_axes[0])
    caption = f"Means of blocks of time, for {len(names)} of {len(trends)} groups."
    yield ReportFigure("normalised_groups", "Each group's series", caption, figure, columns)

    shown = trends.dropna(subset="slope").head(MOST_LINES).sort_values("slope")
    if shown.empty:
        return
    xlabel = f"change in {label(run, run.target)} a year"
    figure, axes = name_panel(map(short, shown[GROUP]), xlabel)
    lines = range(len(shown))
    margin = [shown["slope"] - shown["low"], shown["high"] - shown["slope"]]
    axes.errorbar(shown["slope"], lines, xerr=margin, fmt="o", label="normalised, 95% interval")
    axes.plot(shown["observed_slope"], lines, "x", color=GREY, label="as measured")
    zero_line(axes, upright=True)
    legend_above(axes)
    caption = f"Theil-Sen slopes, for {len(shown)} of {len(trends)} groups."
    yield ReportFigure("trend_groups", "Each group's trend", caption, figure, columns)


def tables(run: Run) -> Drawings:
    target = label(run, run.target)
    described = {
        "trend": ("Trend", f"The change in {target} a year, with its 95% interval."),
        "change": ("Change", f"In {target}, against business as usual, with its 95% interval."),
        "yearly": ("Years", f"Means of {target}. The column weather is the part due to it."),
    }
    for name, (title, caption) in described.items():
        if (table := _table(run, name)) is not None:
            if (network := run.table(NETWORK + name)) is not None:
                table = pd.concat([network, table])
            if "year" in table:
                table = table.astype({"year": str})
            yield ReportTable(title, caption, table.rename(columns=lambda it: it.replace("_", " ")))
