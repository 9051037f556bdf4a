"""What the standard models share: their inputs, the offset, and the check on their range."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fieldlens.core import Floats, Table
from fieldlens.data.dataset import DISTANCE, FREQUENCY, RX_HEIGHT, TX_HEIGHT, TX_POWER, IfKnown
from fieldlens.data.transforms import Transform
from fieldlens.errors import Check, TooFewRowsError, UserError
from fieldlens.features.link import KEYS, Quantity, is_level
from fieldlens.models.column import raw_column
from fieldlens.models.log_distance.line import NEAREST
from fieldlens.models.propagation.formulas import Paths

HANDSET_HEIGHT = 1.5  # metres, where dataset.rx_height is unset
NAMED_ROWS = 3
Ranges = Mapping[str, tuple[float, float]]


@dataclass(eq=False, repr=False, kw_only=True)
class StandardModel(RegressorMixin, BaseEstimator, ABC):
    """Predicts the formula's loss or, for a received level, the transmit power minus that loss.

    With `offset`, the training rows' mean error is taken off. A level whose power is unknown
    always gets one. The predictive spread is the training rows' RMSE. A row that lacks an input
    gets the mean and the spread of the training targets.
    """

    uses_features = False
    needs_height = True
    title: ClassVar[str]

    offset: bool = False
    quantity: Quantity | None = None
    target_transform: Transform = "none"

    @abstractmethod
    def loss(self, X: pd.DataFrame) -> Floats:
        """The formula as it stands, in dB."""

    def stated_ranges(self) -> Ranges:
        return {}

    def required_columns(self) -> tuple[str, ...]:
        height = TX_HEIGHT if self.needs_height else IfKnown(TX_HEIGHT)
        return DISTANCE, FREQUENCY, height, IfKnown(RX_HEIGHT), IfKnown(TX_POWER)

    def _paths(self, X: pd.DataFrame) -> Paths:
        rx_height = X.get(RX_HEIGHT, pd.Series(HANDSET_HEIGHT, X.index))
        tx_height = raw_column(X, TX_HEIGHT) if self.needs_height else X.get(TX_HEIGHT, rx_height)
        columns = raw_column(X, DISTANCE).clip(lower=NEAREST), raw_column(X, FREQUENCY)
        return Paths(*(each.to_numpy(dtype=float) for each in (*columns, tx_height, rx_height)))

    def _as_it_stands(self, X: pd.DataFrame) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):  # an explainer may try any value
            loss = self.loss(X)
        return np.asarray(X.get(TX_POWER, 0.0), dtype=float) - loss if self.is_level_ else loss

    def fit(self, X: pd.DataFrame, y: Floats) -> Self:
        if self.target_transform != "none":
            raise UserError(f"{self.title} predicts decibels: set dataset.transform=none.")
        y = np.asarray(y, dtype=float)
        self.is_level_ = is_level(y, raw_column(X, DISTANCE).to_numpy(), self.quantity)
        errors = y - self._as_it_stands(X)
        if not len(errors := errors[np.isfinite(errors)]):
            raise TooFewRowsError(f"No training row has all the inputs of {self.title}.")
        self.lacks_power_ = self.is_level_ and TX_POWER not in X
        self.offset_ = float(errors.mean()) if self.offset or self.lacks_power_ else 0.0
        self.bias_ = -float(errors.mean())
        self.spread_ = float(np.sqrt(np.mean((errors - self.offset_) ** 2))) or np.finfo(float).eps
        self.marginal_ = float(y.mean()), float(y.std())
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        check_is_fitted(self)
        mean = self._as_it_stands(X) + self.offset_
        known = np.isfinite(mean)
        mean = np.where(known, mean, self.marginal_[0])
        return (mean, np.where(known, self.spread_, self.marginal_[1])) if return_std else mean

    def diagnostics(self) -> Iterator[Table | Check]:
        fitted = {
            "model": self.title,
            "predicts": "received level" if self.is_level_ else "path loss",
            "bias": self.bias_,
            "offset": self.offset_,
            "spread": self.spread_,
        }
        yield Table("propagation", pd.DataFrame([fitted]))
        if self.lacks_power_ and not self.offset:
            yield Check(
                "offset_fitted",
                "The target is a received level and the transmit power is unknown, so a fitted "
                f"offset stands for it. To score {self.title} as it stands, set dataset.tx_power.",
            )

    def input_checks(self, inputs: pd.DataFrame) -> Iterator[Check]:
        faults = []
        for name, (low, high) in self.stated_ranges().items():
            if name in inputs and (outside := (inputs[name] < low) | (inputs[name] > high)).any():
                what, unit = (KEYS[name].name, KEYS[name].unit) if name in KEYS else (name, "m")
                stated = f"other than {low:,g}" if low == high else f"outside {low:,g} to {high:,g}"
                faults.append(f"{what} is {stated} {unit} in {_rows(outside)}")
        if faults:
            yield Check(
                "outside_model_range",
                f"{self.title} is used outside its stated range: {'; '.join(faults)}. The formula "
                "is extrapolated there: say so beside its scores.",
            )
        needed = inputs.filter([DISTANCE, *KEYS])
        if (lacking := needed.isna().any(axis=1)).any():
            yield Check(
                "no_link_value",
                f"{', '.join(needed.columns[needed.isna().any()])} is blank in {_rows(lacking)}. "
                f"Where {self.title} needs it, it predicts the training mean: fill it in.",
            )


def _rows(chosen: pd.Series) -> str:
    if chosen.all():
        return "every row"
    first = ", ".join(str(row + 1) for row in chosen.index[chosen][:NAMED_ROWS])
    more = ", ..." if chosen.sum() > NAMED_ROWS else ""
    return f"{chosen.sum():,} of {len(chosen):,} rows (row {first}{more})"
