"""Natural gradient boosting of a Normal distribution (Duan et al., 2020)."""

from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_is_fitted

from fieldlens.core import Floats
from fieldlens.errors import TooFewRowsError, UserError
from fieldlens.models.gap_tolerant import GapTolerantRegressor
from fieldlens.models.ngboost.sorted_tree import SortedTree
from fieldlens.models.tree_sum import TreeSum


@cache
def lean_normal() -> type:
    """ngboost's Normal without the SciPy distribution that it builds in every line search."""
    from ngboost.distns import Normal
    from ngboost.distns.normal import NormalLogScore
    from ngboost.scores import LogScore

    class Score(NormalLogScore, LogScore):  # ngboost finds a score by its last base
        def score(self, target: Floats) -> Floats:
            return (np.log(2 * np.pi * self._var) + (target - self.loc) ** 2 / self._var) / 2

        def grad(self, target: Floats, natural: bool = True) -> Floats:
            """The Fisher information is diagonal, so no system need be solved for each row."""
            error = self.loc - target
            return np.column_stack([error, (1 - error**2 / self._var) / 2])

    class LeanNormal(Normal):
        scores = (Score,)

        def __init__(self, params: Floats) -> None:
            self.loc, self._var = params[0], np.exp(2 * params[1])

    return LeanNormal


@dataclass(eq=False, repr=False, kw_only=True)
class NGBoost(GapTolerantRegressor):
    """NGBoost, stopped early on a random `validation_fraction` of the training rows.

    The library keeps, and predicts with, the trees that it grew after its best iteration. This
    keeps only the trees up to that iteration, so predictions and explanations agree.
    """

    for_methods = "natural gradient boosting of a Normal distribution [@duan2020]"

    n_estimators: int = 2000
    learning_rate: float = 0.05
    max_depth: int | None = 4
    min_samples_leaf: int = 5
    minibatch_frac: float = 0.5
    col_sample: float = 1.0
    validation_fraction: float = 0.1
    early_stopping_rounds: int = 10
    random_state: int | None = None

    def fit(self, X: Any, y: Floats) -> Self:
        self._check_parameters()
        X, y = self._training_arrays(X, y, fewest_rows=4)
        # The line search starts from the same step for μ and log σ, so it depends on y's unit.
        centre, scale = float(np.mean(y)), float(np.std(y))
        booster = self._boost(X, (y - centre) / (scale or 1))
        kept = booster.best_val_loss_itr + 1
        steps = -self.learning_rate * np.array(booster.scalings[:kept])
        means, spreads = ([pair[at].nodes_ for pair in booster.base_models[:kept]] for at in (0, 1))
        mean, log_sigma = booster.init_params
        self.mean_ = TreeSum.of(centre + scale * mean, means, scale * steps)
        self.log_sigma_ = TreeSum.of(np.log(scale) + log_sigma, spreads, steps)
        return self

    def _check_parameters(self) -> None:
        sizes = 1 if self.max_depth is None else self.max_depth, self.min_samples_leaf
        are_sizes = all(isinstance(size, Integral) and int(size) > 0 for size in sizes)
        if not (are_sizes and 0 < self.col_sample <= 1 and 0 < self.minibatch_frac <= 1):
            raise UserError(
                "NGBoost needs whole numbers above 0 for max_depth and min_samples_leaf, and "
                "shares above 0 and up to 1 for col_sample and minibatch_frac: see model.estimator."
            )

    def _boost(self, X: Floats, y: Floats) -> Any:
        """The library boosts on the rows' numbers, by which the trees find their values."""
        from ngboost import NGBRegressor

        rows, rows_stop, y, y_stop = train_test_split(
            np.arange(len(X))[:, None],
            y,
            test_size=self.validation_fraction,
            random_state=self.random_state,
        )
        if np.ptp(y) == 0:
            raise UserError(
                "NGBoost cannot fit a spread to a target that is constant in its training rows. "
                "Check dataset.target, or set dataset.per_group=false."
            )
        if self.minibatch_frac * len(y) < 1:
            raise TooFewRowsError(
                f"minibatch_frac={self.minibatch_frac} of {len(y)} rows is no row: raise it."
            )
        booster = NGBRegressor(
            Dist=lean_normal(),
            Base=SortedTree(X, self.max_depth, self.min_samples_leaf, self.col_sample),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            minibatch_frac=self.minibatch_frac,
            random_state=self.random_state,
            verbose=False,
        )
        # Given to the constructor, the same setting makes the library print.
        patience = self.early_stopping_rounds
        return booster.fit(rows, y, rows_stop, y_stop, early_stopping_rounds=patience)

    def tree_outputs(self) -> dict[str, TreeSum]:
        check_is_fitted(self)
        return {"mean": self.mean_, "log σ": self.log_sigma_}

    def predict(self, X: Any, return_std: bool = False) -> Any:
        X = self._checked(X)
        mean = self.mean_.predict(X)
        return (mean, np.exp(self.log_sigma_.predict(X))) if return_std else mean

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "trees_" in state:  # a model stored by 0.1.0 holds scikit-learn's trees
            columns = state.pop("columns_")
            parts = zip(*map(state.pop, ["offsets_", "trees_", "weights_"]), strict=True)
            for name, (offset, trees, weights) in zip(["mean_", "log_sigma_"], parts, strict=True):
                state[name] = TreeSum.of_scikit_learn(offset, trees, weights, columns)
        super().__setstate__(state)
