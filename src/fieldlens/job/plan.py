"""The data of a run and its folds, checked against the settings before anything is fitted."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fieldlens.config.settings import Settings
from fieldlens.core import Fold, checksum, hash_frames
from fieldlens.data.dataset import EASTING, GROUP, NO_GROUP, PLACE, Dataset, IfKnown
from fieldlens.data.load import load
from fieldlens.data.roles import excluded_columns
from fieldlens.data.rows import keep_rows
from fieldlens.errors import Check, UserError, listing
from fieldlens.explainers.method import Method
from fieldlens.features.forecast import Forecast
from fieldlens.features.forecast.choose import choose
from fieldlens.features.inputs import model_inputs
from fieldlens.features.step import derived
from fieldlens.job import horizon
from fieldlens.learning import abilities
from fieldlens.learning.model import INNER_FOLDS
from fieldlens.learning.selection import CURVE_POINTS
from fieldlens.learning.variables import Variables
from fieldlens.splits.auto import Auto
from fieldlens.splits.scheme import Scheme, scheme_of

LEAST_TRAINING_ROWS = 8


@dataclass(frozen=True)
class Plan:
    settings: Settings  # with its features and split pinned, and its optional methods settled
    dataset: Dataset
    inputs: pd.DataFrame  # what the model gets, for every row of the data set
    raw: tuple[str, ...]
    scheme: Scheme
    forecast: Forecast | None = None

    @property
    def per_group(self) -> bool:
        return self.settings.per_group

    @property
    def variables(self) -> Variables:
        return Variables.of(self.settings.model.estimator, list(self.inputs), self.raw)

    @cached_property
    def members(self) -> dict[str, np.ndarray]:
        """For each model that is fitted, the positions of its rows."""
        if not self.per_group:
            return {NO_GROUP: np.arange(len(self.inputs))}
        return self.dataset.context.groupby(GROUP, observed=True).indices

    @cached_property
    def folds_by_model(self) -> dict[tuple[str, int], Fold]:
        """Each (group, fold) that can be fitted and scored, counted within the group's rows."""
        found = {}
        for number, fold in enumerate(self.scheme.folds):
            role = np.zeros(len(self.inputs), dtype=np.int8)
            role[fold.train], role[fold.test] = 1, 2
            for group, positions in self.members.items():
                train, test = (np.flatnonzero(role[positions] == part) for part in (1, 2))
                if len(train) >= LEAST_TRAINING_ROWS and len(test):
                    found[group, number] = Fold(train, test)
        return found

    @property
    def test_to_train(self) -> float:
        return float(np.mean([len(fold.test) / len(fold.train) for fold in self.scheme.folds]))

    @property
    def most_fits(self) -> int:
        """How often an estimator is fitted, if no work is shared or cached."""
        settings, estimator, each = self.settings, self.settings.model.estimator, 1
        if settings.search.kind != "none":
            each += math.prod(map(len, settings.model.grid.values())) * settings.search.folds
        has_inner_folds = abilities.wants_inner_folds(estimator)
        reuses_them = has_inner_folds and settings.intervals.folds == INNER_FOLDS
        if settings.intervals.apply_to(estimator) and not reuses_them:
            each += settings.intervals.folds
        if settings.selection.kind != "none":
            each += 1 + settings.selection.curve * (1 + CURVE_POINTS + self.inputs.shape[1])
        if has_inner_folds:
            has_places, has_times = EASTING in self.raw, settings.split.design == "time"
            fits = getattr(estimator, "most_fits", lambda *_: 1 + INNER_FOLDS)
            each *= fits(has_places, has_times)
        return each * (len(self.folds_by_model) + len(self.members))

    @property
    def most_rows(self) -> int:
        """The largest number of rows that one model has."""
        return max(map(len, self.members.values()))

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Hashes of the data, of the target values, and of the fold assignment.

        Comparisons match runs by them, across releases too, so their recipe must not change.
        """
        target = self.dataset.table[[self.dataset.target]]
        folds = []
        for number, fold in enumerate(self.scheme.folds):
            scored = [
                self.members[group][own.test]
                for (group, its_number), own in self.folds_by_model.items()
                if its_number == number
            ]
            tested = np.sort(np.concatenate([fold.test[:0], *scored]))
            folds += [fold.train.tobytes(), b"|", tested.tobytes()]
        return {
            "data": hash_frames(self.inputs, target, self.dataset.context),
            "rows": hash_frames(target),
            "folds": checksum(*folds, hash_frames(self.dataset.context[[GROUP]]).encode()),
        }

    def checks(self) -> Iterator[Check]:
        yield from self.dataset.checks
        yield from abilities.input_checks(self.settings.model.estimator, self.inputs)
        yield from horizon.on_lags(self.settings, self.dataset)
        if unscored := sorted(set(self.members) - {group for group, _ in self.folds_by_model}):
            yield Check(
                "group_not_scored",
                f"Not scored, for want of test rows or of {LEAST_TRAINING_ROWS} training rows: "
                f"{listing(unscored, 10)}. Set dataset.per_group=false to fit one model for all.",
            )


def prepare(settings: Settings, data_folder: Path, frame: pd.DataFrame | None = None) -> Plan:
    if frame is not None or settings.dataset.path:  # real rows under a simulator's settings
        settings = replace(settings, dataset=replace(settings.dataset, simulator=None))
    is_auto = isinstance(settings.split, Auto)
    spec, forecasts, forecast = settings.dataset, bool(settings.horizon), None
    spec = horizon.with_known_features(spec) if forecasts else spec
    dataset = load(spec, data_folder, settings.seed, frame, is_auto, forecasts)
    if forecasts:
        dataset, spec = horizon.wanted_history(dataset, spec)
    step = settings.features.pinned(dataset)
    as_read, dataset = dataset.table, derived(step, dataset)
    if settings.horizon:
        forecast = choose(settings.horizon, dataset, spec)
        dataset = forecast.derive(dataset)
    dataset = keep_rows(dataset, spec)
    scheme = scheme_of(settings.split, dataset, as_read, settings.seed)
    settings = replace(settings, features=step, split=scheme.split)
    inputs, raw = _inputs(dataset, settings)
    methods = _usable_methods(settings, list(inputs.columns))
    settings = replace(settings, explainer=replace(settings.explainer, methods=methods))
    plan = Plan(settings, dataset, inputs, raw, scheme, forecast)
    _refuse_impossible(plan)
    return plan


def _inputs(dataset: Dataset, settings: Settings) -> tuple[pd.DataFrame, tuple[str, ...]]:
    estimator = settings.model.estimator
    asked = abilities.required_columns(estimator)
    if not _offers_place(dataset, settings):
        asked = tuple(name for name in asked if not (name in PLACE and isinstance(name, IfKnown)))
    raw = tuple(dataset.raw_columns(asked, "The model").columns)
    features = list(dataset.features)
    # The place stands for the file's coordinates, which would share its credit. Kriging gets them
    # as well only for a trend that the user chose: a regressor, or a list of features.
    has_chosen_trend = settings.dataset.features is not None or abilities.members_of(estimator)
    is_field = abilities.has_field(estimator) and not has_chosen_trend
    if is_field or Variables.of(estimator, features, raw).place:
        features = [name for name in features if name not in dataset.recipe.coordinates]
    is_pooled = not settings.per_group and dataset.context[GROUP].nunique() > 1
    if is_pooled and dataset.group_feature:
        features.append(dataset.group_feature)
    return model_inputs(dataset, features if abilities.uses_features(estimator) else [], raw), raw


def _offers_place(dataset: Dataset, settings: Settings) -> bool:
    """Whether a model that can do without coordinates gets them: they vary and are not excluded."""
    context, columns = dataset.context, [each.name for each in dataset.recipe.columns]
    excluded = set(excluded_columns(settings.dataset, columns))
    if excluded & set(dataset.recipe.coordinates) or EASTING not in context:
        return False
    models = context[GROUP] if settings.per_group else np.zeros(len(context))
    places = context[PLACE].groupby(models)
    return bool((places.max() > places.min()).any(axis=None))


def _usable_methods(settings: Settings, features: list[str]) -> dict[str, Method]:
    methods = dict(settings.explainer.methods)
    for method in methods.values():
        method.validate(settings.model.estimator, features)
    for name, method in settings.explainer.optional.items():
        with suppress(UserError):
            method.validate(settings.model.estimator, features)
            methods[name] = method
    return methods


def _refuse_impossible(plan: Plan) -> None:
    split = plan.settings.split
    if plan.forecast:
        horizon.refuse_unknown_columns(plan.dataset, plan.raw)
    elif horizon.lags_target(plan.dataset) and split.design != "time":
        raise UserError(
            f"Lags of the target '{plan.dataset.target}' would leak test targets into training "
            f"under split={split.kind}. Use split=temporal or split=rolling."
        )
    if not plan.folds_by_model:
        remedy = "Set dataset.per_group=false, or add" if len(plan.members) > 1 else "Add"
        raise UserError(
            f"split={split.kind} leaves no fold with {LEAST_TRAINING_ROWS} training rows and a "
            f"test row: the largest group has {plan.most_rows} measured rows. {remedy} rows."
        )
