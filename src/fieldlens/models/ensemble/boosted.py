"""LightGBM for field data: its rounds come from inner folds, and its splits follow any bearing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from fieldlens import threads
from fieldlens.core import Estimator, Floats, Fold
from fieldlens.data.dataset import EASTING, NORTHING, IfKnown
from fieldlens.features.scale import Scale
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.models.ensemble.forest import leaf_growth
from fieldlens.models.ensemble.members import Member
from fieldlens.models.ensemble.named import FrameRegressor
from fieldlens.models.ensemble.turned import turned, turned_sources
from fieldlens.models.parameters import require_at_least
from fieldlens.models.restored import RestoredLightGBM

PATIENCE = 1.0  # rounds without a gain before the search stops, times the learning rate
LEAST_GAIN = 1e-4  # of the squared error
# Cells × rounds, at an effort of 1: of all inner folds together, and of one fit.
TRIAL_WORK, FIT_WORK = 3e7, 2e9
ALWAYS_AFFORDABLE, MOST_RATE = 40, 0.3  # rounds, and their learning rate
GROWTH = 0.3  # the power of the number of rows by which rounds and leaves grow
FINAL_ROUNDS = 2  # times the folds' best: in a sum, too many rounds cost less than too few
BINNING_ROWS = 50_000
ROWS_PER_BIN, BIN_LIMITS = 100, (63, 255)  # with more bins, trying their cuts is most of the work
CELLS_PER_THREAD = 100_000  # with fewer, threads spend more time waiting than they save


@dataclass(eq=False, repr=False, kw_only=True)
class Boosted(FrameRegressor):
    """`rounds` trees of `leaves` leaves.

    An ensemble's inner folds choose between `fewest_rounds` and `rounds`. The lower limit matters
    where the level shifts between folds: there the mean can score best, by luck, and the trees
    would stop before they have learned anything. The final fit takes at least twice their choice.

    With a `trend`, the trees fit what that regressor leaves, so the sum can extrapolate. Where
    the rows have coordinates, the trees also get them along `rotations` pairs of turned axes.
    On a large table there are fewer rounds with longer steps; `effort` multiplies their number.
    `options` go to LightGBM as they are.
    """

    for_methods = (
        "boosted trees by LightGBM [@ke2017], fitted to the residuals of their trend if they have "
        "one"
    )

    leaves: int = 31
    learning_rate: float = 0.06
    rounds: int = 300
    fewest_rounds: int = 1
    trend: Estimator | None = None
    rotations: int = 3
    effort: float = 1.0
    options: dict[str, Any] | None = None
    random_state: int | None = None

    def required_columns(self) -> tuple[str, ...]:
        asked = () if self.trend is None else abilities.required_columns(self.trend)
        return tuple(dict.fromkeys([*asked, IfKnown(EASTING), IfKnown(NORTHING)]))

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_frame(X, y)
        rounds, rate = self._schedule(FIT_WORK / X.size)
        self.trend_ = None if self.trend is None else Member.fit(self.trend, X, y)
        left = y if self.trend_ is None else y - self.trend_.predict(X)
        self.scale_ = Scale.standard(left)
        booster = self._booster(self._binned(X, self.scale_.apply(left)), rate)
        for _ in range(rounds):
            booster.update()
        self.trees_ = RestoredLightGBM(booster.model_to_string())
        return self

    def tuned(
        self, X: pd.DataFrame, y: Floats, folds: Sequence[Fold], n_train: int
    ) -> tuple[Self, Floats]:
        """A copy to fit on `n_train` rows, with rounds from these folds, and its predictions there.

        The folds share one binning and grow side by side, so that they stop on their joint error.
        Their rows must be in ascending order.
        """
        fitted_rows = [len(fold.train) for fold in folds]
        work = TRIAL_WORK * math.sqrt(n_train / len(y))  # a sample of a large table gets more
        most, rate = self._schedule(work / (sum(fitted_rows) * X.shape[1]))
        scale = Scale.standard(y)
        binned, boosters, starts = self._binned(X, scale.apply(y)), [], []
        for fold in folds:
            start = np.full(len(y), scale.origin)
            if self.trend is not None:
                start = Member.fit(self.trend, X.iloc[fold.train], y[fold.train]).predict(X)
            train, test = (
                binned.subset(rows).construct().set_label((y - start)[rows] / scale.unit)
                for rows in (fold.train, fold.test)
            )
            boosters.append(self._booster(train, rate).add_valid(test, "test"))
            starts.append(start[fold.test])
        sizes, patience = [len(fold.test) for fold in folds], PATIENCE / self.learning_rate
        fewest = min(most, math.ceil(self.fewest_rounds * (self.learning_rate / rate)))
        best = _best_rounds(boosters, sizes, fewest, most, patience)
        predicted = [
            start
            + scale.unit * booster.predict(self._turned(X.iloc[fold.test]).to_numpy(), 0, best)
            for fold, booster, start in zip(folds, boosters, starts, strict=True)
        ]
        # More rows bear more rounds and larger trees. The folds may have taken longer steps.
        more_rounds = FINAL_ROUNDS * (n_train / np.mean(fitted_rows)) ** GROWTH
        rounds = math.ceil(more_rounds * best * rate / self.learning_rate)
        more_leaves = (n_train / len(y)) ** GROWTH
        if self.trend is None:  # the trees must then give the whole shape
            more_leaves = max(more_leaves, leaf_growth(n_train))
        tuned = clone(self).set_params(rounds=rounds, leaves=round(more_leaves * self.leaves))
        return tuned, np.concatenate(predicted)

    def _schedule(self, affordable: float) -> tuple[int, float]:
        """The rounds and their learning rate: fewer and longer steps where work is short."""
        require_at_least(self, leaves=2, rounds=1, fewest_rounds=1, rotations=0)
        require_at_least(self, learning_rate=1e-4, effort=1e-4)
        rounds = math.ceil(self.effort * min(self.rounds, max(affordable, ALWAYS_AFFORDABLE)))
        rate = self.learning_rate * self.rounds / rounds
        return rounds, min(rate, max(self.learning_rate, MOST_RATE))

    def _settings(self, rows: int, columns: int) -> dict[str, Any]:
        return {
            "num_leaves": self.leaves,
            "min_data_in_leaf": int(np.clip(rows // 20, 2, 20)),
            "min_data_in_bin": 1,
            "max_bin": int(np.clip(rows // ROWS_PER_BIN, *BIN_LIMITS)),
            "feature_fraction": 0.8,
            "bin_construct_sample_cnt": BINNING_ROWS,
            "feature_pre_filter": False,
            "metric": "l2",
            "seed": self.random_state or 0,
            "num_threads": min(threads.available(), 1 + rows * columns // CELLS_PER_THREAD),
            "deterministic": True,  # with the next line: the same trees on any number of threads
            "force_col_wise": True,
            "verbose": -1,
            **(self.options or {}),
        }

    def _binned(self, X: pd.DataFrame, y: Floats) -> Any:
        import lightgbm

        values = self._turned(X).to_numpy()
        return lightgbm.Dataset(values, y, params=self._settings(*values.shape)).construct()

    def _booster(self, rows: Any, rate: float) -> Any:
        import lightgbm

        settings = self._settings(rows.num_data(), rows.num_feature())
        return lightgbm.Booster(settings | {"learning_rate": rate}, rows)

    def _turned(self, X: pd.DataFrame) -> pd.DataFrame:
        return turned(X, self.rotations)

    def predict(self, X: Any) -> Floats:
        X = self._frame(X)
        start = 0.0 if self.trend_ is None else self.trend_.predict(X)
        return start + self.scale_.restore(self.trees_.predict(self._turned(X)))

    def summands(self) -> list[Summand]:
        sources = turned_sources(self.input_names, self.trees_.booster_.num_feature())
        trees = Summand(self.scale_.unit, self.trees_, sources, self._turned)
        return [trees] if self.trend_ is None else [trees, self.trend_.summand(1.0)]


def _best_rounds(
    boosters: Sequence[Any], sizes: Sequence[int], fewest: int, most: int, patience: float
) -> int:
    best, least_error = 0, np.inf
    for done in range(1, most + 1):
        for booster in boosters:
            booster.update()
        if done < fewest:
            continue
        error = np.dot(sizes, [booster.eval_valid()[0][2] for booster in boosters])
        if error < (1 - LEAST_GAIN * (done - best)) * least_error:
            best, least_error = done, error
        elif done - best >= patience:
            break
    return best
