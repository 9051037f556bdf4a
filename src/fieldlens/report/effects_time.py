"""How the features' importance changes with the month, the season and the hour of day."""

import calendar
from collections.abc import Iterator

import pandas as pd

from fieldlens.data.dataset import TIME
from fieldlens.report.explained import main_attributions, rows_of, short
from fieldlens.report.style import BLUE, GREEN, ORANGE, PURPLE, RED, SKY, Plate, panels
from fieldlens.store.run import Run

PALETTE, REST = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY), "#CCCCCC"
FEWEST_ROWS = 10  # in a period that is shown
# Named by their months, which holds in both hemispheres.
SEASONS = ("Dec–Feb", "Mar–May", "Jun–Aug", "Sep–Nov")


def importance_over_time(run: Run) -> Iterator[Plate]:
    if not (main := main_attributions(run)) or TIME not in run.context:
        return
    method, attributions = main
    sizes = attributions.abs()
    top = sizes.mean().nlargest(len(PALETTE)).index
    if not (periods := _periods(sizes, rows_of(run.context, sizes)[TIME])):
        return
    figure, all_axes = panels(len(periods), width=3.6, height=3.3)
    for axes, (name, means) in zip(all_axes, periods.items(), strict=True):
        share = 100 * means.div(means.sum(axis=1), axis=0).fillna(0)
        layers = [
            (short(one), share[one], colour) for one, colour in zip(top, PALETTE, strict=False)
        ]
        if len(top) < sizes.shape[1]:
            layers.append(("all others", share.drop(columns=top).sum(axis=1), REST))
        bottom, handles = 0, []
        for _, height, colour in layers:
            handles.append(axes.bar(range(len(share)), height, 0.9, bottom=bottom, color=colour))
            bottom = bottom + height
        every = 3 if len(share) > 12 else 1
        axes.set_xticks(range(0, len(share), every), share.index[::every], fontsize="small")
        axes.set(xlabel=name, ylim=(0, 100))
    all_axes[0].set_ylabel(f"share of mean |{method}| (%)")
    figure.legend(handles, [name for name, _, _ in layers], loc="outside upper center", ncols=4)
    caption = (
        "Each feature's share of the attributions of the held-out rows in each period, over all "
        f"groups. Only periods with at least {FEWEST_ROWS} explained rows appear, so a temporal "
        "split shows the months of its test period. Hours are on the data's clock, or UTC if it "
        "gave time zones."
    )
    yield Plate("importance_over_time", "Importance over time", caption, figure)


def _periods(sizes: pd.DataFrame, times: pd.Series) -> dict[str, pd.DataFrame]:
    """Mean sizes for each way of dividing time that gives at least two periods."""
    month = times.dt.month
    ways = {
        "month": (month, calendar.month_abbr),
        "season": (month % 12 // 3, SEASONS),
        "hour of day": (times.dt.hour, range(24)),
    }
    periods = {}
    for name, (period, names) in ways.items():
        grouped = sizes.groupby(period)
        means = grouped.mean()[grouped.size() >= FEWEST_ROWS]
        if len(means) > 1:
            periods[name] = means.set_axis([str(names[int(number)]) for number in means.index])
    return periods
