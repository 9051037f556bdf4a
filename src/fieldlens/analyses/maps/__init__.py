"""Maps of a run's predictions, stored as GeoTIFFs, and the sites at which to measure next.

The run's own model draws a map if all its important inputs are known at the cells. Otherwise the
position model does, which is fitted and validated on what is known there.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field, PositiveInt

from fieldlens.analyses.analysis import Analysis
from fieldlens.analyses.maps.band import FIELD_LOWER, FIELD_UPPER, width_ratio
from fieldlens.analyses.maps.choice import FEWEST_IF_ASKED, FEWEST_PLACES, choices_for
from fieldlens.analyses.maps.extent import CELLS, LEAST_CELLS, Extent
from fieldlens.analyses.maps.inputs import Panel, written
from fieldlens.analyses.maps.models import OUTSIDE
from fieldlens.analyses.maps.position import PREDICTIONS
from fieldlens.analyses.maps.sites import best_sites, sites_in
from fieldlens.core import File, Table
from fieldlens.data.dataset import EASTING, GROUP, NO_GROUP, TRANSMITTER, Dataset
from fieldlens.errors import Check, TooFewRowsError, UserError, match_label, match_name
from fieldlens.store.models import INDEX
from fieldlens.store.run import Run

IN_TARGET_UNITS = ("predicted", "lower", "upper", "std", FIELD_LOWER, FIELD_UPPER)
MEANINGS = {
    "about_lower_upper": "the band of a new measurement, with its noise",
    "about_field_lower_upper": "the band of the field itself, without a measurement's noise",
}


@dataclass(frozen=True, kw_only=True)
class Maps(Extent, Analysis):
    for_methods = (
        "Predictions were mapped from the inputs that are known at each cell, and cells were "
        "checked against the area of applicability [@meyer2021]."
    )

    enabled: bool = True
    model: Literal["auto", "position"] = "auto"
    hold: list[tuple[str, float | str]] = field(default_factory=list)  # [feature, value]
    surfaces: PositiveInt = 9  # at most; those with most rows come first
    mask: bool = True  # no values outside the area of applicability
    suggest: Annotated[int, Field(ge=0, le=1000)] = 0

    @property
    def files_read(self) -> list[str]:
        return [file for file in (self.boundary, self.grid) if file]

    @property
    def _is_asked(self) -> bool:
        return bool(self.suggest or self.files_read or self.model != "auto")

    def validate(self, dataset: Dataset) -> None:
        if self.enabled and (self.files_read or self.crs or self.resolution or self.suggest):
            dataset.require(EASTING, "A map")
            keys = dataset.context.filter([GROUP, TRANSMITTER])
            largest = dataset.take(max(keys.groupby(list(keys)).indices.values(), key=len))
            area = self.region(dataset).areas(largest)[0]
            if self.resolution and len(largest.table) >= FEWEST_PLACES:
                _ = area.grid  # refuses too many cells
        self.held_values(dataset)

    def __call__(self, run: Run) -> Iterator[Table | File | Check]:
        """`maps/surface_<n>.tif`, the table that describes those files, and `next_sites`."""
        if not (self.enabled and EASTING in run.context and INDEX in run.files):
            return
        if run.manifest.horizon:  # a forecast is of one time, and a map of none
            if self._is_asked:
                yield Check("no_surface", "A forecast has no map or next sites: leave horizon out.")
            return
        panels = self._panels(run)
        described: list[dict[str, Any]] = []
        chosen, sites, tested = panels[: self.surfaces], [], {}
        choices = choices_for(run, chosen, self.model == "auto", self._is_asked)
        for panel in chosen:
            of_group, file = choices[panel.group], f"maps/surface_{len(described) + 1}.tif"
            try:
                if (model := of_group.chosen) is None:
                    continue
                facts = of_group.facts(panel)
                position = of_group.position if self.suggest else None
            except TooFewRowsError as error:  # other groups may have enough
                yield Check("no_surface", f"Group '{panel.group}' has no map. {error}")
                continue
            predictions = model.predict(panel, of_group.bands)
            facts["outside"] = predictions[OUTSIDE].mean()
            facts["field_band"] = width_ratio(predictions)
            yield File(file, self._writer(run, panel, predictions, facts))
            described.append({"file": file, "surveys": len(panels), **facts})
            if not facts["is_own"]:
                tested[panel.group] = model.held_out()
            if position:
                found = sites_in(panel, predictions.index, position, self.suggest)
                sites.append(found.assign(surface=len(described)))
        if described:
            yield Table("surfaces", pd.DataFrame(described))
        if tested:
            yield Table(PREDICTIONS, pd.concat(tested.values()).reset_index())
        if described and self.boundary:
            yield Table("boundary", chosen[0].area.region.rings())
        if sites:
            yield Table("next_sites", best_sites(sites, self.suggest))
        elif self.suggest:
            yield Check("no_next_sites", f"maps.suggest needs rows at {FEWEST_IF_ASKED} places.")

    def details(self, run: Run) -> Iterator[str]:
        surfaces = run.table("surfaces")
        if surfaces is not None and (by_position := ~surfaces["is_own"]).any():
            which = "The maps" if by_position.all() else f"{by_position.sum()} of the maps"
            yield (
                f"{which} came not from the model above but from regression kriging on those "
                "inputs [@vecchia1988], which was validated separately."
            )
        if (sites := run.table("next_sites")) is not None:
            yield (
                f"Sites for new measurements, {len(sites)} in all, were chosen one after another, "
                "each to lower the mean kriging variance over the map the most."
            )

    def on_error(self, error: UserError) -> Check:
        """Such as a tile that only the map needs: the scores stand."""
        return Check("no_surface", f"The predicted surface was not mapped. {error}")

    def held_values(self, dataset: Dataset) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name, value in self.hold:
            features = [it for it in (*dataset.features, dataset.group_feature) if it]
            column = dataset.table[match_name(name, features, "maps.hold", "feature")]
            if column.dtype.kind != "f":
                text, levels = written(value), column.dropna().astype(str).unique()
                value = match_label(text, list(levels), "maps.hold", f"value of '{name}'")
            elif isinstance(value, str):
                raise UserError(f"maps.hold: '{name}' holds numbers, and '{value}' is none.")
            given[column.name] = value
        return given

    def _panels(self, run: Run) -> list[Panel]:
        region, given = self.region(run.dataset), self.held_values(run.dataset)
        step, keys, panels = run.step.from_position(), survey_keys(run), []
        for (group, transmitter), rows in keys.groupby(list(keys), observed=True):
            areas = region.areas(run.dataset.take(run.context.index.get_indexer(rows.index)))
            for number, area in enumerate(areas, start=len(areas) > 1):
                panels.append(Panel(group, transmitter, area, step, given, int(number)))
        count = max(min(len(panels), self.surfaces), 1)
        cells = max(self.cells // count, 4) if self.cells else max(CELLS // count, LEAST_CELLS)
        panels.sort(key=lambda it: -len(it.area.places))
        return [replace(it, area=replace(it.area, cell_budget=cells)) for it in panels]

    def _writer(
        self, run: Run, panel: Panel, predictions: pd.DataFrame, facts: dict[str, Any]
    ) -> partial[None]:
        values = predictions[~predictions[OUTSIDE]] if self.mask else predictions
        field = values.filter([FIELD_LOWER, FIELD_UPPER])  # last, as not every map has them
        bands = {**values.drop(columns=list(field)), OUTSIDE: predictions[OUTSIDE], **field}
        surface = panel.area.grid.surface(bands)
        tags = {**facts, **MEANINGS, "target": run.target, "simulated": run.simulated}
        units = dict.fromkeys(IN_TARGET_UNITS, unit_of_target(run))
        return partial(surface.write, tags={k: written(v) for k, v in tags.items()}, units=units)


def survey_keys(run: Run) -> pd.DataFrame:
    """The model's group and the transmitter of each row that is mapped. Each pair gets its maps."""
    keys = run.context.reindex(columns=[GROUP, TRANSMITTER], fill_value=NO_GROUP)
    keys[GROUP] = run.model_of(keys[GROUP])
    return keys[run.context[EASTING].notna() & keys[GROUP].isin(list(run.predictors))]


def unit_of_target(run: Run) -> str:
    """As stated, or as in the brackets that end its name."""
    in_name = re.search(r"[(\[]([^()\[\]]+)[)\]]$", run.target)
    return run.manifest.data.units.get(run.target) or (in_name[1] if in_name else "")
