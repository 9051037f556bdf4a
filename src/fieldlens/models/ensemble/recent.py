"""A regressor fitted mostly to the latest rows of a series."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldlens.core import Estimator, Floats
from fieldlens.errors import UserError
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.models.ensemble.members import Member
from fieldlens.models.ensemble.named import FrameRegressor

SHORTEST_HALF_LIFE = 10  # rows
LEAST_WEIGHT = 0.005  # a row with less is left out, which saves most of the work


@dataclass(eq=False, repr=False)
class Recent(FrameRegressor):
    """Follows a drift, such as a sensor's, that a fit to all rows would average away.

    A row's weight halves with every `half_life` of its group's rows that came after it, so
    `estimator` must take a `sample_weight`. Without `times`, the rows are taken to be in order.
    """

    for_methods = (
        "a model with each training row's weight halved for every share half_life of its group's "
        "rows that followed it"
    )

    estimator: Estimator | None = None
    _: KW_ONLY
    half_life: float = 0.03

    def _regressor(self) -> Estimator:
        if not (isinstance(self.half_life, Real) and 0 < self.half_life <= 1):
            raise UserError(
                "A Recent member's half_life is a share of the rows, above 0 and at most 1, "
                f"not {self.half_life!r}."
            )
        is_regressor = hasattr(self.estimator, "predict")
        if not (is_regressor and abilities.fit_takes(self.estimator, "sample_weight")):
            raise UserError(
                "A Recent member's estimator must be a regressor whose fit takes sample_weight, "
                "such as sklearn.linear_model.Ridge."
            )
        return self.estimator

    def required_columns(self) -> tuple[str, ...]:
        return abilities.required_columns(self._regressor())

    def fit(self, X: Any, y: Any, times: pd.Series | None = None) -> Self:
        regressor = self._regressor()
        X, y = self._training_frame(X, y)
        if times is None:
            times = pd.Series(range(len(y)), index=np.zeros(len(y)))
        weights = recency(times, self.half_life)
        kept = weights >= LEAST_WEIGHT
        self.member_ = Member.fit(regressor, X[kept], y[kept], sample_weight=weights[kept])
        return self

    def predict(self, X: Any) -> Floats:
        X = self._frame(X)
        return self.member_.predict(X)

    def summands(self) -> list[Summand]:
        return [self.member_.summand(1.0)]


def recency(times: pd.Series, half_life: float) -> Floats:
    """Each row's weight. `times` is indexed by group: a station that stopped early keeps its say.

    Age is counted in rows, so a long gap ages nothing.
    """
    by_group = times.groupby(level=0, observed=True)
    age = 1 - by_group.rank("max").to_numpy() / by_group.transform("size").to_numpy()
    return 0.5 ** (age / max(half_life, SHORTEST_HALF_LIFE / len(times)))
