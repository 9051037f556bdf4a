"""Finds columns that only restate a row's position, and gives their values at other places.

Such a column is a coordinate in another system, or the distance or the direction from some point.
Each form has so few parameters that a near-exact fit is no accident, and holds off the track too.
A column that is merely smooth, such as elevation, is none of them.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from fieldlens.core import Floats, sample_rows

Formula = Callable[[Floats], Floats]  # of places × (easting, northing)

MOST_ERROR = 0.02  # of the column's standard deviation: rounding, and a GPS error
FEWEST_VALUES, MOST_ROWS = 15, 2000


def restating(columns: pd.DataFrame, places: Floats) -> dict[str, Formula]:
    found: dict[str, Formula] = {}
    rows = sample_rows(np.arange(len(places)), MOST_ROWS, 0)
    centre, size = places[rows].mean(axis=0), places[rows].std(axis=0).max() or 1.0
    for name, column in columns.iloc[rows].select_dtypes("number").items():
        known = column.notna().to_numpy()
        values, points = column.to_numpy(dtype=float)[known], (places[rows][known] - centre) / size
        if min(len(np.unique(values)), len(np.unique(points @ [1, 1j]))) < FEWEST_VALUES:
            continue
        errors, formula = min(_fits(points, values), key=lambda fit: np.sum(fit[0] ** 2))
        if np.sqrt(np.mean(errors**2)) < MOST_ERROR * values.std():
            found[name] = partial(_rescaled, formula, centre, size)
    return found


def _rescaled(formula: Formula, centre: Floats, size: float, places: Floats) -> Floats:
    return formula((places - centre) / size)


def _fits(points: Floats, values: Floats) -> Iterator[tuple[Floats, Formula]]:
    """Each form's errors and fitted formula."""
    for formula in (_plane(points, values), _distance(points, values)):
        yield formula(points) - values, formula
    if np.abs(values).max() <= 360:
        for sign in (1, -1):
            formula = _direction(points, values, sign)
            yield (formula(points) - values + 180) % 360 - 180, formula


def _plane(points: Floats, values: Floats) -> Formula:
    weights = np.linalg.lstsq(np.insert(points, 0, 1, axis=1), values)[0]
    return lambda at: weights[0] + at @ weights[1:]


def _distance(points: Floats, values: Floats) -> Formula:
    """In any unit, and to a point at any height: its square is linear in x, y and x² + y²."""
    square = _plane(np.c_[points, np.sum(points**2, axis=1)], values**2)
    return lambda at: np.sqrt(np.maximum(square(np.c_[at, np.sum(at**2, axis=1)]), 0))


def _direction(points: Floats, degrees: Floats, sign: int) -> Formula:
    """Clockwise or not, from any zero, about the point in which the rows' rays meet.

    With z a place, c the point and u the unit vector of the given angle, (z - c) / u has the same
    argument in every row. So Im(p z / u + q / u) = 0 for some complex p and q = -p c.
    """
    turned = np.exp(-1j * sign * np.radians(degrees))
    moved = (points @ [1, 1j]) * turned
    terms = np.column_stack([moved.imag, moved.real, turned.imag, turned.real])
    p, q = np.linalg.svd(terms, full_matrices=False)[2][-1].reshape(2, 2) @ [1, 1j]
    side = np.sign(np.sum((p * moved + q * turned).real))
    lowest = -180 if degrees.min() < 0 else 0
    return lambda at: (
        (sign * np.angle(side * (p * (at @ [1, 1j]) + q), deg=True) - lowest) % 360 + lowest
    )
