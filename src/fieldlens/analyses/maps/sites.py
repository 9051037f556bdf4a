"""The table `next_sites`: the proposed sites of all maps, as places that a surveyor can find."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fieldlens.analyses.maps.extent import Area
from fieldlens.analyses.maps.inputs import Panel, own_coordinates
from fieldlens.analyses.maps.models import MapModel
from fieldlens.analyses.maps.suggest import next_sites
from fieldlens.data.dataset import LATITUDE, LONGITUDE, PLACE


def sites_in(panel: Panel, cells: pd.Index, kriging: MapModel, count: int) -> pd.DataFrame:
    """The best of these cells of one map, with their `gain` and `variance` over its whole area."""
    area, model = panel.area, kriging.predictor.model
    context = area.cells.loc[cells := _within_the_survey(area, cells)]
    probe = next(kriging.inputs_at(panel, context.head(1)))
    layer = model.estimator.places(model.layout.frame(kriging.predictor.values(probe)))[0, 2]
    places = np.column_stack([context[PLACE], np.full(len(context), layer)])
    found = next_sites(model.estimator.field_, model.estimator.covariance_, places, count)
    context = context.iloc[found.index]
    columns = {**context.filter([LONGITUDE, LATITUDE]), **own_coordinates(area.rows, context)}
    columns |= dict(zip(("map_x", "map_y"), area.grid.centres()[context.index].T, strict=True))
    square_metres = len(cells) * np.prod(area.grid.cell * area.metres)
    found = square_metres * found.set_axis(context.index)
    return pd.DataFrame({**columns, **found})


def _within_the_survey(area: Area, cells: pd.Index) -> pd.Index:
    """Without an outline of the study area, the margin around the samples is no part of it."""
    import shapely

    if area.reach is None:
        return cells
    hull = shapely.multipoints(area.places.drop_duplicates()).convex_hull
    inside = shapely.contains_xy(hull.buffer(area.reach / 4), area.cells.loc[cells, PLACE])
    return cells[inside] if inside.any() else cells


def best_sites(of_maps: Sequence[pd.DataFrame], count: int) -> pd.DataFrame:
    """`variance_reduction` is the share of all variance that a site and those before remove."""
    total = sum(sites["variance"].iloc[0] for sites in of_maps)
    # A site counts on those before it in its own map, so it cannot overtake them.
    sites = pd.concat([each.assign(order=each["gain"].cummin()) for each in of_maps])
    sites = sites.sort_values("order", ascending=False, kind="stable").head(count)
    sites.insert(0, "rank", np.arange(len(sites)) + 1)
    sites["variance_reduction"] = sites["gain"].cumsum() / total
    return sites.drop(columns=["order", "gain", "variance"])
