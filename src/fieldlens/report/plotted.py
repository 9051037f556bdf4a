"""The numbers that a figure draws, read back from its lines, points, bars and cells."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.container import BarContainer
from matplotlib.dates import AutoDateLocator, get_epoch
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import StepPatch
from matplotlib.ticker import FixedLocator
from pyarrow import csv

from fieldlens.report.labels import Labels
from fieldlens.tables.write import defused

# A bar, step or segment runs from (x, y) to (x_end, y_end). `value` is a bar's length, or a colour.
COLUMNS = ("panel", "series", "mark", "x", "y", "x_end", "y_end", "value", "x_axis", "y_axis")
Marks = tuple[str, dict[str, Any]]


def numbers_in(figure: Figure, labels: Labels) -> pd.DataFrame:
    """A line for each mark. Places on an axis of names or of dates are given as such."""
    parts = []
    for number, axes in enumerate(panels_in(figure), start=1):
        title = axes.get_title() or axes.get_title("left")
        panel = " ".join(f"{number}: {labels(title)}".split()) if title else str(number)
        about = {"panel": panel} | {
            key: " ".join(labels(name).split())
            for key, name in (("x_axis", axes.get_xlabel()), ("y_axis", axes.get_ylabel()))
            if name
        }
        bars = [each for each in axes.containers if isinstance(each, BarContainer)]
        drawn: list[Any] = [*bars, *axes.lines, *axes.collections, *axes.images, *axes.patches]
        found = [(artist, marks) for artist in drawn for marks in _marks(artist, axes)]
        for index, (artist, (mark, values)) in enumerate(found, start=1):
            for key in values.keys() - {"value"}:
                axis = axes.xaxis if key.startswith("x") else axes.yaxis
                values[key] = _as_shown(np.asarray(values[key], float), axis, labels)
            name = str(artist.get_label() or "_")
            series = str(index) if name.startswith("_") else labels(name)
            parts.append(pd.DataFrame({"series": series, "mark": mark, **values, **about}))
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame(columns=COLUMNS[:5])
    table = pd.concat(parts, ignore_index=True)
    return table[[name for name in COLUMNS if name in table]]


def as_csv(table: pd.DataFrame) -> bytes:
    """With the mark that tells Excel of UTF-8. Arrow writes it ten times as fast as pandas."""
    texts = [name for name in table if table[name].dtype.kind == "O"]
    safe = defused(
        table.astype(dict.fromkeys(texts, "string")).astype(dict.fromkeys(texts, "category"))
    )
    csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), file := BytesIO())
    return "\ufeff".encode() + file.getvalue()


def _marks(artist: Any, axes: Axes) -> Iterator[Marks]:
    if isinstance(artist, BarContainer):
        left, bottom, wide, high = np.reshape([bar.get_bbox().bounds for bar in artist], (-1, 4)).T
        if artist.orientation == "horizontal":
            yield "bar", {"x": left, "x_end": left + wide, "y": bottom + high / 2, "value": wide}
        else:
            yield "bar", {"x": left + wide / 2, "y": bottom, "y_end": bottom + high, "value": high}
    elif isinstance(artist, Line2D):
        x, y = np.asarray(artist.get_xydata()).T
        if artist.get_transform() is axes.get_xaxis_transform():
            yield "reference line", {"x": x[:1]}
        elif artist.get_transform() is axes.get_yaxis_transform():
            yield "reference line", {"y": y[:1]}
        else:
            yield "point" if artist.get_linestyle() == "None" else "line", {"x": x, "y": y}
    elif isinstance(artist, PathCollection):
        x, y = _filled(artist.get_offsets()).T
        colour = artist.get_array()
        yield "point", {"x": x, "y": y} | ({} if colour is None else {"value": _filled(colour)})
    elif isinstance(artist, LineCollection):
        ends = [(*line[0], *line[-1]) for line in artist.get_segments() if len(line)]
        yield "segment", dict(zip(COLUMNS[3:7], np.reshape(ends, (-1, 4)).T, strict=True))
    elif isinstance(artist, PolyCollection) and artist.get_paths():
        x, y = np.concatenate([path.vertices for path in artist.get_paths()]).T
        yield "outline", {"x": x, "y": y}
    elif isinstance(artist, StepPatch):
        tops, edges, given = artist.get_data()
        base = np.broadcast_to(np.asarray(0.0 if given is None else given), np.shape(tops))
        places = {"x": edges[:-1], "x_end": edges[1:], "y": base, "y_end": tops}
        yield "step", places | {"value": tops - base}
    elif isinstance(artist, QuadMesh):
        corners = _filled(artist.get_coordinates())
        centres = (corners[:-1, :-1] + corners[1:, 1:]) / 2
        yield from _cells(centres[..., 0], centres[..., 1], artist.get_array())
    elif isinstance(artist, AxesImage):
        left, right, bottom, top = artist.get_extent()
        rows, columns = np.shape(artist.get_array())[:2]  # type: ignore[arg-type]
        first, last = (top, bottom) if artist.origin == "upper" else (bottom, top)
        x = np.linspace(left, right, 2 * columns + 1)[1::2]
        y = np.linspace(first, last, 2 * rows + 1)[1::2]
        yield from _cells(*np.meshgrid(x, y), artist.get_array())


def _cells(x: np.ndarray, y: np.ndarray, values: Any) -> Iterator[Marks]:
    if np.size(values) == x.size:  # else they are colours, which stand for no number
        values = _filled(values).reshape(x.shape)
        known = ~np.isnan(values)
        yield "cell", {"x": x[known], "y": y[known], "value": values[known]}


def _filled(values: Any) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def panels_in(figure: Figure) -> list[Axes]:
    return [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]


def names_on(axis: Axis) -> list[str]:
    """The labels of an axis whose ticks are names, such as those of features; else nothing."""
    is_fixed = isinstance(axis.get_major_locator(), FixedLocator) or axis.units is not None
    if not is_fixed or axis.axes.name != "rectilinear":
        return []
    places = axis.get_majorticklocs()
    names = [str(name) for name in axis.get_major_formatter().format_ticks(list(places))]
    is_numbered = len(places) and all(
        name.replace("−", "-") == f"{place:g}" for name, place in zip(names, places, strict=True)
    )
    return [] if is_numbered or isinstance(axis.get_major_locator(), AutoDateLocator) else names


def _as_shown(places: np.ndarray, axis: Axis, labels: Labels) -> Any:
    if isinstance(axis.get_major_locator(), AutoDateLocator):
        times = pd.Timestamp(get_epoch()) + pd.to_timedelta(places, "D")
        return times.round("s").astype("datetime64[s]")
    if axis.axes.name == "polar" and axis is axis.axes.xaxis:
        return np.degrees(places)
    if not (names := names_on(axis)):
        return places
    distances = np.abs(places[:, None] - axis.get_majorticklocs())
    shown = np.array([labels(" ".join(name.split())) for name in names], object)
    # Where only some places are named, the others keep their numbers.
    return np.where(distances.min(axis=1) < 0.5, shown[distances.argmin(axis=1)], places)
