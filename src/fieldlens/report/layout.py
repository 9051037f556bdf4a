"""Fits any figure to `report.width` and `report.labels`, so that none needs code of its own.

Text keeps a legible size. Whatever then does not fit is wrapped, thinned out or given more room.
"""

from collections.abc import Callable, Iterator, Sequence

from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import LogFormatterMathtext, NullFormatter

from fieldlens.report.crowding import part_ticks, restack, tick_crowding, wrap
from fieldlens.report.labels import Labels
from fieldlens.report.plotted import names_on, panels_in
from fieldlens.report.style import PRINT_STYLE, STYLE

SHRINK = PRINT_STYLE["font.size"] / STYLE["font.size"]  # of text and marks, from screen to print
LEAST_HEIGHT = 0.62  # of the height on a screen, which a narrower figure keeps
TALLEST = 8.0  # inches, to which a wider figure may grow
NAMES_SHARE = 0.46  # of a panel's width, for the names beside it
USUAL_GAP = 0.1  # inches between the parts of a figure
ROUNDS = 4


def plain_powers(figure: Figure) -> None:
    """Logarithmic axes write their ticks in TeX, which is switched off for the user's names."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            low, high = sorted(axis.get_view_interval())
            axis.set_minor_formatter("{x:g}" if 0 < high < 5 * low else NullFormatter())


def relabel(figure: Figure, labels: Labels) -> None:
    """Replace each text that is a labelled name, unless it is a label itself."""

    def renamed(text: str) -> str:
        return text if text in labels.by_name.values() else labels(text)

    for text in figure.findobj(Text):
        text.set_text(renamed(text.get_text()))
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if (names := names_on(axis)) != (new := [renamed(name) for name in names]):
            _set_names(axis, new)


def resize(figure: Figure, inches: float) -> None:
    """A figure with a line for each name is as high as its text needs. Others keep their shape."""
    width, height = figure.get_size_inches()
    has_names = any(names_on(axes.yaxis) for axes in panels_in(figure))
    scale = min(inches / width, 1 if has_names else TALLEST / height)
    rows, columns = _grid(figure)
    if rows > 1 and columns == 1 and figure.axes[0].get_aspect() == "auto":
        scale = min(scale, LEAST_HEIGHT)  # or a stack of panels would fill the page
    figure.set_size_inches(inches, height * max(scale, SHRINK if has_names else LEAST_HEIGHT))
    for axes in panels_in(figure):
        for artist in axes.get_children():
            if isinstance(artist, Line2D):
                artist.set(ms=artist.get_markersize() * SHRINK, lw=artist.get_linewidth() * SHRINK)
            elif isinstance(artist, PathCollection):
                artist.set_sizes(artist.get_sizes() * SHRINK**2)
    for text in figure.findobj(Text):
        text.set_fontsize(min(float(text.get_fontsize()), PRINT_STYLE["axes.titlesize"]))


def make_room(figure: Figure, draw: Callable[[], None]) -> None:
    """Mend a drawn figure. Each change moves the panels, so it is drawn and looked at again."""
    for _ in range(ROUNDS):
        # Names and legends decide where the panels are, so the rest waits for them.
        if not any(list(_narrow_margins(figure))) and not any(list(_mend_panels(figure))):
            break
        draw()
    if _trim(figure):
        draw()
        if any(list(_mend_panels(figure))):
            draw()


def _grid(figure: Figure) -> tuple[int, int]:
    """How many rows and columns of panels there are."""
    grids = [
        spec.get_geometry()[:2] for axes in panels_in(figure) if (spec := axes.get_subplotspec())
    ]
    return max(grids, default=(1, 1))


def _narrow_margins(figure: Figure) -> Iterator[bool]:
    column = figure.bbox.width / _grid(figure)[1]
    for legend in figure.legends:
        yield restack(legend, 0.97 * figure.bbox.width)
    for axes in panels_in(figure):
        if own := axes.get_legend():
            yield restack(own, 0.9 * column)
        for axis in (axes.xaxis, axes.yaxis):
            shown = axis.get_majorticklabels() if names_on(axis) else []
            if sum(wrap(name, NAMES_SHARE * column) for name in shown):
                _set_names(axis, [name.get_text() for name in shown])
                yield True


def _mend_panels(figure: Figure) -> Iterator[bool]:
    (rows, columns), page = _grid(figure), figure.bbox
    for text in figure.texts:
        yield wrap(text, 0.97 * (page.height if text.get_rotation() == 90 else page.width))
    shortfall = 0.0
    for axes in figure.axes:
        box, is_alone = axes.bbox, columns == 1
        # A label is centred on its panel, and may reach as far as the nearer edge of the page.
        across = min(box.x0 + box.x1, 2 * page.width - box.x0 - box.x1) - 0.02 * page.width
        upright = min(box.y0 + box.y1, 2 * page.height - box.y0 - box.y1) - 0.02 * page.height
        yield wrap(axes.title, across if is_alone else 1.1 * box.width)
        for child in axes.get_children():
            if isinstance(child, Text) and child.get_text() == axes.get_title("left"):
                yield wrap(child, box.width)
        yield wrap(axes.xaxis.label, across if is_alone else min(across, 1.15 * box.width))
        yield wrap(axes.yaxis.label, upright if rows == 1 else min(upright, 1.2 * box.height))
        if axes.name == "rectilinear":
            yield part_ticks(axes.xaxis)
            if names_on(axes.yaxis) and (crowding := tick_crowding(axes.yaxis)) > 1:
                shortfall = max(shortfall, (1.05 * crowding - 1) * box.height)
    if shortfall:
        figure.set_figheight(figure.get_figheight() + rows * shortfall / figure.dpi)
        yield True


def _set_names(axis: Axis, names: Sequence[str]) -> None:
    axis.set_ticks(axis.get_majorticklocs(), names)


def _trim(figure: Figure) -> bool:
    """Take off the height that panels of a fixed shape, such as maps, leave empty."""
    parts = [*figure.axes, *figure.legends, *figure.texts]
    boxes = [box for part in parts if (box := part.get_tightbbox())]
    spare, reached = 0.0, 0.0
    for low, high in [*sorted((box.y0, box.y1) for box in boxes), (figure.bbox.height,) * 2]:
        spare, reached = (
            spare + max((low - reached) / figure.dpi - USUAL_GAP, 0),
            max(reached, high),
        )
    if spare < USUAL_GAP:
        return False
    figure.set_figheight(figure.get_figheight() - spare)
    return True
