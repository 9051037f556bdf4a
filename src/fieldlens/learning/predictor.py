"""All that turns a frame of features into predictions with intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats
from fieldlens.data.dataset import TIME
from fieldlens.features.gaps import GapFiller
from fieldlens.learning.applicability import Applicability, TrainingRange
from fieldlens.learning.intervals import Calibration
from fieldlens.learning.model import Model


@dataclass(frozen=True, kw_only=True)
class WholePeriod(Calibration):
    """A fit to all training rows alike, for the times that a drifting model has left behind."""

    model: Model
    until: str  # a value of the context's TIME


@dataclass(frozen=True, kw_only=True)
class Predictor(Calibration):
    """One group's final model with its calibration, as the run folder stores it."""

    model: Model
    imputation: GapFiller | None = None
    applicability: Applicability | TrainingRange
    sample: Floats  # training values: the background of explanations, and a probe after loading
    n_train: int = 0  # how many rows the sample was taken from, where that is known
    whole_period: WholePeriod | None = None  # only if the model follows a drift

    @property
    def models(self) -> list[Model]:
        return [self.model, self.whole_period.model] if self.whole_period else [self.model]

    def for_whole_period(self) -> Self:
        """The predictor that favours no part of the training period."""
        if (whole := self.whole_period) is None:
            return self
        calibration = {field.name: getattr(whole, field.name) for field in fields(Calibration)}
        return replace(self, model=whole.model, whole_period=None, **calibration)

    def are_earlier(self, context: pd.DataFrame) -> np.ndarray:
        """For each row, whether it lies before the drift that the model follows."""
        if self.whole_period is None or TIME not in context:
            return np.zeros(len(context), dtype=bool)
        return (context[TIME] < pd.Timestamp(self.whole_period.until)).to_numpy()

    def for_times(self, context: pd.DataFrame) -> Iterator[tuple[Self, np.ndarray]]:
        """Each predictor that these rows need, with a mask of its rows."""
        is_earlier = self.are_earlier(context)
        parts = (self.for_whole_period(), is_earlier), (self, ~is_earlier)
        return (part for part in parts if part[1].any())

    def values(self, inputs: pd.DataFrame) -> Floats:
        values = self.model.layout.values(inputs)
        if self.imputation:
            self.imputation.fill(values)
        return values

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """`inputs` has a column for each of the layout's features."""
        values = self.values(inputs)
        predictions = self.apply(self.model, values).columns
        return predictions.set_axis(inputs.index).assign(
            imputed_share=inputs[list(self.model.layout.features)].isna().mean(axis=1),
            outside_applicability=self.applicability.outside(values),
        )
