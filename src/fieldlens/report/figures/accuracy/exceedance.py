"""Whether the probabilities of exceeding the threshold can be believed, and acted on."""

import numpy as np
import pandas as pd

from fieldlens.evaluate.formulas import Errors
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.palette import BLUE, GREY
from fieldlens.report.style import ReportFigure, ReportTable, label, panels
from fieldlens.store.run import Run

EDGES = np.linspace(0, 1, 11)
LEAST_BIN_ROWS = 10
ALERTS_FROM = (0.1, 0.3, 0.5, 0.7, 0.9)


def _event(run: Run) -> str:
    return f"{label(run, run.target)} above {run.settings.threshold:g}"


def _scored(run: Run) -> pd.DataFrame | None:
    return run.predictions.dropna(subset="p_exceed") if "p_exceed" in run.predictions else None


@needs(_scored)
def reliability(run: Run, rows: pd.DataFrame) -> Drawings:
    bins = rows.groupby(np.digitize(rows["p_exceed"], EDGES[1:-1]))
    means = bins[["p_exceed", "exceeded"]].mean()[bins.size() >= LEAST_BIN_ROWS]
    figure, (curve, counts) = panels(2, width=3.6, height=3.4)
    curve.plot([0, 1], [0, 1], color=GREY, lw=1)
    curve.plot(means["p_exceed"], means["exceeded"], "o-", color=BLUE, ms=4, clip_on=False)
    curve.set(xlim=(0, 1), ylim=(0, 1), xlabel="Predicted probability", ylabel="Observed share")
    counts.hist(rows["p_exceed"], list(EDGES), color=BLUE, rwidth=0.9)
    counts.set(xlim=(0, 1), xlabel="Predicted probability", ylabel="Held-out rows")
    caption = (
        f"How often {_event(run)} occurred among the held-out rows that were given each "
        "probability. On the line, the probabilities mean what they say. A point needs "
        f"{LEAST_BIN_ROWS} rows."
    )
    yield ReportFigure("reliability", "Reliability", caption, figure, columns=[])


@needs(_scored)
def alerts(run: Run, rows: pd.DataFrame) -> Drawings:
    lines = [
        {"alert from a probability of": least, **Errors(rows).alerts(least)}
        for least in ALERTS_FROM
    ]
    caption = (
        f"What an alert for {_event(run)} would have done on the held-out rows, "
        f"{rows['exceeded'].mean():.1%} of which exceeded. A lower probability misses fewer, and "
        "raises more false alarms."
    )
    yield ReportTable("Hits and false alarms", caption, pd.DataFrame(lines))
