"""The times for which a model holds, if it leans on its latest training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.data.dataset import GROUP, TIME
from fieldlens.errors import Check
from fieldlens.features.weather import TREND

LATEST_SHARE = 0.1  # of a group's training rows: the model holds from their start
FOLLOWS_DRIFT = Check(
    "follows_drift",
    "The relation changed during the measured period, so a scored or the stored model leans on the "
    "latest rows. Its scores and explanations are for what follows them. If the change is a "
    "season's, it will not hold for the next season. For the whole period, fit again with "
    "split=time_block.",
)


@dataclass(frozen=True)
class Drift:
    """All times are values of the context's TIME, as text."""

    origin: str  # the first training row's
    since: dict[str, str]  # for each group
    since_for_others: str

    @classmethod
    def of(cls, context: pd.DataFrame) -> Self:
        """`context` is that of the training rows."""

        def start(times: pd.Series) -> str:
            return str(times.quantile(1 - LATEST_SHARE, interpolation="lower"))

        groups = context[TIME].groupby(context[GROUP], observed=True)
        since = {str(group): start(times) for group, times in groups}
        return cls(str(context[TIME].min()), since, start(context[TIME]))

    def are_earlier(self, context: pd.DataFrame) -> np.ndarray:
        """For each row, whether it is too early for the model. One without a time is not."""
        if TIME not in context:
            return np.zeros(len(context), dtype=bool)
        since = context[GROUP].astype(object).map(self.since).fillna(self.since_for_others)
        return (context[TIME] < pd.to_datetime(since, format="ISO8601")).to_numpy()

    def dated(self, inputs: pd.DataFrame, context: pd.DataFrame) -> pd.DataFrame:
        """With the time as a feature, by which a model of the whole period follows the drift."""
        if TREND in inputs:
            return inputs
        days = (context[TIME] - pd.Timestamp(self.origin)) / pd.Timedelta(days=1)
        return inputs.assign(**{TREND: days.to_numpy()})
