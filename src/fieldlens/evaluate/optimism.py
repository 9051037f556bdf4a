"""How near a random split puts test rows to training rows, in time or in space."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldlens.core import Fold, Table, sample_rows
from fieldlens.data.dataset import EASTING, GROUP, NORTHING, TIME
from fieldlens.errors import Check

MOST_PROBES = 5000
SAME_PLACE_METRES = 0.1


def nearness(context: pd.DataFrame, fold: Fold, honest_split: str) -> Iterator[Table | Check]:
    """The evidence from one fold, for data that `honest_split` would split otherwise."""
    train = context.iloc[fold.train]
    test = context.iloc[sample_rows(fold.test, MOST_PROBES, seed=0)]
    if honest_split == "temporal":
        distances, unit = _time_steps(context, train, test), "time steps"
        evidence = f"{np.mean(distances <= 1):.0%} of the test rows have a training row at the "
        evidence += "same or the adjacent time"
    else:
        distances, unit = _metres(train, test), "m"
        evidence = (
            f"{np.mean(distances < SAME_PLACE_METRES):.0%} of the test rows have a training row at "
            f"the same place, and half have one within {np.floor(np.median(distances)) + 1:,.0f} m"
        )
    yield Table("nearness", pd.DataFrame({"distance": distances, "unit": unit}))
    yield Check(
        "optimistic_split",
        f"The split is random: {evidence}. The scores say how well the model fills gaps, and "
        f"flatter it for anything new. Compare with split={honest_split}.",
    )


def _metres(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    train_points, test_points = (rows[[EASTING, NORTHING]].dropna() for rows in (train, test))
    return KDTree(train_points.drop_duplicates()).query(test_points)[0]


def _time_steps(context: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """To the nearest training row of the same group, in the data's usual step."""
    times = context[[GROUP, TIME]].dropna().drop_duplicates().sort_values(TIME)
    step = times.groupby(GROUP, observed=True)[TIME].diff().median()
    if pd.isna(step):  # each group was measured once
        step = times[TIME].drop_duplicates().diff().median()
    probes, known = (rows[[GROUP, TIME]].dropna().sort_values(TIME) for rows in (test, train))
    pairs = pd.merge_asof(
        probes, known.assign(nearest=known[TIME]), on=TIME, by=GROUP, direction="nearest"
    )
    return ((pairs[TIME] - pairs["nearest"]).abs() / step).dropna().to_numpy()
