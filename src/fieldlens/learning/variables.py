"""What attributions are reported for: each feature, but the two coordinates as one, the place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.core import Estimator, Floats
from fieldlens.data.dataset import EASTING, LATITUDE, LONGITUDE, PLACE
from fieldlens.features.layout import Layout
from fieldlens.learning import abilities

PLACE_NAME = "place"


def takes_place(raw: Sequence[str]) -> bool:
    """Whether a model with these raw columns has the place as one player, known or unknown."""
    return set(PLACE) <= set(raw)


def is_axis(layout: Layout) -> np.ndarray:
    """For each feature, whether it is an axis of that place."""
    return np.isin(layout.features, PLACE) & takes_place(layout.raw)


@dataclass(frozen=True)
class Variables:
    features: tuple[str, ...]
    place: str | None = None  # its name, if the model has one

    @classmethod
    def of(cls, estimator: Estimator, features: Sequence[str], raw: Sequence[str]) -> Self:
        """A sum of models has a place if it takes the coordinates."""
        if not (abilities.has_summands(estimator) and takes_place(raw)):
            return cls(tuple(features))
        name = PLACE_NAME
        while name in features:
            name += " (coordinates)"
        return cls(tuple(features), name)

    @property
    def of_feature(self) -> dict[str, str]:
        return {
            name: self.place if self.place and name in PLACE else name for name in self.features
        }

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.of_feature.values()))

    def summed(self, values: Floats) -> pd.DataFrame:
        """From rows × features to a column for each variable."""
        by_feature = pd.DataFrame(values, columns=self.features)
        if self.place is None:
            return by_feature
        place = by_feature[PLACE].sum(axis=1, min_count=1)
        return by_feature.assign(**{self.place: place})[self.names]

    def factors(self, values: Floats, factors: Floats) -> pd.DataFrame:
        """What multiplies each variable's value, given what multiplies each feature's."""
        found = pd.DataFrame(factors, columns=self.features)
        if self.place is None:
            return found
        ratio = self.summed(values * factors)[self.place] / self.summed(values)[self.place]
        return found.assign(**{self.place: ratio.fillna(1)})[self.names]

    def shared_out(self, by_variable: pd.Series) -> pd.Series:
        """From a number for each variable to one for each feature: each axis gets half."""
        owners = pd.Series(self.of_feature)
        return owners.map(by_variable) / owners.map(owners.value_counts())

    def with_place(self, inputs: pd.DataFrame, context: pd.DataFrame) -> pd.DataFrame:
        """The inputs, and a column that names each row's place for a reader."""
        if self.place is None:
            return inputs
        axes, digits = ([LONGITUDE, LATITUDE], 5) if LONGITUDE in context else (PLACE, 1)
        x, y = (context[axis].round(digits).astype(str) for axis in axes)
        return inputs.assign(**{self.place: (x + ", " + y).where(context[EASTING].notna())})
