"""EBM2NGB: a second EBM on NGBoost's μ and σ and on a first EBM's prediction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from sklearn.base import clone

from fieldlens.core import Floats, Fold, Integers
from fieldlens.learning.abilities import AdditiveTerms
from fieldlens.learning.model import fresh
from fieldlens.learning.out_of_fold import held_out, random_folds
from fieldlens.models.ebm import EBM
from fieldlens.models.gap_tolerant import GapTolerantRegressor
from fieldlens.models.ngboost import NGBoost
from fieldlens.splits.split import partition

FEWEST_SECOND_STAGE_ROWS = 10
LONGEST_DOUBLED_STEP = 0.05  # NGBoost's errors grow at learning rates above twice this


@dataclass(eq=False, repr=False, kw_only=True)
class EBM2NGB(GapTolerantRegressor):
    """The second stage learns from out-of-fold predictions; the first is refitted on all rows.

    It starts from the best weighted mean of the two first-stage predictions, so that it need not
    rebuild a straight line out of steps. The predictive variance is a + b σ² of NGBoost's σ, with
    a and b fitted to the second stage's held-out errors (Gneiting et al., 2005).
    """

    for_methods = (
        "a stack in which an explainable boosting machine [@nori2019] learns from the out-of-fold "
        "predictions of another and of NGBoost [@duan2020]"
    )

    second_weight_ = 1.0  # for stacks stored by 0.1.0, which have none

    ebm: EBM | None = None
    ngboost: NGBoost | None = None
    second: EBM | None = None
    random_state: int | None = None

    def fit(self, X: Any, y: Floats, inner_folds: Sequence[Fold] = ()) -> Self:
        X, y = self._training_arrays(X, y, fewest_rows=10)
        seed = self.random_state or 0
        self.ebm_ = fresh(self.ebm or EBM(), seed).fit(X, y)
        self.ngboost_ = fresh(self.ngboost or NGBoost(), seed).fit(X, y)

        folds, frame = inner_folds or random_folds(len(y), seed), pd.DataFrame(X)
        first = held_out(_quicker_ebm(self.ebm_), frame, y, folds).mean
        boosted = held_out(_quicker_ngboost(self.ngboost_), frame, y, folds, return_std=True)
        mu, sigma, observed = boosted.mean, np.asarray(boosted.std), y[boosted.rows]

        self.ngboost_weight_ = _best_share(mu - first, observed - first)
        inputs, errors = np.column_stack([mu, sigma, first]), observed - self._blend(mu, first)
        self.second_ = fresh(self.second or second_stage(), seed).fit(inputs, errors)
        corrections = self._held_out_corrections(inputs, errors, boosted.folds)
        self.second_weight_ = _best_share(corrections, errors)
        errors = errors - self.second_weight_ * corrections
        self.variance_ = _variance_line(sigma**2, errors**2)
        self.held_out_ = replace(boosted, mean=observed - errors, std=self._std(sigma))
        return self

    def _held_out_corrections(self, inputs: Floats, errors: Floats, folds: Integers) -> Floats:
        """The second stage's answer for each fold, learned from the others.

        Rows of one block or period have like predictions and like errors. The second stage can
        memorise those, which its own random validation rows do not reveal.
        """
        parts = partition(folds)
        if min(len(part.train) for part in parts) < FEWEST_SECOND_STAGE_ROWS:
            return np.zeros(len(errors))
        one_bag = clone(self.second_).set_params(outer_bags=1)
        return held_out(one_bag, pd.DataFrame(inputs), errors, parts).mean

    def _blend(self, mu: Floats, first: Floats) -> Floats:
        return first + self.ngboost_weight_ * (mu - first)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        X = self._checked(X)
        (mu, sigma), first = self.ngboost_.predict(X, return_std=True), self.ebm_.predict(X)
        correction = self.second_.predict(np.column_stack([mu, sigma, first]))
        mean = self._blend(mu, first) + self.second_weight_ * correction
        return (mean, self._std(sigma)) if return_std else mean

    def _std(self, sigma: Floats) -> Floats:
        constant, factor = self.variance_
        return np.sqrt(constant + factor * sigma**2)

    def additive_terms(self, X: Any) -> AdditiveTerms:
        """The first EBM's terms, and what the second stage adds to that EBM's prediction."""
        checked = self._checked(X)
        correction = self.predict(X) - self.ebm_.predict(checked)
        return replace(self.ebm_.additive_terms(checked), correction=correction)


def second_stage(**changes: Any) -> EBM:
    """What the blend leaves is mostly noise, which the first stage's long steps would fit."""
    cautious = EBM(
        learning_rate=0.05,
        max_leaves=2,
        min_samples_leaf=30,
        interactions=0,
        max_bins=32,
        smoothing_rounds=0,
    )
    return cautious.set_params(**changes)


def _quicker_ebm(ebm: EBM) -> EBM:
    """For the folds: one bag, which errs no more for a third of the smoothing and the patience."""
    names = "smoothing_rounds", "interaction_smoothing_rounds", "early_stopping_rounds"
    thirds = {name: math.ceil(rounds / 3) for name in names if (rounds := getattr(ebm, name))}
    return clone(ebm).set_params(outer_bags=1, **thirds)


def _quicker_ngboost(ngboost: NGBoost) -> NGBoost:
    """For the folds: half as many steps, twice as long."""
    if ngboost.learning_rate > LONGEST_DOUBLED_STEP:
        return ngboost
    steps = math.ceil(ngboost.n_estimators / 2)
    return clone(ngboost).set_params(learning_rate=2 * ngboost.learning_rate, n_estimators=steps)


def _best_share(change: Floats, errors: Floats) -> float:
    """How much of the change, from none to all, leaves the least squared error."""
    return float(np.clip(np.linalg.lstsq(change[:, None], errors)[0].item(), 0, 1))


def _variance_line(predicted: Floats, squared_errors: Floats) -> tuple[float, float]:
    """The a, b ≥ 0 for which a + b × predicted is the likeliest variance of Normal errors."""
    typical = predicted.mean()

    def shape_and_scale(share: float) -> tuple[Floats, float]:
        shape = 1 - share + share * predicted / typical
        return shape, float(np.mean(squared_errors / shape))

    def deviance(share: float) -> float:
        shape, scale = shape_and_scale(share)
        return float(np.log(scale * shape).mean())

    share = minimize_scalar(deviance, bounds=(0, 1), method="bounded").x
    _, scale = shape_and_scale(share)
    return float(scale * (1 - share)), float(scale * share / typical)
