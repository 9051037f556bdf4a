"""The running list of nearest rows that every neighbour search keeps."""

import numpy as np
from numba import njit

from fieldlens.core import Floats, Integers

NO_ROW = np.iinfo(np.intp).max  # in a place of the list that is still empty, at infinite distance


def empty_lists(count: int, length: int, dtype: type = float) -> tuple[Floats, Integers]:
    """Distances and rows: lists × places."""
    return np.full((count, length), np.inf, dtype=dtype), np.full((count, length), NO_ROW)


@njit(inline="always")
def offer(distances: Floats, rows: Integers, distance: float, row: int) -> bool:
    """Put a row into the sorted list if it beats the last. Of two equals, the earlier row wins."""
    place = last = len(rows) - 1
    while place >= 0 and (
        distance < distances[place] or (distance == distances[place] and row < rows[place])
    ):
        if place < last:
            distances[place + 1], rows[place + 1] = distances[place], rows[place]
        place -= 1
    if place < last:
        distances[place + 1], rows[place + 1] = distance, row
    return place < last
