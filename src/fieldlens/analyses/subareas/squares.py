"""The small squares of a map in which neighbouring measurements differ most.

A square slides over the map in steps of a quarter of its side, and is scored by the variance of
the target inside it. That takes sixteen passes over the rows, however dense they are.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldlens.analyses.subareas.clusters import OBSERVED
from fieldlens.data.dataset import PLACE

# Columns of `places`: the rows that may share a square, and those that have attributions.
SCOPE, EXPLAINED = "scope", "explained"

STEPS = 4
TYPICAL_PLACES, TYPICAL_EXPLAINED = 20, 5  # in a square of the default side
FEWEST_ROWS, FEWEST_EXPLAINED = 6, 4
PRIOR_ROWS = 4  # imagined at the mean, so that a few wild rows do not outrank a real step
SHORTEST_SIDE = 1.0  # metres


def default_side(places: pd.DataFrame) -> float:
    """The side, in metres, at which a typical square holds enough rows to compare and explain."""
    explained = places[places[EXPLAINED]]
    radius = max(_reach(places, TYPICAL_PLACES), _reach(explained, TYPICAL_EXPLAINED))
    return max(2 * radius, SHORTEST_SIDE)


def ranked_squares(places: pd.DataFrame, side: float) -> Iterator[pd.DataFrame]:
    """The rows of each square, starting with the most varied. Squares overlap."""
    cells = np.floor(places[PLACE].to_numpy() * STEPS / side).astype(np.int64)
    scope = places[SCOPE].to_numpy()
    scored = pd.concat(_scores(places, cells, shift) for shift in product(range(STEPS), repeat=2))
    for square_scope, *corner in scored.sort_values(ascending=False, kind="stable").index:
        offsets = cells - corner
        yield places[(scope == square_scope) & ((offsets >= 0) & (offsets < STEPS)).all(axis=1)]


def _scores(places: pd.DataFrame, cells: np.ndarray, shift: tuple[int, ...]) -> pd.Series:
    """The score of each square of one tiling, by its scope and its south-west cell."""
    corners = cells - (cells - shift) % STEPS
    squares = places.groupby([places[SCOPE].to_numpy(), *corners.T])
    rows = squares.size()
    score = squares[OBSERVED].var(ddof=0) * rows / (rows + PRIOR_ROWS)
    enough = (rows >= FEWEST_ROWS) & (squares[EXPLAINED].sum() >= FEWEST_EXPLAINED)
    return score[enough & (score > 0)]


def _reach(places: pd.DataFrame, neighbours: int) -> float:
    """How far a typical place is from the last of this many neighbours in its scope."""
    distances = []
    for _, rows in places.groupby(SCOPE):
        points = rows[PLACE].drop_duplicates().to_numpy()
        distances.append(KDTree(points).query(points, [min(neighbours, len(points))])[0])
    return float(np.median(np.concatenate(distances)))
