"""Any regressor, fitted mostly on the latest rows of a series."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata

from fieldlens.core import Estimator, Floats, Integers
from fieldlens.errors import UserError
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.models.ensemble.members import Member
from fieldlens.models.ensemble.named import FrameRegressor
from fieldlens.models.parameters import require_at_least

FEWEST_ROWS = 20  # of the latest, which are all kept
# Its multiples spread evenly over 0 to 1 and never repeat, so no station or hour is favoured.
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(eq=False, repr=False)
class Recent(FrameRegressor):
    """Follows a drift, such as a sensor's, that a fit to all rows would average away.

    The latest `share` of the rows are all kept. Of each such share before them, half as many are
    kept as of the next. Time only chooses the rows, so new rows need none. Without `times`, the
    rows are taken to be in order.
    """

    for_methods = "a model fitted mostly to the latest training rows"

    estimator: Estimator | None = None
    _: KW_ONLY
    share: float = 0.03

    def required_columns(self) -> tuple[str, ...]:
        return abilities.required_columns(self._regressor())

    def _regressor(self) -> Estimator:
        if not hasattr(self.estimator, "predict"):
            raise UserError("Recent needs a regressor as its `estimator`, with a _target_.")
        return self.estimator

    def fit(self, X: Any, y: Any, times: Floats | None = None) -> Self:
        require_at_least(self, share=1e-6)
        X, y = self._training_frame(X, y)
        rows = thinned(np.arange(len(y)) if times is None else times, self.share)
        self.member_ = Member.fit(self._regressor(), X.iloc[rows], y[rows])
        return self

    def predict(self, X: Any) -> Floats:
        X = self._frame(X)
        return self.member_.predict(X)

    def summands(self) -> list[Summand]:
        return [self.member_.summand(1.0)]


def thinned(times: Floats | Integers, share: float) -> Integers:
    """The positions of the rows to keep. Age is counted in rows, so a long gap ages nothing."""
    later_rows = len(times) - rankdata(times, "max")
    chances = 2 * 0.5 ** (later_rows / max(share * len(times), FEWEST_ROWS))
    return np.flatnonzero(rankdata(times, "ordinal") * GOLDEN_RATIO % 1 < chances)
