"""Which rows are measurements of one sample: replicates, and copies of a row.

Equal rows are not enough: a few discrete features, or a designed grid, repeat by chance or by
plan. Rows are replicates when they agree far more often than their columns' levels explain.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import pdtrc

from fieldlens.core import Floats, Integers, sample_rows
from fieldlens.data.dataset import EASTING, GROUP, NORTHING, TIME
from fieldlens.data.occasions import combined
from fieldlens.splits.dependence.clusters import named_clusters
from fieldlens.splits.dependence.columns import linked, scaled_ranks, some_columns

LEAST_SAMPLES = 10
LEAST_LEVELS = 30  # of a column that counts as continuous
LARGEST_SHARE = 0.2  # of the rows in one sample; more equal rows are a level, such as no rain
MOST_VISITS = 10  # times or places of one sample; with more it is a site that is being watched
TIMES_CHANCE = 10  # replicates agree at least this many times as often as chance has it
MOST_LUCK = 0.001  # the Poisson probability that chance gives as many equal pairs
MOST_NEAR_MISSES = 0.3
PROBES = 2000

# Replicates whose features were measured again form tight clumps.
CLUMP_ROWS = 12  # at most
CLUMP_GAP = 2.5  # the nearest row outside a clump is this many times as far as those inside
CLUMP_COLUMNS = (3, 8)  # fewest that show clumps, and most that are needed
MOST_CLUMPED_ROWS = 200_000


def sample_labels(features: pd.DataFrame, target: pd.Series, context: pd.DataFrame) -> Integers:
    """A label for each row, which it shares with its replicates and copies alone."""
    features = some_columns(features)
    columns = [_Column(features[name]) for name in features]
    key = _agreeing(columns)
    continuous = [str(each.name) for each in columns if each.is_continuous]
    for search in (
        lambda: _equal_beyond_chance(key),
        lambda: _equal_beyond_chance(columns if 0 < len(key) < len(columns) else []),
        lambda: _clumps(features[continuous]),
        lambda: _equal_beyond_chance([*columns, _Column(target)] if columns else []),
    ):
        if (labels := search()) is not None:
            return _within_context(labels, context)
    # A time, a place or a group says better than any other column which rows belong together.
    is_bare = TIME not in context and EASTING not in context and context[GROUP].nunique() == 1
    if is_bare and (labels := named_clusters(features, continuous, target)) is not None:
        return _without_crowds(labels)
    return np.arange(len(target))


class _Column:
    def __init__(self, values: pd.Series) -> None:
        self.name, self.values = values.name, values
        self.codes, levels = pd.factorize(values, use_na_sentinel=False)
        self.levels = len(levels)
        self.is_continuous = values.dtype.kind == "f" and self.levels >= LEAST_LEVELS

    def in_steps(self) -> Floats:
        """The values in units of their rounding. Categories and gaps are far from all else."""
        if self.values.dtype.kind != "f" or len(levels := np.unique(self.values.dropna())) < 2:
            return 2.0 * self.codes
        steps = (self.values - levels[0]) / np.diff(levels).min()
        return steps.fillna(-2).to_numpy()

    def chance_of_tie(self, samples: Integers) -> float:
        """That two of these rows would have one value, given its levels or its rounding."""
        counts = self.values.iloc[samples].value_counts(dropna=False).sort_index()
        ties = float((counts * (counts - 1.0)).sum())
        if self.is_continuous:  # a tie is as likely as a difference of one step of the rounding
            counts = counts[counts.index.notna()]
            gaps, sizes = np.diff(counts.index), counts.to_numpy(dtype=float)
            ties = max(ties, (sizes[1:] * sizes[:-1] * gaps.min(initial=np.inf) / gaps).sum())
        return ties / len(samples) ** 2


def _agreeing(columns: list[_Column]) -> list[_Column]:
    """The columns on which nearly equal rows agree, unlike a replicate's number or results."""
    tied = [each for each in columns if each.levels < len(each.codes)]
    if len(tied) <= len(columns) / 2:
        return []
    finest = sorted(tied, key=lambda each: -each.levels)[:8]
    pairs = [np.empty((0, 2), dtype=int)]
    for one, other in zip(finest[::2], finest[1::2], strict=False):
        both = combined(one.codes, other.codes)
        earlier = pd.Series(np.arange(len(both))).groupby(both).shift()
        pairs.append(sample_rows(earlier.dropna().reset_index().to_numpy(dtype=int), PROBES, 0))
    left, right = np.concatenate(pairs).T
    agree = np.column_stack([each.codes[left] == each.codes[right] for each in columns])
    agree = agree[agree.mean(axis=1) > 0.5]
    if not len(agree):
        return columns
    key = [each for each, share in zip(columns, agree.mean(axis=0), strict=True) if share > 0.8]
    return key if len(key) > len(columns) / 2 else columns


