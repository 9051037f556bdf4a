"""The last task of a group: fit on all its measured rows, and store the result."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fieldlens.core import Floats, sample_rows
from fieldlens.data.dataset import ISSUED, TIME
from fieldlens.errors import Check, TooFewRowsError, cause_of
from fieldlens.job.fitting import Fitting, Task
from fieldlens.learning import abilities
from fieldlens.learning.applicability import Applicability, TrainingRange
from fieldlens.learning.intervals import Calibration
from fieldlens.learning.predictor import Predictor, WholePeriod
from fieldlens.splits.by_rows import RowBlock
from fieldlens.store.models import SCORED, save_predictor

STORED_SAMPLE_ROWS, STORED_SAMPLE_CELLS = (500, 4000), 400_000  # a wide table stores fewer rows
LATEST_SHARE = 0.1  # of the training rows: where a model that follows a drift still holds


@dataclass(frozen=True)
class Refit(Task):
    weights: Floats | None  # each feature's importance, for the area of applicability
    folder: Path
    index: int
    last_fold: Task | None  # its model is stored too, for an export of the scored model

    def __str__(self) -> str:
        return f"group '{self.rows.group}', the final fit"

    def __call__(self) -> Check | None:
        """Fit and store the model. Returns a check that says why, if it cannot be stored."""
        try:
            predictor = self._predictor()
        except TooFewRowsError as error:
            return Check("model_not_saved", f"Group '{self.rows.group}' has no model. {error}")
        try:
            save_predictor(self.folder, self.index, predictor)
            self._save_scored()
        except OSError:
            raise
        except Exception as error:  # an estimator of any origin can hold anything
            message = f"The model could not be saved ({cause_of(error)}), so it cannot predict."
            return Check("model_not_saved", message)
        return None

    def _predictor(self) -> Predictor:
        fitting = self.fitting()
        predictor = _predictor_of(fitting, Applicability.learn(fitting.training, self.weights))
        context = self.rows.context
        # A forecast is only ever wanted for what follows.
        is_asked_back = TIME in context and ISSUED not in context
        if is_asked_back and abilities.follows_drift(fitting.model.estimator):
            return replace(predictor, whole_period=self._whole_period())
        return predictor

    def _whole_period(self) -> WholePeriod:
        """The model that `split=time_block` stores."""
        context = self.rows.context
        split = RowBlock(by_time=True, keep_replicates=False).pinned(context)
        fitting = replace(self, settings=replace(self.settings, split=split)).fitting()
        until = context[TIME].quantile(1 - LATEST_SHARE, interpolation="lower").isoformat()
        return WholePeriod(model=fitting.model, until=until, **vars(_calibration_of(fitting)))

    def _save_scored(self) -> None:
        if self.last_fold:
            with suppress(TooFewRowsError):
                fitting = self.last_fold.fitting()  # its stages come from the cache
                area = TrainingRange.of(fitting.training.values, fitting.model.layout)
                save_predictor(self.folder, f"{self.index}{SCORED}", _predictor_of(fitting, area))


def _calibration_of(fitting: Fitting) -> Calibration:
    """Only a probability of exceeding a threshold needs the errors."""
    calibration, _ = fitting.calibrated
    return replace(calibration, errors=None) if calibration.threshold is None else calibration


def _predictor_of(fitting: Fitting, area: Applicability | TrainingRange) -> Predictor:
    calibration, values = _calibration_of(fitting), fitting.training.values
    stored_rows = int(np.clip(STORED_SAMPLE_CELLS / max(1, values.shape[1]), *STORED_SAMPLE_ROWS))
    return Predictor(
        model=fitting.model,
        imputation=fitting.imputation,
        applicability=area,
        sample=sample_rows(values, stored_rows, fitting.seed),
        n_train=len(values),
        **vars(calibration),
    )
