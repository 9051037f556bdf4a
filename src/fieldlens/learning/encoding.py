"""What each fit learns about its own columns and target, from its own rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from fieldlens.core import Estimator, Floats, Fold, sample_rows
from fieldlens.errors import UserError
from fieldlens.features.layout import Layout
from fieldlens.features.level_effects import CodedRows, covering
from fieldlens.features.scale import SAFE_FEATURE, SAFE_TARGET, UNSCALED, Scale
from fieldlens.learning import abilities

Standardized = Literal["features", "target"]

JUDGED_ROWS = 20_000  # enough to tell whether a column's unit is safe
MOST_ROWS_IN_SMALL_LEVELS = 0.02  # of a one-hot category


def target_scale(estimator: Estimator, target: Floats, standardize: bool = False) -> Scale:
    """The scale on which this estimator gets its target."""
    if abilities.needs_target_unit(estimator):
        return UNSCALED
    if standardize:
        return Scale.standard(target)
    # Its own columns and tables may be in the target's unit.
    if abilities.required_columns(estimator) or abilities.has_diagnostics(estimator):
        return UNSCALED
    return Scale.into(SAFE_TARGET, target)


def within_reach(estimator: Estimator, layout: Layout, values: Floats) -> Layout:
    """The layout in which a category is also compact if its levels are too small for a leaf.

    A tree could never split on such a level's one-hot column, so it would not know the level.
    """
    least, compact = abilities.least_leaf_rows(estimator), list(layout.compact)
    for name in layout.categories:
        if least > 1 and name not in (*layout.compact, *layout.raw):
            codes = values[:, layout.features.index(name)].astype(int)
            counts = np.bincount(codes[codes >= 0])
            if counts[counts < least].sum() > MOST_ROWS_IN_SMALL_LEVELS * len(codes):
                compact.append(name)
    return replace(layout, compact=tuple(compact))


def with_effects(
    layout: Layout, values: Floats, target: Floats, folds: Callable[[], Sequence[Fold]], seed: int
) -> tuple[Layout, Floats]:
    """The layout with the effects of its compact categories, and the columns to train on.

    In those columns a row's effect comes from the other rows of `folds`, which are of the run's
    kind. So no row sees its own target, and the model trusts a level only as far as it can for a
    test row.
    """
    if not layout.compact:
        return layout, layout.encode(values)
    try:
        parts = covering(folds(), len(target), seed)
    except UserError:  # the run's split cannot divide these rows
        parts = covering([], len(target), seed)
    numbers = values[:, ~layout.categorical & ~layout.is_direction]
    names = [name for name in layout.features if name in layout.categories]
    rows = CodedRows(
        codes=values[:, layout.categorical].astype(int),
        levels=[len(layout.categories[name]) for name in names],
        numbers=np.nan_to_num(Scale.standard(numbers).apply(numbers)),
        target=Scale.standard(target).apply(target),
    )
    in_all_rows, held_out = rows.effects(), rows.held_out(parts)
    columns, effects = layout.encode(values), []
    for name in layout.compact:
        column = held_out[:, names.index(name)]
        columns[:, np.searchsorted(layout.owners, layout.features.index(name))] = column
        # If no level spans two folds, the model has learned nothing about this column.
        effects.append(in_all_rows[names.index(name)] * column.any())
    return replace(layout, effects=tuple(effects)), columns


def with_scale(layout: Layout, columns: Floats, standardize: bool) -> Layout:
    """The layout with the scale of these training columns. Raw columns stay as they are."""
    if standardize:
        scale = Scale.standard(columns)
    else:
        scale = Scale.into(SAFE_FEATURE, sample_rows(columns, JUDGED_ROWS, 0))
    is_raw = np.isin(layout.features, layout.raw)[layout.owners]
    return replace(layout, scale=scale.except_for(is_raw))
