"""What every split is."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from fieldlens.core import Fold, Integers
from fieldlens.data.dataset import Dataset
from fieldlens.errors import UserError

# `split.kind` -> the split, whose fields are its config keys.
SPLITS = {
    "auto": "fieldlens.splits.auto:Auto",
    "temporal": "fieldlens.splits.by_time:Temporal",
    "rolling": "fieldlens.splits.by_time:Rolling",
    "stratified_monthly": "fieldlens.splits.at_random:StratifiedMonthly",
    "repeated_random": "fieldlens.splits.at_random:RepeatedRandom",
    "spatial_block": "fieldlens.splits.blocked:SpatialBlock",
    "leave_group_out": "fieldlens.splits.blocked:LeaveGroupOut",
}
TARGET = "target"


@dataclass(frozen=True, kw_only=True)
class Split:
    """Its `rows` are a data set's context and TARGET: folds never depend on the features."""

    kind: ClassVar[str]
    # How its folds relate, which decides how scores are averaged and compared.
    design: ClassVar[Literal["repeats", "blocks", "time"]]
    needs: ClassVar[tuple[str, ...]] = ()  # columns of the context
    pools_groups: ClassVar[bool] = False

    def pinned(self, rows: pd.DataFrame) -> "Split":
        """This split with the defaults that depend on the data filled in."""
        return self

    def __call__(self, rows: pd.DataFrame, seed: int) -> list[Fold]:
        raise NotImplementedError

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        """At most `count` folds of a fold's training rows, whose test parts do not overlap."""
        raise NotImplementedError


def rows_of(dataset: Dataset) -> pd.DataFrame:
    return dataset.context.assign(**{TARGET: dataset.table[dataset.target]})


def hold_out(is_test: np.ndarray) -> Fold:
    return Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def partition(part_of_row: Integers) -> list[Fold]:
    """One fold for each part, which is its test set."""
    return [hold_out(part_of_row == part) for part in np.unique(part_of_row)]


def check_fraction(fraction: float | None) -> None:
    if fraction is not None and not 0 < fraction < 1:
        raise UserError(f"split.test_fraction must be between 0 and 1, not {fraction}.")
