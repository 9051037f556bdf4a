"""Between the user's features and a model's columns.

Explainers see *values*: a float matrix with one column for each feature, in which a category is
its position in `Layout.categories`. Estimators see *columns*, in which it is one-hot.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers

MOST_CATEGORIES = 64
OTHER = -1  # the value of a missing, rare or unseen category: no one-hot column is set


def safe_name(name: str) -> str:
    """The column's name as an estimator sees it, without what XGBoost and LightGBM refuse."""
    return re.sub(r'[\[\]<>{}",:\s]', "_", name)


@dataclass(frozen=True)
class Layout:
    features: tuple[str, ...]
    categories: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # Asked for by the model: never imputed or deselected, and a category stays one column.
    raw: tuple[str, ...] = ()

    @classmethod
    def learn(cls, train: pd.DataFrame, raw: Sequence[str] = ()) -> Self:
        """The layout of these training rows, with their most frequent categories."""
        categories = {}
        for name in train.select_dtypes(exclude=["number", "bool"]):
            counts = train[name].dropna().astype(str).value_counts().sort_index()
            kept = counts if name in raw else counts.nlargest(MOST_CATEGORIES)
            categories[name] = tuple(sorted(kept.index))
        return cls(tuple(train.columns), categories, tuple(raw))

    @cached_property
    def categorical(self) -> np.ndarray:
        """For each feature, whether it is a category."""
        return np.array([name in self.categories for name in self.features], dtype=bool)

    @cached_property
    def owners(self) -> Integers:
        """For each column, the position of its feature. A feature's columns are adjacent."""
        widths = [len(self._one_hot(name)) or 1 for name in self.features]
        return np.repeat(np.arange(len(self.features)), widths)

    @cached_property
    def columns(self) -> list[str]:
        names: dict[str, None] = {}
        for feature in self.features:
            for name in [f"{feature}={level}" for level in self._one_hot(feature)] or [feature]:
                name = safe_name(name)
                while name in names:
                    name += "_"
                names[name] = None
        return list(names)

    def _one_hot(self, feature: str) -> tuple[Any, ...]:
        return () if feature in self.raw else self.categories.get(feature, ())

    def values(self, rows: pd.DataFrame) -> Floats:
        """Rows × features."""
        values = np.empty((len(rows), len(self.features)))
        for position, name in enumerate(self.features):
            if name in self.categories:
                values[:, position] = self._codes(name, rows[name])
            else:
                values[:, position] = rows[name].to_numpy(dtype=float, na_value=np.nan)
        return values

    def _codes(self, feature: str, column: pd.Series) -> Integers:
        return pd.Index(self.categories[feature], dtype=str).get_indexer(column.astype(str))

    def encode(self, values: Floats) -> Floats:
        """Rows × columns."""
        if not any(map(self._one_hot, self.features)):
            return values
        encoded = values.take(self.owners, axis=1)
        for position, name in enumerate(self.features):
            if width := len(self._one_hot(name)):
                first = np.searchsorted(self.owners, position)
                encoded[:, first : first + width] = values[:, [position]] == np.arange(width)
        return encoded

    def frame(self, values: Floats) -> Any:
        """What the estimator's `fit` and `predict` are given."""
        return pd.DataFrame(self.encode(values), columns=self.columns, copy=False)

    def subset(self, features: Collection[str]) -> tuple["Layout", Integers]:
        """The layout of these features and the raw ones, and their positions in this one."""
        kept = tuple(name for name in self.features if name in features or name in self.raw)
        categories = {name: levels for name, levels in self.categories.items() if name in kept}
        positions = np.array([self.features.index(name) for name in kept])
        return Layout(kept, categories, self.raw), positions

    def label(self, feature: str, value: float) -> str:
        """One value, as the user would write it."""
        if np.isnan(value):
            return "missing"
        if feature not in self.categories:
            return f"{value:.5g}"
        return "other" if value == OTHER else str(self.categories[feature][int(value)])
