"""Exact SHAP for a formula of one feature, or of two if one has few levels.

A path-loss law is one: it takes a distance and a transmitter.
"""

import numpy as np

from fieldlens.core import Floats
from fieldlens.explainers.method import Attributions
from fieldlens.learning.abilities import uses_features
from fieldlens.learning.model import Model

MOST_LEVELS = 1000


def formula_shap(model: Model, rows: Floats, background: Floats) -> Attributions | None:
    """Interventional values, or None if the model is no such formula."""
    if uses_features(model.estimator) or rows.shape[1] > 2:
        return None
    base = model.output(background).mean()
    values, total = np.zeros(rows.shape), model.output(rows) - base
    if rows.shape[1] == 1:
        return Attributions("shap", total[:, None], np.full(len(rows), base))
    columns = [np.unique(column, return_inverse=True) for column in np.vstack([rows, background]).T]
    few = int(len(columns[1][0]) < len(columns[0][0]))
    levels, level_of = columns[few]
    if len(levels) > MOST_LEVELS:
        return None

    def at(table: Floats, level: float) -> Floats:
        return model.output(np.where(np.arange(2) == few, level, table))

    shares = np.bincount(level_of[len(rows) :], minlength=len(levels)) / len(background)
    level_known = np.array([at(background, level).mean() for level in levels])
    other_known = sum(share * at(rows, level) for level, share in zip(levels, shares, strict=True))
    values[:, few] = (level_known[level_of[: len(rows)]] - other_known + total) / 2
    values[:, 1 - few] = total - values[:, few]
    return Attributions("shap", values, np.full(len(rows), base))
