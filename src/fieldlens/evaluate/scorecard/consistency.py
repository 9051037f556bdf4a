"""Whether explanations agree: one method with itself across folds, and methods with each other.

Attributions have a column for each feature and are indexed by (`row`, `group`, `fold`).
Importance has the same columns, and a line for each fitted model.
"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from fieldlens.core import Floats
from fieldlens.explainers.importance import shares

MOST_TOP = 5
RANK_INTERVAL = (0.05, 0.95)


def top_count(n_features: int) -> int:
    """How many features count as the top ones: never so many that any two lists must overlap."""
    return max(1, min(MOST_TOP, n_features // 2))


def rank_intervals(importance: pd.DataFrame) -> pd.DataFrame:
    """Each feature's `median` rank over groups and folds, with the `low` and `high` of 90%."""
    ranks = importance.rank(axis=1, ascending=False)
    low, high = RANK_INTERVAL
    bounds = {
        "low": ranks.quantile(low, interpolation="lower"),
        "median": ranks.median(),
        "high": ranks.quantile(high, interpolation="higher"),
    }
    return pd.DataFrame(bounds).loc[ranks.mean().sort_values(kind="stable").index]


def row_agreement(first: Floats, second: Floats) -> dict[str, float]:
    """Means over rows, for two matrices of signed attributions.

    `rank` is Spearman's correlation of the sizes; `overlap` the share of top features in common;
    `sign` the share of features, in either's top, that both push the same way.
    """
    sizes = [pd.DataFrame(np.abs(values)) for values in (first, second)]
    centred = [size.rank(axis=1).to_numpy() - (first.shape[1] + 1) / 2 for size in sizes]
    spread = np.prod(np.linalg.norm(centred, axis=2), axis=0)
    correlation = pd.Series(np.prod(centred, axis=0).sum(axis=1)) / spread
    top = top_count(first.shape[1])
    tops = [size.rank(axis=1, method="first", ascending=False).to_numpy() <= top for size in sizes]
    return {
        "rank": correlation.mean(),
        "overlap": (tops[0] & tops[1]).sum(axis=1).mean() / top,
        "sign": (np.sign(first) == np.sign(second))[tops[0] | tops[1]].mean(),
    }


def method_agreement(
    importance: Mapping[str, pd.DataFrame],
    attributions: Mapping[str, pd.DataFrame],
    values: pd.DataFrame,
) -> pd.DataFrame:
    """For each pair of methods, `row_agreement` "overall" and, if both have rows, "by row".

    Overall, a feature's sign is its direction: that of the covariance between its attributions
    and its `values` (indexed by `row`). It is the share of top numeric features that agree.
    """
    lines = {}
    for pair in combinations(importance, 2):
        by_fit = [importance[method].apply(shares, axis=1, raw=True) for method in pair]
        overall = pd.concat([each.mean() for each in by_fit], axis=1).fillna(0)
        scores = row_agreement(*overall.to_numpy().T[:, None, :]) | {"sign": np.nan}
        lines[*pair, "overall"] = scores
        if all(method in attributions for method in pair):
            top = overall.mean(axis=1).nlargest(top_count(len(overall))).index
            directions = [_directions(attributions[method], values) for method in pair]
            scores["sign"] = ((directions[0] * directions[1]).reindex(top).dropna() > 0).mean()
            first, second = attributions[pair[0]].align(attributions[pair[1]], join="inner")
            if len(first):
                lines[*pair, "by row"] = row_agreement(first.to_numpy(), second.to_numpy())
    return pd.DataFrame(lines).T.reset_index(names=["first", "second", "level"])


def _directions(attributions: pd.DataFrame, values: pd.DataFrame) -> pd.Series:
    numbers = values.select_dtypes("number").loc[attributions.index.get_level_values("row")]
    return ((numbers - numbers.mean()).set_axis(attributions.index) * attributions).mean()
