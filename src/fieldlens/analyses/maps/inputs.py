"""What is known at a map's cells without measuring there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fieldlens.analyses.maps.extent import Area
from fieldlens.analyses.maps.restated import Formula, restating
from fieldlens.data.dataset import ANGLE, DISTANCE, GROUP, LATITUDE, LONGITUDE, PLACE, Dataset
from fieldlens.features.step import Step
from fieldlens.tables.projection import WGS84, transformed

POSITION = (*PLACE, LONGITUDE, LATITUDE, DISTANCE, ANGLE)


@dataclass(frozen=True)
class Panel:
    """One map: an area of the rows of one model and transmitter, and the inputs at its cells.

    They are coordinates, columns that restate them, what `step` derives, and those of `maps.grid`.
    """

    group: str
    transmitter: str
    area: Area
    step: Step  # its part that needs no measurement
    given: Mapping[str, Any]  # one value for all cells
    number: int = 0  # among the survey's areas, unless it is the only one

    def at(self, cells: pd.DataFrame, raw: Collection[str] | None = None) -> pd.DataFrame:
        """A row for each of these cells of the area, except where no raster has a value.

        Of the context it has the `raw` columns, or all. They replace features of their names.
        """
        rows, table = self.area.rows, self.area.region.table
        places = cells[PLACE].to_numpy()
        columns: dict[str, Any] = {name: at(places) for name, at in self._restated.items()}
        columns |= own_coordinates(rows, cells)
        if table:
            found = table.features.iloc[table.rows_at(self.area.region.system.of(cells))]
            columns |= dict(found.set_axis(cells.index))
        moved = self.step.derive(self._moved(cells))
        derived = moved.table[list(moved.features)]
        context = moved.context.drop(columns=GROUP)
        columns |= {**derived, **(context if raw is None else context.filter(raw)), **self.given}
        inputs = pd.DataFrame(columns, cells.index)
        return inputs if derived.empty else inputs[derived.notna().any(axis=1)]

    @cached_property
    def names(self) -> list[str]:
        """Of the columns that move with the position, or are given."""
        rows, table = self.area.rows, self.area.region.table
        moved = self.step.derive(self._moved(rows.context.filter(POSITION[:4]).head(1)))
        names = [*rows.recipe.coordinates, *self._restated, *(table.features if table else ())]
        names += [*moved.features, *moved.context.filter(POSITION), *self.given]
        return list(dict.fromkeys(names))

    @cached_property
    def _restated(self) -> dict[str, Formula]:
        rows = self.area.rows
        # A clock restates the position along a straight road, and nowhere else.
        dated = [*rows.recipe.calendar, *rows.recipe.time]
        columns = rows.table.drop(columns=[rows.target, *dated], errors="ignore")
        return restating(columns, rows.context[PLACE].to_numpy())

    @cached_property
    def _template(self) -> pd.DataFrame:
        """One typical row of the data's own columns, from which a step may read a mast."""
        table = self.area.rows.table
        return pd.DataFrame({name: [typical(table[name])] for name in table})

    def _moved(self, cells: pd.DataFrame) -> Dataset:
        """The typical row at each of these places, without features."""
        rows = self.area.rows
        table = self._template.iloc[np.zeros(len(cells), dtype=int)].set_axis(cells.index)
        context = cells.assign(**{GROUP: typical(rows.context[GROUP])})
        return replace(rows, table=table, context=context, features=())


def own_coordinates(rows: Dataset, cells: pd.DataFrame) -> dict[str, Any]:
    """The user's coordinate columns, at these places."""
    coordinates = cells[PLACE].to_numpy().T
    if rows.crs:
        coordinates = transformed(cells[[LONGITUDE, LATITUDE]], WGS84, rows.recipe.source_crs)
    own = dict(zip(rows.recipe.coordinates, coordinates, strict=True))
    for name in own.keys() & set(rows.table):
        if name in rows.recipe.hemispheres:
            own[name] = np.abs(own[name])
        elif rows.recipe.source_crs == WGS84 and rows.table[name].max() > 180:
            own[name] = own[name] % 360
    return own


def typical(column: pd.Series) -> Any:
    """The median or the mode: a value that occurs, so that a year or a floor stays whole."""
    if (known := column.dropna()).empty:
        return np.nan
    if pd.api.types.is_float_dtype(known):
        return known.quantile(0.5, interpolation="lower")
    return known.mode().iloc[0]


def written(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
