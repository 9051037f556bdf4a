"""A series as the means of blocks of time, and the regression that trend and change share.

A model does not part weather from time perfectly where both drift together. So the series, less
the model's weather part, is regressed once more on that part and on the weather. That removes what
the model left in, and widens the intervals as far as the weather could be mistaken for a trend.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers

YEAR, WEEK = pd.Timedelta(days=365.25), pd.Timedelta(weeks=1)
WIDTHS = (WEEK, *map(pd.Timedelta, ("1D", "1h", "1min", "1s")))  # a week evens out the weekdays
FEWEST_BLOCKS, ENOUGH_BLOCKS, MOST_BLOCKS = 10, 20, 260
SEASONAL_YEARS = 1.5  # in a shorter series, the season cannot be told from the trend
HARMONICS, MOST_WEATHER_TERMS, BLOCKS_PER_TERM = 3, 16, 6
LEAST_SPREAD = 0.02  # of a term among the blocks, where 1 is its spread among the rows
LEFT_OUT = -1
BEFORE, AFTER, LATER = range(3)  # the periods that a date and an end date make


@dataclass(frozen=True)
class Blocks:
    """In order of time. No block spans two periods."""

    years: Floats  # since the first row
    level: Floats
    period: Integers
    terms: Floats  # blocks × terms for the season and the weather, each with a mean of 0
    of_row: Integers  # each row's block, or LEFT_OUT

    @classmethod
    def of(
        cls, time: pd.Series, level: pd.Series, period: pd.Series, *weather: pd.DataFrame
    ) -> Self:
        """Each frame of `weather` gives its leading components as terms."""
        span, of_row = time.max() - time.min(), _numbered(time, period)
        years = (time - time.min()) / YEAR
        means = block_means(pd.concat([years, level, period], axis=1), of_row).to_numpy()
        affordable = len(means) // BLOCKS_PER_TERM
        harmonics = np.clip(affordable // 2, 1, HARMONICS) * (span >= SEASONAL_YEARS * YEAR)
        turns = 2 * np.pi * np.outer(years, np.arange(1, harmonics + 1))
        season = block_means(pd.DataFrame(np.hstack([np.sin(turns), np.cos(turns)])), of_row)
        terms, most = [_leading(season)], min(affordable, MOST_WEATHER_TERMS)
        terms += [_leading(block_means(_standard(it), of_row))[:, :most] for it in weather]
        return cls(means[:, 0], means[:, 1], means[:, 2].astype(int), np.hstack(terms), of_row)

    def __len__(self) -> int:
        return len(self.years)

    def design(self, segment: Integers, one_slope: bool = False) -> Floats:
        """Blocks × (each segment's slope or one for all, each segment's mean level, the terms)."""
        is_in = segment[:, None] == np.arange(segment.max() + 1)
        middles = self.years @ is_in / np.maximum(is_in.sum(axis=0), 1)
        slopes = is_in * (self.years[:, None] - middles)
        return np.column_stack([slopes.sum(axis=1) if one_slope else slopes, is_in, self.terms])

    def without_terms(self) -> Floats:
        """The levels, less what a fit with one slope puts down to the season and the weather."""
        fitted = np.linalg.lstsq(self.design(self.period, one_slope=True), self.level)[0]
        return self.level - self.terms @ fitted[len(fitted) - self.terms.shape[1] :]


def periods_of(time: pd.Series, dates: Sequence[pd.Timestamp]) -> pd.Series:
    return sum((time >= date for date in dates), pd.Series(BEFORE, time.index))


def block_means(rows: pd.DataFrame, of_row: Integers) -> pd.DataFrame:
    return rows.groupby(of_row).mean().drop(LEFT_OUT, errors="ignore")


def block_width(span: pd.Timedelta) -> pd.Timedelta:
    unit = next((width for width in WIDTHS if span >= ENOUGH_BLOCKS * width), WIDTHS[-1])
    return unit * max(math.ceil(span / unit / MOST_BLOCKS), 1)


def _numbered(time: pd.Series, period: pd.Series) -> Integers:
    """A block with under half the usual rows is left out: it lacks some hours or weekdays."""
    since = time - time.groupby(period).transform("min")
    grouped = time.groupby([period, since // block_width(time.max() - time.min())])
    sizes = grouped.size()
    is_full = sizes >= sizes.groupby(level=0).transform("median") / 2
    return np.where(is_full, is_full.cumsum() - 1, LEFT_OUT)[grouped.ngroup()]


def with_ranks(columns: pd.DataFrame) -> pd.DataFrame:
    """With the ranks of the amounts among them, to allow for effects that level off."""
    ranks = columns.loc[:, columns.nunique() > 2].rank()
    return pd.concat([columns, ranks], axis=1, ignore_index=True)


def _standard(columns: pd.DataFrame) -> pd.DataFrame:
    spread = columns.std().where(columns.max() > columns.min())
    return ((columns - columns.mean()) / spread).fillna(0)


def _leading(terms: pd.DataFrame) -> Floats:
    """The principal components that vary more than a little, the largest first."""
    directions, sizes, _ = np.linalg.svd((terms - terms.mean()).to_numpy(float), False)
    return directions[:, sizes > LEAST_SPREAD * np.sqrt(len(terms))]
