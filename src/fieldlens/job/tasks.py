"""A plan, cut into tasks: one for each group and fold, and a final fit for each group."""

import math
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fieldlens.core import Fold, Integers, seed_for
from fieldlens.data.dataset import GROUP
from fieldlens.explainers.importance import most_rows
from fieldlens.job.fitting import Rows
from fieldlens.job.fold_task import FoldTask, Quota
from fieldlens.job.plan import LEAST_TRAINING_ROWS, Plan
from fieldlens.job.refit import Refit
from fieldlens.store.cache import Cache

# Up to this many groups, each gets a method's default number of rows; more groups share them.
FULLY_EXPLAINED_GROUPS = 12


class Tasks:
    def __init__(self, plan: Plan, cache: Cache) -> None:
        self.plan, self.settings = plan, plan.settings
        self.cache = cache.within(plan.hashes["data"], plan.per_group, plan.settings.seed)

    @cached_property
    def rows(self) -> dict[str, Rows]:
        plan, context = self.plan, self.plan.scheme.rows
        baselines = plan.forecast.baselines(plan.dataset.target) if plan.forecast else {}
        columns = plan.raw, plan.dataset.circular, baselines.get("persistence")
        if not plan.per_group:  # spare a copy of the whole table
            return {group: Rows(group, plan.inputs, context, *columns) for group in plan.members}
        return {
            group: Rows(group, plan.inputs.iloc[positions], context.iloc[positions], *columns)
            for group, positions in plan.members.items()
        }

    @cached_property
    def of_folds(self) -> list[FoldTask]:
        cache, sources = self.cache.within(self.plan.hashes["folds"]), self.plan.dataset.sources
        to_explain, last, tasks = self._to_explain(), dict(self.plan.folds_by_model.keys()), []
        for (group, number), fold in self.plan.folds_by_model.items():
            fit = self.rows[group], number, fold, self.settings, cache
            tasks.append(FoldTask(*fit, to_explain[group, number], sources, number == last[group]))
        return tasks

    def refits(self, folder: Path, shares: pd.Series | None) -> list[Refit]:
        weights = None if shares is None else shares.reindex(self.plan.inputs.columns).to_numpy()
        fittable = [rows for rows in self.rows.values() if len(rows.inputs) >= LEAST_TRAINING_ROWS]
        last, refits = {task.rows.group: task for task in self.of_folds}, []
        for index, rows in enumerate(fittable):
            everything = np.arange(len(rows.inputs))
            fit = rows, "all", Fold(everything, everything[:0]), self.settings, self.cache
            refits.append(Refit(*fit, weights, folder, index, last.get(rows.group)))
        return refits

    def seconds_left(self, seconds: Counter[str], done: int) -> float:
        """How long the remaining tasks and the refits will take, judged by one task's stages."""
        methods = self.settings.explainer.methods
        fitting = sum(spent for stage, spent in seconds.items() if stage not in (*methods, "worst"))
        tasks = self.of_folds[done:]
        explaining = sum(seconds[method] for task in tasks for method in task.to_explain)
        refitting = fitting - seconds["predict"] - seconds["select"]
        return len(tasks) * fitting + explaining + len(self.rows) * refitting

    def _to_explain(self) -> dict[tuple[str, int], dict[str, Quota]]:
        """For each task and method, the test rows to explain.

        A group's rows are spread over its first folds. They come in an order that the seed fixes,
        so a costly method's rows are among a cheap one's, and the same for every model.
        """
        by_group = defaultdict(list)
        for task, fold in self.plan.folds_by_model.items():
            groups = self.rows[task[0]].context[GROUP].iloc[fold.test]
            for group, positions in groups.groupby(groups, observed=True).indices.items():
                by_group[group].append((task, positions))
        quotas = self._quotas(len(by_group))
        chosen: dict[tuple[str, int], dict[str, list[Integers]]] = defaultdict(dict)
        least: Counter[tuple[tuple[str, int], str]] = Counter()
        for group, parts in by_group.items():
            parts = parts[: self.settings.explainer.folds]
            for place, (task, positions) in enumerate(parts):
                rng = np.random.default_rng(seed_for(self.settings.seed, group, task[1], "rows"))
                order = rng.permutation(positions)
                for name, (fewest, most) in quotas.items():
                    if count := len(range(place, most, len(parts))):
                        chosen[task].setdefault(name, []).append(order[:count])
                        least[task, name] += min(len(order), len(range(place, fewest, len(parts))))
        fits = Counter(name for methods in chosen.values() for name in methods)
        return {
            task: {
                name: Quota(_in_turn(parts), least[task, name], fits[name])
                for name, parts in chosen[task].items()
            }
            for task in self.plan.folds_by_model
        }

    def _quotas(self, n_groups: int) -> dict[str, tuple[int, int]]:
        """For each method, the fewest and the most rows of a group that it explains."""
        explainer, estimator = self.settings.explainer, self.settings.model.estimator
        share, quotas = min(1, FULLY_EXPLAINED_GROUPS / n_groups), {}
        for name, method in explainer.methods.items():
            default = method.default_rows(estimator, self.plan.inputs.shape[1])
            fewest = most = explainer.rows or math.ceil(share * default)
            if method.settles and not explainer.rows:
                most = max(fewest, math.ceil(most_rows(default) / n_groups))
            quotas[name] = fewest, most
        return quotas


def _in_turn(parts: list[Integers]) -> Integers:
    """A row of each group in turn: the score card takes the first few as a sample of them all."""
    turns = np.concatenate([np.arange(len(part)) for part in parts])
    return np.concatenate(parts)[np.argsort(turns, kind="stable")]
