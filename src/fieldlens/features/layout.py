"""Between the user's features and a model's columns.

Explainers see *values*: a float matrix with one column for each feature, in which a category is
its position in `Layout.categories`. Estimators see *columns*: a small category is one-hot, a large
one is its level's effect on the target, and a direction is its sine and cosine.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers
from fieldlens.features import directions
from fieldlens.features.scale import UNSCALED, Scale

MOST_ONE_HOT_LEVELS = 64
MOST_ONE_HOT_CELLS = 20_000_000  # of all categories together: 160 MB
FEW_LEVELS = 4  # one-hot in a table of any size
OTHER = -1  # the value of a missing or unseen category: no one-hot column is set, and no effect


def safe_name(name: str) -> str:
    """The column's name as an estimator sees it, without what XGBoost and LightGBM refuse."""
    return re.sub(r'[\[\]<>{}",:\s]', "_", name)


@dataclass(frozen=True)
class Layout:
    features: tuple[str, ...]
    categories: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # Asked for by the model: never imputed or deselected, and a category stays one column.
    raw: tuple[str, ...] = ()
    _: KW_ONLY
    circular: tuple[str, ...] = ()  # directions, in degrees
    compact: tuple[str, ...] = ()  # categories that are too large to be one-hot
    # Each fit learns these two from its own rows (see `fieldlens.learning.encoding`).
    effects: tuple[Floats, ...] = ()  # for each compact category, by level
    scale: Scale = UNSCALED  # of the columns

    @classmethod
    def learn(
        cls, train: pd.DataFrame, raw: Sequence[str] = (), circular: Collection[str] = ()
    ) -> Self:
        """The layout of these training rows, with every level of their categories."""
        categories = {
            name: tuple(sorted(train[name].dropna().astype(str).unique()))
            for name in train.select_dtypes(exclude=["number", "bool"])
        }
        sizes = {name: len(levels) for name, levels in categories.items() if name not in raw}
        numbers = [name for name in train if name not in categories and name not in raw]
        return cls(
            tuple(train.columns),
            categories,
            tuple(raw),
            circular=tuple(name for name in numbers if name in circular),
            compact=_too_large(sizes, len(train)),
        )

    @cached_property
    def categorical(self) -> np.ndarray:
        """For each feature, whether it is a category."""
        return np.array([name in self.categories for name in self.features], dtype=bool)

    @cached_property
    def is_direction(self) -> np.ndarray:
        return np.isin(self.features, self.circular)

    @cached_property
    def owners(self) -> Integers:
        """For each column, the position of its feature. A feature's columns are adjacent."""
        widths = [len(self._column_names(name)) for name in self.features]
        return np.repeat(np.arange(len(self.features)), widths)

    @cached_property
    def columns(self) -> list[str]:
        names: dict[str, None] = {}
        for feature in self.features:
            for name in map(safe_name, self._column_names(feature)):
                while name in names:
                    name += "_"
                names[name] = None
        return list(names)

    def _column_names(self, feature: str) -> list[str]:
        if feature in self.circular:
            return [f"{feature}_{part}" for part in directions.PARTS]
        return [f"{feature}={level}" for level in self._one_hot(feature)] or [feature]

    def _one_hot(self, feature: str) -> tuple[Any, ...]:
        is_one_column = feature in self.raw or feature in self.compact
        return () if is_one_column else self.categories.get(feature, ())

    def values(self, rows: pd.DataFrame) -> Floats:
        """Rows × features."""
        values = np.empty((len(rows), len(self.features)))
        for position, name in enumerate(self.features):
            if name in self.categories:
                levels = pd.Index(self.categories[name], dtype=str)
                values[:, position] = levels.get_indexer(rows[name].astype(str))
            else:
                values[:, position] = rows[name].to_numpy(dtype=float, na_value=np.nan)
        return values

    def encode(self, values: Floats) -> Floats:
        """Rows × columns."""
        if not (self.circular or self.compact or any(map(self._one_hot, self.categories))):
            return self.scale.apply(values)
        encoded = values.take(self.owners, axis=1)
        effects = dict(zip(self.compact, self.effects, strict=False))
        for position, name in enumerate(self.features):
            first, column = np.searchsorted(self.owners, position), values[:, position]
            if name in self.circular:
                encoded[:, first], encoded[:, first + 1] = directions.on_circle(column)
            elif name in effects:
                encoded[:, first] = effects[name][column.astype(int)]
            elif width := len(self._one_hot(name)):
                encoded[:, first : first + width] = column[:, None] == np.arange(width)
        return self.scale.apply(encoded)

    def frame(self, values: Floats) -> Any:
        """What the estimator's `predict` is given."""
        return self.named(self.encode(values))

    def named(self, columns: Floats) -> pd.DataFrame:
        return pd.DataFrame(columns, columns=self.columns, copy=False)

    def subset(self, features: Collection[str]) -> tuple["Layout", Integers]:
        """The unfitted layout of these features and the raw ones, and their positions here."""
        kept = tuple(name for name in self.features if name in features or name in self.raw)
        categories = {name: levels for name, levels in self.categories.items() if name in kept}
        positions = np.array([self.features.index(name) for name in kept])
        circular = tuple(name for name in self.circular if name in kept)
        compact = tuple(name for name in self.compact if name in kept)
        return Layout(kept, categories, self.raw, circular=circular, compact=compact), positions

    def label(self, feature: str, value: float) -> str:
        """One value, as the user would write it."""
        if np.isnan(value):
            return "missing"
        if feature not in self.categories:
            return f"{value:.5g}"
        return "other" if value == OTHER else str(self.categories[feature][int(value)])


def _too_large(sizes: Mapping[str, int], rows: int) -> tuple[str, ...]:
    """The categories that get no one-hot columns. The smallest get them first."""
    names = sorted(sizes, key=sizes.__getitem__)
    cells = rows * np.cumsum([sizes[name] for name in names])
    return tuple(
        name
        for name, so_far in zip(names, cells, strict=True)
        if sizes[name] > (FEW_LEVELS if so_far > MOST_ONE_HOT_CELLS else MOST_ONE_HOT_LEVELS)
    )
