"""Local explanations: the clusters on a map, and why the level changes in each sub-area."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fieldlens.analyses.subareas.contrast import CLUSTER, HIGHER, LOWER
from fieldlens.data.dataset import EASTING, GROUP, NO_GROUP, NORTHING, PLACE, TRANSMITTER
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.explained import fitted_scale, title
from fieldlens.report.figures.marks import bars, short, zero_line
from fieldlens.report.figures.places.cartography import map_panels
from fieldlens.report.palette import BLUE, GREY, RED
from fieldlens.report.style import ReportFigure, ReportTable, label, panel, panels, thinned
from fieldlens.store.attributions import LOG_SIGMA, meaning
from fieldlens.store.run import Run

MOST_TRANSMITTERS, MOST_SUBAREAS, MOST_FEATURES = 3, 6, 8
SIDE_COLOURS = {LOWER: BLUE, HIGHER: RED}


@needs("clusters")
def clusters(run: Run, members: pd.DataFrame) -> Drawings:
    members = _located(run, members)
    largest = members[TRANSMITTER].value_counts().index[:MOST_TRANSMITTERS]
    for number, transmitter in enumerate(largest, start=1):
        rows = members[members[TRANSMITTER] == transmitter]
        figure, (measured, clustered) = map_panels([rows, rows], size=3.8)
        shown = thinned(rows)
        dots = measured.scatter(shown[EASTING], shown[NORTHING], c=shown["observed"], s=7, lw=0)
        figure.colorbar(dots, ax=measured, label=label(run, run.target), shrink=0.8)
        measured.set_title("Measured")
        _draw_clusters(clustered, shown, rows.groupby(CLUSTER)["observed"].mean())
        _mark_subareas(clustered, run, rows)
        yield ReportFigure(
            "clusters" if number == 1 else f"clusters_{number}",
            "Measurements and their clusters" + _of(transmitter),
            "K-means on position and target groups rows of like level that lie together. The "
            "legend gives each cluster's mean. Where clusters meet, the level changes; numbered "
            "squares mark the sub-areas that are explained below.",
            figure,
            columns=[*PLACE, run.target],
        )


@needs("cluster_elbow")
def elbow(run: Run, curves: pd.DataFrame) -> Drawings:
    if curves["clusters"].max() == 1:
        return
    figure, axes = panel(5, 3)
    for _, curve in curves.groupby(TRANSMITTER):
        axes.plot(curve["clusters"], curve["inertia"], color=GREY, marker=".", linewidth=1)
    chosen = curves[curves["clusters"] == curves["chosen"]]
    axes.scatter(chosen["clusters"], chosen["inertia"], s=70, color=RED, label="used", zorder=3)
    axes.set(xlabel="Clusters", ylabel="Share of squared spread within clusters", ylim=(0, 1.05))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    yield ReportFigure(
        "cluster_elbow",
        "Choosing the number of clusters",
        "One curve for each transmitter. Unless subareas.clusters is set, the number used is at "
        "the elbow: the point farthest below the straight line between the curve's ends.",
        figure,
        columns=[],
    )


@needs("subarea_rows")
def subarea_maps(run: Run, members: pd.DataFrame) -> Drawings:
    areas = list(_located(run, members).groupby("subarea"))[:MOST_SUBAREAS]
    figure, maps = map_panels([rows for _, rows in areas], 2 if len(areas) <= 4 else 3, size=2.4)
    for axes, (number, rows) in zip(maps, areas, strict=True):
        for side, colour in SIDE_COLOURS.items():
            shown = thinned(rows[rows[CLUSTER] == side])
            faces = np.where(shown["explained"], colour, "none")
            axes.scatter(shown[EASTING], shown[NORTHING], s=16, c=faces, edgecolors=colour)
        axes.set_title(f"Sub-area {number}")
    yield ReportFigure(
        "subareas",
        "The sub-areas, close up",
        f"Each sub-area's rows fall into a cluster of lower (blue) and of higher (orange) "
        f"{run.target}. Filled rows were held out and explained; the tables and bars use them.",
        figure,
        columns=[*PLACE, run.target],
    )


@needs("subarea_differences")
def accounts(run: Run, differences: pd.DataFrame) -> Drawings:
    names = {
        "subarea": "Sub-area",
        "method": "Method",
        "observed": "Measured difference",
        "explained": "Explained",
        "unexplained": "Unexplained",
        "feature": "Main feature",
        "feature_part": "Its part",
    }
    differences["method"] = differences["method"].map(title)
    yield ReportTable(
        "What accounts for each sub-area's difference",
        f"The higher cluster's mean less the lower one's, in {fitted_scale(run)}. The model "
        "explains the part by which their attributions differ. The rest is what its features do "
        "not capture, such as shadowing, and noise, which clustering by level adds to.",
        differences[list(names)].rename(columns=names),
    )


@needs("subarea_profiles")
def profiles(run: Run, means: pd.DataFrame) -> Drawings:
    names = {
        "subarea": "Sub-area",
        CLUSTER: "Cluster",
        "rows": "Rows",
        "explained_rows": "Explained rows",
        "observed": "Observed",
        "predicted": "Predicted",
        "std": "Predicted σ",
    }
    with_units = {f"mean {name}": f"mean {label(run, name)}" for name in run.features}
    yield ReportTable(
        "Profiles of the sub-areas' clusters",
        "Means over each cluster's explained rows; for a category, its most frequent level.",
        means.set_index("subarea").reset_index().rename(columns=names | with_units),
    )


@needs("subarea_contributions", "subareas")
def opposing_bars(run: Run, contributions: pd.DataFrame, areas: pd.DataFrame) -> Drawings:
    for area in areas.head(MOST_SUBAREAS).to_dict("records"):
        parts = contributions[contributions["subarea"] == area["subarea"]]
        sizes = parts["difference"].abs().groupby(parts["feature"]).max()
        features = sizes.nlargest(MOST_FEATURES).index
        methods = parts.groupby("method")
        figure, all_axes = panels(len(methods), width=4.2, height=1.5 + 0.35 * len(features))
        for axes, (method, means) in zip(all_axes, methods, strict=True):
            _draw_bars(axes, means.set_index("feature").reindex(features))
            name = title(str(method).removesuffix(LOG_SIGMA))
            output = meaning(run, str(method)).output
            scale = short(fitted_scale(run)) if output == "mean" else output
            axes.set_xlabel(f"mean {name} contribution to {scale}")
        yield ReportFigure(
            f"subarea_{area['subarea']}",
            f"Why the level changes in sub-area {area['subarea']}" + _of(area[GROUP]),
            "Bars to the right raise the prediction above the model's base value, and bars to "
            "the left lower it. A feature accounts for the difference between the clusters where "
            "its two bars differ; the number after its name is that difference.",
            figure,
            columns=[],
        )


def _located(run: Run, members: pd.DataFrame) -> pd.DataFrame:
    places = run.context[PLACE].assign(observed=run.rows[run.target])
    return members.join(places, on="row")


def _of(name: str) -> str:
    return "" if name == NO_GROUP else f" ({name})"


def _draw_clusters(axes: Axes, rows: pd.DataFrame, means: pd.Series) -> None:
    colours = colormaps["plasma"](np.linspace(0, 0.9, len(means)))
    for colour, (number, mean) in zip(colours, means.items(), strict=True):
        own = rows[rows[CLUSTER] == number]
        axes.scatter(own[EASTING], own[NORTHING], color=colour, s=7, lw=0, label=f"{mean:.4g}")
    axes.legend(title="Mean", loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2.5)
    axes.set_title("Clusters")


def _mark_subareas(axes: Axes, run: Run, rows: pd.DataFrame) -> None:
    if (members := run.table("subarea_rows")) is None:
        return
    centres = members.merge(rows, on="row").groupby("subarea")[PLACE].mean()
    axes.scatter(
        centres[EASTING], centres[NORTHING], s=170, marker="s", c="none", edgecolors="black"
    )
    for number, east, north in centres.itertuples():
        axes.annotate(number, (east, north), (8, 7), textcoords="offset points", weight="bold")


def _draw_bars(axes: Axes, means: pd.DataFrame) -> None:
    names = [f"{short(name)} {change:+.2f}" for name, change in means["difference"].items()]
    bars(axes, means[list(SIDE_COLOURS)].set_axis(names), SIDE_COLOURS)
    zero_line(axes, upright=True)
    axes.locator_params(axis="x", nbins=5)
