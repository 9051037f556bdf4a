"""A fold's test rows: their predictions, and the baselines and tables that go with them."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Table, sample_rows
from fieldlens.data.dataset import GROUP
from fieldlens.errors import UserError
from fieldlens.evaluate.checks import share_outside
from fieldlens.evaluate.distribution import distribution_scores
from fieldlens.evaluate.formulas import Errors
from fieldlens.explainers.method import Result
from fieldlens.explainers.shap.methods import training_shares
from fieldlens.job.fitting import Task
from fieldlens.learning.selection import predict_with
from fieldlens.splits.split import TARGET

TRAINING_SCORE_ROWS = 500


class Scoring:
    """The state of one call of a task. Its fitted model is freed when the call ends."""

    def __init__(self, task: Task) -> None:
        self.task, self.settings, self.fitting = task, task.settings, task.fitting()
        context = task.rows.context.iloc[task.fold.test]
        self.observed = context[TARGET].to_numpy()
        self.keys = pd.DataFrame(
            {"row": context.index, "group": context[GROUP].astype(str).array, "fold": task.number}
        )

    @cached_property
    def test(self) -> Floats:
        return self.fitting.test_values(self.task.fold.test)

    def predict(self) -> tuple[pd.DataFrame, list[Result], pd.DataFrame]:
        """Predictions, tables and checks, and how far bounds and calibration moved each row."""
        model, training = self.fitting.model, self.fitting.training
        calibration, checks = self.fitting.calibrated
        prediction = calibration.apply(model, self.test)
        columns = prediction.columns
        if not np.isfinite(columns["predicted"] + prediction.clipped_by).all():
            raise UserError("The model's predictions are not finite: its fit diverged.")
        if normal := prediction.normal:
            columns = columns.assign(**distribution_scores(self.observed, *normal, model.transform))
        predictions = self.keys.assign(observed=self.observed, **columns, baseline=self._baseline())
        if (threshold := self.settings.threshold) is not None:
            predictions["exceeded"] = self.observed > threshold
            predictions["base_rate"] = self._baseline(lambda target: target > threshold)
        shifts = {"mean": prediction.clipped_by, "log σ": np.log(calibration.std_factor)}
        results: list[Result] = [
            *self.fitting.findings,
            *checks,
            Table("training", pd.DataFrame([self._training_scores()])),
            Table("outside_range", share_outside(training.values, self.test, model.layout)),
        ]
        return predictions, results, pd.DataFrame(shifts)

    def _baseline(self, of: Callable[[pd.Series], pd.Series] = pd.Series) -> pd.Series:
        """The training mean of each test row's own group, or of all rows if the group is new."""
        train = self.task.rows.context[[GROUP, TARGET]].iloc[self.fitting.kept]
        values = of(train[TARGET])
        means = values.groupby(train[GROUP], observed=True).mean().rename(index=str)
        return self.keys["group"].map(means.to_dict()).fillna(values.mean())

    def _training_scores(self) -> dict[str, float]:
        training = self.fitting.training
        seen = sample_rows(np.arange(len(training.target)), TRAINING_SCORE_ROWS, training.seed)
        predicted = self.fitting.bounds.clip(self.fitting.model.predict(training.values[seen]))
        fit = Errors(pd.DataFrame({"observed": training.target[seen], "predicted": predicted}))
        return {"n_train": len(training.target), "rmse_train": fit.rmse(), "r2_train": fit.r2()}

    def select(self, sources: Mapping[str, str]) -> tuple[Floats, list[Table]]:
        selection, training = self.settings.selection, self.fitting.training
        estimator, _ = self.fitting.searched
        ranking = selection.ranking(training_shares, self.fitting.model, training)
        tables = [Table("selection", ranking)]
        if selection.curve:
            tables.append(selection.curves(training_shares, estimator, training, sources))
        kept = set(ranking["feature"][ranking["kept"]])
        return predict_with(kept, estimator, training, self.test), tables
