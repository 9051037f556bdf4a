"""The last task of a group: fit on all its measured rows, and store the result."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fieldlens.core import Floats, sample_rows
from fieldlens.errors import Check, TooFewRowsError, cause_of
from fieldlens.job.fitting import Fitting, Task
from fieldlens.learning.applicability import Applicability, TrainingRange
from fieldlens.learning.predictor import Predictor
from fieldlens.store.models import SCORED, save_predictor

STORED_SAMPLE_ROWS, STORED_SAMPLE_CELLS = (500, 4000), 400_000  # a wide table stores fewer rows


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
            fitting = self.fitting()
            predictor = _predictor_of(fitting, Applicability.learn(fitting.training, self.weights))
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

    def _save_scored(self) -> None:
        if self.last_fold:
            with suppress(TooFewRowsError):
                fitting = self.last_fold.fitting()  # its stages come from the cache
                area = TrainingRange.of(fitting.training.values, fitting.model.layout)
                save_predictor(self.folder, f"{self.index}{SCORED}", _predictor_of(fitting, area))


def _predictor_of(fitting: Fitting, area: Applicability | TrainingRange) -> Predictor:
    (calibration, _), values = fitting.calibrated, fitting.training.values
    stored_rows = int(np.clip(STORED_SAMPLE_CELLS / max(1, values.shape[1]), *STORED_SAMPLE_ROWS))
    if calibration.threshold is None:  # only a probability of exceeding it needs the errors
        calibration = replace(calibration, errors=None)
    return Predictor(
        model=fitting.model,
        imputation=fitting.imputation,
        applicability=area,
        sample=sample_rows(values, stored_rows, fitting.seed),
        n_train=len(values),
        **vars(calibration),
    )
