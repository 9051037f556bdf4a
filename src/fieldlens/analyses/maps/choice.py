"""Which model draws a group's maps: the run's own, unless it needs what no cell has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import pandas as pd

from fieldlens.analyses.maps.band import Bands
from fieldlens.analyses.maps.extent import Area
from fieldlens.analyses.maps.inputs import Panel, written
from fieldlens.analyses.maps.models import MapModel, own_model
from fieldlens.analyses.maps.position import PositionModel, validation_scheme
from fieldlens.data.dataset import GROUP, TRANSMITTER, Dataset
from fieldlens.features.polar import Polar
from fieldlens.splits.scheme import Scheme
from fieldlens.splits.sites import without_jitter
from fieldlens.store.run import Run

FEWEST_PLACES, FEWEST_IF_ASKED = 20, 5  # for the position model


@dataclass(frozen=True)
class Choice:
    """The models that can draw the panels of one group."""

    run: Run
    panels: Sequence[Panel]
    scheme: Callable[[], tuple[Dataset, Scheme]]  # on which to validate the position model
    wants_own: bool
    is_asked: bool  # whether the user set keys that need a map

    @cached_property
    def own(self) -> MapModel:
        return own_model(self.run, self.panels[0].group)

    @cached_property
    def lacks(self) -> list[str]:
        return list(dict.fromkeys(name for it in self.panels for name in self.own.lacks(it)))

    @cached_property
    def chosen(self) -> MapModel | None:
        varies = all(self.own.varied(panel) for panel in self.panels)
        return self.own if self.wants_own and varies and not self.lacks else self.position

    @cached_property
    def position(self) -> MapModel | None:
        """None for a few stations, between which nothing can be validated."""
        places = pd.concat(panel.area.places for panel in self.panels)
        count = len(pd.DataFrame(without_jitter(places.to_numpy())).drop_duplicates())
        if count < (FEWEST_IF_ASKED if self.is_asked else FEWEST_PLACES):
            return None
        known = set.intersection(*(set(panel.names) for panel in self.panels))
        fitted = PositionModel(self.run, *self.scheme(), self.panels[0].group, known)
        return MapModel(fitted.predictor, lambda: fitted.held_out)

    @cached_property
    def bands(self) -> Bands:
        assert self.chosen is not None
        surveys = [panel.area.places for panel in self.panels]
        return Bands(self.chosen.predictor, self.own.held_out(), surveys)

    def facts(self, panel: Panel) -> dict[str, Any]:
        """What the map rests on."""
        model, area = self.chosen, panel.area
        assert model is not None
        is_own, fixed = model is self.own, model.shown_as_fixed(panel)
        return {
            GROUP: panel.group,
            TRANSMITTER: panel.transmitter,
            "area": panel.number,
            "model": self.run.choices["model"] if is_own else "position",
            "is_own": is_own,
            "lacks": ", ".join(self.lacks),
            "varied": ", ".join(model.varied(panel)),
            "held": "; ".join(f"{name} = {written(value)}" for name, value in fixed.items()),
            "cell": area.grid.cell * area.metres[1],
            "split": self.run.manifest.split.kind if is_own else self.scheme()[1].split.kind,
            "level": model.predictor.level,
            "noise_sd": noise.variance**0.5 if (noise := self.bands.noise) else math.nan,
            **self._mast(area),
            **model.scores(area.places),
        }

    def _mast(self, area: Area) -> dict[str, float]:
        if not isinstance(step := self.run.step, Polar):
            return {}
        site = step.sites(area.rows.take([0]))
        return dict(zip(("mast_x", "mast_y"), area.region.system.of(site)[0], strict=True))


def choices_for(
    run: Run, panels: Sequence[Panel], wants_own: bool, is_asked: bool
) -> dict[str, Choice]:
    """One for each group of these panels. The folds are made once for all, if any needs them."""
    scheme = cache(partial(validation_scheme, run))
    return {
        group: Choice(run, [it for it in panels if it.group == group], scheme, wants_own, is_asked)
        for group in dict.fromkeys(panel.group for panel in panels)
    }
