"""One row's prediction, built up from the average, beside the value that was observed."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fieldlens.analyses.one_row import RowExplanation
from fieldlens.data.dataset import GROUP, NO_GROUP, TIME, local_times
from fieldlens.data.transforms import FORWARD
from fieldlens.report.figures.explained import output_scale, title
from fieldlens.report.figures.marks import name_lines, short
from fieldlens.report.palette import BLUE, GREEN, GREY, RED
from fieldlens.report.style import ROW, ReportFigure, panel
from fieldlens.store.attributions import meaning
from fieldlens.store.run import Run

MOST_FEATURES = 9


def where(run: Run, row: int) -> str:
    """The row's number, with its group and time if it has them."""
    context = run.context.loc[[row]]
    parts = [f"Row {row}"]
    if (group := str(context[GROUP].iloc[0])) != NO_GROUP:
        parts.append(short(group))
    if TIME in context:
        parts.append(f"{local_times(context).iloc[0]:%Y-%m-%d %H:%M:%S}".removesuffix(":00"))
    return ", ".join(parts)


def largest_effects(run: Run, found: RowExplanation, most: int = MOST_FEATURES) -> pd.Series:
    """The largest effects first, each under its feature and that feature's value."""
    effects = found.effects.sort_values(key=abs, ascending=False).head(most)
    values = run.rows.loc[[found.row]]
    stored = effects.index.intersection(values.columns)  # a drift's second model adds the time
    return effects.rename({it: f"{short(it)} = {_text(values[it].iloc[0])}" for it in stored})


def waterfall_of(run: Run, found: RowExplanation, name: str, why: str) -> ReportFigure:
    """`why` starts the caption, and says how the row was chosen."""
    steps = largest_effects(run, found)
    if rest := len(found.effects) - len(steps):
        steps[f"{rest} more"] = found.effects.sum() - steps.sum()
    ends = found.base + steps[::-1].cumsum()[::-1]
    figure, axes = panel(6.5, 1.6 + 0.3 * len(steps))
    axes.use_sticky_edges = False
    colours = np.where(steps > 0, RED, BLUE)
    axes.barh(range(len(steps)), steps, 0.65, ends - steps, color=colours)
    white = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}  # lines pass behind
    for line, (step, end) in enumerate(zip(steps, ends, strict=True)):
        # Always on the right, where it cannot run into the names.
        size, right = f"{step:+.3g}".replace("-", "−"), (max(end, end - step), line)
        axes.annotate(
            size, right, (3, 0), textcoords="offset points", va="center", size="small", bbox=white
        )
    _mark(axes, "average", found.base, GREY, "--")
    _mark(axes, "predicted", found.output, "black", "-")
    if meaning(run, found.method).output == "mean":
        observed = FORWARD[run.settings.dataset.transform](run.rows[run.target][found.row])
        _mark(axes, "observed", float(observed), GREEN, "-")
    name_lines(axes, steps.index)
    low, high = axes.get_xlim()
    axes.set_xlim(low, high + 0.2 * (high - low))
    axes.set(xlabel=output_scale(run, found.method), title=where(run, found.row))
    figure.legend(loc="outside lower center", ncols=3)
    caption = f"{why} From the average output, each feature adds its part, bottom to top."
    columns = [ROW, run.target, *found.effects.abs().nlargest(MOST_FEATURES).index]
    return ReportFigure(name, f"One row: {title(found.method)}", caption, figure, columns)


def _mark(axes: Axes, name: str, value: float, colour: str, dashes: str) -> None:
    text = f"{name} {value:.4g}".replace("-", "−")
    axes.axvline(value, color=colour, lw=1, ls=dashes, label=text, zorder=0.9)


def _text(value: object) -> str:
    if pd.isna(value):
        return "missing"
    if not isinstance(value, float):
        return short(value, 20)
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e9 else f"{value:.5g}"
