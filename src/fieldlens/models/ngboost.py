"""Natural gradient boosting of a Normal distribution (Duan et al., 2020)."""

from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from fieldlens.core import Floats
from fieldlens.errors import UserError
from fieldlens.models.abilities import WeightedTrees
from fieldlens.models.gap_tolerant import GapTolerantRegressor

OUTPUTS = ("mean", "log σ")


@cache
def lean_normal() -> type:
    """ngboost's Normal without the SciPy distribution that it builds in every line search."""
    from ngboost.distns import Normal
    from ngboost.distns.normal import NormalLogScore
    from ngboost.scores import LogScore

    class Score(NormalLogScore, LogScore):  # ngboost finds a score by its last base
        def score(self, target: Floats) -> Floats:
            return (np.log(2 * np.pi * self._var) + (target - self.loc) ** 2 / self._var) / 2

    class LeanNormal(Normal):
        scores = (Score,)

        def __init__(self, params: Floats) -> None:
            self.loc, self._var = params[0], np.exp(2 * params[1])

    return LeanNormal


class NGBoost(GapTolerantRegressor):
    """NGBoost, stopped early on a random `validation_fraction` of the training rows.

    The library keeps, and predicts with, the trees that it grew after its best iteration. This
    keeps only the trees up to that iteration, so predictions and explanations agree.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 2000,
        learning_rate: float = 0.05,
        max_depth: int = 4,
        min_samples_leaf: int = 5,
        minibatch_frac: float = 0.5,
        col_sample: float = 1.0,
        validation_fraction: float = 0.1,
        early_stopping_rounds: int = 10,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.minibatch_frac = minibatch_frac
        self.col_sample = col_sample
        self.validation_fraction = validation_fraction
        self.early_stopping_rounds = early_stopping_rounds
        self.random_state = random_state

    def fit(self, X: Any, y: Floats) -> Self:
        X, y = self._training_arrays(X, y, fewest_rows=4)
        # The line search starts from the same step for μ and log σ, so it depends on y's unit.
        centre, scale = float(np.mean(y)), float(np.std(y))
        booster = self._boost(X, (y - centre) / (scale or 1))
        kept = booster.best_val_loss_itr + 1
        steps = -self.learning_rate * np.array(booster.scalings[:kept])
        mean, log_sigma = booster.init_params
        self.offsets_ = np.array([centre + scale * mean, np.log(scale) + log_sigma])
        self.weights_ = np.array([scale * steps, steps])
        self.trees_ = [list(trees) for trees in zip(*booster.base_models[:kept], strict=True)]
        self.columns_ = np.array(booster.col_idxs[:kept])
        return self

    def _boost(self, X: Floats, y: Floats) -> Any:
        from ngboost import NGBRegressor

        X, X_stop, y, y_stop = train_test_split(
            X, y, test_size=self.validation_fraction, random_state=self.random_state
        )
        if np.ptp(y) == 0:
            raise UserError(
                "NGBoost cannot fit a spread to a target that is constant in its training rows. "
                "Check dataset.target, or set dataset.per_group=false."
            )
        tree = DecisionTreeRegressor(
            max_depth=self.max_depth, min_samples_leaf=self.min_samples_leaf
        )
        booster = NGBRegressor(
            Dist=lean_normal(),
            Base=tree,
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            minibatch_frac=self.minibatch_frac,
            col_sample=self.col_sample,
            random_state=self.random_state,
            verbose=False,
        )
        # Given to the constructor, the same setting makes the library print.
        return booster.fit(X, y, X_stop, y_stop, early_stopping_rounds=self.early_stopping_rounds)

    def tree_outputs(self) -> dict[str, WeightedTrees]:
        check_is_fitted(self)
        parts = zip(OUTPUTS, self.offsets_, self.trees_, self.weights_, strict=True)
        return {
            output: WeightedTrees(float(offset), trees, list(weights), list(self.columns_))
            for output, offset, trees, weights in parts
        }

    def predict(self, X: Any, return_std: bool = False) -> Any:
        mean, log_sigma = self.tree_outputs().values()
        X = self._checked(X).astype(np.float32)
        if return_std:
            return _total(mean, X), np.exp(_total(log_sigma, X))
        return _total(mean, X)


def _total(output: WeightedTrees, X: Floats) -> Floats:
    total = np.full(len(X), output.offset)
    for tree, weight, columns in zip(output.trees, output.weights, output.columns, strict=True):
        total += weight * tree.predict(X[:, columns], check_input=False)
    return total
