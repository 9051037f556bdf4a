"""Maps of the measurements, the errors and the dominant features."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from fieldlens.analyses.box import in_box
from fieldlens.analyses.maps import Maps
from fieldlens.analyses.maps.system import MapSystem
from fieldlens.data.dataset import EASTING, GROUP, PLACE
from fieldlens.data.places.apart import far_apart
from fieldlens.report.figures import Drawings
from fieldlens.report.figures.explained import fitted_scale, main_attributions
from fieldlens.report.figures.marks import diverging, legend_below, short
from fieldlens.report.figures.places.cartography import (
    CLIPPED,
    colour_bar,
    colour_scale,
    map_panels,
)
from fieldlens.report.palette import COLOURS, DIVERGING, GREY, NO_DATA
from fieldlens.report.style import ReportFigure, label, thinned
from fieldlens.store.models import INDEX
from fieldlens.store.run import Run

MOST_PLACES = 20_000
OTHER = "other features"


def measurements(run: Run) -> Drawings:
    if (places := _mean_by_place(run, run.rows[[run.target]])) is None:
        return
    values, caption = places[run.target], f"Mean {run.target} at each place."
    if "surfaces" not in run.tables:
        caption += (
            " There is no predicted surface: maps.enabled is off, a check says why, or the places "
            "are too few to map between them."
        )
    name, norm = label(run, run.target), colour_scale(values.to_numpy())
    yield _map(run, "map_measurements", "Measurements", caption, values, name, norm=norm)


def residuals(run: Run) -> Drawings:
    held_out = run.predictions.set_index("row")
    errors = (held_out["observed"] - held_out["predicted"]).to_frame("error")
    if (places := _mean_by_place(run, errors)) is None:
        return
    name = f"Observed − predicted {label(run, run.target)}"
    caption = (
        "Mean error at each place: red where the model predicts too little, blue where too much. "
        "A patch of one colour is a local effect that the features do not capture."
    )
    look = diverging(places, 2 * CLIPPED)
    yield _map(run, "map_residuals", "Held-out errors", caption, places["error"], name, **look)


def place_effect(run: Run) -> Drawings:
    """For a model that has the place as a variable: the one that is no feature."""
    method, attributions = main_attributions(run) or ("", pd.DataFrame())
    if (place := attributions.columns.difference(run.features)).empty:
        return
    if (places := _mean_by_place(run, attributions[place].droplevel([GROUP, "fold"]))) is None:
        return
    caption = (
        f"What the place adds to the prediction ({method}) beyond the other features, for the "
        "explained rows: red raises it, blue lowers it."
    )
    effects, name = places.iloc[:, 0], f"Effect on {fitted_scale(run)}"
    look = diverging(effects, 2 * CLIPPED)
    yield _map(run, "map_place_effect", "The place's part", caption, effects, name, **look)


def dominant_features(run: Run) -> Drawings:
    if (main := main_attributions(run) or main_attributions(run, adds_up=False)) is None:
        return
    method, attributions = main
    sizes = attributions.abs().droplevel([GROUP, "fold"]).fillna(0)
    if (places := _mean_by_place(run, sizes[sizes.any(axis=1)])) is None:
        return
    dominant = places.idxmax(axis=1)
    colours = dict(zip(dominant.value_counts().index, COLOURS[:-1], strict=False))
    caption = (
        f"The feature with the largest mean absolute attribution ({method}), at the places of the "
        "explained rows. The legend gives each feature's share of those places."
    )
    title = "The dominant feature at each place"
    drawn = _map(run, "map_dominant_feature", title, caption, dominant.map(colours).fillna(GREY))
    shares = dominant.where(dominant.isin(colours), OTHER).value_counts(normalize=True)
    keys = {
        f"{short(name, 40)} ({share:.0%})": Patch(color=colours.get(name, GREY))
        for name, share in shares.items()
    }
    legend_below(drawn.figure, keys, 0.1 * len(keys), ncols=2)
    yield drawn


def _mean_by_place(run: Run, values: pd.DataFrame) -> pd.DataFrame | None:
    """Means of `values` at each place in the box, both indexed by row. None if there is no map."""
    if EASTING not in run.context:
        return None
    context = run.context.loc[values.index]
    if box := run.options("maps", Maps).box:
        inside = in_box(context, box)
        context, values = context[inside], values[inside]
    keys = [context[axis].to_numpy() for axis in PLACE]
    first_rows = values.index.to_series().groupby(keys).first()
    places = values.groupby(keys).mean().set_axis(first_rows).dropna()
    # In random order, so that no side of the map is drawn over another.
    shuffled = thinned(places, MOST_PLACES).sample(frac=1, random_state=0)
    return shuffled if len(places) > 1 else None


def _map(
    run: Run, name: str, title: str, caption: str, colours: pd.Series, scale: str = "", **look: Any
) -> ReportFigure:
    """A dot at each row's place, and a panel for each far-apart survey. `scale` names the bar."""
    context, keys = run.context.loc[colours.index], run.options("maps", Maps)
    system = keys.system(run.dataset) if INDEX in run.files else MapSystem()
    parts = far_apart(context[PLACE].to_numpy())
    points = [system.of(context.iloc[part]) for part in parts]
    figure, maps = map_panels(points, 2 if len(parts) == 4 else 3, crs=system.crs)
    for axes, part, own in zip(maps, parts, points, strict=True):
        size = np.clip(20_000 / len(parts) / len(part), 3, 50)
        axes.scatter(own[:, 0], own[:, 1], s=size, c=colours.iloc[part].tolist(), lw=0, **look)
        if look.get("cmap") == DIVERGING:
            axes.set_facecolor(NO_DATA)
    if scale:
        top_right = [axes for axes in maps if axes.get_subplotspec().is_first_row()][-1]  # type: ignore[union-attr]
        colour_bar(top_right, maps[0].collections[0], fill(scale, 45))
    if strays := len(colours) - sum(map(len, parts)):
        caption += f" {strays} places far from all others are left out."
    return ReportFigure(name, title, caption, figure, [*PLACE, run.target])
