"""The position model: kriging on what is known at every cell, fitted and validated for the map."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from fieldlens.core import Fold, Integers, digest, hash_frames, sample_rows, seed_for
from fieldlens.data.dataset import DISTANCE, GROUP, PLACE, Dataset
from fieldlens.data.rows import inliers
from fieldlens.errors import TooFewRowsError
from fieldlens.features.inputs import model_inputs
from fieldlens.features.layout import Layout
from fieldlens.learning import abilities
from fieldlens.learning.applicability import Applicability
from fieldlens.learning.bounds import Bounds
from fieldlens.learning.intervals import Calibration, Intervals
from fieldlens.learning.model import INNER_FOLDS, Model, Training, fit
from fieldlens.learning.out_of_fold import HeldOut, on_folds, take_offered
from fieldlens.learning.predictor import Predictor
from fieldlens.models.kriging import Kriging
from fieldlens.splits.blocked import SpatialBlock
from fieldlens.splits.scheme import Scheme, scheme_of
from fieldlens.splits.split import SPLITS, TARGET, Split, not_overlapping
from fieldlens.store.folder import typed
from fieldlens.store.run import Run
from fieldlens.store.versions import code_hash

PREDICTIONS = "position_predictions"  # kept, so that another extent needs no new validation
MOST_ROWS = 100_000
MOST_FOLDS = 5
FEWEST_TRAINING_ROWS = 8


def validation_scheme(run: Run) -> tuple[Dataset, Scheme]:
    """The run's rows, or a sample of very many, with folds of the run's kind."""
    dataset = run.dataset
    measured = np.flatnonzero(dataset.table[dataset.target].notna())
    dataset = dataset.take(sample_rows(measured, MOST_ROWS, run.settings.seed))
    stored = [name for name in dataset.recipe.features if name in dataset.table]
    dataset = replace(dataset, recipe=replace(dataset.recipe, features=stored))
    return dataset, scheme_of(_split_of(run), dataset, dataset.table, run.settings.seed)


def _split_of(run: Run) -> Split:
    """Folds in time do not test new places, and a user's own split is code that is not stored."""
    facts = run.manifest.split
    if facts.design == "time" or facts.kind not in SPLITS:
        return SpatialBlock()
    keys = {key: value for key, value in run.options("split", dict).items() if value is not None}
    return typed(resolve_name(SPLITS[facts.kind]), keys)


def _without_long_stays(places: pd.DataFrame) -> np.ndarray:
    """Which rows to keep, so that no place has more than is typical.

    A map is about places, and the few at which a survey stood still must not set its band.
    """
    by_place = places.sample(frac=1, random_state=0).groupby(PLACE, dropna=False)
    return (by_place.cumcount() < by_place.size().median()).sort_index().to_numpy()


