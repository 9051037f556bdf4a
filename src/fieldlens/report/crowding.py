"""Mends one text, axis or legend that is too large for its room."""

import math
import textwrap
from itertools import pairwise

import matplotlib
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator
from matplotlib.legend import Legend
from matplotlib.offsetbox import VPacker
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator

from fieldlens.report.dates import date_ticks
from fieldlens.report.plotted import names_on


def wrap(text: Text, room: float) -> bool:
    """Break the text into lines of at most `room` pixels. Returns whether it changed."""
    if not (written := text.get_text()) or not text.get_visible():
        return False
    box = text.get_window_extent()
    turned = {0: box.width, 90: box.height}
    if (length := turned.get(round(text.get_rotation()), math.hypot(*box.size))) <= room:
        return False
    longest = max(map(len, written.splitlines()))
    letters = max(int(longest * room / length), 10)
    lines = textwrap.wrap(written, letters)
    # The narrowest lines that are no more in number look best.
    for fewer in range(math.ceil(len(written) / len(lines)), letters):
        if len(even := textwrap.wrap(written, fewer, break_long_words=False)) == len(lines):
            lines = even if max(map(len, even)) <= letters else lines
            break
    text.set(text="\n".join(lines), linespacing=1.05)
    return text.get_text() != written


def tick_crowding(axis: Axis) -> float:
    """The room that neighbouring tick labels need, over the room that they have."""
    low, high = sorted(axis.get_view_interval())
    side = 0 if axis is axis.axes.xaxis else 1
    gap = (0.4, 0)[side] * matplotlib.rcParams["font.size"] * axis.axes.figure.dpi / 72
    spans = [
        text.get_window_extent().get_points()[:, side]
        for text in axis.get_majorticklabels()
        if text.get_text() and low <= text.get_position()[side] <= high and not text.get_rotation()
    ]
    needs = [
        (gap + (a[1] - a[0] + b[1] - b[0]) / 2) / max(abs(b.mean() - a.mean()), 1)
        for a, b in pairwise(spans)
    ]
    return max(needs, default=0)


def part_ticks(axis: Axis) -> bool:
    """Turn names that run into each other, and thin out numbers and dates that do."""
    if (crowding := tick_crowding(axis)) <= 1:
        return False
    locator, places = axis.get_major_locator(), axis.get_majorticklocs()
    low, high = sorted(axis.get_view_interval())
    places = places[(low <= places) & (places <= high)]
    fitting = int(len(places) / crowding)
    if names_on(axis):
        axis.set_tick_params(labelrotation=90)
    elif isinstance(locator, MaxNLocator) and fitting > 2:
        locator.set_params(nbins=fitting)
    elif isinstance(locator, AutoDateLocator):
        date_ticks(axis, 2, max(fitting, 5))
    else:
        axis.set_major_locator(FixedLocator(list(places[:: math.ceil(crowding)])))
    return True


def restack(legend: Legend, room: float) -> bool:
    """Give a legend that is too wide fewer columns. Its own `set_ncols` would not move them."""
    if (width := legend.get_window_extent().width) <= room:
        return False
    if wrap(legend.get_title(), 0.95 * room):
        return True
    columns = legend.get_children()[0].get_children()[-1].get_children()
    if len(columns) < 2:
        return sum(wrap(text, 0.8 * room) for text in legend.get_texts()) > 0
    entries = [entry for column in columns for entry in column.get_children()]
    rows = math.ceil(len(entries) / max(min(int(len(columns) * room / width), len(columns) - 1), 1))
    gap = columns[0].sep  # type: ignore[attr-defined]
    columns[:] = [
        VPacker(0, gap, align="baseline", children=entries[start : start + rows])
        for start in range(0, len(entries), rows)
    ]
    for column in columns:
        column.set_figure(legend.figure)
    return True
