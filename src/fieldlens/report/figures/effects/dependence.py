"""Dependence plots: each row's attribution against the value of its feature."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fieldlens.core import Floats
from fieldlens.errors import match_name
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.explained import fitted_scale, main_attributions, rows_of
from fieldlens.report.figures.marks import MOST_LEVELS, along, colour_bar_above, short, zero_line
from fieldlens.report.options import ReportOptions
from fieldlens.report.style import ReportFigure, label, panels, thinned
from fieldlens.store.run import Run

TOP_DEPENDENCE, MOST_DEPENDENCE = 3, 12
FEW_POINTS = 500


@needs(main_attributions)
def dependence(run: Run, main: tuple[str, pd.DataFrame]) -> Drawings:
    method, attributions = main
    # Scattered places have no order to plot against: they get a map.
    places = run.rows[attributions.columns.difference(run.features)]
    sizes = attributions.drop(columns=places.columns[places.nunique() > MOST_LEVELS]).abs().mean()
    features = list(sizes.nlargest(TOP_DEPENDENCE).index)
    if named := run.options("report", ReportOptions).dependence:
        features = [
            match_name(one, attributions.columns, "report.dependence", "feature") for one in named
        ]
    if not (features := [one for one in features if one in sizes][:MOST_DEPENDENCE]):
        return
    shown = thinned(attributions)[features]
    values = rows_of(run.rows[attributions.columns], shown)
    ranks = values.select_dtypes("number").rank()
    figure, all_axes = panels(len(features), height=3.4)
    drawn = list(features)
    for axes, feature in zip(all_axes, features, strict=True):
        zero_line(axes)
        if feature not in ranks:
            _strips(run, axes, values[feature], shown[feature])
            continue
        x, y = along(run, axes.xaxis, values[feature], longest=40), shown[feature]
        size = 6 if len(x) > FEW_POINTS else 16
        if (partner := _partner(ranks, feature)) is None:
            axes.scatter(x, y, s=size, linewidths=0)
        else:
            _coloured(run, axes, x, y, values[partner], size)
            drawn.append(partner)
    figure.supylabel(f"{method}, {fitted_scale(run)}", fontsize="medium")
    caption = (
        "Each point is a held-out row, from any group: the feature's measured value, and its part "
        "in the prediction. The colour is the other feature with the strongest rank correlation. "
        "Colours that separate vertically at one value suggest that the two interact."
    )
    yield ReportFigure("dependence", f"{method} dependence", caption, figure, columns=drawn)


def _partner(ranks: pd.DataFrame, feature: str) -> str | None:
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant has no correlation
        strength = ranks.corrwith(ranks[feature]).drop(feature).abs().dropna()
    return strength.idxmax() if len(strength) else None


def _coloured(run: Run, axes: Axes, x: Floats, y: pd.Series, colour: pd.Series, size: int) -> None:
    gaps = colour.isna()
    axes.scatter(x[gaps], y[gaps], s=size, color="lightgrey", linewidths=0)
    low, high = colour.quantile([0.02, 0.98])
    points = axes.scatter(x, y, s=size, c=colour, vmin=low, vmax=high, linewidths=0)
    colour_bar_above(axes, points, short(label(run, str(colour.name))))


def _strips(run: Run, axes: Axes, levels: pd.Series, y: pd.Series) -> None:
    levels = levels.astype(str).fillna("missing")
    common = levels.value_counts().head(MOST_LEVELS).index
    order = y.groupby(levels).mean()[common].sort_values().index
    x, is_shown = along(run, axes.xaxis, levels, order, longest=40), levels.isin(order)
    axes.scatter(x[is_shown], y[is_shown], s=5, alpha=0.5, linewidths=0)
