"""A model as a map uses it: its inputs at the cells, those that it lacks there, and its scores."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from fieldlens.analyses.maps.band import Bands
from fieldlens.analyses.maps.inputs import Panel, typical
from fieldlens.core import sample_rows
from fieldlens.data.dataset import GROUP, PLACE
from fieldlens.data.transforms import FORWARD
from fieldlens.errors import UserError
from fieldlens.evaluate.formulas import Errors
from fieldlens.evaluate.scores import score
from fieldlens.features.inputs import model_inputs
from fieldlens.learning.applicability import Applicability
from fieldlens.learning.predictor import Predictor
from fieldlens.store.run import Run

OUTSIDE = "outside_applicability"
# Fixing features is harmless if it moves predictions by less than this share of their error and of
# their spread. It is small, since a feature may matter greatly in a few places.
HARMLESS, NEGLIGIBLE = 0.1, 0.01
PROBE_ROWS, NAMED_FEATURES = 1000, 30
CELLS_AT_ONCE, VALUES_AT_ONCE = 250_000, 10_000_000


@dataclass(frozen=True)
class MapModel:
    predictor: Predictor
    held_out: Callable[[], pd.DataFrame]  # predictions for rows it was not fitted on, by row

    def fixed(self, panel: Panel) -> dict[str, Any]:
        """The value, typical of the area's rows, of each input that is unknown at the cells."""
        measured = self._measured(panel)
        return {name: typical(measured[name]) for name in measured if name not in panel.names}

    def shown_as_fixed(self, panel: Panel) -> dict[str, Any]:
        """Those of `fixed` and of `maps.hold` that are features."""
        rows, values = panel.area.rows, self.fixed(panel) | dict(panel.given)
        features = self.predictor.model.layout.features
        return {name: values[name] for name in features if name in values and name in rows.table}

    def varied(self, panel: Panel) -> list[str]:
        moving = set(panel.names) - set(panel.given)
        return [name for name in self.predictor.model.layout.features if name in moving]

    def lacks(self, panel: Panel) -> list[str]:
        """Inputs that are unknown at the cells and too important to fix, the greatest first."""
        if not (fixed := self.fixed(panel)):
            return []
        measured, model = self._measured(panel), self.predictor.model
        probes = measured.iloc[sample_rows(np.arange(len(measured)), PROBE_ROWS, 0)]
        as_measured = model.predict(self.predictor.values(probes))

        def change(names: Collection[str]) -> float:
            rows = probes.assign(**{name: fixed[name] for name in names})
            return np.sqrt(np.mean((model.predict(self.predictor.values(rows)) - as_measured) ** 2))

        spread = as_measured.std()
        limit = max(HARMLESS * np.fmin(Errors(self.held_out()).rmse(), spread), NEGLIGIBLE * spread)
        varying = [name for name in fixed if probes[name].nunique(dropna=False) > 1]
        if not varying or change(varying) <= limit:
            return []
        if len(varying) > NAMED_FEATURES:
            return varying
        changes = pd.Series({name: change([name]) for name in varying}).sort_values(ascending=False)
        return list(changes.index[changes > limit]) or list(changes.index)

    def inputs_at(self, panel: Panel, cells: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """All that the model takes, for one block of these cells after another."""
        layout, fixed = self.predictor.model.layout, self.fixed(panel)
        at_once = min(CELLS_AT_ONCE, VALUES_AT_ONCE // len(layout.features))
        for block in gen_batches(len(cells), at_once):
            if len(known := panel.at(cells.iloc[block], layout.raw)):
                yield pd.DataFrame({**known, **fixed}, known.index)[list(layout.features)]

    def predict(self, panel: Panel, bands: Bands) -> pd.DataFrame:
        """Indexed by cell."""
        cells, measured = panel.area.cells, panel.area.places
        predictor, area, parts = self.predictor, self.predictor.applicability, []
        if isinstance(area, Applicability):
            # A cell is not unlike its neighbours for having the fixed value of a harmless feature.
            is_known = ~np.isin(predictor.model.layout.features, list(self.fixed(panel)))
            area = replace(area, scale=area.scale * is_known)
        for block in self.inputs_at(panel, cells):
            values = predictor.values(block)
            columns = bands.columns(values, cells.loc[block.index, PLACE], measured)
            parts.append(columns.set_axis(block.index).assign(**{OUTSIDE: area.outside(values)}))
        if not parts:
            raise UserError("The rasters cover none of its cells: check maps.box.")
        return pd.concat(parts)

    def scores(self, places: pd.DataFrame) -> dict[str, float]:
        """On those of these rows that were held out. In the coverage, each place counts once."""
        tested = self.held_out().loc[lambda frame: frame.index.isin(places.index)]
        if len(tested) < 2:
            return {}
        scores = {"tested": len(tested), **score(tested, names=["rmse", "r2"])}
        if "lower" in tested:
            is_held = tested["observed"].between(tested["lower"], tested["upper"])
            by_place = is_held.groupby(list(places.loc[tested.index].to_numpy().T))
            scores["coverage"] = by_place.mean().mean()
        return scores

    def _measured(self, panel: Panel) -> pd.DataFrame:
        layout, rows = self.predictor.model.layout, panel.area.rows
        return model_inputs(rows, layout.features, layout.raw)


def own_model(run: Run, group: str) -> MapModel:
    """The run's final model. If it has no intervals, its held-out errors give it a band."""
    predictor, tested = run.predictors[group], run.predictions.set_index("row")
    tested = tested[run.model_of(tested[GROUP]) == group]
    if "lower" not in tested and len(tested):
        scaled = FORWARD[predictor.model.transform]
        observed, output = (scaled(tested[it].to_numpy()) for it in ("observed", "predicted"))
        intervals = replace(run.settings.intervals, kind="auto")
        margins = intervals.margins(output, np.abs(observed - output), tested["fold"].to_numpy())
        predictor = replace(predictor, level=intervals.level, margins=margins)
    return MapModel(predictor, lambda: tested)
