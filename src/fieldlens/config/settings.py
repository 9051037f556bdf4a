"""What an experiment does with its data, as checked objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fieldlens.core import Estimator
from fieldlens.explainers.method import Method
from fieldlens.features.step import Step
from fieldlens.learning.encoding import Standardized
from fieldlens.splits.split import Split
from fieldlens.store.run import PlainSettings


@dataclass(frozen=True)
class UnfittedModel:
    estimator: Estimator
    grid: Mapping[str, list[Any]]
    identity: str  # changes with its parameters and with the code of its classes
    user_code: str  # a hash of the user's own part of that code, if any
    standardize: tuple[Standardized, ...] = ()


@dataclass(frozen=True)
class Explainer:
    methods: Mapping[str, Method]
    optional: Mapping[str, Method]  # used only where the model allows
    rows: int | None
    folds: int
    user_code: str = ""  # a hash of the code of the user's own methods


@dataclass(frozen=True, kw_only=True)
class Settings(PlainSettings):
    features: Step
    split: Split
    model: UnfittedModel
    explainer: Explainer

    @property
    def per_group(self) -> bool:
        """Whether each group gets a model of its own."""
        return self.dataset.per_group and not self.split.pools_groups
