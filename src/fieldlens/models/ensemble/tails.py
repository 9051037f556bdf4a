"""Shorter upper tails for skewed columns, where the target is fitted on a log scale.

There a straight line is an exponential, which overshoots a column's peaks many times over. On the
column's logarithm it is a power law.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.core import sample_rows

LEAST_SKEW, LEAST_VALUES, JUDGED_ROWS = 0.75, 10, 50_000
REACH = 2.0  # in mean distances from the median: up to here a column is still nearly straight


@dataclass(frozen=True)
class ShortTails:
    """Each named column is unchanged up to its median, and grows like a logarithm above that."""

    bends: dict[str, tuple[float, float]]  # the median and the reach

    @classmethod
    def learn(cls, X: pd.DataFrame, spared: Collection[str]) -> Self:
        rows = X.iloc[sample_rows(np.arange(len(X)), JUDGED_ROWS, 0)]
        is_skewed = (rows.skew() >= LEAST_SKEW) & (rows.nunique() >= LEAST_VALUES)
        rows = rows.loc[:, is_skewed & ~rows.columns.isin(spared)]
        medians = rows.median()
        reaches = REACH * (rows - medians).abs().mean()
        return cls({name: (medians[name], reaches[name]) for name in rows})

    def __call__(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy() if self.bends else X
        for name, (median, reach) in self.bends.items():
            above = (X[name] - median).clip(lower=0)
            X[name] = X[name].clip(upper=median) + reach * np.log1p(above / reach)
        return X
