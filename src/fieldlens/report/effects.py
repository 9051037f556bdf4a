"""How the prediction depends on each feature: dependence plots, effect curves, and gain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pandas.api.types import is_numeric_dtype

from fieldlens.errors import match_name
from fieldlens.evaluate.attributions import UNIT
from fieldlens.evaluate.scorecard.agreement import shares
from fieldlens.report import effects_interactions, effects_time
from fieldlens.report.explained import (
    FEW_TICKS,
    bars,
    colour_bar,
    fitted_scale,
    main_attributions,
    name_lines,
    rows_of,
    short,
    stored_importance,
    title,
)
from fieldlens.report.style import BLUE, GREY, ORANGE, SKY, Plate, label, panel, panels, thinned
from fieldlens.store.run import Run

TOP_DEPENDENCE, MOST_DEPENDENCE = 3, 12
MOST_CURVES, MOST_THIN_LINES, MOST_LEVELS, MOST_BARS = 9, 24, 16, 15
CURVE_POINTS, FEW_POINTS = 200, 500


def dependence(run: Run) -> Iterator[Plate]:
    if not (main := main_attributions(run)):
        return
    method, attributions = main
    features = list(attributions.abs().mean().nlargest(TOP_DEPENDENCE).index)
    if named := run.config["report"]["dependence"]:
        features = [match_name(one, run.features, "report.dependence", "feature") for one in named]
    features = features[:MOST_DEPENDENCE]
    shown = thinned(attributions)[features]
    values = rows_of(run.rows[run.features], shown)
    ranks = values.select_dtypes("number").rank()
    figure, all_axes = panels(len(features), height=3.4)
    for axes, feature in zip(all_axes, features, strict=True):
        if feature in ranks:
            partner = _partner(ranks, feature)
            colour = None if partner is None else values[partner]
            _scatter(run, axes, values[feature], shown[feature], colour)
        else:
            _strips(axes, values[feature], shown[feature])
        axes.set_xlabel(short(label(run, feature), 40))
    figure.supylabel(f"{method}, {fitted_scale(run)}", fontsize="medium")
    caption = (
        "Each point is a held-out row, from any group: the feature's measured value, and its part "
        "in the prediction. The colour is the other feature with the strongest rank correlation. "
        "Colours that separate vertically at one value suggest that the two interact."
    )
    yield Plate("dependence", f"{method} dependence", caption, figure)


def _partner(ranks: pd.DataFrame, feature: str) -> str | None:
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant has no correlation
        strength = ranks.corrwith(ranks[feature]).drop(feature).abs().dropna()
    return strength.idxmax() if len(strength) else None


def _scatter(run: Run, axes: Axes, x: pd.Series, y: pd.Series, colour: pd.Series | None) -> None:
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.locator_params(axis="x", **FEW_TICKS)
    size = 6 if len(x) > FEW_POINTS else 16
    if colour is None:
        axes.scatter(x, y, s=size, linewidths=0)
        return
    gaps = colour.isna()
    axes.scatter(x[gaps], y[gaps], s=size, color="lightgrey", linewidths=0)
    low, high = colour.quantile([0.02, 0.98])
    points = axes.scatter(x, y, s=size, c=colour, vmin=low, vmax=high, linewidths=0)
    colour_bar(axes, points, short(label(run, str(colour.name))))


def _strips(axes: Axes, levels: pd.Series, y: pd.Series) -> None:
    levels = levels.astype(str).fillna("missing")
    common = levels.value_counts().head(MOST_LEVELS).index
    order = y.groupby(levels).mean()[common].sort_values().index
    places = order.get_indexer(levels)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(y))
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.scatter((places + jitter)[places >= 0], y[places >= 0], s=5, alpha=0.5, linewidths=0)
    axes.set_xticks(range(len(order)), [short(level, 14) for level in order], rotation=90)


def curves(run: Run) -> Iterator[Plate]:
    if (effects := run.table("effects")) is None:
        return
    for method, lines in effects.groupby("method"):
        sizes = lines.groupby(["feature", *UNIT])["effect"].std().groupby("feature").mean()
        features = sizes.fillna(0).nlargest(MOST_CURVES).index
        figure, all_axes = panels(len(features), height=2.5)
        for axes, feature in zip(all_axes, features, strict=True):
            own = lines[lines["feature"] == feature]
            (_curve if is_numeric_dtype(run.rows[feature]) else _levels)(axes, own)
            axes.set_title(short(label(run, feature), 40))
        figure.supylabel(f"effect on {fitted_scale(run)}", fontsize="medium")
        caption = (
            f"How the prediction moves with each of the {len(features)} features whose effect "
            "varies most; zero is the average. The panels have their own scales."
        )
        if lines.groupby(UNIT).ngroups > 1:
            caption += " Pale marks are single groups or folds, and dark ones their mean."
        yield Plate(f"effects_{method}", f"{title(str(method))} effects", caption, figure)


def _curve(axes: Axes, lines: pd.DataFrame) -> None:
    lines = lines.dropna(subset="value").sort_values("value", kind="stable")
    if lines.empty:
        return
    grid = np.quantile(lines["value"], np.linspace(0, 1, CURVE_POINTS))
    units = [unit for _, unit in lines.groupby(UNIT)]
    for unit in units[:MOST_THIN_LINES]:
        axes.plot(unit["value"], unit["effect"], color=SKY, linewidth=0.7, alpha=0.7)
    each = [np.interp(grid, one["value"], one["effect"], np.nan, np.nan) for one in units]
    # Towards the ends few curves are left, and their mean would jump as each drops out.
    mean = pd.DataFrame(each).dropna(axis=1, thresh=0.75 * len(units)).mean()
    axes.plot(grid[mean.index], mean, color=BLUE, linewidth=1.8)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.locator_params(axis="x", **FEW_TICKS)


def _levels(axes: Axes, lines: pd.DataFrame) -> None:
    means = lines.groupby("level")["effect"].mean()
    means = means[means.abs().nlargest(MOST_LEVELS).index].sort_values(ascending=False)
    shown = thinned(lines[lines["level"].isin(means.index)])
    axes.scatter(shown["effect"], means.index.get_indexer(shown["level"]), s=8, color=SKY)
    axes.scatter(means, range(len(means)), s=18, color=BLUE)
    name_lines(axes, means.rename(lambda level: short(level, 16)).index)
    axes.tick_params(axis="y", labelsize="small")
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_xlabel("effect")


def gain_against_shap(run: Run) -> Iterator[Plate]:
    if "shap" not in run.attributions or "gain" not in (importance := stored_importance(run)):
        return
    both = pd.DataFrame({"SHAP": shares(importance["shap"]), "gain": shares(importance["gain"])})
    top = both.loc[both.max(axis=1).nlargest(MOST_BARS).index].sort_values("SHAP", ascending=False)
    figure, axes = panel(6, 1.2 + 0.3 * len(top))
    bars(axes, 100 * top.rename(short), {"SHAP": BLUE, "gain": ORANGE})
    axes.set_xlabel("share of the method's total importance (%)")
    caption = (
        "Gain is how much a feature's splits reduced the training error; SHAP is how far it moves "
        "held-out predictions. Each is normalised to 100% for each group and fold, then averaged. "
        "Gain follows squared error, so it tends to favour the strongest features."
    )
    yield Plate("gain_against_shap", "Gain against SHAP", caption, figure)


DRAWINGS = (
    dependence,
    curves,
    gain_against_shap,
    effects_interactions.interactions,
    effects_time.importance_over_time,
)