@dataclass(frozen=True)
class PositionModel:
    """For the rows of one of the run's models. `known` names the columns that it may use."""

    run: Run
    dataset: Dataset
    scheme: Scheme
    group: str
    known: Collection[str]

    @cached_property
    def predictor(self) -> Predictor:
        """Fitted on all the rows."""
        return self.run.remember((self._identity, "predictor"), self._fitted)

    @cached_property
    def _identity(self) -> str:
        """All that it depends on. The run's model is not among it, so a sweep fits it once."""
        (inputs, raw), scheme, settings = self._inputs, self.scheme, self.run.settings
        folds = [rows.tobytes() for fold in scheme.folds for rows in (fold.train, fold.test)]
        data = hash_frames(inputs, scheme.rows), raw, self.dataset.circular, self.group
        keys = settings.seed, settings.threshold, settings.dataset, self._intervals
        return digest(code_hash("analyses"), data, scheme.split, folds, keys)

    @property
    def _intervals(self) -> Intervals:
        """Its own standard deviation, scaled, gives a band that widens away from the samples."""
        return replace(self.run.settings.intervals, kind="none", folds=INNER_FOLDS)

    def _fitted(self) -> Predictor:
        training = self._training(self._own)
        model, calibration = self._fit(training)
        calibration = replace(calibration, threshold=self.run.settings.threshold)
        area, no_rows = Applicability.learn(training), training.values[:0]
        return Predictor(model=model, applicability=area, sample=no_rows, **vars(calibration))

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """Indexed by row. Each fold's model and band are learned from its training rows alone."""
        key = digest(code_hash("analyses"), self.group, list(self._inputs[0]))
        stored = self.run.table(PREDICTIONS)
        if stored is not None and (is_current := stored["fit"] == key).any():
            return stored[is_current].set_index("row")
        validated = self.run.remember((self._identity, "held out"), self._validated)
        return validated.assign(**{GROUP: self.group, "fit": key}).rename_axis("row")

    def _validated(self) -> pd.DataFrame:
        folds = [
            Fold(np.intersect1d(fold.train, self._own), np.intersect1d(fold.test, self._own))
            for fold in not_overlapping(self.scheme.folds)
        ]
        folds = [it for it in folds if len(it.train) >= FEWEST_TRAINING_ROWS and len(it.test)]
        rows, trials = np.arange(len(self.scheme.rows)), [(self._test, it) for it in folds]
        if not (tested := [it for it in on_folds(rows, trials[:MOST_FOLDS]) if it is not None]):
            raise TooFewRowsError("There are too few places to validate a model of position.")
        return pd.concat(tested)

    def _test(self, train: Integers, test: Integers) -> pd.DataFrame | None:
        try:
            model, calibration = self._fit(self._training(train))
        except TooFewRowsError:
            return None
        observed = self.scheme.rows[TARGET].iloc[test]
        values = model.layout.values(self._inputs[0].iloc[test])
        predictions = calibration.apply(model, values).columns
        return predictions.set_axis(observed.index).assign(observed=observed)

    def _fit(self, training: Training) -> tuple[Model, Calibration]:
        settings, model = self.run.settings, fit(Kriging(), training)
        bounds = Bounds.of(settings.dataset.bounds, training.target)
        held = take_offered(model, training)
        assert held is not None and held.std is not None
        places = training.layout.frame(training.values[held.rows])[PLACE]
        kept = _without_long_stays(places)
        held = HeldOut(held.rows[kept], held.folds[kept], held.mean[kept], held.std[kept])
        return model, self._intervals.calibrate(Kriging(), training, bounds, held)[0]

    @cached_property
    def _own(self) -> Integers:
        return np.flatnonzero(self.run.model_of(self.dataset.context[GROUP]) == self.group)

    @cached_property
    def _inputs(self) -> tuple[pd.DataFrame, tuple[str, ...]]:
        dataset, wanted = self.dataset, abilities.required_columns(Kriging())
        wanted = tuple(name for name in wanted if name != DISTANCE or name in self.known)
        raw = tuple(dataset.raw_columns(wanted, "The map"))
        usable = set(self.known) - set(dataset.recipe.coordinates)
        features = [*dataset.features, dataset.group_feature]
        features = [name for name in features if name in usable and name in dataset.table]
        return model_inputs(dataset, list(map(str, features)), raw), raw

    def _training(self, rows: Integers) -> Training:
        (inputs, raw), settings = self._inputs, self.run.settings
        seed, target = seed_for(settings.seed, self.group, "map"), self.scheme.rows[TARGET]
        rows = rows[inliers(target.to_numpy()[rows], settings.dataset.quality)]
        layout = Layout.learn(inputs.iloc[rows], raw, self.dataset.circular)

        def inner_folds(positions: Integers, count: int) -> list[Fold]:
            return self.scheme.split.inner_folds(self.scheme.rows.iloc[positions], count, seed)

        values, transform = layout.values(inputs.iloc[rows]), settings.dataset.transform
        return Training(layout, values, target.to_numpy()[rows], transform, seed, rows, inner_folds)
