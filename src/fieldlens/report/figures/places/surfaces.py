"""Maps of the prediction, its band and the chance of exceeding, with the samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fieldlens.analyses.maps import unit_of_target
from fieldlens.analyses.maps.band import EXCEEDS, FIELD_LOWER, FIELD_UPPER
from fieldlens.analyses.maps.models import OUTSIDE
from fieldlens.analyses.maps.system import MapSystem
from fieldlens.core import Floats
from fieldlens.data.dataset import GROUP, PLACE, TRANSMITTER
from fieldlens.errors import percent
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.marks import legend_below, survey_name
from fieldlens.report.figures.places import surface_marks as marks
from fieldlens.report.figures.places import surface_notes as notes
from fieldlens.report.figures.places.cartography import (
    colour_bar,
    colour_scale,
    draw_band,
    map_panels,
)
from fieldlens.report.palette import NO_DATA, SEQUENTIAL
from fieldlens.report.style import Look, ReportFigure, ReportTable, label, thinned
from fieldlens.store.geotiff import Surface
from fieldlens.store.run import Run

CLIPPED = 0.005  # of the cells, at each end of a colour scale
SIDE_BY_SIDE, COLUMN_INCHES = 3, 2.25  # surfaces in one figure; the least for each, in print
PANEL_INCHES, WIDE = {1: 5.0, 2: 3.3, 3: 2.6}, 1.5  # by columns; a width over a height
CHARACTER_WIDTH = 0.48  # of small text, in font sizes
KEY_INCHES = 1.3
# Maps of format 1 have none of these.
NEWER = {"area": 0, "is_own": True, "model": "the run's", "lacks": "", "split": "", "level": 0.0}


@dataclass(frozen=True)
class Quantity:
    """One row of panels."""

    name: str
    title: Callable[[pd.Series], str]  # from a surface's line in the table
    images: Sequence[Floats | None]  # for each surface
    scale: Normalize
    colours: str
    extend: str = "both"


@needs("surfaces")
def surfaces(run: Run, described: pd.DataFrame) -> Drawings:
    described = described.assign(**{key: it for key, it in NEWER.items() if key not in described})
    described["name"] = [_name(line) for line in described.to_dict("records")]
    stored = [run.read(file, Surface.read) for file in described["file"]]
    quantities = _quantities(run, described, stored)
    page = Look.current().options.inches
    abreast = min(max(int(page / COLUMN_INCHES), 1), SIDE_BY_SIDE) if page else SIDE_BY_SIDE
    parts = np.array_split(np.arange(len(stored)), math.ceil(len(stored) / abreast))
    for number, part in enumerate(parts, start=1):
        yield ReportFigure(
            "map_surface" if number == 1 else f"map_surface_{number}",
            "Predicted surface" + (f", {number} of {len(parts)}" if len(parts) > 1 else ""),
            "The prediction at the centre of each cell, and the width of the band in which a "
            "new measurement there should fall. Where noise is much of that, a second band "
            "leaves it out: it is for the field itself. Grey cells are outside the model's area of "
            "applicability (Meyer and Pebesma, 2021), where the held-out scores do not hold.",
            _figure(run, described.iloc[part].sort_values("name"), stored, quantities),
            columns=[*PLACE, run.target],
        )
    yield notes.assumptions(described)
    if (sites := run.table("next_sites")) is not None:
        caption = (
            "Each site most lowers the position model's variance over the map, given those before "
            "it. variance_reduction is the share that they remove together."
        )
        shown = sites.drop(columns=["map_x", "map_y"]).round({"variance_reduction": 3})
        yield ReportTable("Where to measure next", caption, shown.map("{:.9g}".format))


def _name(line: dict[str, Any]) -> str:
    parts = survey_name(line[GROUP], line[TRANSMITTER]), line["area"] and f"Area {line['area']}"
    return ", ".join(filter(None, parts))


def _quantities(run: Run, described: pd.DataFrame, stored: Sequence[Surface]) -> list[Quantity]:
    def scale(images: Sequence[Floats | None]) -> Normalize:
        known = [it.ravel() for it in images if it is not None]
        return colour_scale(np.concatenate(known), CLIPPED)

    def widths(lower: str, upper: str) -> list[Floats | None]:
        return [each[upper] - each[lower] if upper in each else None for each in bands]

    bands, unit = [surface.bands for surface in stored], unit_of_target(run)
    predicted: list[Floats | None] = [each["predicted"] for each in bands]
    # On a scale of its own, a flat surface would seem to have a pattern.
    is_flat = all(notes.lacks_skill(line) for _, line in described.iterrows())
    colours = colour_scale(run.rows[run.target].to_numpy()) if is_flat else scale(predicted)
    found = [Quantity(label(run, run.target), notes.score, predicted, colours, SEQUENTIAL)]
    if any("upper" in each for each in bands):
        level = described["level"].max()
        name = f"Width of the {percent(level) + ' ' if level else ''}band"
        name += f" ({unit})" if unit else ""
        of_new = widths("lower", "upper")
        of_field = widths(FIELD_LOWER, FIELD_UPPER) if notes.noise_matters(described) else []
        shared = scale([*of_new, *of_field])
        # A band that is nearly as wide everywhere must look so.
        shared.vmin = min(shared.vmin or 0.0, 0.7 * (shared.vmax or 0.0))
        found.append(Quantity(name, notes.band_score, of_new, shared, "GnBu"))
        if of_field:
            found.append(Quantity(name, notes.field_band, of_field, shared, "GnBu"))
    if any(EXCEEDS in each for each in bands):
        title = f"A measurement above {run.settings.threshold:g} {unit}".strip()
        chances = [each.get(EXCEEDS) for each in bands]
        found.append(
            Quantity("Probability", lambda _: title, chances, Normalize(0, 1), "YlOrRd", "neither")
        )
    return found


def _figure(
    run: Run, described: pd.DataFrame, stored: Sequence[Surface], quantities: Sequence[Quantity]
) -> Figure:
    """A column of panels for each surface. One surface alone gets rows, unless it is wide."""
    count, crs = len(described), stored[described.index[0]].crs
    places = [stored[number].bounds for _ in quantities for number in described.index]
    width, height = np.ptp(places[0], axis=0) * MapSystem(crs).metres(places[0][0, 1])
    columns = count if count > 1 or width > WIDE * height else len(quantities)
    columns = 2 if count == 1 and len(quantities) > SIDE_BY_SIDE else columns
    figure, maps = map_panels(places, columns, PANEL_INCHES[columns], crs)
    keys: dict[str, Any] = {"measured": Line2D([], [], marker=".", ls="", color="black")}
    for column, (number, line) in enumerate(described.iterrows()):
        surface, samples = stored[number], marks.samples_on(run, line, stored[number])
        outside = np.where(surface.bands[OUTSIDE] == 1, 1.0, np.nan)
        for row, quantity in enumerate(quantities):
            axes, values = maps[row * count + column], quantity.images[number]
            look = {"norm": quantity.scale, "cmap": quantity.colours}
            draw_band(axes, surface, outside, cmap=ListedColormap([NO_DATA]))
            image = draw_band(axes, surface, outside * np.nan if values is None else values, **look)
            if row == 0 and len(samples) > marks.FEW_SAMPLES and notes.lacks_skill(line):
                keys["mean of the samples there"] = marks.draw_means(axes, samples, look)
            else:
                marks.draw_samples(axes, thinned(samples), look if row == 0 else None)
            keys |= marks.draw_landmarks(axes, run, line, number + 1)
            axes.set_title(quantity.title(line), fontsize="medium")
            if count == 1 and not axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set_ylabel("")
                axes.tick_params(labelleft=False)
            if column == count - 1:
                colour_bar(axes, image, fill(quantity.name, 36), quantity.extend)
        if np.isfinite(outside).any():
            keys["unlike the training data"] = Patch(color=NO_DATA)
    _explain(figure, notes.note(described, MapSystem(crs)), keys)
    return figure


def _explain(figure: Figure, note: str, keys: dict[str, Any]) -> None:
    inches = Look.current().options.inches or figure.get_figwidth()
    note = fill(note, int(72 * inches / (CHARACTER_WIDTH * rcParams["font.size"])))
    columns, height = min(len(keys), int(inches / KEY_INCHES)), 0.4 + 0.14 * note.count("\n")
    small = {"fontsize": "small", "title_fontsize": "small"}
    legend_below(figure, keys, height, title=note, ncols=columns, **small)