def _equal_beyond_chance(key: list[_Column]) -> Integers | None:
    if not key or max(each.levels for each in key) == (count := len(key[0].codes)):
        return None
    labels = np.zeros(count, dtype=int)
    needed: list[_Column] = []
    for column in sorted(key, key=lambda each: each.levels):
        # A column that follows from coarser ones, as a factor's square does, is no evidence.
        finer = combined(labels, column.codes)
        if finer.max() + 1 == count:
            return None
        if finer.max() > labels.max() or (column.is_continuous and column.levels > finer.max()):
            labels, needed = finer, [*needed, column]
    samples = np.flatnonzero(~pd.Index(labels).duplicated())
    # A few combinations of one or two columns are the levels of factors.
    if len(samples) < (LEAST_SAMPLES if len(key) > 2 else LEAST_LEVELS):
        return None
    labels = _without_crowds(labels)
    sizes = np.bincount(labels)
    by_chance = count**2 / 2 * np.prod([each.chance_of_tie(samples) for each in needed])
    pairs = (sizes * (sizes - 1.0)).sum() / 2
    if pairs <= TIMES_CHANCE * by_chance or pdtrc(pairs - 1, by_chance) > MOST_LUCK:
        return None
    if np.bincount(sizes)[2:].max() > 0.7 * len(samples):  # chance gives sets of all sizes
        return labels
    repeated = np.flatnonzero(sizes[labels[samples]] > 1)
    return labels if _near_misses(key, samples, repeated) < MOST_NEAR_MISSES else None


def _clumps(features: pd.DataFrame) -> Integers | None:
    fewest, most = CLUMP_COLUMNS
    if features.shape[1] < fewest or not LEAST_LEVELS <= len(features) <= MOST_CLUMPED_ROWS:
        return None
    points = scaled_ranks(features.iloc[:, :: -(-features.shape[1] // most)])
    if np.linalg.eigvalsh(np.cov(points.T))[-fewest] < 0.01:  # along a line, gaps come by chance
        return None
    tree = KDTree(points, balanced_tree=False)
    if (radius := _clump_radius(tree, sample_rows(points, PROBES // 10, 0))) is None:
        return None
    _, near = tree.query(points, CLUMP_ROWS, distance_upper_bound=radius)
    rows, ranks = np.nonzero(near < len(points))
    return _without_crowds(linked(np.column_stack([rows, near[rows, ranks]]), len(points)))


def _clump_radius(tree: KDTree, probes: Floats) -> float | None:
    """How far a row lies from its replicates, if most of the probes have some."""
    distances = tree.query(probes, CLUMP_ROWS + 1)[0][:, 1:]
    is_gap = (distances[:, 1:] > CLUMP_GAP * distances[:, :-1]) & (distances[:, :-1] > 0)
    if is_gap.any(axis=1).mean() < 0.5:
        return None
    widths = np.where(is_gap, distances[:, :-1], 0).max(axis=1)
    return 1.25 * float(np.quantile(widths[widths > 0], 0.9))


def _within_context(labels: Integers, context: pd.DataFrame) -> Integers:
    """Part equal rows that differ in time or place, unless most samples do."""
    for name in context.columns.intersection([TIME, EASTING, NORTHING]):
        codes = _Column(context[name]).codes
        visits = pd.Series(codes).groupby(labels).transform("nunique").to_numpy()
        if ((visits > 1) & (visits <= MOST_VISITS)).mean() < 0.5:
            labels = combined(labels, codes)
    return labels


def _near_misses(key: list[_Column], samples: Integers, repeated: Integers) -> float:
    """The share of the repeated samples that another misses by one step of the rounding at most.

    Where coarse columns crowd together, rows are equal by chance, and nearly equal as often.
    """
    steps = np.column_stack([each.in_steps()[samples] for each in key])
    probes = steps[sample_rows(repeated, PROBES // 10, 0)]
    tree = KDTree(steps, balanced_tree=False)
    return float(
        np.isfinite(tree.query(probes, 2, p=np.inf, distance_upper_bound=1.5)[0][:, 1]).mean()
    )


def _without_crowds(labels: Integers) -> Integers:
    is_alone = np.bincount(labels)[labels] > LARGEST_SHARE * len(labels)
    return pd.factorize(np.where(is_alone, -1 - np.arange(len(labels)), labels))[0]
