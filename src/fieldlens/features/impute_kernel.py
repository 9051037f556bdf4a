"""The nearest donors of each gap, with no distance matrix.

The distance between two rows is the mean squared difference over the columns that both have, which
ranks as scikit-learn's `nan_euclidean_distances` does. Donors come in tiles, tiles × columns ×
TILE, so that the innermost loops run over donors and vectorise.
"""

import numpy as np
from numba import njit

from fieldlens.core import Floats, Integers
from fieldlens.features.nearest import NO_ROW, offer

TILE = 256


@njit(cache=True, nogil=True, error_model="numpy")
def nearest_donors(receivers: Floats, tiles: Floats, counts: Floats, n_neighbors: int) -> Integers:
    """Gaps (row by row) × neighbours."""
    n_gaps = 0
    for value in receivers.flat:
        n_gaps += np.isnan(value)
    rows = np.full((n_gaps, n_neighbors), NO_ROW)
    distances = np.full((n_gaps, n_neighbors), np.inf, dtype=np.float32)
    sums, shared = np.empty(TILE, dtype=np.float32), np.empty(TILE, dtype=np.float32)
    gaps = np.empty(receivers.shape[1], dtype=np.intp)
    zero, one = np.float32(0), np.float32(1)
    first = 0
    for receiver in receivers:
        worst = np.float32(np.inf)
        for tile in range(len(tiles)):
            for lane in range(TILE):
                sums[lane], shared[lane] = zero, counts[tile, lane]
            n_gaps = 0
            for column in range(len(receiver)):
                value = receiver[column]
                if np.isnan(value):
                    gaps[n_gaps] = column
                    n_gaps += 1
                    for lane in range(TILE):
                        shared[lane] -= zero if np.isnan(tiles[tile, column, lane]) else one
                else:
                    for lane in range(TILE):
                        difference = tiles[tile, column, lane] - value
                        square = difference * difference
                        sums[lane] += square if square > zero else zero
            close = False
            for lane in range(TILE):
                sums[lane] /= shared[lane]
                close |= sums[lane] < worst
            if not close:
                continue
            for lane in range(TILE):
                if sums[lane] < worst:
                    worst = zero
                    for gap in range(n_gaps):
                        if not np.isnan(tiles[tile, gaps[gap], lane]):
                            offer(
                                distances[first + gap],
                                rows[first + gap],
                                sums[lane],
                                tile * TILE + lane,
                            )
                        worst = max(worst, distances[first + gap, -1])
        first += n_gaps
    return rows
