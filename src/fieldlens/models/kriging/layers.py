"""Gives each row its layer, so that different fields at the same places stay apart.

A drive test of four masts has four fields along one road. Kriged as one, each row would be
predicted from the other masts' rows. Transmitters are always apart. So are the levels of the run's
group, or of a feature, where the training rows show that they should be.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Fold, Integers, sample_rows
from fieldlens.data.dataset import EASTING, NORTHING, TRANSMITTER
from fieldlens.learning.out_of_fold import predict_folds
from fieldlens.models.column import raw_column
from fieldlens.models.kriging.covariance import LAYER_GAP, Covariance
from fieldlens.models.kriging.field import Field
from fieldlens.models.kriging.likelihood import NEIGHBOURS, levels, likeliest_covariance

PLACE_AND_MAST = (EASTING, NORTHING, TRANSMITTER)
NOWHERE = (0.0, 0.0, -2 * LAYER_GAP)  # stands for an unknown position or layer
MOST_LEVELS = 16  # of a column of numbers that may be labels, such as a cell's number
FEWEST_ROWS = 15  # for each level, on average
FEWEST_PAIRS, DENSEST_LEVELS = 30, 4
LEAST_CONTRAST = 1.3  # how much more neighbours of two levels must differ than those of one
LEAST_GAIN, MOST_LOSS = 0.2, 0.05  # shares of the mean squared error
TESTED_ROWS = 1000  # of each fold


@dataclass(frozen=True)
class Variable:
    """One column whose values are `labels`, or a category's one-hot columns, named NAME=LEVEL."""

    name: str
    columns: tuple[str, ...]
    labels: Floats | None = None

    @property
    def count(self) -> int:
        return len(self.columns if self.labels is None else self.labels)

    def levels(self, X: pd.DataFrame) -> Integers:
        """For each row, its level's number, or -1 if the level is missing or new."""
        values = X[list(self.columns)].to_numpy(dtype=float)
        if self.labels is not None:
            return pd.Index(self.labels).get_indexer(values[:, 0])
        return np.where(values.max(axis=1) > 0, values.argmax(axis=1), -1)


def places_of(X: pd.DataFrame, transmitters: Sequence[object], variable: Variable | None) -> Floats:
    """Rows × (easting, northing, layer), with a layer for each transmitter and level."""
    layers = np.zeros(len(X))
    if transmitters:
        layers += pd.Index(transmitters).get_indexer(raw_column(X, TRANSMITTER))
    if variable:
        level = variable.levels(X)
        layers = np.where(level < 0, -1, layers * variable.count + level)
    position = [raw_column(X, axis).to_numpy(dtype=float) for axis in (EASTING, NORTHING)]
    places = np.column_stack([*position, LAYER_GAP * layers])
    places[~np.isfinite(places).all(axis=1) | (layers < 0)] = NOWHERE
    return places


def separating_variable(
    features: pd.DataFrame,
    places_by: Callable[[Variable | None], Floats],
    residuals: Floats,
    folds: tuple[Sequence[Fold], Sequence[Fold]],
    rng: np.random.Generator,
) -> Variable | None:
    """The variable by which neighbours differ most, if a layer for each level kriges better.

    `folds` are random ones, on which it must be better, and the run's kind, on which it must not
    be worse: repeated passes through one field differ too, yet tell about each other.
    """
    if not (variables := list(_variables(features))):
        return None
    pairs = levels(places_by(None), rng)[:DENSEST_LEVELS]
    contrasts = [_contrast(each.levels(features), residuals, pairs) for each in variables]
    if max(contrasts) < LEAST_CONTRAST:
        return None
    best = variables[np.argmax(contrasts)]
    errors = []
    for places in (places_by(best), places_by(None)):
        covariance = likeliest_covariance(Field.measured(places, residuals), rng)
        errors.append([_squared_error(places, residuals, covariance, each) for each in folds])
    near, as_tested = np.divide(errors[0], errors[1])
    return best if near < 1 - LEAST_GAIN and as_tested < 1 + MOST_LOSS else None


def _variables(features: pd.DataFrame) -> Iterator[Variable]:
    most = min(MOST_LEVELS, len(features) // FEWEST_ROWS)
    categories: dict[str, list[str]] = {}
    for name, column in features.items():
        if column.iloc[: 20 * most].nunique() > most:  # spares reading all of a measurement
            continue
        labels = np.unique(column.dropna().to_numpy(dtype=float))
        if "=" in str(name) and len(labels) <= 2:
            categories.setdefault(name.partition("=")[0], []).append(name)
        elif 2 <= len(labels) <= most:
            yield Variable(name, (name,), labels)
    yield from (Variable(name, tuple(columns)) for name, columns in categories.items())


def _contrast(level: Integers, residuals: Floats, pairs: list[tuple[Integers, Integers]]) -> float:
    """The mean squared difference of neighbours from two levels, over that within a level."""
    squares = np.concatenate([residuals[own, None] - residuals[near] for own, near in pairs], None)
    differs = np.concatenate([level[own, None] != level[near] for own, near in pairs], None)
    if min(differs.sum(), (~differs).sum()) < FEWEST_PAIRS:
        return 0.0
    squares **= 2
    return float(squares[differs].mean() / (squares[~differs].mean() or np.finfo(float).eps))


def _squared_error(
    places: Floats, residuals: Floats, covariance: Covariance, folds: Sequence[Fold]
) -> float:
    def predict(train: Integers, test: Integers) -> Floats:
        field = Field.measured(places[train], residuals[train])
        return field.from_nearest(places[test], covariance, NEIGHBOURS)[0]

    sampled = [Fold(fold.train, sample_rows(fold.test, TESTED_ROWS, 0)) for fold in folds]
    held = predict_folds(predict, len(places), sampled)
    return float(np.mean((residuals[held.rows] - held.mean) ** 2))
