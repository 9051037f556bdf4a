"""A model that is a sum of terms explains itself: nothing here is estimated or sampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt

from fieldlens.core import Estimator, Floats, Integers, Table
from fieldlens.errors import UserError
from fieldlens.explainers.method import Attributions, Case, Effects, Method, Result
from fieldlens.explainers.shap import columns
from fieldlens.features.layout import MOST_ONE_HOT_LEVELS
from fieldlens.learning import abilities
from fieldlens.learning.model import Model

SECOND_STAGE = "second stage"
CURVE_POINTS = 256
TOLERANCE = 1e-8  # of the largest output

Term = tuple[int, ...]  # positions of features; a second stage has none


@dataclass(frozen=True, kw_only=True)
class Terms(Method):
    title = "EBM"
    for_methods = "Held-out predictions were explained by the model's own additive terms."

    pairs: NonNegativeInt = 6  # the strongest, to store as heat maps
    cells: Annotated[int, Field(ge=2)] = 32  # along each side of a heat map

    def validate(self, estimator: Estimator, features: Sequence[str]) -> None:
        if not (
            abilities.has_additive_terms(estimator) and columns.keeps_features_apart(estimator)
        ):
            raise UserError(
                f"explainer=ebm reads a model's additive terms, and {type(estimator).__name__} has "
                "none. Use model=ebm or model=ebm2ngb; or keep the model and use explainer=shap "
                "for attributions, or explainer=ale for effect curves."
            )

    def __call__(self, case: Case) -> list[Result]:
        features = case.model.layout.features
        intercept, terms = _terms(case.model, case.rows)
        sizes = {term: float(np.abs(values).mean()) for term, values in terms.items()}
        names = [" × ".join(features[one] for one in term) or SECOND_STAGE for term in terms]
        importance = {"term": names, "order": list(map(len, terms)), "mean_abs": sizes.values()}
        base = np.full(len(case.rows), intercept) + terms.pop((), 0)

        curves = [_curve(case, *term) for term in terms if len(term) == 1]
        results: list[Result] = [
            _attributions(case, terms, base),
            Effects("ebm", pd.concat(curves, ignore_index=True)),
            Table("term_importance", pd.DataFrame(importance)),
        ]
        pairs = sorted((term for term in terms if len(term) == 2), key=lambda term: -sizes[term])
        if maps := [_heat_map(case, pair, self.cells) for pair in pairs[: self.pairs]]:
            results.append(Table("term_pairs", pd.concat(maps, ignore_index=True)))
        return results


def _terms(model: Model, values: Floats) -> tuple[float, dict[Term, Floats]]:
    """The intercept, and each term's value in each row, on the scale of the model's output.

    The terms of one feature's columns are summed.
    """
    own = abilities.final_step(model.estimator).additive_terms(model.last_inputs(values))
    owners, unit = columns.column_owners(model), model.scale.unit
    terms: dict[Term, Floats] = {}
    for positions, term_values in zip(own.columns, own.values.T, strict=True):
        term = tuple(np.unique(owners[list(positions)]).tolist())
        terms[term] = terms.get(term, 0) + unit * term_values
    if anchor := model.anchor:
        terms[anchor.position,] = terms.get((anchor.position,), 0) + anchor(values)
    if own.correction is not None:
        terms[()] = unit * own.correction
    return float(model.scale.restore(own.intercept)), terms


def _attributions(case: Case, terms: dict[Term, Floats], base: Floats) -> Attributions:
    values = np.zeros(case.rows.shape)
    for term, term_values in terms.items():
        values[:, term] += term_values[:, None] / len(term)
    output = case.model.output(case.rows)
    if (gap := np.abs(base + values.sum(axis=1) - output).max()) > TOLERANCE * np.abs(output).max():
        raise UserError(
            f"The model's additive terms miss its prediction by up to {gap:.3g}, so they do not "
            "explain it. Use explainer=shap."
        )
    return Attributions("ebm", values, base)


def _evaluate(case: Case, term: Term, points: Floats) -> Floats:
    """One term at these points (points × its features). The other features do not matter."""
    rows = np.tile(case.train[0], (len(points), 1))
    rows[:, term] = points
    return _terms(case.model, rows)[1][term]


def _measured(case: Case, feature: int) -> Floats:
    """The training values, or one gap if there are none."""
    column = case.train[:, feature]
    return column[:1] if np.isnan(column).all() else column[~np.isnan(column)]


def _curve(case: Case, feature: int) -> pd.DataFrame:
    measured = _measured(case, feature)
    if len(values := np.unique(measured)) > CURVE_POINTS:
        shares = np.linspace(0, 1, CURVE_POINTS)
        values = np.unique(np.quantile(measured, shares, method="nearest"))
    return case.curve(feature, values, _evaluate(case, (feature,), values[:, None]))


def _axis(case: Case, feature: int, cells: int) -> Floats:
    """Centres of a heat map's cells: the values themselves if they are few, else evenly spaced.

    A large category shows its commonest levels.
    """
    values, counts = np.unique(_measured(case, feature), return_counts=True)
    if case.model.layout.categorical[feature]:
        return values[np.sort(np.argsort(-counts, kind="stable")[:MOST_ONE_HOT_LEVELS])]
    if len(values) <= cells:
        return values
    return np.linspace(values[0], values[-1], cells)


def _nearest(centres: Floats, values: Floats) -> Integers:
    return np.searchsorted((centres[1:] + centres[:-1]) / 2, values)


def _heat_map(case: Case, pair: Term, cells: int) -> pd.DataFrame:
    """The term on a grid, with the number of training rows in each cell."""
    xs, ys = (_axis(case, feature, cells) for feature in pair)
    x, y = (grid.ravel() for grid in np.meshgrid(xs, ys, indexing="ij"))
    train = case.train[:, pair]
    shown = ~np.isnan(train).any(axis=1)
    for feature, axis, column in zip(pair, (xs, ys), train.T, strict=True):
        if case.model.layout.categorical[feature]:
            shown &= np.isin(column, axis)
    train_x, train_y = train[shown].T
    cell_of_row = _nearest(xs, train_x) * len(ys) + _nearest(ys, train_y)
    return pd.DataFrame(
        {
            "feature": case.model.layout.features[pair[0]],
            "other": case.model.layout.features[pair[1]],
            "x": x,
            "y": y,
            "x_level": case.levels(pair[0], x),
            "y_level": case.levels(pair[1], y),
            "effect": _evaluate(case, pair, np.column_stack([x, y])),
            "rows": np.bincount(cell_of_row, minlength=len(x)),
        }
    )
