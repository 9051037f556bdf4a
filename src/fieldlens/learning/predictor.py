"""All that turns a frame of features into predictions with intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from fieldlens.core import Floats
from fieldlens.features.gaps import GapFiller
from fieldlens.learning.applicability import Applicability, TrainingRange
from fieldlens.learning.drift import Drift
from fieldlens.learning.intervals import Calibration
from fieldlens.learning.model import Model


@dataclass(frozen=True, kw_only=True)
class Predictor(Calibration):
    """One group's final model with its calibration, as the run folder stores it."""

    model: Model
    imputation: GapFiller | None = None
    applicability: Applicability | TrainingRange
    relies_on: tuple[str, ...] = ()  # a row that lacks one of these features is outside that area
    sample: Floats  # training values: the background of explanations, and a probe after loading
    n_train: int = 0  # how many rows the sample was taken from, where that is known
    drift: Drift | None = None  # only if the model follows one
    earlier: "Predictor | None" = None  # for the times before that drift

    @property
    def with_earlier(self) -> list["Predictor"]:
        return [self, self.earlier] if self.earlier else [self]

    def for_times(
        self, inputs: pd.DataFrame, context: pd.DataFrame
    ) -> Iterator[tuple["Predictor", pd.DataFrame]]:
        """The rows in parts, each with the predictor that is right for their times."""
        if self.drift and self.earlier and (is_earlier := self.drift.are_earlier(context)).any():
            yield self.earlier, self.drift.dated(inputs, context)[is_earlier]
            inputs = inputs[~is_earlier]
        if len(inputs):
            yield self, inputs

    def values(self, inputs: pd.DataFrame) -> Floats:
        values = self.model.layout.values(inputs)
        if self.imputation:
            self.imputation.fill(values)
        return values

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """`inputs` has a column for each of the layout's features."""
        values = self.values(inputs)
        predictions = self.apply(self.model, values).columns
        gaps = inputs[list(self.model.layout.features)].isna()
        lacks_much = gaps[list(self.relies_on)].to_numpy().any(axis=1)
        return predictions.set_axis(inputs.index).assign(
            imputed_share=gaps.mean(axis=1),
            outside_applicability=self.applicability.outside(values) | lacks_much,
        )
