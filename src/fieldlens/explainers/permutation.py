"""Permutation importance (Breiman, 2001), on held-out rows."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from fieldlens.core import Estimator, Floats
from fieldlens.explainers.method import Case, Importance, Method, Result


@dataclass(frozen=True, kw_only=True)
class Permutation(Method):
    """How much the RMSE rises, in the target's units, when one feature is shuffled."""

    measure = "Rise in RMSE when shuffled"
    for_methods = (
        "Permutation importance [@breiman2001] was the rise in held-out RMSE when a feature was "
        "shuffled."
    )

    repeats: PositiveInt = 5

    def default_rows(self, estimator: Estimator, n_features: int) -> int:
        return 1000

    def __call__(self, case: Case) -> list[Result]:
        # scikit-learn's function needs an estimator, and would shuffle one-hot columns apart.
        rng = np.random.default_rng(case.seed)
        orders = np.concatenate([rng.permutation(len(case.rows)) for _ in range(self.repeats)])
        copies = np.tile(case.rows, (self.repeats, 1))
        intact = _mean_rmse(case, copies)
        rises = np.empty(copies.shape[1])
        for position in range(len(rises)):
            shuffled = copies.copy()
            shuffled[:, position] = case.rows[orders, position]
            rises[position] = _mean_rmse(case, shuffled) - intact
        return [Importance("permutation", rises, self.measure)]


def _mean_rmse(case: Case, copies: Floats) -> float:
    errors = case.predict(copies).reshape(-1, len(case.rows)) - case.observed
    return float(np.sqrt(np.mean(errors**2, axis=1)).mean())
