"""SHAP for a weighted sum of models: the weighted sum of their own values.

Each part is explained as a model of its own, by the method that suits it. The coordinates, and all
that is derived from them, are one player, whose value is shared equally between the two axes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers, sample_rows
from fieldlens.data.dataset import EASTING
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap.reference import Reference
from fieldlens.features.layout import Layout
from fieldlens.learning import abilities
from fieldlens.learning.abilities import Summand
from fieldlens.learning.model import Model
from fieldlens.learning.variables import is_axis

Explain = Callable[[Model, Floats, Reference], Attributions]

BASE_ROWS = 2000  # of the training rows, over which a field's mean is taken


@dataclass(frozen=True, kw_only=True)
class PartLayout(Layout):
    """From the features that a part draws on to its own columns."""

    whole: Layout
    names: pd.Index  # by which the whole's estimator knows its columns
    summand: Summand
    positions: Integers  # of its features among those of the whole
    filler: Floats = field(repr=False)  # a row of the whole, for the features that it ignores

    @cached_property
    def owners(self) -> Integers:
        sources = self.names.get_indexer(self.summand.sources)
        return np.searchsorted(self.positions, self.whole.owners[sources])

    @cached_property
    def columns(self) -> list[str]:
        return list(self.summand.sources)

    def frame(self, values: Floats) -> Any:
        if len(self.positions) < len(self.filler):
            own, values = values, np.tile(self.filler, (len(values), 1))
            values[:, self.positions] = own
        return self.summand.inputs(
            pd.DataFrame(self.whole.frame(values)).set_axis(self.names, axis=1)
        )


def sum_shap(model: Model, rows: Floats, reference: Reference, explain: Explain) -> Attributions:
    found = _of_parts(model, rows, reference, explain)
    if (axes := is_axis(model.layout)).any():
        found.values[:, axes] = found.values[:, axes].mean(axis=1, keepdims=True)
    return found


def _of_parts(model: Model, rows: Floats, reference: Reference, explain: Explain) -> Attributions:
    """The values, and a bound on their standard errors if any part had to be sampled."""
    values, base, errors = np.zeros(rows.shape), np.zeros(len(rows)), np.zeros(len(rows))
    train, background = reference.train, reference.background
    parts = parts_of(model, train[0])
    for weight, part, own in parts:
        is_sum = abilities.has_summands(part.estimator) or abilities.has_field(part.estimator)
        given = part, rows[:, own], reference.of_features(own)
        found = _of_parts(*given, explain) if is_sum else explain(*given)
        values[:, own] += weight * found.values
        base += weight * found.base
        errors += abs(weight) * found.details.get("standard_error", 0)

    def rest(values: Floats) -> Floats:
        """What the parts leave of the output: a constant, or a field over the places."""
        summed = sum(weight * part.output(values[:, own]) for weight, part, own in parts)
        return model.output(values) - summed

    if abilities.has_field(model.estimator):
        mean = rest(sample_rows(train, BASE_ROWS, 0) if background is None else background).mean()
        values[:, model.layout.features.index(EASTING)] += rest(rows) - mean
    else:
        mean = rest(train[:1]).item()
    details = {"standard_error": errors} if errors.any() else {}
    return Attributions("shap", values, base + mean, details=details)


def parts_of(model: Model, filler: Floats) -> list[tuple[float, Model, Integers | slice]]:
    """Each summand's weight in the output, its model, and its features. `filler` is any row."""
    return [
        (model.scale.unit * summand.weight, *_part(model, summand, filler))
        for summand in model.estimator.summands()
        if summand.sources  # any other is a constant
    ]


def _part(model: Model, summand: Summand, filler: Floats) -> tuple[Model, Integers | slice]:
    """The summand as a model of the features that it draws on, and their positions."""
    whole = model.layout
    names = pd.Index(getattr(model.estimator, "input_names", whole.columns))
    positions = np.unique(whole.owners[names.isin(summand.sources)])
    features = tuple(whole.features[position] for position in positions)
    layout = PartLayout(
        features,
        {name: levels for name, levels in whole.categories.items() if name in features},
        whole.raw,
        circular=whole.circular,
        whole=whole,
        names=names,
        summand=summand,
        positions=positions,
        filler=filler,
    )
    takes_all = len(positions) == len(whole.features)  # a slice spares a copy of the table
    return Model(summand.estimator, layout), slice(None) if takes_all else positions
