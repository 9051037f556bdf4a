"""What the figures about explainers share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection

from fieldlens.evaluate.attributions import UNIT, explains_spread, on_one_scale
from fieldlens.report.style import GREY, label
from fieldlens.store.run import Run

TITLES = {"shap": "SHAP", "lime": "LIME", "ebm": "EBM", "ale": "ALE"}
LONGEST_NAME = 30
PAIR = ["feature", "other"]  # the columns that name a pair of features in a table
FEW_TICKS: dict[str, Any] = {"nbins": 6, "steps": [1, 2, 5, 10]}  # and no month 2.5


def title(method: str) -> str:
    return TITLES.get(method, method)


def short(name: object, most: int = LONGEST_NAME) -> str:
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def fitted_scale(run: Run) -> str:
    """The target, on the scale of attributions and effects."""
    transform = run.config["dataset"]["transform"]
    return label(run, run.target) if transform == "none" else f"{transform}({run.target})"


def comparable_attributions(run: Run) -> dict[str, pd.DataFrame]:
    """The attributions of the mean prediction, all on SHAP's scale."""
    found = on_one_scale(run.attributions, run.table("lime_conditions"))
    return {method: values for method, values in found.items() if not explains_spread(method)}


def main_attributions(run: Run) -> tuple[str, pd.DataFrame] | None:
    """The title and values of the method whose attributions add up to the prediction, if any."""
    method = next((name for name in ("shap", "ebm") if name in run.attributions), None)
    return (title(method), run.attributions[method]) if method else None


def stored_importance(run: Run) -> dict[str, pd.DataFrame]:
    """For each method that explains the mean: (`group`, `fold`) × features."""
    return {
        str(method): lines.pivot(index=UNIT, columns="feature", values="mean_abs")
        for method, lines in run.importance.groupby("method", sort=False)
        if not explains_spread(method)
    }


def rows_of(frame: pd.DataFrame, attributions: pd.DataFrame) -> pd.DataFrame:
    """The lines of a frame indexed by `row`, lined up with these attributions."""
    return frame.loc[attributions.index.get_level_values("row")].set_axis(attributions.index)


def first_folds(lines: pd.DataFrame) -> pd.DataFrame:
    """Each fold's model has its own grid, so one stands for its group."""
    return lines[lines["fold"] == lines.groupby("group")["fold"].transform("min")]


def bars(axes: Axes, values: pd.DataFrame, colours: Mapping[str, str]) -> None:
    """Horizontal bars: a cluster for each line, from the top down, and a bar for each column."""
    height = 0.8 / values.shape[1]
    places = np.arange(len(values))
    for index, name in enumerate(values):
        offset = (index + 0.5) * height - 0.4
        axes.barh(places + offset, values[name], height, color=colours[name], label=name)
    name_lines(axes, values.index)
    if values.shape[1] > 1:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=values.shape[1])


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)


def colour_limit(effects: pd.Series) -> float:
    """Half the range of a diverging scale, which a few extremes do not take up."""
    return effects.abs().quantile(0.98) or 1


def colour_bar(axes: Axes, points: PathCollection, name: str) -> None:
    """Above the panel: beside it, the name would seem to belong to the next panel's axis."""
    axes.figure.colorbar(points, ax=axes, label=name, location="top", aspect=30)


def name_lines(axes: Axes, names: pd.Index) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x")
