"""What is drawn over a map of predictions: the samples, the boundary, the mast and new sites."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fieldlens.analyses.maps import survey_keys
from fieldlens.analyses.maps.system import MapSystem
from fieldlens.report.figures.places.cartography import OUTLINED, tallness
from fieldlens.store.geotiff import Surface
from fieldlens.store.run import Run

FEW_SAMPLES = 400  # so few are drawn in the colours of their values
HEXAGONS = 45  # along a map's longer side


def samples_on(run: Run, line: pd.Series, surface: Surface) -> pd.Series:
    """The mean target at each place of this survey that is on the map."""
    keys = survey_keys(run)
    rows = keys.index[(keys == line[list(keys)]).all(axis=1)]
    points = MapSystem(surface.crs, surface.bounds[:, 0].mean()).of(run.context.loc[rows])
    shown = ((points >= surface.bounds[0]) & (points <= surface.bounds[1])).all(axis=1)
    return run.rows.loc[rows[shown], run.target].groupby(list(points[shown].T)).mean()


def draw_samples(axes: Axes, samples: pd.Series, look: dict[str, Any] | None) -> None:
    x, y = map(samples.index.get_level_values, (0, 1))
    if look and len(samples) <= FEW_SAMPLES:
        axes.scatter(x, y, 11, samples, edgecolors="black", linewidths=0.4, **look)
    else:
        size = np.clip(600 / max(len(samples), 1), 0.25, 3)
        axes.scatter(x, y, size, "black", linewidths=0, alpha=0.7)


def draw_means(axes: Axes, samples: pd.Series, look: dict[str, Any]) -> Line2D:
    """Where the surface says little, many samples are shown by their means in small hexagons."""
    x, y = map(samples.index.get_level_values, (0, 1))
    view, across = (*axes.get_xlim(), *axes.get_ylim()), HEXAGONS / max(tallness(axes), 1)
    grid = round(across), max(round(across * tallness(axes) / math.sqrt(3)), 1)
    axes.hexbin(
        x, y, samples, gridsize=grid, extent=view, edgecolors="white", linewidths=0.15, **look
    )
    return Line2D([], [], marker="h", ls="", color="grey")


def draw_landmarks(axes: Axes, run: Run, line: pd.Series, surface: int) -> dict[str, Any]:
    """The boundary, the mast and the proposed sites. Returns their keys for the legend."""
    keys, mast = {}, (line.get("mast_x", np.nan), line.get("mast_y", np.nan))
    if axes.viewLim.contains(*mast):
        (keys["transmitter"],) = axes.plot(*mast, marker="^", ms=7, **OUTLINED)
    if (boundary := run.table("boundary")) is not None:
        breaks = np.flatnonzero(np.diff(boundary["ring"])) + 1
        x, y = np.insert(boundary[["x", "y"]].to_numpy(), breaks, np.nan, axis=0).T
        axes.plot(x, y, color="black", lw=0.7)
    if (sites := run.table("next_sites")) is not None:
        own = sites[sites["surface"] == surface]
        is_numbered = len(sites) <= 30
        look = {"ms": 9 if is_numbered else 4, **OUTLINED}
        (keys["measure next"],) = axes.plot(own["map_x"], own["map_y"], marker="o", **look)
        for rank, x, y in own[["rank", "map_x", "map_y"]].to_numpy() if is_numbered else ():
            axes.text(x, y, f"{rank:.0f}", ha="center", va="center_baseline", fontsize="xx-small")
    return keys
