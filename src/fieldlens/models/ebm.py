"""InterpretML's explainable boosting machine, with settings that fit in seconds."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import joblib

from fieldlens.core import Floats
from fieldlens.learning.abilities import AdditiveTerms
from fieldlens.models.gap_tolerant import GapTolerantRegressor


@dataclass(eq=False, repr=False, kw_only=True)
class EBM(GapTolerantRegressor):
    """The parameters are those of `interpret.glassbox.ExplainableBoostingRegressor`.

    The defaults take far fewer and longer steps than the library's, on fewer pairs and bags.
    """

    for_methods = "an explainable boosting machine [@nori2019]"

    learning_rate: float = 0.5
    max_rounds: int = 500
    max_leaves: int = 3
    min_samples_leaf: int = 4
    interactions: Any = 5
    max_bins: int = 1024
    max_interaction_bins: int = 64
    smoothing_rounds: int = 150
    interaction_smoothing_rounds: int = 200
    outer_bags: int = 4
    validation_size: float = 0.15
    early_stopping_rounds: int = 30
    early_stopping_tolerance: float = 1e-5
    monotone_constraints: list[int] | None = None
    n_jobs: int = 1
    random_state: int | None = None

    def fit(self, X: Any, y: Floats) -> Self:
        from interpret.glassbox import ExplainableBoostingRegressor

        X, y = self._training_arrays(X, y, fewest_rows=2)
        # Left to guess, the library takes a column of two values for a category.
        types = ["continuous"] * X.shape[1]
        self.booster_ = ExplainableBoostingRegressor(feature_types=types, **self.get_params())
        # Its boosting releases the GIL, and worker processes take longer to start than it runs.
        with joblib.parallel_config(backend="threading"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Missing values detected")  # about its own plots
            self.booster_.fit(X, y)
        return self

    def predict(self, X: Any) -> Floats:
        X = self._checked(X)
        return self.booster_.predict(X)

    def additive_terms(self, X: Any) -> AdditiveTerms:
        X, booster = self._checked(X), self.booster_
        return AdditiveTerms(booster.intercept_, booster.term_features_, booster.eval_terms(X))
