"""Which features matter, according to each run and explainer on the same folds."""

import re
from collections.abc import Sequence
from textwrap import wrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fieldlens.evaluate import agreement
from fieldlens.report.comparison.entries import Entry, run_names
from fieldlens.report.figures import Drawings
from fieldlens.report.figures.explained import title
from fieldlens.report.figures.marks import short
from fieldlens.report.style import ReportFigure, ReportTable, panel

MOST_FEATURES, MOST_COLUMNS = 20, 12  # in the heat map
RULE = (
    "A feature is strong (5) with at least half of the leading feature's mean importance, and "
    "each halving takes it a level down, to weak (1) below a sixteenth. Consistency is 5 less "
    "the range of a feature's levels. A blank: the run does not have that feature."
)


def drawings(where: str, entries: Sequence[Entry]) -> Drawings:
    shares = _shares(entries)
    if shares.shape[1] < 2:
        return
    levels = agreement.levels(shares)
    yield _heat_map(where, levels)
    words = levels.map(lambda level: agreement.LEVELS[int(level) - 1], na_action="ignore")
    words["consistency"] = agreement.consistency(levels).map(
        dict(enumerate(agreement.CONSISTENCY, start=1))
    )
    caption = "The heat map's levels in words, for every feature. A dash: the run does not have it."
    yield ReportTable(f"Importance levels: {where}", caption, words.reset_index(names="feature"))
    yield ReportTable(
        f"Rank correlations: {where}",
        "Spearman's ρ between two orders of the features by importance, over the features that "
        "both have: 1 is the same order, and 0 is no relation.",
        agreement.rank_correlations(shares).round(2).reset_index(names="run and explainer"),
    )


def _shares(entries: Sequence[Entry]) -> pd.DataFrame:
    explained = [entry for entry in entries if not entry.shares.empty]
    names = run_names(explained)
    shares = pd.DataFrame(
        {
            f"{name}: {title(str(method))}": column
            for entry, name in zip(explained, names, strict=True)
            for method, column in entry.shares.items()
        }
    )
    return shares.loc[shares.fillna(0).mean(axis=1).sort_values(ascending=False).index]


def _heat_map(where: str, levels: pd.DataFrame) -> ReportFigure:
    shown = levels.iloc[:MOST_FEATURES, :MOST_COLUMNS]
    n_features, n_columns = shown.shape
    headings = [_lines(name) for name in shown.columns]
    longest = max(len(line) for lines in headings for line in lines)
    width = 2.2 + (n_columns + 1) * max(0.8, 0.07 * longest)
    figure, axes = panel(width, 0.3 + 0.15 * max(map(len, headings)) + 0.27 * n_features)
    _tiles(axes, shown, 0, "Blues")
    consistency = agreement.consistency(levels)[shown.index]
    _tiles(axes, consistency.to_frame(), n_columns + 0.2, "Greens")
    labels = [*map("\n".join, headings), "consistency"]
    axes.set_xticks([*range(n_columns), n_columns + 0.2], labels, fontsize=8)
    axes.set_yticks(range(n_features), map(short, shown.index))
    axes.set_ylim(n_features - 0.5, -0.5)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    caption = RULE
    if shown.shape != levels.shape:
        caption += (
            f" Drawn are {n_features} of {len(levels)} features and {n_columns} of "
            f"{levels.shape[1]} columns; the table has the rest."
        )
    return ReportFigure("agreement", f"Agreement on the features: {where}", caption, figure)


def _lines(heading: str) -> list[str]:
    return [line for part in re.split("[,:] |(?<==)", heading) for line in wrap(part, 16)]


def _tiles(axes: Axes, levels: pd.DataFrame, left: float, colours: str) -> None:
    values = levels.to_numpy(dtype=float)
    x, y = left + np.arange(values.shape[1] + 1) - 0.5, np.arange(len(values) + 1) - 0.5
    axes.pcolormesh(x, y, values, cmap=colours, vmin=0.5, vmax=5.5, edgecolors="white")
    for row, column in np.argwhere(~np.isnan(values)):
        level = values[row, column]
        ink = "white" if level > 3 else "black"
        text = f"{level:.0f}"
        axes.text(left + column, row, text, color=ink, ha="center", va="center", in_layout=False)
