"""Small measures of columns, shared by the searches for replicates and for a series."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fieldlens.core import Floats, Integers
from fieldlens.tables.cells import varies

MOST_COLUMNS = 32
MOST_LEVELS = 50  # of a factor; a column with more is a measurement
LEAST_TICKS = 15  # of a clock


def some_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that vary, dates aside. Of a wide table: the first, and some of the rest."""
    table = table.select_dtypes(exclude=["datetime", "datetimetz"])
    if (width := table.shape[1]) > MOST_COLUMNS:
        half = MOST_COLUMNS // 2
        table = table.iloc[:, [*range(half), *np.linspace(half, width - 1, half, dtype=int)]]
    return table[[name for name in table if varies(table[name])]]


def scaled_ranks(values: pd.DataFrame) -> Floats:
    """Ranks with mean 0 and variance 1 in each column, so that no outlier counts. A gap is 0."""
    ranks = values.rank()
    return ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy()


def linked(pairs: Integers, count: int) -> Integers:
    """A label for each of `count` items, shared by all that a chain of the pairs joins."""
    graph = coo_array((np.ones(len(pairs), dtype=bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def is_sorted(values: pd.Series) -> bool:
    """Whether the values run up or down. They may start again, as within each category."""
    steps = np.diff(values.dropna())
    fewer, more = sorted([(steps > 0).sum(), (steps < 0).sum()])
    if fewer > more / (2.5 if values.nunique() <= LEAST_TICKS else 10):
        return False
    # A smooth series also runs one way for long, but it turns gently and does not jump back.
    onward = steps if (steps < 0).sum() == fewer else -steps
    return fewer == 0 or bool(
        -np.median(onward[onward < 0]) > min(5 * np.median(onward[onward > 0]), values.std())
    )


def is_clock(values: pd.Series) -> bool:
    """Whether it has many values, a step apart and, unlike rounded ones, equally often."""
    counts = values.value_counts().sort_index()
    if len(counts) < LEAST_TICKS or (counts == counts.median()).mean() < 0.7:
        return False
    steps = np.diff(counts.index)
    return bool(np.isclose(steps, np.median(steps), rtol=0.05).mean() > 0.7)


def is_factor(values: pd.Series) -> bool:
    """Whether it is a category, or a number that was set: a few levels, equally often."""
    if values.dtype.kind != "f":
        return values.nunique() <= len(values) / 5
    counts = values.value_counts()
    return 0 < len(counts) <= MOST_LEVELS and counts.min() >= max(2, 0.8 * counts.max())


def is_patterned(values: pd.Series) -> bool:
    """Whether its levels come in runs or in turn, and not at random."""
    codes = pd.factorize(values)[0]
    changes = pd.DataFrame({"from": codes[:-1], "to": codes[1:]}).query("`from` != to")
    return len(changes.drop_duplicates()) <= codes.max() + 1 and (
        codes.max() > 1 or len(set(np.diff(np.flatnonzero(np.diff(codes))))) <= 1
    )
