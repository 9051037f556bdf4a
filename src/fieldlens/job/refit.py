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
from fieldlens.learning.applicability import Applicability, TrainingRange, relied_on
from fieldlens.learning.drift import FOLLOWS_DRIFT, Drift
from fieldlens.learning.predictor import Predictor
from fieldlens.splits.by_rows import RowBlock
from fieldlens.store.models import SCORED, save_predictor

STORED_SAMPLE_ROWS, STORED_SAMPLE_CELLS = (500, 4000), 400_000  # a wide table stores fewer rows
NOT_SAVED = "model_not_saved"


@dataclass(frozen=True)
class Refit(Task):
    weights: Floats | None  # each feature's importance, for the area of applicability
    folder: Path
    index: int
    last_fold: Task | None  # its model is stored too, for an export of the scored model

    def __str__(self) -> str:
        return f"group '{self.rows.group}', the final fit"

    def __call__(self) -> Check | None:
        """Fit and store the model. Returns any check, which is NOT_SAVED if that failed."""
        try:
            predictor = self._predictor()
            if predictor.drift and ISSUED not in self.rows.context:  # nobody forecasts the past
                predictor = replace(predictor, earlier=self._before(predictor.drift))
        except TooFewRowsError as error:
            return Check(NOT_SAVED, f"Group '{self.rows.group}' has no model. {error}")
        try:
            save_predictor(self.folder, self.index, predictor)
            self._save_scored()
        except OSError:
            raise
        except Exception as error:  # an estimator of any origin can hold anything
            message = f"The model could not be saved ({cause_of(error)}), so it cannot predict."
            return Check(NOT_SAVED, message)
        return FOLLOWS_DRIFT if predictor.drift else None

    def _predictor(self) -> Predictor:
        fitting = self.fitting()
        area = Applicability.learn(fitting.training, self.weights)
        return _predictor_of(fitting, area, self.weights)

    def _before(self, drift: Drift) -> Predictor:
        """A fit to the whole period, as under `split=time_block`, with the time as a feature."""
        inputs, context = self.rows.inputs, self.rows.context
        rows = replace(self.rows, inputs=drift.dated(inputs, context))
        split = RowBlock(by_time=True, keep_replicates=False).pinned(context)
        # Every row has a time of its own, so that says nothing of how unusual the row is.
        weights = np.ones(inputs.shape[1]) if self.weights is None else self.weights
        weights = np.pad(weights, (0, rows.inputs.shape[1] - len(weights)))
        settings, cache = replace(self.settings, split=split), self.cache.within("dated")
        refit = replace(self, rows=rows, settings=settings, cache=cache, weights=weights)
        return refit._predictor()

    def _save_scored(self) -> None:
        if self.last_fold:
            with suppress(TooFewRowsError):
                fitting = self.last_fold.fitting()  # its stages come from the cache
                area = TrainingRange.of(fitting.training.values, fitting.model.layout)
                predictor = _predictor_of(fitting, area, self.weights)
                save_predictor(self.folder, f"{self.index}{SCORED}", predictor)


def _predictor_of(
    fitting: Fitting, area: Applicability | TrainingRange, weights: Floats | None
) -> Predictor:
    (calibration, _), values = fitting.calibrated, fitting.training.values
    stored_rows = int(np.clip(STORED_SAMPLE_CELLS / max(1, values.shape[1]), *STORED_SAMPLE_ROWS))
    if calibration.threshold is None:  # only a probability of exceeding it needs the errors
        calibration = replace(calibration, errors=None)
    context = fitting.rows.context
    drifts = TIME in context and abilities.follows_drift(fitting.model.estimator)
    return Predictor(
        model=fitting.model,
        imputation=fitting.imputation,
        applicability=area,
        relies_on=relied_on(fitting.rows.inputs.isna().iloc[fitting.kept], weights),
        sample=sample_rows(values, stored_rows, fitting.seed),
        n_train=len(values),
        drift=Drift.of(context.iloc[fitting.kept]) if drifts else None,
        **vars(calibration),
    )
