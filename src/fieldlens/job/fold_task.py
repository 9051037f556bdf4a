"""Fit, score and explain one group's model on one fold. The task is pure and seeded."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fieldlens.core import Integers, Table
from fieldlens.errors import Check, TooFewRowsError
from fieldlens.evaluate.checks import on_bounds
from fieldlens.evaluate.scorecard.trials import assess
from fieldlens.explainers.method import Attributions, Case, Method, Result, results_of
from fieldlens.explainers.shap.methods import Shap
from fieldlens.job.fitting import Task
from fieldlens.job.scoring import Scoring
from fieldlens.job.truth import true_function
from fieldlens.learning.variables import Variables
from fieldlens.store.table_names import WORST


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
class FoldTask(Task):
    number: int
    to_explain: Mapping[str, Quota]  # by method
    sources: Mapping[str, str]
    is_last: bool  # of its model's folds; the run stores that fold's model

    def __call__(self) -> Outcome | Check:
        try:
            return self._outcome(Scoring(self))
        except TooFewRowsError as error:
            return Check("group_not_scored", f"Not scored: {self}. {error}")

    def _outcome(self, scoring: Scoring) -> Outcome:
        fitting, settings = scoring.fitting, self.settings
        stage, cache, bounds = fitting.stage, fitting.model_cache, fitting.bounds
        scope = cache.within(settings.intervals, settings.threshold, bounds)
        predictions, results, shifts = stage("predict", scope, scoring.predict)
        results += on_bounds(scoring.observed, bounds)
        if settings.selection.kind != "none":
            scope = cache.within(settings.selection, bounds)
            selected, tables = stage("select", scope, partial(scoring.select, self.sources))
            predictions["predicted_selected"] = bounds.clip(selected)
            results += tables
        explained = []
        for name, quota in self.to_explain.items():
            method = settings.explainer.methods[name]
            rows = quota.positions.tolist(), quota.least, quota.fits
            scope = cache.within(type(method), method, settings.explainer.user_code, rows, bounds)
            for result in stage(name, scope, partial(_explain, scoring, name, method, quota)):
                if isinstance(result, Attributions):
                    done = quota.positions[: len(result.values)]
                    explained.append((scoring.keys.iloc[done], _shifted(result, shifts.iloc[done])))
                else:
                    results.append(result)
        methods = settings.explainer.methods.values()
        if not self.is_last and (shap := next((it for it in methods if type(it) is Shap), None)):
            results.append(_worst(scoring, shap, predictions, shifts))
        return Outcome(
            self.rows.group, self.number, predictions, results, explained, fitting.seconds
        )


def _shifted(found: Attributions, shifts: pd.DataFrame) -> Attributions:
    """The base absorbs any clipping, so that sums stay exact."""
    is_shifted = found.adds_up and found.output in shifts
    return replace(found, base=found.base + (shifts[found.output].to_numpy() if is_shifted else 0))


def _worst(scoring: Scoring, shap: Shap, predictions: pd.DataFrame, shifts: pd.DataFrame) -> Table:
    """SHAP of the worst prediction, which could not be had once this fold's model is gone."""
    position = int((predictions["observed"] - predictions["predicted"]).abs().argmax())
    fitting, row = scoring.fitting, int(predictions["row"].iloc[position])

    def explain() -> pd.DataFrame:
        model, results = fitting.model, shap(_case(scoring, Quota(np.array([position]), 1, 1)))
        found = next(it for it in results if isinstance(it, Attributions) and it.output == "mean")
        variables = Variables.of(model.estimator, model.layout.features, model.layout.raw)
        effects = variables.summed(found.values)
        lines = {"row": row, "feature": effects.columns, "effect": effects.to_numpy()[0]}
        return pd.DataFrame(lines).assign(base=found.base[0])

    lines = fitting.stage("worst", fitting.model_cache.within(shap, row), explain)
    return Table(WORST, lines.assign(base=lines["base"] + shifts["mean"].iloc[position]))


def _case(scoring: Scoring, quota: Quota) -> Case:
    model, training, at = scoring.fitting.model, scoring.fitting.training, quota.positions
    rows = scoring.test[at], scoring.observed[at], scoring.keys["row"].to_numpy()[at]
    return Case(
        model, training.values, *rows, training.seed, quota.least, quota.fits, training.bounds
    )


def _explain(scoring: Scoring, name: str, method: Method, quota: Quota) -> list[Result]:
    case, start = _case(scoring, quota), time.perf_counter()
    results = results_of(method, case)
    attributions = [each for each in results if isinstance(each, Attributions)]
    rows = max((len(each.values) for each in attributions), default=len(case.rows))
    cost = {"method": name, "rows": rows, "seconds": time.perf_counter() - start}
    results.append(Table("explainer_seconds", pd.DataFrame([cost])))
    truth = true_function(scoring.settings.dataset, case.model, case.rows)
    for found in attributions:
        if found.output == "mean":
            results += assess(case, method, found, truth)
    return results
