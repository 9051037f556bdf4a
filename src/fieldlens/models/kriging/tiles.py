"""Kriging of one layer, tile by tile, close to the exact Gaussian process and without seams.

The plane is quartered until each square tile has few places in and around it. All targets in a tile
are kriged from the same clusters, which between them hold every measurement, so one factorisation
serves them all. Tiles overlap, and their answers fade into each other. They depend on the
measurements alone, so a target's answer does not depend on the other targets.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.spatial import KDTree

from fieldlens import threads
from fieldlens.core import Floats, Integers
from fieldlens.models.kriging.clusters import Clusters

# In half sides from a tile's centre: how far its answers are used, and its places are counted.
OVERLAP, SURROUNDINGS = 1.15, 1.5
SINGLE_SHARE = 0.4  # of a tile's clusters: the most that the places in its surroundings may take
DEEPEST = 40
TASK_ROWS = 16_384  # targets for a thread
CACHED_ROWS = 256  # as many as fit the processor's cache
CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


@dataclass(frozen=True)
class Tile:
    x: float
    y: float
    half: float  # of its side

    def offsets(self, points: Floats) -> Floats:
        """From the centre along each axis, in half sides."""
        return np.abs(points - (self.x, self.y)) / self.half

    def weights(self, points: Floats) -> Floats:
        """1 well inside, falling smoothly across the edge to 0."""
        inside = np.clip((OVERLAP - self.offsets(points)) / (2 * (OVERLAP - 1)), 0, 1)
        return np.prod(inside**2 * (3 - 2 * inside), axis=1)

    def quarters(self) -> list["Tile"]:
        half = self.half / 2
        return [Tile(self.x + east * half, self.y + north * half, half) for east, north in CORNERS]


class Surface:
    """The field of one layer. Each tile draws on `budget` clusters."""

    def __init__(self, clusters: Clusters, budget: int) -> None:
        self.clusters, self.budget = clusters, budget
        points = clusters.centres[clusters.first_half < 0]
        self.places = KDTree(points)
        x, y = (self.places.mins + self.places.maxes) / 2
        self.root = Tile(x, y, 2 * np.ptp(points, axis=0).max() or 1.0)
        # Explainers ask for means again and again: each tile's nodes and their weights.
        self._solved: dict[Tile, tuple[Integers, Floats]] = {}

    def predict(self, points: Floats, with_variance: bool) -> Floats:
        """The field's mean at each point, and a second row for its variance if that is wanted."""
        centre = np.array([self.root.x, self.root.y])
        within = np.clip(points, centre - self.root.half, centre + self.root.half)
        tasks = [
            (tile, rows[start : start + TASK_ROWS])
            for tile, rows in self._tiles(self.root, within, np.arange(len(points)))
            for start in range(0, len(rows), TASK_ROWS)
        ]
        # One BLAS thread for each task, so that rounding does not depend on the thread budget.
        with threads.limited(len(tasks)) if len(tasks) < threads.available() else nullcontext():
            answers = threads.map_threads(
                lambda task: self._krige(task[0], points[task[1]], with_variance), tasks
            )
        sums, total = np.zeros((1 + with_variance, len(points))), np.zeros(len(points))
        for (tile, rows), answer in zip(tasks, answers, strict=True):
            weights = tile.weights(within[rows])
            sums[:, rows] += weights * answer
            total[rows] += weights
        return sums / total

    def _tiles(self, tile: Tile, points: Floats, rows: Integers) -> Iterator[tuple[Tile, Integers]]:
        """The tiles within this one that reach any of the points, with the rows of those."""
        if not self._is_crowded(tile):
            yield tile, rows
            return
        for quarter in tile.quarters():
            east, north = quarter.offsets(points).T
            if (is_reached := (east < OVERLAP) & (north < OVERLAP)).any():
                yield from self._tiles(quarter, points[is_reached], rows[is_reached])

    def _is_crowded(self, tile: Tile) -> bool:
        if self.places.n <= self.budget or tile.half < self.root.half / 2**DEEPEST:
            return False
        around = self.places.query_ball_point(
            (tile.x, tile.y), SURROUNDINGS * tile.half, p=np.inf, return_length=True
        )
        return bool(around > SINGLE_SHARE * self.budget)

    def _factorised(self, tile: Tile) -> tuple[Integers, Floats]:
        """The tile's nodes, and the lower Cholesky factor of their covariance."""
        nodes = self.clusters.seen_from(np.array([tile.x, tile.y]), tile.half, self.budget)
        matrix = self.clusters.among(nodes).T
        return nodes, cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)

    def _krige(self, tile: Tile, points: Floats, with_variance: bool) -> Floats:
        if with_variance or tile not in self._solved:
            nodes, factor = self._factorised(tile)
            means = self.clusters.means[nodes]
            self._solved[tile] = nodes, cho_solve((factor, True), means, check_finite=False)
        nodes, weights = self._solved[tile]
        answer = np.empty((1 + with_variance, len(points)))
        for start in range(0, len(points), CACHED_ROWS):
            rows = slice(start, start + CACHED_ROWS)
            shared = self.clusters.to(nodes, points[rows])
            answer[0, rows] = shared @ weights
            if with_variance:
                solved = solve_triangular(
                    factor, shared.T, lower=True, overwrite_b=True, check_finite=False
                )
                explained = np.einsum("ij,ij->j", solved, solved)
                answer[1, rows] = self.clusters.covariance.sills.sum() - explained
        return answer
