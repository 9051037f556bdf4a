"""A weighted sum of any regressors, with weights from inner folds of the run's kind of split."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import KFold

from fieldlens.core import Estimator, Floats, Fold, Table
from fieldlens.data.dataset import EASTING, NORTHING, IfKnown
from fieldlens.data.transforms import Transform
from fieldlens.errors import Check, TooFewRowsError, UserError
from fieldlens.features.layout import safe_name
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.learning.drift import FOLLOWS_DRIFT
from fieldlens.learning.model import fresh
from fieldlens.learning.out_of_fold import HeldOut
from fieldlens.models.ensemble.boosted import Boosted
from fieldlens.models.ensemble.forest import Forest
from fieldlens.models.ensemble.named import FrameRegressor
from fieldlens.models.ensemble.recent import Recent
from fieldlens.models.ensemble.tails import ShortTails
from fieldlens.models.ensemble.trials import TrialRows
from fieldlens.models.ensemble.weights import held_out_errors, weights_for
from fieldlens.models.parameters import require_at_least

__all__ = ["Boosted", "Ensemble", "Forest", "Recent"]

# At an effort of 1. Members are tried on this many rows, or on this share of a larger table.
TRIAL_ROWS, TRIAL_SHARE, FEWEST_TRIAL_ROWS = 15_000, 1 / 30, 1000
MEMBER_CELLS, FEWEST_MEMBERS = 6_000_000, 2  # a large table's final fit keeps fewer members
NOTABLE_WEIGHT = 1 / 3


@dataclass(eq=False, repr=False)
class Ensemble(FrameRegressor):
    """`members` maps names to regressors. One that is None is left out.

    So is one that needs coordinates where the rows have none, and a `Recent` one where no
    `times` are given. Only the members that earn a weight are fitted on all rows. A member's
    parameters are named as in a pipeline: `trees__leaves`.
    """

    for_methods = (
        "a weighted sum of candidate models, with weights from inner folds of the training rows"
    )

    makes_own_folds = True  # where the run's split cannot divide the training rows
    tails_ = ShortTails({})  # for a model that was stored without any

    members: dict[str, Estimator | None] | None = None
    _: KW_ONLY
    folds: int = 3
    shrinkage: float = 3.0
    effort: float = 1.0
    target_transform: Transform = "none"
    random_state: int | None = None

    @property
    def inner_fold_count(self) -> int:
        return self.folds

    def _listed(self) -> dict[str, Estimator]:
        given = self.members if isinstance(self.members, dict) else {}
        return {name: each for name, each in given.items() if hasattr(each, "get_params")}

    def _check_parameters(self) -> None:
        listed, key = self._listed(), "model.estimator"
        if not listed:
            raise UserError(f"{key}.members must give one regressor or more, each under a name.")
        for name, member in (self.members or {}).items():
            if member is not None and not (name in listed and _predicts_numbers(member)):
                raise UserError(
                    f"{key}.members.{name} is no regressor. Give it a _target_, such as "
                    "sklearn.ensemble.ExtraTreesRegressor, or null to leave it out."
                )
            if not isinstance(name, str) or "__" in name:
                raise UserError(f"{key}.members.{name}: a name must be text without '__'.")
        require_at_least(self, folds=2, shrinkage=0.0, effort=0.01)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        nested = {
            f"{name}__{key}": value
            for name, member in (self._listed() if deep else {}).items()
            for key, value in member.get_params().items()
        }
        return super().get_params(deep=False) | nested

    def set_params(self, **params: Any) -> Self:
        super().set_params(**{key: params[key] for key in params if "__" not in key})
        for name, _, key in (each.partition("__") for each in params if "__" in each):
            if name not in self._listed():
                raise ValueError(f"The ensemble has no member '{name}'.")
            self._listed()[name].set_params(**{key: params[f"{name}__{key}"]})
        return self

    def required_columns(self) -> tuple[str, ...]:
        self._check_parameters()  # a run asks this before it fits anything
        asked = [
            name for one in self._listed().values() for name in abilities.required_columns(one)
        ]
        # A column that one member can do without is still needed if another member cannot.
        needed = {name: name for name in asked if not isinstance(name, IfKnown)}
        needed |= {axis: IfKnown(axis) for axis in (EASTING, NORTHING)}
        return tuple(needed.get(name, name) for name in dict.fromkeys(asked))

    def most_fits(self, has_places: bool, has_times: bool) -> int:
        return len(self._usable(has_places, has_times)) * (1 + self.folds)

    def _usable(self, has_places: bool, has_times: bool) -> dict[str, Estimator]:
        return {
            name: each
            for name, each in self._listed().items()
            if (has_places or not _needs_coordinates(each))
            and (has_times or not isinstance(each, Recent))
        }

    def fit(
        self, X: Any, y: Any, inner_folds: Sequence[Fold] = (), times: pd.Series | None = None
    ) -> Self:
        self._check_parameters()
        X, y = self._training_frame(X, y)
        is_log, raw = self.target_transform != "none", map(safe_name, self.required_columns())
        self.tails_ = ShortTails.learn(X, spared=list(raw)) if is_log else ShortTails({})
        X = self.tails_(X)
        rows = self._trial_rows(X, y, inner_folds, times)
        usable = self._usable({EASTING, NORTHING} <= set(X), times is not None)
        trials = rows.try_out({name: self._ready(member) for name, member in usable.items()})
        scored = {name: each.errors for name, each in trials.items() if each.errors is not None}
        if not scored:
            notes = [f"{name}: {each.note}" for name, each in trials.items()]
            why = "; ".join(notes) or "they all need coordinates, or a split by time"
            raise TooFewRowsError(f"No member of the ensemble can be fitted ({why}).")
        errors = np.column_stack(list(scored.values()))
        most = max(FEWEST_MEMBERS, round(self.effort * MEMBER_CELLS / X.size))
        weights = weights_for(errors, rows.fold_numbers, self.shrinkage, most)
        self.weights_ = {name: float(w) for name, w in zip(scored, weights, strict=True) if w}
        finals = rows.finals([trials[name] for name in self.weights_], X, y)
        self.members_ = dict(zip(self.weights_, finals, strict=True))
        tested = rows.positions[rows.tested]
        summed = held_out_errors(errors, rows.fold_numbers, self.shrinkage, most)
        self.held_out_ = HeldOut(tested, rows.fold_numbers, y[tested] + summed)
        self.inner_rmse_ = float(np.sqrt(np.mean(summed**2)))
        self.trials_ = [
            {"member": name, "inner_rmse": each.rmse, "note": each.note}
            for name, each in trials.items()
        ]
        return self

    def _trial_rows(
        self, X: pd.DataFrame, y: Floats, folds: Sequence[Fold], times: pd.Series | None
    ) -> TrialRows:
        most = max(round(self.effort * max(TRIAL_ROWS, TRIAL_SHARE * len(y))), FEWEST_TRIAL_ROWS)
        rows = TrialRows.of(X, y, folds, times, most, self.random_state or 0)
        if rows.folds:
            return rows
        # Runs of consecutive rows keep most neighbours in time or place together.
        runs = [Fold(*parts) for parts in KFold(min(self.folds, len(y))).split(y)]
        return self._trial_rows(X, y, runs, times)

    def _ready(self, member: Estimator) -> Estimator:
        """Seeded, and with this ensemble's effort on top of any of its own."""
        member = fresh(member, self.random_state or 0)
        if own := member.get_params(deep=False).get("effort"):
            member.set_params(effort=own * self.effort)
        return member

    def predict(self, X: Any) -> Floats:
        X = self.tails_(self._frame(X))
        parts = (weight * self.members_[name].predict(X) for name, weight in self.weights_.items())
        return sum(parts, np.zeros(len(X)))

    def summands(self) -> list[Summand]:
        def behind_tails(part: Summand) -> Summand:
            return replace(part, inputs=lambda X: part.inputs(self.tails_(X)))

        return [behind_tails(self.members_[name].summand(w)) for name, w in self.weights_.items()]

    @property
    def follows_drift(self) -> bool:
        recent = (name for name, one in self.members_.items() if isinstance(one.estimator, Recent))
        return sum(self.weights_[name] for name in recent) > NOTABLE_WEIGHT

    def diagnostics(self) -> list[Table | Check]:
        table = pd.DataFrame(self.trials_).assign(ensemble_rmse=self.inner_rmse_)
        table.insert(2, "weight", table["member"].map(self.weights_).fillna(0.0))
        return [Table("members", table), *[FOLLOWS_DRIFT] * self.follows_drift]


def _predicts_numbers(member: Estimator) -> bool:
    final = abilities.final_step(member)
    has_tags = hasattr(final, "__sklearn_tags__")
    return hasattr(final, "predict") and not (has_tags and is_classifier(final))


def _needs_coordinates(member: Estimator) -> bool:
    asked = abilities.required_columns(member)
    return any(name == EASTING and not isinstance(name, IfKnown) for name in asked)
