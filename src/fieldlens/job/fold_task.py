"""Fit, score and explain one group's model on one fold. The task is pure and seeded."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fieldlens.config.settings import Settings
from fieldlens.core import Floats, Fold, Integers, Table, sample_rows
from fieldlens.data.dataset import GROUP
from fieldlens.errors import Check, TooFewRowsError, UserError
from fieldlens.evaluate.checks import on_bounds, share_outside
from fieldlens.evaluate.distribution import distribution_scores
from fieldlens.evaluate.formulas import Errors
from fieldlens.evaluate.scorecard.trials import assess
from fieldlens.explainers.method import Attributions, Case, Method, Result, results_of
from fieldlens.explainers.shap.methods import Shap, training_shares
from fieldlens.job.fitting import Fitting, Rows
from fieldlens.job.truth import true_function
from fieldlens.learning.selection import predict_with
from fieldlens.learning.variables import Variables
from fieldlens.splits.split import TARGET
from fieldlens.store.cache import Cache
from fieldlens.store.table_names import WORST

TRAINING_SCORE_ROWS = 500


@dataclass(frozen=True)
class Outcome:
    group: str  # as in `Rows`
    fold: int
    predictions: pd.DataFrame
    results: list[Result]
    explained: list[tuple[pd.DataFrame, Attributions]]  # the rows' keys, and their attributions
    seconds: Counter[str]


@dataclass(frozen=True)
class Quota:
    """The rows that one method may explain in one task."""

    positions: Integers  # among the test rows
    least: int  # a method that settles explains more than these only while it has to
    fits: int  # how many tasks use the method


@dataclass(frozen=True)
class FoldTask:
    rows: Rows
    number: int
    fold: Fold
    to_explain: Mapping[str, Quota]  # by method
    sources: Mapping[str, str]
    settings: Settings
    cache: Cache
    is_last: bool = True  # of its model's folds; the run stores that fold's model

    def __str__(self) -> str:
        return f"group '{self.rows.group}', fold {self.number}"

    def fitting(self) -> Fitting:
        return Fitting.of(self.rows, self.number, self.fold.train, self.settings, self.cache)

    def __call__(self) -> Outcome | Check:
        try:
            return _Evaluation(self).outcome()
        except TooFewRowsError as error:
            return Check("group_not_scored", f"Not scored: {self}. {error}")


class _Evaluation:
    """The state of one call of a task. Its fitted model is freed when the call ends."""

    def __init__(self, task: FoldTask) -> None:
        self.task, self.settings = task, task.settings
        self.fitting = task.fitting()
        context = task.rows.context.iloc[task.fold.test]
        self.observed = context[TARGET].to_numpy()
        self.keys = pd.DataFrame(
            {"row": context.index, "group": context[GROUP].astype(str).array, "fold": task.number}
        )

    @cached_property
    def test(self) -> Floats:
        return self.fitting.test_values(self.task.fold.test)

    def outcome(self) -> Outcome:
        stage, cache, settings = self.fitting.stage, self.fitting.model_cache, self.settings
        bounds = self.fitting.bounds
        scope = cache.within(settings.intervals, settings.threshold, bounds)
        predictions, results, shifts = stage("predict", scope, self._predict)
        results += on_bounds(self.observed, bounds)
        if settings.selection.kind != "none":
            scope = cache.within(settings.selection, bounds)
            selected, tables = stage("select", scope, self._select)
            predictions["predicted_selected"] = bounds.clip(selected)
            results += tables
        explained = []
        for name, quota in self.task.to_explain.items():
            method = settings.explainer.methods[name]
            rows = quota.positions.tolist(), quota.least, quota.fits
            scope = cache.within(type(method), method, settings.explainer.user_code, rows, bounds)
            for result in stage(name, scope, partial(self._explain, name, method, quota)):
                if isinstance(result, Attributions):
                    explained.append(self._keyed(result, quota.positions, shifts))
                else:
                    results.append(result)
        results += self._worst(predictions, shifts)
        group, number = self.task.rows.group, self.task.number
        return Outcome(group, number, predictions, results, explained, self.fitting.seconds)

    def _worst(self, predictions: pd.DataFrame, shifts: pd.DataFrame) -> list[Table]:
        """SHAP of the worst prediction, which could not be had once this fold's model is gone."""
        methods = self.settings.explainer.methods.values()
        shap = next((method for method in methods if type(method) is Shap), None)
        if self.task.is_last or shap is None:
            return []
        position = int((predictions["observed"] - predictions["predicted"]).abs().argmax())
        row = int(self.keys["row"].iloc[position])

        def explain() -> pd.DataFrame:
            results = shap(self._case(Quota(np.array([position]), 1, 1)))
            found = next(
                it for it in results if isinstance(it, Attributions) and it.output == "mean"
            )
            model = self.fitting.model
            variables = Variables.of(model.estimator, model.layout.features, model.layout.raw)
            effects = variables.summed(pd.DataFrame(found.values, columns=variables.features))
            lines = {"row": row, "feature": effects.columns, "effect": effects.to_numpy()[0]}
            return pd.DataFrame(lines).assign(base=found.base[0])

        lines = self.fitting.stage("worst", self.fitting.model_cache.within(shap, row), explain)
        return [Table(WORST, lines.assign(base=lines["base"] + shifts["mean"].iloc[position]))]

    def _keyed(
        self, found: Attributions, positions: Integers, shifts: pd.DataFrame
    ) -> tuple[pd.DataFrame, Attributions]:
        """The rows' keys and attributions. The base absorbs any clipping, so sums stay exact."""
        positions = positions[: len(found.values)]
        is_shifted = found.adds_up and found.output in shifts
        shift = shifts[found.output].to_numpy()[positions] if is_shifted else 0
        return self.keys.iloc[positions], replace(found, base=found.base + shift)

    def _predict(self) -> tuple[pd.DataFrame, list[Result], pd.DataFrame]:
        """Predictions, tables and checks, and how far bounds and calibration moved each row."""
        model, training = self.fitting.model, self.fitting.training
        calibration, checks = self.fitting.calibrated
        prediction = calibration.predict(model, self.test)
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

    def _select(self) -> tuple[Floats, list[Table]]:
        selection, training = self.settings.selection, self.fitting.training
        estimator, _ = self.fitting.searched
        ranking = selection.ranking(training_shares, self.fitting.model, training)
        tables = [Table("selection", ranking)]
        if selection.curve:
            tables.append(selection.curves(training_shares, estimator, training, self.task.sources))
        kept = set(ranking["feature"][ranking["kept"]])
        return predict_with(kept, estimator, training, self.test), tables

    def _case(self, quota: Quota) -> Case:
        model, training, positions = self.fitting.model, self.fitting.training, quota.positions
        rows, row_ids = self.test[positions], self.keys["row"].to_numpy()[positions]
        return Case(
            model,
            training.values,
            rows,
            self.observed[positions],
            row_ids,
            training.seed,
            quota.least,
            quota.fits,
            training.bounds,
        )

    def _explain(self, name: str, method: Method, quota: Quota) -> list[Result]:
        case, start = self._case(quota), time.perf_counter()
        results = results_of(method, case)
        counts = [len(each.values) for each in results if isinstance(each, Attributions)]
        cost = {
            "method": name,
            "rows": max(counts, default=len(case.rows)),
            "seconds": time.perf_counter() - start,
        }
        results.append(Table("explainer_seconds", pd.DataFrame([cost])))
        truth = true_function(self.settings.dataset, case.model, case.rows)
        for result in list(results):
            if isinstance(result, Attributions) and result.output == "mean":
                results += assess(case, method, result, truth)
        return results
