"""An exact neighbour search that breaks ties by training row.

All distances here are *reduced*: Σ (|a − b| × unit)^p over columns, in column order and without
the root. Differences are taken before scaling, so that values equally far apart tie exactly.

The distinct training points fill the leaves of a k-d tree. A leaf is columns × LEAF, so that the
innermost loop runs over points and vectorises. The distance to a node's bounding box is at most
that to any point in it, so a search skips the nodes beyond its k-th neighbour so far.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from fieldlens.core import Floats, Integers
from fieldlens.features.nearest import NO_ROW, offer

LEAF = 32
ROUNDING = 1e-11  # bounds are loosened by this share, so that rounding never hides a tie


class Tree(NamedTuple):
    points: Floats  # leaves × columns × LEAF, padded with infinity
    units: Floats  # for each column, one over its scale
    p: float
    rows: Integers  # the training rows, point after point, ascending at each
    firsts: Integers  # where each point's rows start, by leaf × LEAF + lane, and the end
    lower: Floats  # nodes × columns
    upper: Floats
    children: Integers  # a node's first child, followed by its second; or ~leaf


def build(training: Floats, units: Floats, p: float) -> Tree:
    training = np.ascontiguousarray(training)
    as_bytes = training.view(np.dtype((np.void, training[0].nbytes))).ravel()
    _, examples, point_of_row = np.unique(as_bytes, return_index=True, return_inverse=True)
    distinct = training[examples]
    slots, children, lower, upper = _partition(distinct, units)
    n_slots = np.count_nonzero(children < 0) * LEAF
    padded = np.full((n_slots, len(units)), np.inf)
    padded[slots] = distinct
    points = padded.reshape(-1, LEAF, len(units)).transpose(0, 2, 1).copy()
    slot_of_row = slots[point_of_row]
    rows = np.argsort(slot_of_row, kind="stable")
    firsts = np.searchsorted(slot_of_row[rows], np.arange(n_slots + 1))
    return Tree(points, units, float(p), rows, firsts, lower, upper, children)


def _partition(points: Floats, units: Floats) -> tuple[Integers, Integers, Floats, Floats]:
    """Each point's slot, and each node's children and box."""
    order = np.arange(len(points))
    slots = np.empty_like(order)
    spans, children, n_leaves = [(0, len(points))], [], 0
    for start, stop in spans:
        if stop - start > LEAF:
            middle = start + _split(points, units, order[start:stop])
            children.append(len(spans))
            spans += [(start, middle), (middle, stop)]
        else:
            slots[order[start:stop]] = range(n_leaves * LEAF, n_leaves * LEAF + stop - start)
            children.append(~n_leaves)
            n_leaves += 1
    return slots, np.array(children), *_boxes(points, order, np.array(spans))


@njit(cache=True, nogil=True)
def _split(points: Floats, units: Floats, members: Integers) -> int:
    """Move the members below one column's mean to the front, and count them.

    The column is the one whose two sides differ most (Otsu's criterion), which parts categories.
    """
    size, n_columns = len(members), len(units)
    means, deficits, counts = np.zeros(n_columns), np.zeros(n_columns), np.zeros(n_columns)
    for member in members:
        for column in range(n_columns):
            means[column] += points[member, column] * (1 / size)
    for member in members:
        for column in range(n_columns):
            deficits[column] += max(means[column] - points[member, column], 0.0)
            counts[column] += points[member, column] < means[column]
    best, best_gain = -1, 0.0
    for column in range(n_columns):
        if 0 < counts[column] < size:
            gain = (deficits[column] * units[column]) ** 2 / (
                counts[column] * (size - counts[column])
            )
            if gain > best_gain:
                best, best_gain = column, gain
    if best < 0:  # the points differ by rounding alone
        return size // 2
    front = 0
    for place in range(size):
        if points[members[place], best] < means[best]:
            members[front], members[place] = members[place], members[front]
            front += 1
    return front


@njit(cache=True, nogil=True)
def _boxes(points: Floats, order: Integers, spans: Integers) -> tuple[Floats, Floats]:
    lower = np.full((len(spans), points.shape[1]), np.inf)
    upper = np.full((len(spans), points.shape[1]), -np.inf)
    for node in range(len(spans)):
        for member in order[spans[node, 0] : spans[node, 1]]:
            for column in range(points.shape[1]):
                lower[node, column] = min(lower[node, column], points[member, column])
                upper[node, column] = max(upper[node, column], points[member, column])
    return lower, upper


@njit
def term(difference: float, unit: float, p: float) -> float:
    """One column's part in a reduced distance. The usual powers avoid the slow general one."""
    size = abs(difference) * unit
    if p == 2:
        return size * size
    if p == 1:
        return size
    if p == 1.5:
        return size * np.sqrt(size)
    if p == 3:
        return size * size * size
    return size**p


@njit(fastmath={"reassoc", "nsz"})
def _box_distance(lower, upper, units, p, node: int, query: Floats) -> float:
    total = 0.0
    for column in range(len(query)):
        outside = max(lower[node, column] - query[column], query[column] - upper[node, column], 0.0)
        total += term(outside, units[column], p)
    return total * (1 - ROUNDING)


@njit(cache=True, nogil=True)
def search(tree: Tree, queries: Floats, k: int) -> tuple[Floats, Integers]:
    """The reduced distances and training rows of each query's neighbours: queries × k."""
    points, units, p, rows, firsts, lower, upper, children = tree
    distances, nearest = np.full((len(queries), k), np.inf), np.full((len(queries), k), NO_ROW)
    stack, bounds = np.empty(len(children), dtype=np.intp), np.empty(len(children))
    sums = np.empty(LEAF)
    for at in range(len(queries)):
        query, best, best_rows = queries[at], distances[at], nearest[at]
        stack[0], bounds[0], top = 0, 0.0, 1
        while top:
            top -= 1
            if bounds[top] > best[-1]:
                continue
            child = children[stack[top]]
            if child >= 0:
                left = _box_distance(lower, upper, units, p, child, query)
                right = _box_distance(lower, upper, units, p, child + 1, query)
                stack[top], bounds[top] = child + (left <= right), max(left, right)
                stack[top + 1], bounds[top + 1] = child + (left > right), min(left, right)
                top += 2
                continue
            leaf = ~child
            for lane in range(LEAF):
                sums[lane] = 0.0
            for column in range(len(query)):
                value, unit = query[column], units[column]
                for lane in range(LEAF):
                    sums[lane] += term(points[leaf, column, lane] - value, unit, p)
            for lane in range(LEAF):
                if sums[lane] <= best[-1]:
                    slot = leaf * LEAF + lane
                    for place in range(firsts[slot], firsts[slot + 1]):
                        if not offer(best, best_rows, sums[lane], rows[place]):
                            break
    return distances, nearest
