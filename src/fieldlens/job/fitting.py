"""The stages that learn from training rows. Each is computed when first needed, and cached."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from fieldlens.config.settings import Settings
from fieldlens.core import Estimator, Floats, Fold, Integers, Result, Table, seed_for
from fieldlens.data.dataset import GROUP, ISSUED, TIME
from fieldlens.data.rows import inliers
from fieldlens.errors import Check
from fieldlens.features.gaps import GapFiller
from fieldlens.features.layout import Layout
from fieldlens.learning import abilities
from fieldlens.learning.bounds import Bounds
from fieldlens.learning.intervals import Calibration
from fieldlens.learning.model import SWALLOWED_INTERRUPT, Model, Training, fit
from fieldlens.learning.out_of_fold import HeldOut, take_offered
from fieldlens.splits.split import TARGET
from fieldlens.store.cache import Cache


@dataclass(frozen=True)
class Rows:
    """The rows of one model: a group's, or all of them for a pooled model."""

    group: str  # NO_GROUP for a pooled model
    inputs: pd.DataFrame
    context: pd.DataFrame  # with the target, as a split sees it
    raw: tuple[str, ...]
    circular: tuple[str, ...] = ()  # columns that are directions
    last_value: str | None = None  # as in `Training`


@dataclass
class Fitting:
    """Learns from the `train` rows alone. Other rows are only transformed."""

    rows: Rows
    train: Integers
    settings: Settings
    seed: int
    cache: Cache  # within the data, the fold and the seed
    seconds: Counter[str] = field(default_factory=Counter)

    def stage(self, name: str, cache: Cache, compute: Callable[[], Result]) -> Result:
        """A stage's result, cached. Its recorded time excludes any stages that it calls."""
        start, nested = time.perf_counter(), self.seconds.total()
        with warnings.catch_warnings():
            # scikit-learn's network swallows Ctrl-C, and would be cached half trained.
            warnings.filterwarnings("error", SWALLOWED_INTERRUPT)
            result = cache(name, compute)
        self.seconds[name] += time.perf_counter() - start - (self.seconds.total() - nested)  # type: ignore[assignment]
        return result

    @cached_property
    def kept(self) -> Integers:
        """The training rows without their statistical outliers, or forecasts that have no past."""
        context, train = self.rows.context, self.train
        if ISSUED in context:
            train = train[context[ISSUED].notna().to_numpy()[train]]
        return train[inliers(context[TARGET].to_numpy()[train], self.settings.dataset.quality)]

    @property
    def imputes(self) -> bool:
        takes_gaps = abilities.accepts_gaps(self.settings.model.estimator)
        return self.settings.features.impute == "always" or not takes_gaps

    @property
    def feature_cache(self) -> Cache:
        neighbors = self.imputes and self.settings.features.neighbors
        return self.cache.within(
            self.rows.raw, self.rows.circular, neighbors, self.settings.dataset.quality.outliers
        )

    @property
    def model_cache(self) -> Cache:
        settings = self.settings
        grid = (settings.model.grid, self.bounds) if settings.search.kind != "none" else None
        return self.feature_cache.within(
            settings.model.identity,
            settings.dataset.transform,
            settings.split,
            settings.search,
            grid,
        )

    @cached_property
    def _encoded(self) -> tuple[Layout, Floats, GapFiller | None]:
        inputs = self.rows.inputs.iloc[self.kept]
        layout = Layout.learn(inputs, self.rows.raw, self.rows.circular)
        values = layout.values(inputs)
        neighbors = self.settings.features.neighbors
        imputation = GapFiller.learn(layout, values, neighbors) if self.imputes else None
        return layout, values, imputation

    @property
    def imputation(self) -> GapFiller | None:
        return self._encoded[2]

    def _filled(self, values: Floats, part: str) -> Floats:
        if self.imputation:
            cache = self.feature_cache.within(part)
            self.imputation.fill(values, lambda key, compute: self.stage("impute", cache, compute))
        return values

    def test_values(self, test: Integers) -> Floats:
        return self._filled(self._encoded[0].values(self.rows.inputs.iloc[test]), "test")

    @cached_property
    def training(self) -> Training:
        layout, values, _ = self._encoded
        target = self.rows.context[TARGET].to_numpy()[self.kept]
        transform = self.settings.dataset.transform
        values = self._filled(values, "train")
        return Training(
            layout,
            values,
            target,
            transform,
            self.seed,
            self.kept,
            self._inner_folds,
            self.settings.model.standardize,
            self.rows.last_value,
            self.bounds,
            self._times(),
        )

    def _times(self) -> pd.Series | None:
        if self.settings.split.design != "time":
            return None
        rows = self.rows.context.iloc[self.kept]
        # A user's own split may follow the order of rows that have no time.
        order = rows[TIME].rank(na_option="top").to_numpy() if TIME in rows else self.kept
        return pd.Series(order, index=pd.factorize(rows[GROUP])[0])

    def _inner_folds(self, positions: Integers, count: int) -> Sequence[Fold]:
        rows = self.rows.context.iloc[positions]
        return self.settings.split.inner_folds(rows, count, seed_for(self.seed, "inner"))

    @cached_property
    def searched(self) -> tuple[Estimator, list[Table | Check]]:
        """The estimator to fit, and what the search for it found."""
        search, model, cache = self.settings.search, self.settings.model, self.model_cache
        if search.kind == "none":
            return model.estimator, []
        return self.stage(
            "search", cache, lambda: search(model.estimator, model.grid, self.training, cache)
        )

    @cached_property
    def _fitted(self) -> tuple[Model, list[Table | Check], HeldOut | None]:
        return self.stage("fit", self.model_cache, self._fit)

    def _fit(self) -> tuple[Model, list[Table | Check], HeldOut | None]:
        estimator, findings = self.searched
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model = fit(estimator, self.training)
        findings = [*findings, *abilities.diagnostics(model.estimator)]
        if any(warning.category is ConvergenceWarning for warning in caught):
            message = "The optimiser stopped before it converged: raise model.estimator.max_iter."
            findings.append(Check("not_converged", message))
        if self.settings.dataset.quality.outliers:
            removed = pd.DataFrame({"rows": [len(self.train) - len(self.kept)]})
            findings.append(Table("outliers", removed))
        return model, findings, take_offered(model, self.training)

    @property
    def model(self) -> Model:
        return self._fitted[0]

    @property
    def findings(self) -> list[Table | Check]:
        return self._fitted[1]

    @cached_property
    def bounds(self) -> Bounds:
        target = self.rows.context[TARGET].to_numpy()[self.train]
        return Bounds.of(self.settings.dataset.bounds, target)

    @cached_property
    def calibrated(self) -> tuple[Calibration, list[Check]]:
        intervals, bounds = self.settings.intervals, self.bounds
        threshold = self.settings.threshold
        if threshold is None and not intervals.apply_to(self.settings.model.estimator):
            return Calibration(intervals.level, bounds), []
        calibration, checks = self.stage(
            "calibrate",
            self.model_cache.within(intervals, bounds),
            lambda: intervals.calibrate(self.searched[0], self.training, bounds, self._fitted[2]),
        )
        return replace(calibration, threshold=threshold), checks


@dataclass(frozen=True)
class Task:
    """A fit on one part of a model's rows, with a seed and a cache of its own."""

    rows: Rows
    number: int | str  # of the fold, or "all"
    fold: Fold
    settings: Settings
    cache: Cache

    def __str__(self) -> str:
        return f"group '{self.rows.group}', fold {self.number}"

    def fitting(self) -> Fitting:
        """Made anew for each call, so that no task holds on to a fitted model."""
        part = self.rows.group, self.number
        seed, cache = seed_for(self.settings.seed, *part), self.cache.within(*part)
        return Fitting(self.rows, self.fold.train, self.settings, seed, cache)
