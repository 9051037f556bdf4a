"""Axes for maps: true to scale, with real coordinates and a scale bar."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from fieldlens.analyses.maps.system import MapSystem
from fieldlens.core import Floats
from fieldlens.data.dataset import PLACE
from fieldlens.report.style import panels
from fieldlens.store.geotiff import Surface

MARGIN, SCALE_BAR_ROOM = 0.02, 0.09  # of the longer side
NARROWEST = 0.55  # shorter side over longer: a straight road still gets a panel, not a strip
ONE_PLACE_METRES = 50.0
TICK_INCHES = 0.65  # the least between two labels
CLIPPED = 0.02  # of the values at each end, so that a few extremes do not take up the scale
OUTLINED: dict[str, Any] = {"ls": "", "mfc": "white", "mec": "black", "mew": 0.8}
LOG_RATIO, LOG_SKEW = 5, 2.5  # high over low; and the upper half's width over the lower half's


def map_panels(
    places: Sequence[pd.DataFrame | Floats],
    columns: int = 3,
    size: float | None = None,
    crs: str | None = None,
) -> tuple[Figure, list[Axes]]:
    """An empty map around each set of places, to be drawn on in the units of `crs`, or in metres.

    Places are points × (x, y), or a frame's `easting` and `northing`. `size` is a map's longer
    side in inches. There is room for a title and a colour bar.
    """
    size, system = size or (4.6 if len(places) == 1 else 2.7), MapSystem(crs)
    views = [_view(each, system) for each in places]
    shape = np.exp(np.mean([np.log(sides) for _, sides in views], axis=0))
    shape /= shape.max()
    width, height = size * shape
    figure, maps = panels(len(places), columns, width + 1.3, height + 0.85)
    figure.set_layout_engine("compressed")
    for axes, (centre, sides) in zip(maps, views, strict=True):
        metres, sides = system.metres(centre[1]), shape * np.max(sides / shape)
        (west, south), (east, north) = centre - sides / metres / 2, centre + sides / metres / 2
        axes.set(xlim=(west, east), ylim=(south, north), aspect=metres[1] / metres[0])
        _label(axes, system, sides.max(), (width, height))
        _add_scale_bar(axes, sides[0], metres)
    return figure, maps


def _view(places: pd.DataFrame | Floats, system: MapSystem) -> tuple[Floats, Floats]:
    """The centre of a map that shows these places, and its width and height in metres."""
    points = places[PLACE].to_numpy() if isinstance(places, pd.DataFrame) else places
    centre = (np.nanmin(points, axis=0) + np.nanmax(points, axis=0)) / 2
    metres = system.metres(centre[1])
    sides = 2 * (np.nanmax(points, axis=0) - centre) * metres
    longer = sides.max() or ONE_PLACE_METRES
    below = np.array([0, SCALE_BAR_ROOM * longer])
    sides = np.maximum(sides + below, NARROWEST * longer) + 2 * MARGIN * longer
    return centre - below / metres / 2, sides


def _label(axes: Axes, system: MapSystem, metres: float, inches: tuple[float, float]) -> None:
    names, letters = ("Easting", "Northing"), ("EW", "NS")
    for axis, name, ends, room in zip(
        (axes.xaxis, axes.yaxis), names, letters, inches, strict=True
    ):
        count = int(np.clip(room / TICK_INCHES, 3, 5))
        axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 5, 10]))
        if system.in_degrees:
            axis.set_major_formatter(partial(_in_degrees, axis, ends))
            continue
        is_metric = system.unit == "metre"
        factor, unit = (1000, "km") if is_metric and metres > 3000 else (1, "m")
        axis.set_label_text(f"{name} ({unit if is_metric else system.unit})")
        axis.set_major_formatter(partial(_divided, factor))
    axes.tick_params(labelsize="small")
    axes.spines[:].set_visible(True)


def _divided(factor: float, value: float, _: object) -> str:
    return f"{value / factor:.10g}"


def _in_degrees(axis: Axis, ends: str, degrees: float, _: object) -> str:
    digits = max(math.ceil(-math.log10(np.diff(axis.get_majorticklocs())[0]) - 1e-6), 0)
    degrees = round(180 - (180 - degrees) % 360, 8)
    return f"{abs(degrees):.{digits}f}°{ends[int(degrees < 0)] if degrees else ''}"


def _add_scale_bar(axes: Axes, width: float, metres_in_unit: Floats) -> None:
    longest = width / 3.5
    power = 10 ** math.floor(math.log10(longest))
    metres = max(step * power for step in (1, 2, 5) if step * power <= longest)
    text = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    length, thickness = np.array([metres, width / 200]) / metres_in_unit
    look = {"pad": 0.4, "sep": 2, "frameon": False, "fontproperties": {"size": "small"}}
    bar = AnchoredSizeBar(
        axes.transData, length, text, "lower left", size_vertical=thickness, **look
    )
    axes.add_artist(bar)


def draw_band(axes: Axes, surface: Surface, band: str | Floats, **look: Any) -> Any:
    """One of the surface's bands, or an image of their shape."""
    image = surface.bands[band] if isinstance(band, str) else band
    placed: dict[str, Any] = {"extent": surface.bounds.T.ravel(), "aspect": axes.get_aspect()}
    return axes.imshow(image, interpolation="nearest", **placed, **look)


def colour_scale(values: Floats, clipped: float = CLIPPED) -> Normalize:
    """Logarithmic for positive values that crowd at the low end of a wide range."""
    if not len(known := values[np.isfinite(values)]):
        return Normalize(0, 1)
    low, middle, high = np.quantile(known, [clipped, 0.5, 1 - clipped])
    if known.min() >= 0 and middle > 0 and high - middle > LOG_SKEW * (middle - low):
        low = low or np.quantile(known[known > 0], clipped)
        if high > LOG_RATIO * low:
            return LogNorm(float(low), high, clip=True)
    margin = 0.05 * abs(middle) or 1.0 if np.isclose(low, high, 1e-4, 0) else 0.0
    return Normalize(low - margin, high + margin)


def tallness(axes: Axes) -> float:
    """A map's height over its width."""
    return axes.get_data_ratio() * float(axes.get_aspect())


def colour_bar(axes: Axes, colours: ScalarMappable, name: str, extend: str = "both") -> None:
    """Beside this map, and as high."""
    width = 0.04 * max(tallness(axes), 1)
    beside = axes.inset_axes((1 + width, 0, width, 1))
    bar = axes.figure.colorbar(colours, beside, label=name, extend=extend)
    bar.ax.tick_params(labelsize="small")
    if isinstance(scale := colours.norm, LogNorm):
        steps = (1,) if scale.vmax > 1000 * scale.vmin else (1, 2, 5)  # type: ignore[operator]
        bar.ax.yaxis.set(major_locator=LogLocator(subs=steps), minor_formatter=NullFormatter())
        bar.ax.yaxis.set_major_formatter("{x:g}")
