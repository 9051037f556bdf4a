"""SHAP interaction values: which pairs of features act together, and how."""

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.explained import PAIR, fitted_scale
from fieldlens.report.figures.marks import along, colour_bar_above, diverging, short
from fieldlens.report.palette import NO_DATA
from fieldlens.report.style import ROW, ReportFigure, panel, panels, thinned
from fieldlens.store.attributions import LOG_SIGMA
from fieldlens.store.run import Run

MOST_FEATURES, MOST_PAIRS = 12, 3


@needs("interactions")
def interactions(run: Run, sizes: pd.DataFrame) -> Drawings:
    rows = run.table("interaction_rows")
    for output, lines in sizes[sizes["feature"] != sizes["other"]].groupby("output"):
        is_mean = output == "mean"
        suffix, scale = ("", fitted_scale(run)) if is_mean else (LOG_SIGMA, str(output))
        of = "" if is_mean else f" for {output}"
        strength = lines.groupby(PAIR)["mean_abs"].mean()
        caption = (
            "How much of the prediction belongs to two features together and to neither alone: "
            "the mean size of their SHAP interaction value over held-out rows. Each of the two "
            "is credited with this much, so their joint effect is twice it."
        )
        heat_map = _heat_map(strength, scale)
        yield ReportFigure(
            f"interactions{suffix}", f"SHAP interactions{of}", caption, heat_map, columns=[]
        )
        if rows is not None and len(own := rows[rows["output"] == output]):
            caption = (
                "Each point is a held-out row, placed by its two features. Red is where the pair "
                "together raises the output beyond their separate effects, blue where it lowers it."
            )
            figure = _pairs(run, own, strength, scale)
            title, columns = f"The strongest pairs{of}", [ROW, *np.unique(own[PAIR])]
            yield ReportFigure(f"interaction_pairs{suffix}", title, caption, figure, columns)


def _heat_map(strength: pd.Series, scale: str) -> Figure:
    matrix = strength.unstack()
    matrix = matrix.combine_first(matrix.T)
    top = matrix.max().nlargest(MOST_FEATURES).index
    lower = matrix.loc[top, top].where(np.tri(len(top), k=-1, dtype=bool)).iloc[1:, :-1]
    figure, axes = panel(3.2 + 0.32 * len(top), 2 + 0.32 * len(top))
    image = axes.imshow(lower, cmap="Blues", norm=PowerNorm(0.5, vmin=0))
    axes.set_xticks(range(len(lower)), map(short, lower.columns), rotation=45, ha="right")
    axes.set_yticks(range(len(lower)), map(short, lower.index))
    figure.colorbar(image, ax=axes, label=f"mean |interaction|, {scale}", shrink=0.8)
    return figure


def _pairs(run: Run, rows: pd.DataFrame, strength: pd.Series, scale: str) -> Figure:
    by_pair = rows.groupby(PAIR)
    strongest = strength.reindex(by_pair.size().index).nlargest(MOST_PAIRS).index
    figure, all_axes = panels(len(strongest), height=3.6)
    for axes, pair in zip(all_axes, strongest, strict=True):
        lines = thinned(by_pair.get_group(pair))
        values = run.rows.loc[lines["row"], list(pair)]
        x, y = along(run, axes.xaxis, values[pair[0]]), along(run, axes.yaxis, values[pair[1]])
        axes.set_facecolor(NO_DATA)
        points = axes.scatter(x, y, c=lines["value"], s=7, lw=0, **diverging(lines["value"]))
        colour_bar_above(axes, points, f"interaction, {scale}")
    return figure
