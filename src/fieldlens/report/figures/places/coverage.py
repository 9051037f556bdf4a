"""Coverage: the strongest signal, the best server, and the share of the area above a level."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.ticker import PercentFormatter

from fieldlens.analyses.coverage import CHANCE, FILE, LEVEL, SERVER
from fieldlens.analyses.masts import what_to_expect
from fieldlens.data.dataset import NO_GROUP, PLACE, TRANSMITTER
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.marks import legend_below, short
from fieldlens.report.figures.places.cartography import (
    CLIPPED,
    OUTLINED,
    colour_bar,
    draw_band,
    map_panels,
)
from fieldlens.report.palette import BLUE, COLOURS, GREY, SEQUENTIAL
from fieldlens.report.style import ReportFigure, ReportTable, panel
from fieldlens.store.geotiff import Surface
from fieldlens.store.run import Run

MOST_NAMED = 20
MARKS = {False: ("^", 7, "measured mast"), True: ("*", 12, "mast with no measurements")}


@needs("coverage", "servers")
def coverage_map(run: Run, table: pd.DataFrame, servers: pd.DataFrame) -> Drawings:
    facts, surface = table.iloc[0], run.read(FILE, Surface.read)
    bands = [facts["quantity"], *[SERVER] * (len(servers) > 1), *surface.bands.keys() & {CHANCE}]
    size = {1: 4.6, 2: 3.3, 3: 2.7}[len(bands)]
    figure, maps = map_panels([surface.bounds] * len(bands), 3, size, surface.crs)
    for axes, band in zip(maps, bands, strict=True):
        if band == SERVER:
            _draw_servers(axes, surface, servers)
        elif band == CHANCE:
            image = draw_band(axes, surface, band, norm=Normalize(0, 1), cmap="YlGnBu")
            colour_bar(axes, image, f"Probability of {_threshold(facts)} or more", "neither")
            axes.set_title(f"{facts['expected_share']:.0%} of places expected above it")
        else:
            _draw_signal(axes, surface, facts)
        keys = _mark_masts(axes, servers)
    if CHANCE in bands:
        keys[_threshold(facts)] = Line2D([], [], color="red", lw=0.8)
    legend_below(figure, keys, 0.3, ncols=3)
    caption = _caption(run, facts, servers["is_new"].any())
    yield ReportFigure("map_coverage", "Coverage", caption, figure, [*PLACE, run.target])


def _threshold(facts: pd.Series) -> str:
    return f"{facts['threshold']:g} {facts['unit']}".replace("-", "−")


def _draw_signal(axes: Axes, surface: Surface, facts: pd.Series) -> None:
    values, is_level = surface.bands[facts["quantity"]], facts["quantity"] == LEVEL
    scale = Normalize(*np.nanquantile(values, [CLIPPED, 1 - CLIPPED]))
    colours = SEQUENTIAL if is_level else f"{SEQUENTIAL}_r"  # a strong signal is bright in both
    image = draw_band(axes, surface, values, norm=scale, cmap=colours)
    name = "Received level" if is_level else "Least path loss"
    colour_bar(axes, image, f"{name} ({facts['unit']})")
    axes.set_title(name)
    if "threshold" in facts:
        axes.set_title(f"{facts['share']:.0%} of the area above {_threshold(facts)}")
        if 0 < facts["share"] < 1 and min(values.shape) > 1:
            placed: dict[str, Any] = {"extent": surface.bounds.T.ravel(), "origin": "upper"}
            axes.contour(
                values, [facts["threshold"]], colors="red", linewidths=0.6, linestyles="-", **placed
            )


def _draw_servers(axes: Axes, surface: Surface, servers: pd.DataFrame) -> None:
    """Colours repeat after eight servers; the names tell them apart."""
    scale, image = Normalize(-0.5, len(COLOURS) - 0.5), (surface.bands[SERVER] - 1) % len(COLOURS)
    draw_band(axes, surface, image, norm=scale, cmap=ListedColormap(COLOURS), alpha=0.75)
    axes.set_title("Best server")
    largest = servers.nlargest(MOST_NAMED, "share").sort_index()
    for place, sectors in largest.groupby(["x", "y"]):
        text = fill(", ".join(short(_name(name), 14) for name in sectors[TRANSMITTER]), 18)
        name = axes.annotate(text, place, (0, 5), textcoords="offset points", size="small")
        name.set(ha="center", va="bottom", path_effects=[withStroke(linewidth=2, foreground="w")])


def _mark_masts(axes: Axes, servers: pd.DataFrame) -> dict[str, Line2D]:
    """Returns their keys for the legend."""
    keys = {}
    for is_new, own in servers.groupby("is_new"):
        marker, points, name = MARKS[bool(is_new)]
        (keys[name],) = axes.plot(own["x"], own["y"], marker=marker, ms=points, **OUTLINED)
    return keys


def _name(transmitter: str) -> str:
    return "measured" if transmitter == NO_GROUP else transmitter


def _caption(run: Run, facts: pd.Series, has_new: bool) -> str:
    model = "the run's model" if facts["is_own_model"] else "the maps' position model"
    words = [f"The strongest signal that {model} predicts, over {facts['km2']:.3g} km²."]
    if len(run.predictors.index.groups) > 1:
        words.append("Where groups share a mast, a cell takes the model of the nearest row.")
    if facts["out_of_reach"]:
        words.append("Cells farther from every mast than any measurement was are left out.")
    if "threshold" in facts:
        words.append(
            "The probability allows for a Normal error of the best server's held-out RMSE, and "
            "its mean is the share of places at which a measurement should reach the threshold."
        )
        if has_new:
            words.append(f"Without the new masts {facts['share_without_new']:.0%} is above it.")
    if has_new:
        words.append(what_to_expect(run, run.table("masts")))
    return " ".join(words)


@needs("coverage", "servers")
def share_above(run: Run, table: pd.DataFrame, servers: pd.DataFrame) -> Drawings:
    facts, has_new = table.iloc[0], servers["is_new"].any()
    if (curve := run.table("coverage_curve")) is not None:
        figure, axes = panel(5.0, 3.2)
        axes.plot(curve["level"], curve["share"], color=BLUE, label="with the new masts")
        if has_new:
            axes.plot(curve["level"], curve["share_without_new"], "--", c=GREY, label="without")
            axes.legend()
        if "threshold" in facts:
            axes.axvline(facts["threshold"], color="red", lw=0.8)
        axes.set(xlabel=f"Received level ({facts['unit']})", ylabel="Share of the area above it")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid()
        caption = "By the best server's predicted level. coverage.threshold puts one on the map."
        yield ReportFigure(
            "coverage_share", "The area above each level", caption, figure, [run.target]
        )
    if len(servers) > 1:
        shown = {
            "Transmitter": servers[TRANSMITTER].map(_name),
            "Measured": np.where(servers["is_new"], "no", "yes"),
            "Power (dBm)": servers["power"],
            "Best in (% of the area)": 100 * servers["share"],
            "Number": servers["number"],
        }
        caption = f"The number is that of the band {SERVER} in {FILE}."
        yield ReportTable("Best servers", caption, pd.DataFrame(shown).dropna(axis=1, how="all"))
