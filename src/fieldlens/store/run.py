"""A run folder, opened for reading: its results, and its settings, rows and models."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
from pydantic import FiniteFloat, NonNegativeInt

from fieldlens.core import Remember, forget
from fieldlens.data.dataset import GROUP, JOINER, NO_GROUP, Dataset
from fieldlens.data.recipe import Recipe
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import Check, UserError
from fieldlens.features.step import STEPS, Step
from fieldlens.learning.intervals import Intervals
from fieldlens.learning.search import Search
from fieldlens.learning.selection import Selection
from fieldlens.store.folder import CONFIG, typed
from fieldlens.store.models import INDEX, StoredModels, read_index
from fieldlens.store.results import Results
from fieldlens.store.trust import Trust, require_trust

ALWAYS_NAMED = ("dataset", "model", "split", "explainer")
OTHER_COLUMNS = "other_columns.parquet"


def run_name(choices: Mapping[str, str]) -> str:
    """The choices that tell runs apart, in characters that any file system and W&B accept."""
    others = [name for group, name in choices.items() if group not in (*ALWAYS_NAMED, "analysis")]
    names = [choices[group] for group in ALWAYS_NAMED]
    names += [name for name in others if name not in ("none", "basic")]
    return re.sub(r"[^A-Za-z0-9_-]+", "_", "-".join(names))[:120]


@dataclass(frozen=True, kw_only=True)
class PlainSettings:
    """The keys that shape the fit and have one type in every run."""

    dataset: DatasetSpec = field(default_factory=DatasetSpec)
    horizon: str | None = None
    threshold: FiniteFloat | None = None
    seed: NonNegativeInt = 0
    selection: Selection = field(default_factory=Selection)
    search: Search = field(default_factory=Search)
    intervals: Intervals = field(default_factory=Intervals)


@dataclass(frozen=True)
class Run(Results):
    """Everything is read when first used. `trust` names the user's classes that may be loaded."""

    trust: Trust = field(default=(), kw_only=True, compare=False, repr=False)
    # While a job analyses the run: the cache that it shares with other jobs.
    remember: Remember = field(default=forget, kw_only=True, compare=False, repr=False)

    @cached_property
    def settings(self) -> PlainSettings:
        return self.read(CONFIG, lambda _: typed(PlainSettings, self.config))

    @property
    def name(self) -> str:
        return run_name(self.choices)

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def choices(self) -> dict[str, str]:
        """Config group -> option."""
        return self.manifest.choices

    @property
    def checks(self) -> list[Check]:
        return self.manifest.checks

    @property
    def target(self) -> str:
        return self.manifest.data.target

    @property
    def features(self) -> list[str]:
        """The model's inputs, all of them columns of `rows`."""
        return self.manifest.data.features

    @property
    def simulated(self) -> bool:
        return self.manifest.data.simulated

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The target and the features before imputation, indexed by `row`."""
        return self._with_users_names("rows.parquet")

    @cached_property
    def context(self) -> pd.DataFrame:
        """Each row's group, and its time and place if known, as in `Dataset.context`."""
        return self.read("context.parquet", pd.read_parquet).set_index("row")

    @cached_property
    def dataset(self) -> Dataset:
        """The rows that the run used, with every column that had a role.

        Format 1 stored only the target and the model's inputs.
        """
        facts, table = self.manifest.data, self.rows
        recipe = read_index(self).recipe if INDEX in self.files else Recipe()
        group = JOINER.join(recipe.group) or None
        features = facts.dataset_features
        if features is None:
            features = [name for name in facts.features if name != group]
        if OTHER_COLUMNS in self.files:
            table = table.join(self._with_users_names(OTHER_COLUMNS))
        if group and group not in table:
            table = table.assign(**{group: self.context[GROUP]})
        dataset = Dataset(table, self.context, facts.target, tuple(features), group, facts.crs)
        dataset = replace(dataset, units=facts.units, sources=facts.sources, removed=facts.removed)
        return replace(dataset, recipe=recipe, circular=tuple(facts.circular))

    @cached_property
    def step(self) -> Step:
        """The step that derived the features, and derives them for new rows."""
        keys = self.manifest.data.step
        if "_target_" in keys:
            require_trust([keys["_target_"]], self.trust, "The run's features step")
        path = keys.get("_target_") or STEPS[keys["kind"]]
        try:
            return typed(resolve_name(path), keys)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The run's features step {path} cannot be imported: {error}."
            ) from None

    @cached_property
    def predictors(self) -> StoredModels:
        """Each group's final model. One model for all groups is under `NO_GROUP`."""
        return StoredModels(self, self.trust)

    def model_of(self, groups: pd.Series | pd.Index) -> pd.Index:
        """For each of these groups, its key in `predictors` and in tables about whole models."""
        return pd.Index(groups if self.manifest.data.per_group else [NO_GROUP] * len(groups))

    def _with_users_names(self, name: str) -> pd.DataFrame:
        stored = self.read(name, pd.read_parquet).set_index("row")
        return stored.rename(columns=stored.attrs["features"])
