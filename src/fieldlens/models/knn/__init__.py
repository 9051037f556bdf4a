"""Nearest-neighbour regression whose answer never depends on how the search was run."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from fieldlens import threads
from fieldlens.core import Floats, Integers
from fieldlens.errors import UserError, suggestion
from fieldlens.models.knn import kd_tree
from fieldlens.models.knn.kernel import search

WEIGHTS = ("uniform", "distance")
BLOCK_ROWS = 1024


@dataclass(eq=False, repr=False)
class KnnRegressor(RegressorMixin, BaseEstimator):
    """scikit-learn's `KNeighborsRegressor` behind a `StandardScaler`, with ties settled.

    Of training rows at the same Minkowski distance (of order `p`), the earlier is the nearer. So
    the first k neighbours of a longer query are the k neighbours, and predictions, explanations
    and searches agree on data that repeats places.
    """

    for_methods = "nearest-neighbour regression on standardised features"

    n_neighbors: int = 5
    weights: str = "uniform"
    p: float = 2.0
    standardize: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        if self.weights not in WEIGHTS:
            hint = suggestion(self.weights, WEIGHTS)
            raise UserError(f"model.estimator.weights cannot be '{self.weights}'. {hint}")
        if not (isinstance(self.p, Real) and 0 < float(self.p) < np.inf):
            raise UserError(f"model.estimator.p must be a positive, finite number, not {self.p}.")
        columns, target = validate_data(self, X, y, dtype=float, order="C", y_numeric=True)
        scale = StandardScaler().fit(columns).scale_ if self.standardize else 1.0
        self.target_: Floats = np.array(target, dtype=float)
        tree = kd_tree.build(columns, np.ones(columns.shape[1]) / scale, self.p)
        self.tree_: dict[str, Any] = tree._asdict()  # plain containers alone can be stored
        return self

    @property
    def tree(self) -> kd_tree.Tree:
        return kd_tree.Tree(**self.tree_)

    def kneighbors(self, X: Any) -> tuple[Floats, Integers]:
        """Distances and training rows, nearest first: rows × neighbours."""
        check_is_fitted(self)
        count = self.n_neighbors
        if not (isinstance(count, Integral) and 1 <= int(count) <= len(self.target_)):
            raise UserError(
                f"model.estimator.n_neighbors must be a whole number from 1 to the "
                f"{len(self.target_)} training rows, not {count}."
            )
        queries = validate_data(self, X, dtype=float, order="C", force_writeable=True, reset=False)
        tree = self.tree
        found = threads.map_blocks(
            lambda block: search(tree, queries[block], int(count)),
            len(queries),
            BLOCK_ROWS,
        )
        reduced, indices = map(np.concatenate, zip(*found, strict=True))
        return reduced ** (1 / tree.p), indices

    def predict_from(
        self,
        distances: Floats,
        indices: Integers,
        n_neighbors: int | None = None,
        weights: str | None = None,
    ) -> Floats:
        """Predictions for any k or weighting, from a `kneighbors` query of at least k."""
        count = n_neighbors or self.n_neighbors
        distances, targets = distances[:, :count], self.target_[indices[:, :count]]
        if (weights or self.weights) == "uniform":
            return targets.mean(axis=1)
        # Relative to the nearest: neighbours at distance zero then share all the weight.
        shares = np.divide(
            distances[:, :1], distances, out=np.ones_like(targets), where=distances > 0
        )
        return (shares * targets).sum(axis=1) / shares.sum(axis=1)

    def predict(self, X: Any) -> Floats:
        return self.predict_from(*self.kneighbors(X))
