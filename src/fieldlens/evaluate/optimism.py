"""How near a random split puts test rows to training rows, in time, in space or in a series."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldlens.core import Table, sample_rows
from fieldlens.data.dataset import GROUP, PLACE, TIME
from fieldlens.errors import Check
from fieldlens.splits.auto import most_honest
from fieldlens.splits.scheme import Scheme
from fieldlens.splits.split import ORDER

MOST_PROBES = 5000
SAME_PLACE_METRES = 0.1


def nearness(scheme: Scheme) -> Iterator[Table | Check]:
    """The evidence from one fold of a random split, for data that `auto` would split otherwise."""
    if not scheme.split.is_random or (honest := most_honest(scheme.rows)).design == "repeats":
        return
    context, fold = scheme.rows, scheme.folds[0]
    train = context.iloc[fold.train]
    test = context.iloc[sample_rows(fold.test, MOST_PROBES, seed=0)]
    if scheme.series:
        gaps, _ = KDTree(train[[ORDER]]).query(test[[ORDER]])
        distances, unit, evidence = gaps, "rows", str(scheme.series)
    elif honest.design == "time":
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
        f"flatter it for anything new. Compare with split={honest.kind}.",
    )


def _metres(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    train_points, test_points = (rows[PLACE].dropna() for rows in (train, test))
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
