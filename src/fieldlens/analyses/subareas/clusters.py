"""K-means on position and target, with the number of clusters from the elbow rule.

Metres and decibels are not comparable, so the target is scaled to a spread of one, and the
position, alike in both directions, to `POSITION_WEIGHT`. A cluster is then a level of the target
first and a region second. Clusters are numbered from 1, by rising mean target.
"""

from typing import Any

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers, Table
from fieldlens.data.dataset import PLACE, TRANSMITTER

OBSERVED = "observed"
POSITION_WEIGHT = 0.5
MOST_CLUSTERS = 8
ROWS_PER_CLUSTER = 10  # the elbow rule tries no more clusters than the rows can fill
ELBOW_ROWS = 2000  # the curve's shape is settled by this many


def cluster_tables(places: pd.DataFrame, count: int | None, seed: int) -> list[Table]:
    """Cluster each transmitter's rows: into `count` clusters, or as many as the elbow says."""
    members, curves = [], []
    for transmitter, rows in places.groupby(TRANSMITTER):
        curve = _inertia_curve(rows, seed)
        chosen = count or elbow(curve.to_numpy())
        members.append(rows[[TRANSMITTER]].assign(cluster=cluster(rows, chosen, seed)))
        curves.append(curve.reset_index().assign(transmitter=transmitter, chosen=chosen))
    return [
        Table("clusters", pd.concat(members).reset_index()),
        Table("cluster_elbow", pd.concat(curves, ignore_index=True)),
    ]


def cluster(rows: pd.DataFrame, count: int, seed: int) -> Integers:
    """Each row's cluster, of at most `count`."""
    points = _scaled(rows)
    labels = _k_means(points, count, seed, starts=4).labels_
    levels = rows[OBSERVED].groupby(labels).mean()
    return levels.rank(method="first").astype(int)[labels].to_numpy()


def elbow(inertia: Floats) -> int:
    """The number of clusters at which a curve, from one cluster up, is farthest below its chord."""
    chord = np.linspace(inertia[0], inertia[-1], len(inertia))
    return int(np.argmax(chord - inertia)) + 1


def _inertia_curve(rows: pd.DataFrame, seed: int) -> pd.Series:
    """For each number of clusters, the share of the squared spread that is left within them."""
    points = _scaled(rows.sample(min(len(rows), ELBOW_ROWS), random_state=seed))
    counts = range(1, min(MOST_CLUSTERS, 1 + len(rows) // ROWS_PER_CLUSTER) + 1)
    inertia = np.array([_k_means(points, count, seed, starts=1).inertia_ for count in counts])
    return pd.Series(inertia / (inertia[0] or 1), pd.Index(counts, name="clusters"), name="inertia")


def _scaled(rows: pd.DataFrame) -> Floats:
    def to_unit_spread(columns: list[str]) -> Floats:
        values = rows[columns].to_numpy()
        return (values - values.mean(axis=0)) / (np.sqrt(values.var(axis=0).sum()) or 1)

    position, target = to_unit_spread(PLACE), to_unit_spread([OBSERVED])
    return np.hstack([POSITION_WEIGHT * position, target])


def _k_means(points: Floats, count: int, seed: int, starts: int) -> Any:
    from sklearn.cluster import KMeans

    distinct = len(np.unique(points, axis=0))
    return KMeans(min(count, distinct), n_init=starts, random_state=seed).fit(points)
