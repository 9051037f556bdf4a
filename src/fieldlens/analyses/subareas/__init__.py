"""Local explanations: where close neighbours differ most, and which features account for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from fieldlens.analyses.analysis import Analysis
from fieldlens.analyses.box import Box, check_box, in_box
from fieldlens.analyses.subareas.clusters import OBSERVED, cluster, cluster_tables
from fieldlens.analyses.subareas.contrast import CLUSTER, SIDES, Contrast
from fieldlens.analyses.subareas.squares import EXPLAINED, SCOPE, default_side, ranked_squares
from fieldlens.core import Table, joined, seed_for
from fieldlens.data.dataset import EASTING, GROUP, NO_GROUP, PLACE, TRANSMITTER
from fieldlens.errors import Check
from fieldlens.store.run import Run

EXPLAINED_PER_CLUSTER = 2  # in a sub-area that the run picks: one row may be an outlier
SQUARES_PER_SUBAREA = 100  # tried at most; dozens overlap each one that is taken


@dataclass(frozen=True, kw_only=True)
class SubAreas(Analysis):
    """The `subareas` config key."""

    for_methods = (
        "Rows were clustered by k-means on position and target. Where sub-areas were found in "
        "which neighbours differ most, their clusters' attributions were compared."
    )

    enabled: bool | None = None  # by default, when any other key is set
    count: PositiveInt = 4
    size: PositiveFloat | None = None  # a side in metres; by default, from the rows' spacing
    box: Box | None = None
    clusters: PositiveInt | None = None  # for each transmitter; by default, from the elbow rule

    def __post_init__(self) -> None:
        check_box(self.box, "subareas.box")

    def __call__(self, run: Run) -> list[Table | Check]:
        if not self._wanted():
            return []
        if EASTING not in run.context:
            return [_none_found("they need dataset.coordinates")]
        seed = seed_for(run.settings.seed, "subareas")
        contrast = Contrast(run)
        places = _places(run, contrast.attributions.values())
        clusters = cluster_tables(places, self.clusters, seed)
        if not places[EXPLAINED].any():
            return [*clusters, _none_found("they need attributions, as from explainer=shap")]
        if areas := self._boxed(places, self.box, seed) if self.box else self._found(places, seed):
            tables = joined(
                Table(table.name, table.frame.assign(subarea=rank))
                for rank, area in enumerate(areas, start=1)
                for table in contrast.tables(area)
            )
            return [*clusters, *(Table(name, frame) for name, frame in tables.items())]
        where, key = ("subareas.box", "it") if self.box else ("any square", "subareas.size")
        reason = (
            f"there are too few explained rows of different levels in {where}. Enlarge {key}, "
            "or explain more rows (explainer.rows; split=spatial_block holds out every row)"
        )
        return [*clusters, _none_found(reason)]

    def _wanted(self) -> bool:
        return self != SubAreas() if self.enabled is None else self.enabled

    def _boxed(self, places: pd.DataFrame, box: Box, seed: int) -> list[pd.DataFrame]:
        """The box's rows, apart for each transmitter and model, the fullest first."""
        areas = (_halved(rows, seed) for _, rows in places[in_box(places, box)].groupby(SCOPE))
        usable = [area for area in areas if _fewest_explained(area)]
        return sorted(usable, key=len, reverse=True)[: self.count]

    def _found(self, places: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
        """The most varied squares that share no row and can be explained."""
        squares = ranked_squares(places, self.size or default_side(places))
        areas: list[pd.DataFrame] = []
        for rows in islice(squares, SQUARES_PER_SUBAREA * self.count):
            if any(rows.index.isin(area.index).any() for area in areas):
                continue
            if _fewest_explained(area := _halved(rows, seed)) >= EXPLAINED_PER_CLUSTER:
                areas.append(area)
            if len(areas) == self.count:
                break
        return areas


def _places(run: Run, attributions: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Every measured row with a position. Its `group` is that of the model that predicts it."""
    places = run.context.assign(**{OBSERVED: run.rows[run.target], EXPLAINED: False})
    places = places.dropna(subset=[*PLACE, OBSERVED])
    for values in attributions:
        places[EXPLAINED] |= places.index.isin(values.index)
    places[TRANSMITTER] = places.get(TRANSMITTER, NO_GROUP)
    places[GROUP] = run.model_of(places[GROUP])
    # Attributions of different models have different base values, and cannot be compared.
    return places.assign(**{SCOPE: places.groupby([TRANSMITTER, GROUP]).ngroup()})


def _halved(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.assign(**{CLUSTER: np.take(SIDES, cluster(rows, len(SIDES), seed) - 1)})


def _fewest_explained(area: pd.DataFrame) -> int:
    return min(area[EXPLAINED][area[CLUSTER] == side].sum() for side in SIDES)


def _none_found(reason: str) -> Check:
    return Check("no_subareas", f"No sub-area is explained: {reason}.")
