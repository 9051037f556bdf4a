"""A small forest of extremely randomised trees, whose work has a limit on any table."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.utils.validation import check_consistent_length, column_or_1d

from fieldlens import threads
from fieldlens.core import Floats, sample_rows
from fieldlens.data.dataset import EASTING, NORTHING, IfKnown
from fieldlens.features.scale import Scale
from fieldlens.learning.abilities import Summand
from fieldlens.models.ensemble.named import FrameRegressor
from fieldlens.models.ensemble.turned import turned, turned_sources
from fieldlens.models.parameters import require_at_least
from fieldlens.models.restored import RestoredTrees
from fieldlens.models.tree_sum import TreeSum

SEARCHED_COLUMNS = 32  # for each split of a wider table, drawn at random
SMALL_TABLE, MOST_GROWTH = 8000, 4  # rows, and the multiple of them up to which the trees grow
MOST_ROWS = 200_000  # from which the trees draw theirs


def leaf_growth(rows: int) -> float:
    """How many times as many leaves a tree needs on these rows as on a small table."""
    return min(max(rows / SMALL_TABLE, 1), MOST_GROWTH)


@dataclass(eq=False, repr=False, kw_only=True)
class Forest(FrameRegressor):
    """The mean of `trees` trees with random cuts, each grown on at most `tree_rows` rows.

    It predicts only means of training rows, so it stays calm where a sum of boosted steps goes
    astray. Above 8,000 rows the trees grow, so that they do not blur or miss rare episodes: at
    32,000 they have 4 times the leaves and 16 times the rows, and there they stop. `rotations` is
    as in `Boosted`, and `effort` multiplies the trees.
    """

    for_methods = "extremely randomised trees [@geurts2006]"

    trees: int = 30
    leaves: int = 128
    tree_rows: int = 3000
    rotations: int = 3
    effort: float = 1.0
    random_state: int | None = None

    def required_columns(self) -> tuple[str, ...]:
        return IfKnown(EASTING), IfKnown(NORTHING)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        require_at_least(self, trees=1, leaves=2, tree_rows=2, rotations=0, effort=1e-4)
        X, y = self._training_frame(X, y)
        count, seed = math.ceil(self.effort * self.trees), self.random_state or 0
        growth = leaf_growth(len(y))
        tree_rows = round(self.tree_rows * growth**2)
        rows = sample_rows(np.arange(len(y)), min(count * tree_rows, MOST_ROWS), seed)
        if sample_weight is not None:
            check_consistent_length(y, sample_weight := column_or_1d(sample_weight))
            sample_weight = sample_weight[rows]
        values, y = turned(X.iloc[rows], self.rotations).to_numpy(), y[rows]
        self.column_scale_, self.scale_ = Scale.standard(values), Scale.standard(y)
        is_sampled = len(y) > tree_rows
        forest = ExtraTreesRegressor(
            count,
            min_samples_leaf=2,
            max_features=min(values.shape[1], SEARCHED_COLUMNS),
            max_leaf_nodes=round(self.leaves * growth),
            bootstrap=is_sampled,
            max_samples=tree_rows if is_sampled else None,
            n_jobs=threads.available() if len(y) > self.tree_rows else 1,
            random_state=seed,
        ).fit(self.column_scale_.apply(values), self.scale_.apply(y), sample_weight)
        self.trees_ = RestoredTrees(TreeSum.of_fitted(forest))
        return self

    def _inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        values = turned(X, self.rotations).to_numpy()
        return pd.DataFrame(self.column_scale_.apply(values), copy=False)

    def predict(self, X: Any) -> Floats:
        inputs = self._inputs(self._frame(X))
        return self.scale_.restore(self.trees_.predict(inputs))

    def summands(self) -> list[Summand]:
        sources = turned_sources(self.input_names, len(self.column_scale_.unit))
        return [Summand(self.scale_.unit, self.trees_, sources, self._inputs)]
