"""Parts of a panel that many figures draw alike."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from fieldlens.core import Floats
from fieldlens.data.dataset import NO_GROUP
from fieldlens.report.palette import DIVERGING, GREY
from fieldlens.report.style import Look, label, named, panel
from fieldlens.store.run import Run

LONGEST_NAME = 30
FEW_TICKS: dict[str, Any] = {"nbins": 6, "steps": [1, 2, 5, 10]}  # and no month 2.5
MOST_LEVELS = 16  # of a category, along an axis


def short(name: object, most: int = LONGEST_NAME) -> str:
    """A name for a tight place. The user's own label for it is never cut."""
    text = named(name)
    if len(text) <= most or Look.current().labels.is_in(text):
        return text
    return f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def group_title(group: str) -> str:
    return "" if group == NO_GROUP else short(group)


def survey_name(group: str, transmitter: str) -> str:
    return ", ".join(name for name in dict.fromkeys([group, transmitter]) if name != NO_GROUP)


def name_lines(axes: Axes, names: Iterable[str]) -> None:
    """Give the panel a line for each name. They are at 0, 1, 2 and so on, from the top down."""
    texts = list(names)
    axes.set_yticks(range(len(texts)), texts)
    axes.set_ylim(len(texts) - 0.4, -0.6)
    axes.grid(axis="x")


def name_panel(names: Iterable[str], xlabel: str, spacing: float = 0.25) -> tuple[Figure, Axes]:
    """A figure of `name_lines`, which are `spacing` inches apart."""
    texts = list(names)
    figure, axes = panel(6.5, 1.2 + spacing * len(texts), xlabel=xlabel)
    name_lines(axes, texts)
    return figure, axes


def bars(axes: Axes, values: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """Horizontal bars: a cluster for each line, from the top down, and a bar for each column."""
    height = 0.8 / values.shape[1]
    places = np.arange(len(values))
    for index, name in enumerate(values):
        offset = (index + 0.5) * height - 0.4
        axes.barh(places + offset, values[name], height, color=colours[name], label=name)
    name_lines(axes, values.index)
    if values.shape[1] > 1:
        legend_above(axes)


def level_ticks(axis: Axis, places: Iterable[float], levels: Iterable[object]) -> None:
    names, rotation = [short(level, 14) for level in levels], 90 * isinstance(axis, XAxis)
    axis.set_ticks(list(places), names, rotation=rotation)


def along(
    run: Run, axis: Axis, values: pd.Series, levels: pd.Index | None = None, longest: int = 30
) -> Floats:
    """Where a column's values lie along this axis, which is given its label and its ticks.

    A category's are spread around their `levels`, by default its commonest. Any others are NaN.
    """
    axis.set_label_text(short(label(run, str(values.name)), longest))
    if pd.api.types.is_numeric_dtype(values):
        axis.set_major_locator(MaxNLocator(**FEW_TICKS))
        return values.to_numpy(dtype=float)
    if levels is None:
        levels = values.value_counts().head(MOST_LEVELS).index.sort_values()
    level_ticks(axis, range(len(levels)), levels)
    codes = levels.get_indexer(values)
    jitter = np.random.default_rng(isinstance(axis, YAxis)).uniform(-0.3, 0.3, len(values))
    return np.where(codes >= 0, codes + jitter, np.nan)


def legend_above(axes: Axes, **look: Any) -> None:
    """The panel's own legend, in one row above it."""
    count = len(axes.get_legend_handles_labels()[0])
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=count, borderpad=0, **look)


def shared_legend(axes: Axes, **look: Any) -> Legend:
    """This panel's legend, above the whole figure."""
    handles, names = axes.get_legend_handles_labels()
    return axes.figure.legend(handles, names, loc="outside upper right", ncols=4, **look)


def legend_below(figure: Figure, keys: Mapping[str, Artist], inches: float, **look: Any) -> None:
    """The figure grows by `inches` to hold it."""
    figure.legend(keys.values(), keys, loc="outside lower center", **look)
    figure.set_figheight(figure.get_figheight() + inches)


def zero_line(axes: Axes, upright: bool = False) -> None:
    (axes.axvline if upright else axes.axhline)(0, color=GREY, linewidth=0.8)


def diverging(effects: ArrayLike, clipped: float = 0.02) -> dict[str, Any]:
    """The `cmap` and `norm` for values of either sign. A few extreme ones do not set the scale."""
    limit = pd.Series(np.ravel(effects)).abs().quantile(1 - clipped) or 1
    return {"cmap": DIVERGING, "norm": Normalize(-limit, limit)}


def colour_bar_above(axes: Axes, points: PathCollection, name: str) -> None:
    """Beside the panel, its name would seem to label the next one."""
    axes.figure.colorbar(points, ax=axes, label=name, location="top", aspect=30)
