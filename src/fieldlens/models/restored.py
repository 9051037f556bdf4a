"""Fitted models as a run folder gives them back: they predict and explain, but do not fit."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from fieldlens import threads
from fieldlens.core import Floats
from fieldlens.errors import UserError
from fieldlens.models.tree_sum import TreeSum


class _Restored(RegressorMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> Self:
        raise UserError(
            "A stored model cannot be fitted again: run its experiment on the new rows."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True


class RestoredTrees(_Restored):
    """A tree, a forest or gradient boosting of scikit-learn, as plain arrays."""

    def __init__(self, trees: TreeSum) -> None:
        self.trees = trees

    def tree_outputs(self) -> dict[str, TreeSum]:
        return {"mean": self.trees}

    def predict(self, X: Any) -> Floats:
        return self.trees.predict(np.asarray(X, dtype=float))


class RestoredLightGBM(_Restored):
    """From LightGBM's own text format, which its scikit-learn wrapper cannot load."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def booster_(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Those that it was fitted with."""
        return dict(self.booster_.params)

    def predict(self, X: Any) -> Floats:
        return self.booster_.predict(np.asarray(X, dtype=float), num_threads=threads.available())

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"RestoredLightGBM({self.booster_.num_trees()} trees)"
