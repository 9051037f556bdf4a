"""How sure a score is, and whether two runs on the same folds really differ.

Repeated splits share rows, so their scores vary less than those of fresh data would. Nadeau and
Bengio (2003) widen the variance of the mean of n scores from s²/n to s² (1/n + test/train).
Scores `in_time` are those of consecutive periods, which count for fewer if neighbours are alike.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit  # Student's t, without the slow import of scipy.stats

from fieldlens.core import Floats, Integers

LEVEL = 0.05
TIME_BLOCKS = 8  # few enough for each to be longer, as a rule, than the errors' memory


def interval(scores: ArrayLike, test_to_train: float, in_time: bool = False) -> tuple[float, float]:
    """The 95% interval of the mean of the finite scores; NaN if there are fewer than two.

    `test_to_train` is the ratio of test to training rows. Zero gives the plain t interval.
    """
    values = np.asarray(scores, dtype=float)
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return np.nan, np.nan
    margin, _ = t_test(values, test_to_train, in_time)
    return float(values.mean() - margin), float(values.mean() + margin)


def _independent_count(scores: Floats) -> Floats:
    """How many independent scores those in order of time are worth, as an AR(1) series."""
    centred = scores - scores.mean(axis=0)
    with np.errstate(invalid="ignore"):
        alike = np.fmax((centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0), 0)
    return len(scores) * (1 - alike) / (1 + alike)


def t_test(scores: Floats, test_to_train: float, in_time: bool = False) -> tuple[Floats, Floats]:
    """For each column's mean: half its interval's width, and the two-sided p that it is zero."""
    count = _independent_count(scores) if in_time else len(scores)
    error = scores.std(axis=0, ddof=1) * np.sqrt(1 / count + test_to_train)
    size, freedom = np.abs(scores.mean(axis=0)), np.fmax(count - 1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stdtr(freedom, -np.where(size == 0, 0, size / error))
    return stdtrit(freedom, 1 - LEVEL / 2) * error, p


def holm(p: Floats) -> Floats:
    """Holm's (1979) adjusted p-values, which bound the chance of any false finding."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def paired_tests(scores: pd.DataFrame, test_to_train: float, in_time: bool = False) -> pd.DataFrame:
    """A test for each pair of columns of `scores`, whose two or more rows are shared samples.

    `difference`, with its interval from `low` to `high`, is the second's mean less the first's.
    """
    first, second = np.triu_indices(scores.shape[1], 1)
    values = scores.to_numpy(dtype=float)
    differences = values[:, second] - values[:, first]
    # The order of a sum depends on the threads; that is no difference between two models.
    differences[np.isclose(values[:, second], values[:, first], rtol=1e-9, atol=0)] = 0
    margin, p = t_test(differences, test_to_train, in_time)
    mean, adjusted = differences.mean(axis=0), holm(p)
    return pd.DataFrame(
        {
            "first": scores.columns[first],
            "second": scores.columns[second],
            "difference": mean,
            "low": mean - margin,
            "high": mean + margin,
            "p": p,
            "p_holm": adjusted,
            "differ": adjusted < LEVEL,
        }
    )


def time_blocks(times: ArrayLike, count: int = TIME_BLOCKS) -> Integers:
    """Each row's block, of `count` that hold equally many consecutive times.

    Rows of one time share a block, since stations share their weather and so their errors.
    """
    distinct, positions = np.unique(np.asarray(times), return_inverse=True)
    return positions * min(count, len(distinct)) // len(distinct)
