"""The `search` config group: choose a model's parameters from its grid, on training rows alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from fieldlens.core import Estimator, Remember, Table, forget
from fieldlens.errors import Check, UserError, suggestion
from fieldlens.learning.model import Training
from fieldlens.learning.search.sharing import Candidate, configured
from fieldlens.learning.search.trials import Trials

Grid = Mapping[str, list[Any]]

TABLE = "search"
PARAMETER = "param_"  # precedes a parameter's name in the table


@dataclass(frozen=True, kw_only=True)
class Search:
    kind: Literal["none", "grid", "halving"] = "none"
    folds: Annotated[int, Field(ge=2)] = 5
    factor: Annotated[int, Field(ge=2)] = 5  # halving keeps one candidate in this many

    def validate(self, estimator: Estimator, grid: Grid) -> None:
        """XGBoost and LightGBM would accept a misspelt name, and search for nothing."""
        if self.kind == "none":
            return
        known = estimator.get_params()
        for name, values in grid.items():
            if name not in known:
                raise UserError(
                    f"model.grid: the model has no parameter '{name}'. {suggestion(name, known)} "
                    "A booster's extra parameter must also be set in model.estimator."
                )
            if not isinstance(values, list) or not values:
                raise UserError(f"model.grid.{name} must be a list of values, not {values!r}.")

    def __call__(
        self, estimator: Estimator, grid: Grid, training: Training, remember: Remember = forget
    ) -> tuple[Estimator, list[Table | Check]]:
        """The winner, unfitted, and the record of the search.

        `remember` must belong to this estimator, data and seed: its keys name only the
        candidates, the features and the positions of the rows.
        """
        if not grid:
            message = "This model has no grid, so nothing was searched. Set model.grid to tune it."
            return estimator, [Check("search_no_grid", message)]
        self.validate(estimator, grid)
        candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        folds = training.inner_folds(self.folds)
        trials = Trials(estimator, candidates, training, folds, remember)
        if self.kind == "grid" or len(candidates) <= self.factor:  # too few to halve
            order = trials.ranked(range(len(candidates)), range(len(folds)))
        else:
            order = self._halve(trials)
        if why := trials.failures().get(order[0]):
            raise UserError(
                f"The search found no candidate that works: check model.grid. "
                f"With {_describe(candidates[order[0]])}: {why}"
            )
        checks = [*_failure_check(trials), *_edge_check(trials, order, grid)]
        return configured(estimator, candidates[order[0]]), [_table(trials, order), *checks]

    def _halve(self, trials: Trials) -> list[int]:
        """Successive halving over folds. The candidates, best first: those that lasted lead.

        Rounds never take fewer rows: small samples favour other parameters than the full fit.
        """
        order = list(range(len(trials.candidates)))
        alive, n_folds = len(order), 1
        while True:
            order[:alive] = trials.ranked(order[:alive], range(n_folds))
            failures = trials.failures()
            all_survivors_failed = order[0] in failures
            order.sort(key=failures.__contains__)
            if all_survivors_failed and len(failures) < len(order):
                continue  # the same round, with the best of those that were dropped
            # One fold alone never picks the winner.
            alive = max(math.ceil(alive / self.factor), 2 if n_folds == 1 else 1)
            if alive == 1 or n_folds == len(trials.folds):
                return order
            n_folds = min(2 * n_folds, len(trials.folds))


def _describe(candidate: Candidate) -> str:
    return ", ".join(f"{name.split('__')[-1]}={value}" for name, value in candidate.items())


def _table(trials: Trials, order: Sequence[int]) -> Table:
    """A row for each candidate and inner fold."""
    records = [
        {
            "candidate": one,
            "rank": rank,
            **{PARAMETER + name: str(value) for name, value in trials.candidates[one].items()},
            "inner_fold": position,
            "n_train": len(fold.train),
            "n_test": len(fold.test),
            "rmse": trials.rmse(one, position),
        }
        for rank, one in enumerate(order, start=1)
        for position, fold in enumerate(trials.folds)
    ]
    return Table(TABLE, pd.DataFrame(records))


def _failure_check(trials: Trials) -> Iterator[Check]:
    if failures := trials.failures():
        first = min(failures)
        yield Check(
            "search_failures",
            f"{len(failures)} of the {len(trials.candidates)} candidates failed and were ranked "
            f"last; correct or remove them in model.grid. With "
            f"{_describe(trials.candidates[first])}: {failures[first]}",
        )


def _edge_check(trials: Trials, order: Sequence[int], grid: Grid) -> Iterator[Check]:
    # A value that scores the same as its neighbour has no effect there, so is no limit.
    tied = [
        trials.candidates[one] for one in order if trials.rmse(one, 0) == trials.rmse(order[0], 0)
    ]
    edges = {
        name: tied[0][name]
        for name, values in grid.items()
        if all(other[name] == tied[0][name] for other in tied) and _is_edge(tied[0][name], values)
    }
    if edges:
        yield Check(
            "search_edge",
            f"The best candidate is at the edge of its grid ({_describe(edges)}), so a better one "
            "may lie beyond. Extend model.grid on that side.",
        )


def _is_edge(chosen: Any, values: Sequence[Any]) -> bool:
    """Whether it is the least or the greatest of three or more numbers, but not 0 or 1."""
    if len(values) < 3 or not all(np.asarray(value).dtype.kind in "if" for value in values):
        return False
    size, *sizes = (np.sum(value) for value in [chosen, *values])  # a network's size is a list
    return size in (min(sizes), max(sizes)) and size not in (0, 1)
