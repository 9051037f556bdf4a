"""Each member's predictions for the inner folds, at the least cost that it allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fieldlens import threads
from fieldlens.core import Estimator, Floats, Fold, Integers, sample_rows
from fieldlens.errors import TooFewRowsError
from fieldlens.learning import abilities
from fieldlens.models.ensemble.members import Member

HOPELESS = 2.0  # times the best RMSE so far, on the first fold that a member is tried on
SIDE_BY_SIDE_CELLS = 5_000_000  # a larger table's members take turns, to spare memory


@dataclass(frozen=True)
class Trial:
    estimator: Estimator  # with any settings that it chose on the folds
    errors: Floats | None = None  # for the folds' test rows, in their order
    fitted: Member | None = None  # on all training rows, if the trial needed that
    note: str = ""  # why there are no errors

    @property
    def rmse(self) -> float:
        return np.nan if self.errors is None else float(np.sqrt(np.mean(self.errors**2)))


@dataclass(frozen=True)
class TrialRows:
    """The training rows on which members are tried: all of them, or a sample of a large table."""

    X: pd.DataFrame
    y: Floats
    folds: Sequence[Fold]
    positions: Integers  # among the training rows
    n_train: int
    times: pd.Series | None  # of all training rows, if the model is to predict later ones

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        y: Floats,
        folds: Sequence[Fold],
        times: pd.Series | None,
        most: int,
        seed: int,
    ) -> Self:
        kept = sample_rows(np.arange(len(y)), most, seed)
        within = [
            Fold(*(np.flatnonzero(np.isin(kept, part)) for part in (fold.train, fold.test)))
            for fold in folds
        ]
        usable = [fold for fold in within if len(fold.train) > 1 and len(fold.test)]
        return cls(X.iloc[kept].reset_index(drop=True), y[kept], usable, kept, len(y), times)

    @cached_property
    def tested(self) -> Integers:
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def fold_numbers(self) -> Integers:
        """For each of the `tested` rows."""
        return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    def _times_of(self, rows: Integers | slice) -> pd.Series | None:
        return None if self.times is None else self.times.iloc[self.positions[rows]]

    def try_out(self, members: dict[str, Estimator]) -> dict[str, Trial]:
        """Those that tune themselves run side by side. Others are judged against earlier ones."""
        alone = [name for name, member in members.items() if hasattr(member, "tuned")]
        done = threads.map_fits(lambda name: self._checked(members[name], []), alone)
        tuned, trials = dict(zip(alone, done, strict=True)), dict[str, Trial]()
        for name, member in members.items():
            trials[name] = tuned.get(name) or self._checked(member, list(trials.values()))
        return trials

    def _checked(self, estimator: Estimator, rivals: Sequence[Trial]) -> Trial:
        try:
            trial = self._trial(estimator, rivals)
        except TooFewRowsError:
            return Trial(estimator, note="too few rows or places")
        if trial.errors is not None and not np.isfinite(trial.errors).all():
            return Trial(estimator, note="its predictions are not finite")
        return trial

    def finals(self, trials: Sequence[Trial], X: pd.DataFrame, y: Floats) -> list[Member]:
        if X.size > SIDE_BY_SIDE_CELLS:
            return [self._final(trial, X, y) for trial in trials]
        return threads.map_fits(lambda trial: self._final(trial, X, y), trials)

    def _final(self, trial: Trial, X: pd.DataFrame, y: Floats) -> Member:
        """The member, fitted on all training rows. Any inner folds of its own stay the sample's."""
        folds = [Fold(self.positions[fold.train], self.positions[fold.test]) for fold in self.folds]
        return (
            trial.fitted or Member.fit_with_folds(trial.estimator, X, y, folds, times=self.times)[0]
        )

    def _trial(self, estimator: Estimator, rivals: Sequence[Trial]) -> Trial:
        observed = self.y[self.tested]
        if hasattr(estimator, "tuned"):
            estimator, predicted = estimator.tuned(self.X, self.y, self.folds, self.n_train)
            return Trial(estimator, predicted - observed)
        if abilities.wants_inner_folds(estimator):
            times = self._times_of(slice(None))
            fitted, held = Member.fit_with_folds(estimator, self.X, self.y, self.folds, times=times)
            if held is not None and np.array_equal(held.rows, self.tested):
                is_whole = len(self.y) == self.n_train
                return Trial(estimator, held.mean - observed, fitted if is_whole else None)
        return self._fold_by_fold(estimator, rivals)

    def _fold_by_fold(self, estimator: Estimator, rivals: Sequence[Trial]) -> Trial:
        """The last fold comes first: in a series, it has the most training rows."""

        def errors_on(fold: Fold) -> Floats:
            rows, times = fold.train, self._times_of(fold.train)
            fitted = Member.fit(estimator, self.X.iloc[rows], self.y[rows], times=times)
            return fitted.predict(self.X.iloc[fold.test]) - self.y[fold.test]

        last = errors_on(self.folds[-1])
        others = [rival.errors[-len(last) :] for rival in rivals if rival.errors is not None]
        if np.linalg.norm(last) > HOPELESS * min(map(np.linalg.norm, others), default=np.inf):
            return Trial(estimator, note="far behind after one fold")
        return Trial(estimator, np.concatenate([*map(errors_on, self.folds[:-1]), last]))
