"""The standard propagation models, as they stand or with a fitted offset."""

from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from fieldlens.core import Floats
from fieldlens.data.dataset import DISTANCE, FREQUENCY, RX_HEIGHT, TX_HEIGHT, Numeric
from fieldlens.errors import UserError, match_label
from fieldlens.models.column import raw_column
from fieldlens.models.propagation import formulas
from fieldlens.models.propagation.standard import Ranges, StandardModel

ENVIRONMENTS = ("large_city", "urban", "suburban", "open")
_IN_CITIES = {DISTANCE: (10, 5000), FREQUENCY: (500, 100_000), RX_HEIGHT: (1.5, 22.5)}
SCENARIOS: dict[str, Ranges] = {
    "UMa": {**_IN_CITIES, TX_HEIGHT: (25, 25)},
    "UMi": {**_IN_CITIES, TX_HEIGHT: (10, 10)},
    "RMa": {**_IN_CITIES, FREQUENCY: (500, 30_000), TX_HEIGHT: (10, 150), RX_HEIGHT: (1, 10)},
}
CLEAR_RURAL_REACH = 10_000  # metres


class FreeSpace(StandardModel):
    """Over the straight line between the antennas, or along the ground if it has no heights."""

    for_methods = "the free-space path loss"

    title = "Free space"
    needs_height = False

    def loss(self, X: pd.DataFrame) -> Floats:
        return formulas.free_space(self._paths(X))


@dataclass(eq=False, repr=False)
class Hata(StandardModel):
    """Okumura-Hata, and COST-231 for rows above 1500 MHz. `urban` is a small or medium city."""

    for_methods = "the Okumura-Hata model [@hata1980], with its COST-231 extension above 1500 MHz"

    title = "Hata"

    environment: str = "urban"

    def loss(self, X: pd.DataFrame) -> Floats:
        return formulas.hata(self._paths(X), _option(self.environment, ENVIRONMENTS, "environment"))

    def stated_ranges(self) -> Ranges:
        heights = {TX_HEIGHT: (30, 200), RX_HEIGHT: (1, 10)}
        return {DISTANCE: (1000, 20_000), FREQUENCY: (150, 2000), **heights}


@dataclass(eq=False, repr=False)
class TR38901(StandardModel):
    """3GPP TR 38.901, for receivers out of doors.

    `line_of_sight` is true, false, or a column of ones and zeros. Where it is None or blank, the
    two losses are averaged in dB by the standard's chance of a line of sight at that distance.
    `building_height` and `street_width`, in metres, matter only to RMa.
    """

    for_methods = "the outdoor path-loss model of TR 38.901 [@tr38901]"

    title = "TR 38.901"

    scenario: str = "UMa"
    _: KW_ONLY
    line_of_sight: bool | str | None = None
    building_height: float = 5.0
    street_width: float = 20.0

    @property
    def _scenario(self) -> str:
        return _option(self.scenario, SCENARIOS, "scenario")

    def required_columns(self) -> tuple[str, ...]:
        sight = [Numeric(self.line_of_sight)] if isinstance(self.line_of_sight, str) else []
        return *super().required_columns(), *sight

    def loss(self, X: pd.DataFrame) -> Floats:
        sight, given = self._sight(self._paths(X)), self._given_sight(X)
        return sight.loss(np.where(np.isnan(given), sight.chance, given))

    def _sight(self, paths: formulas.Paths) -> formulas.Sight:
        if self._scenario == "UMa":
            return formulas.urban_macro(paths)
        if self._scenario == "UMi":
            return formulas.urban_micro(paths)
        if not (5 <= self.building_height <= 50 and 5 <= self.street_width <= 50):
            raise UserError("RMa takes a building_height and a street_width of 5 to 50 m.")
        return formulas.rural_macro(paths, self.building_height, self.street_width)

    def _given_sight(self, X: pd.DataFrame) -> Floats:
        if not isinstance(self.line_of_sight, str):
            return np.array(self.line_of_sight, dtype=float)
        return raw_column(X, self.line_of_sight).to_numpy(dtype=float)

    def fit(self, X: pd.DataFrame, y: Floats) -> "TR38901":
        given = self._given_sight(X)
        if np.any((given < 0) | (given > 1)):
            raise UserError(
                f"line_of_sight: '{self.line_of_sight}' must be 1 with a line of sight, 0 without."
            )
        return super().fit(X, y)

    def stated_ranges(self) -> Ranges:
        if self._scenario == "RMa" and self.line_of_sight is True:
            return {**SCENARIOS["RMa"], DISTANCE: (10, CLEAR_RURAL_REACH)}
        return SCENARIOS[self._scenario]


def _option(given: str, options: Collection[str], name: str) -> str:
    return match_label(given, options, f"model.estimator.{name}", name)
