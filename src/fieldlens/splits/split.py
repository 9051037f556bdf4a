"""What every split is."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from fieldlens.core import Fold, Integers
from fieldlens.data.dataset import ISSUED, TIME
from fieldlens.errors import TooFewRowsError, UserError

# `split.kind` -> the split, whose fields are its config keys.
SPLITS = {
    "auto": "fieldlens.splits.auto:Auto",
    "temporal": "fieldlens.splits.by_time:Temporal",
    "rolling": "fieldlens.splits.by_time:Rolling",
    "stratified_monthly": "fieldlens.splits.at_random:StratifiedMonthly",
    "repeated_random": "fieldlens.splits.at_random:RepeatedRandom",
    "spatial_block": "fieldlens.splits.blocked:SpatialBlock",
    "knndm": "fieldlens.splits.knndm:Knndm",
    "row_block": "fieldlens.splits.by_rows:RowBlock",
    "leave_group_out": "fieldlens.splits.blocked:LeaveGroupOut",
}
# Columns that a split sees beside the context.
TARGET = "target"
SAMPLE = "sample"  # a label that replicates share; absent if they may be parted
ORDER = "order"  # the row's place in a series; only if one was found with no time or place

# How a split's folds relate, which decides how scores are averaged and compared.
Design = Literal["repeats", "blocks", "time"]
FoldCount = Annotated[int, Field(ge=2)]
Fraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class Split:
    """A function from rows to folds. The rows hold no features, so folds never depend on them.

    A subclass needs only `__call__`. Its fields are its config keys.
    """

    kind: ClassVar[str] = "own"
    design: ClassVar[Design] = "blocks"
    needs: ClassVar[tuple[str, ...]] = ()  # columns of the context
    pools_groups: ClassVar[bool] = False

    keep_replicates: bool = True  # in one fold; false reproduces a study that parted them

    @property
    def is_random(self) -> bool:
        return self.design == "repeats"

    def on_plane(self, crs: str | None) -> "Split":
        """This split, for rows whose easting and northing are in this system."""
        return self

    def pinned(self, rows: pd.DataFrame) -> "Split":
        """This split with the defaults that depend on the data filled in."""
        return self

    def __call__(self, rows: pd.DataFrame, seed: int) -> list[Fold]:
        raise NotImplementedError

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        """At most `count` folds of a fold's training rows, whose test parts do not overlap."""
        return not_overlapping(self(rows, seed))[-count:]

    def in_words(self, rows: pd.DataFrame, folds: list[Fold]) -> str:
        """One sentence that states the folds."""
        return f"{type(self).__name__} makes {len(folds)} folds."

    def outer_folds(self, rows: pd.DataFrame, seed: int) -> list[Fold]:
        """The folds of a run: those of `__call__`, mended so that nothing leaks."""
        return self._mended(self(rows, seed), rows)

    def inner_folds(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        """The folds of `inner`, mended so that nothing leaks."""
        return self._mended(self.inner(rows, count, seed), rows)

    def _mended(self, folds: list[Fold], rows: pd.DataFrame) -> list[Fold]:
        if ISSUED in rows:
            return _known_when_issued(folds, rows)
        leader = leaders(rows)
        if (leader == np.arange(len(rows))).all():
            return folds
        mend = _leave_out if self.design == "time" or self.pools_groups else _follow_leaders
        mended = (mend(fold, leader) for fold in folds)
        return [fold for fold in mended if len(fold.train) and len(fold.test)]


@dataclass(frozen=True, kw_only=True)
class KFolds(Split):
    """A split whose outer and inner folds differ only in number. A subclass defines `inner`."""

    folds: FoldCount = 5

    def __call__(self, rows: pd.DataFrame, seed: int) -> list[Fold]:
        return self.inner(rows, self.folds, seed)


def leaders(rows: pd.DataFrame) -> Integers:
    """For each row, the position of the first of its replicates: its own, if it has none."""
    if SAMPLE not in rows:
        return np.arange(len(rows))
    return np.flatnonzero(~rows[SAMPLE].duplicated())[pd.factorize(rows[SAMPLE])[0]]


def _known_when_issued(folds: list[Fold], rows: pd.DataFrame) -> list[Fold]:
    """For forecasts: a fold trains on the rows that were measured when its first was issued."""
    time, issued = rows[TIME].to_numpy(), rows[ISSUED].to_numpy()
    kept = []
    for fold in folds:
        if len(fold.train) and time[fold.train].max() > time[fold.test].min():
            raise UserError(
                "This split trains on rows later than those that it tests on, which "
                "no forecast can. With a horizon, use split=temporal or split=rolling."
            )
        train, test = (part[~np.isnat(issued[part])] for part in (fold.train, fold.test))
        if len(test) and len(train := train[time[train] <= issued[test].min()]):
            kept.append(Fold(train, test))
    if not kept:
        raise TooFewRowsError(
            "No training rows are left, as they must start a horizon after the first row and "
            "end one before the test period. Shorten the horizon, or add earlier rows."
        )
    return kept


def _follow_leaders(fold: Fold, leader: Integers) -> Fold:
    """A sample that is in both parts goes where its first row is."""
    role = np.zeros(len(leader), dtype=np.int8)
    role[fold.train], role[fold.test] = 1, 2
    is_cut = np.isin(leader, np.intersect1d(leader[fold.train], leader[fold.test]))
    role[is_cut] = role[leader[is_cut]]
    return Fold(np.flatnonzero(role == 1), np.flatnonzero(role == 2))


def _leave_out(fold: Fold, leader: Integers) -> Fold:
    """Drop a sample that is in both parts from one, as no row may move to another time or group.

    If that would cost either part most of its rows, the same samples are followed over time or
    across groups, and that is what the split tests.
    """
    is_new = ~np.isin(leader[fold.test], leader[fold.train])
    if is_new.mean() >= 0.5:
        return Fold(fold.train, fold.test[is_new])
    is_untested = ~np.isin(leader[fold.train], leader[fold.test])
    return Fold(fold.train[is_untested], fold.test) if is_untested.mean() >= 0.5 else fold


def not_overlapping(folds: list[Fold]) -> list[Fold]:
    """The folds, each without the test rows of those before it."""
    tested: Integers = np.empty(0, dtype=int)
    kept = []
    for fold in folds:
        if len(fresh := np.setdiff1d(fold.test, tested)):
            kept.append(Fold(fold.train, fresh))
            tested = np.concatenate([tested, fresh])
    return kept


def hold_out(is_test: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def partition(part_of_row: Integers) -> list[Fold]:
    """One fold for each part, which is its test set."""
    return [hold_out(part_of_row == part) for part in np.unique(part_of_row)]
