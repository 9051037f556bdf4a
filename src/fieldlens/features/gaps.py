"""Which of a fold's features are imputed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldlens.core import Floats, Integers, Remember, forget
from fieldlens.features import directions
from fieldlens.features.impute import KnnImputer
from fieldlens.features.layout import Layout


@dataclass(frozen=True)
class GapFiller:
    """Fills gaps in numeric predictors. Categories and raw columns neither help nor are filled."""

    imputer: KnnImputer
    positions: Integers
    circular: tuple[int, ...] = ()  # which of `positions` are directions

    @classmethod
    def learn(cls, layout: Layout, train: Floats, neighbors: int) -> Self | None:
        positions = np.flatnonzero(~layout.categorical & ~np.isin(layout.features, layout.raw))
        if not len(positions):
            return None
        is_circular = layout.is_direction[positions]
        filler = cls(KnnImputer(neighbors), positions, tuple(np.flatnonzero(is_circular).tolist()))
        filler.imputer.fit(filler._as_vectors(train[:, positions]))
        return filler

    def fill(self, values: Floats, remember: Remember = forget) -> None:
        """Fill the gaps in place. Only the filled cells are remembered."""
        is_gap = np.isnan(values)[:, self.positions]
        if len(rows := np.flatnonzero(is_gap.any(axis=1))):
            block, is_gap = values[np.ix_(rows, self.positions)], is_gap[rows]
            block[is_gap] = remember("imputed", lambda: self._imputed(block)[is_gap])
            values[np.ix_(rows, self.positions)] = block

    def _as_vectors(self, block: Floats) -> Floats:
        """With each direction's sine in its place, and the cosines at the end."""
        if not self.circular:
            return block
        sines, cosines = directions.on_circle(block[:, self.circular])
        vectors = np.hstack([block, cosines])
        vectors[:, self.circular] = sines
        return vectors

    def _imputed(self, block: Floats) -> Floats:
        filled, cosines = np.hsplit(
            self.imputer.transform(self._as_vectors(block)), [len(self.positions)]
        )
        circular = list(self.circular)
        filled[:, circular] = directions.in_degrees(filled[:, circular], cosines)
        return filled
