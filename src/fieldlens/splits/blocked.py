"""Splits that hold out whole blocks of space, or whole groups."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.spatial import KDTree

from fieldlens.core import Floats, Fold, Integers
from fieldlens.data.dataset import EASTING, GROUP, NORTHING, PLACE
from fieldlens.errors import TooFewRowsError
from fieldlens.splits.block_size import block_size
from fieldlens.splits.sites import cells_of, without_jitter
from fieldlens.splits.split import TARGET, FoldCount, KFolds, leaders, partition


def deal_blocks(block_of_row: Integers, count: int, seed: int) -> list[Fold]:
    """Folds of about equal size: in random order, each block joins the smallest so far."""
    sizes = np.bincount(block_of_row)
    totals = np.zeros(count, dtype=int)
    part_of_block = np.empty(len(sizes), dtype=int)
    for block in np.random.default_rng(seed).permutation(len(sizes)):
        part_of_block[block] = totals.argmin()
        totals[part_of_block[block]] += sizes[block]
    return partition(part_of_block[block_of_row])


@dataclass(frozen=True, kw_only=True)
class SpatialBlock(KFolds):
    """Squares of one grid, shared by all groups, dealt into folds (Roberts et al., 2017)."""

    for_methods = "The model was validated on spatial blocks [@roberts2017]."

    kind = "spatial_block"
    needs = (EASTING, NORTHING)

    size: PositiveFloat | None = None  # metres
    buffer: NonNegativeFloat = 0.0  # training rows this near a test row are left out

    def pinned(self, rows: pd.DataFrame) -> "SpatialBlock":
        if self.size:
            return self
        points = without_jitter(rows[PLACE].to_numpy())
        groups = pd.factorize(rows[GROUP])[0]
        return replace(self, size=block_size(points, rows[TARGET].to_numpy(), groups, self.folds))

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        points = rows[PLACE].to_numpy()
        size = self.pinned(rows).size or 0.0
        # A square's edge must not part the fixes of one stop, unless squares are as small as that.
        places = without_jitter(points) if self.keep_replicates else points
        places = np.where(np.abs(places - points) <= size, places, points)
        folds = deal_blocks(cells_of(places[leaders(rows)], size), count, seed)
        if len(folds) < 2:
            raise TooFewRowsError(
                f"split=spatial_block: the rows lie in one block of {size:g} m. "
                "Lower split.size, or use split=repeated_random."
            )
        return [self._buffered(fold, points) for fold in folds] if self.buffer else folds

    def in_words(self, rows: pd.DataFrame, folds: list[Fold]) -> str:
        buffer = f", with no training row within {self.buffer:,g} m" if self.buffer else ""
        return f"{len(folds)} folds test on whole squares of {self.size:,g} m{buffer}."

    def _buffered(self, fold: Fold, points: Floats) -> Fold:
        distances, _ = KDTree(points[fold.test]).query(points[fold.train])
        if not (is_far := distances > self.buffer).any():
            raise TooFewRowsError(
                f"split.buffer={self.buffer:g} m leaves no training rows: lower it."
            )
        return Fold(fold.train[is_far], fold.test)


@dataclass(frozen=True, kw_only=True)
class LeaveGroupOut(KFolds):
    """Each group in turn is the test set. More groups than `folds` share the folds."""

    for_methods = "The model was validated on groups that it had not seen [@roberts2017]."

    kind = "leave_group_out"
    pools_groups = True

    folds: FoldCount = 20

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        group_of_row, groups = pd.factorize(rows[GROUP], sort=True)
        if len(groups) < 2:
            raise TooFewRowsError(
                "split=leave_group_out needs two groups or more (three with search, stacking or "
                "conformal intervals): set dataset.group, or use split=auto."
            )
        if len(groups) <= count:
            return partition(group_of_row)
        return deal_blocks(group_of_row, count, seed)

    def in_words(self, rows: pd.DataFrame, folds: list[Fold]) -> str:
        return f"{len(folds)} folds test on whole groups, {rows[GROUP].nunique():,} in all."
