"""The split for a series or a track that has no usable time or place."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt
from scipy.ndimage import maximum_filter1d

from fieldlens.core import Fold, Integers
from fieldlens.data.dataset import GROUP, TIME
from fieldlens.errors import TooFewRowsError
from fieldlens.splits.dependence.columns import scaled_ranks
from fieldlens.splits.dependence.likeness import autocorrelation
from fieldlens.splits.dependence.series import MOST_ROWS
from fieldlens.splits.split import ORDER, TARGET, KFolds, leaders, partition

LEAST_GROUP_ROWS = 20  # smaller groups are not cut into runs one by one
ALIKE = 0.2  # the correlation up to which the default buffer reaches


def series_of(rows: pd.DataFrame) -> Integers:
    """A label for each row's series: its group, unless groups are too small to cut."""
    groups = pd.factorize(rows[GROUP])[0]
    return groups * (np.bincount(groups)[groups].mean() >= LEAST_GROUP_ROWS)


def _in_order(rows: pd.DataFrame, by_time: bool) -> tuple[Integers, Integers]:
    """The rows' positions, series after series, and the length of each series."""
    series = series_of(rows)
    along = rows[TIME] if by_time and TIME in rows else rows.get(ORDER, np.arange(len(rows)))
    return np.lexsort([along, series]), np.bincount(series)


@dataclass(frozen=True, kw_only=True)
class RowBlock(KFolds):
    """Runs of consecutive rows of each group, which the folds take in turn."""

    for_methods = "The model was validated on blocks of rows [@roberts2017]."

    kind = "row_block"

    size: PositiveInt | None = None  # rows; by default each fold is one run
    buffer: NonNegativeInt | None = None  # training rows this near a test row are left out
    by_time: bool = False  # in order of time, where the rows have one, and not of the file

    def pinned(self, rows: pd.DataFrame) -> "RowBlock":
        """The buffer reaches as far as the target is correlated, and at most half a run."""
        if self.buffer is not None:
            return self
        order, lengths = _in_order(rows, self.by_time)
        most = int(min(self.size or np.inf, np.median(lengths) / self.folds) / 2)
        if ORDER in rows and not rows[ORDER].drop_duplicates().is_monotonic_increasing:
            return replace(self, buffer=most)  # a rebuilt order is rough, and hides how far that is
        target = rows[TARGET] - rows.groupby(GROUP, observed=True)[TARGET].transform("mean")
        values = scaled_ranks(target.iloc[order[:MOST_ROWS]].to_frame())
        by_lag = autocorrelation(values, most)[:, 0]
        is_alike = by_lag > max(ALIKE, 3 / np.sqrt(len(values)))
        return replace(self, buffer=int(np.flatnonzero(is_alike).max(initial=-1)) + 1)

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        order, lengths = _in_order(rows, self.by_time)
        part = np.empty(len(rows), dtype=int)
        part[order] = np.concatenate([self._parts(length, count) for length in lengths])
        folds = partition(part[leaders(rows)])
        folds = [self._buffered(fold, order, lengths) for fold in folds]
        if len(folds) < 2 or not all(len(fold.train) for fold in folds):
            raise TooFewRowsError(
                f"split=row_block leaves no training rows among {len(rows):,}: lower split.size "
                "or split.buffer."
            )
        return folds

    def _parts(self, length: int, count: int) -> Integers:
        along = np.arange(length)
        return along // self.size % count if self.size else along * count // length

    def _buffered(self, fold: Fold, order: Integers, lengths: Integers) -> Fold:
        is_near = np.zeros(len(order), dtype=bool)
        is_near[fold.test] = True
        for series in np.split(order, lengths.cumsum()[:-1]):
            is_near[series] = maximum_filter1d(is_near[series], 2 * (self.buffer or 0) + 1)
        return Fold(np.flatnonzero(~is_near), fold.test)

    def in_words(self, rows: pd.DataFrame, folds: list[Fold]) -> str:
        lengths = _in_order(rows, self.by_time)[1]
        size = f"{self.size:,}" if self.size else f"about {np.median(lengths) / self.folds:,.0f}"
        each = " of each group" if len(lengths) > 1 else ""
        buffer = f", with no training row within {self.buffer:,} of them" if self.buffer else ""
        runs = "stretches of time with" if self.by_time and TIME in rows else "runs of"
        return f"{len(folds)} folds test on {runs} {size} consecutive rows{each}{buffer}."
