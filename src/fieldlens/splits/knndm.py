"""Folds that test at the distances at which a map predicts.

This is k-fold nearest neighbour distance matching (Linnenbrink, Milà, Ludwig and Meyer, 2024,
doi:10.5194/gmd-17-5897-2024). The places are clustered at many sizes, and each clustering is dealt
into folds. The folds that win are those whose distances from test to training places are most like
the distances from the map's cells to the places, by the Wasserstein statistic W.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial import KDTree
from scipy.stats import ks_2samp, wasserstein_distance

from fieldlens.core import Floats, Fold, Integers, sample_rows
from fieldlens.data.dataset import EASTING, NORTHING, PLACE
from fieldlens.data.outline import reach_of, read_outline
from fieldlens.data.places.apart import far_apart
from fieldlens.errors import TooFewRowsError
from fieldlens.splits.sites import cells_of
from fieldlens.splits.split import KFolds, leaders, partition

CELLS = 4000  # about as many stand for the map
CLUSTERINGS = 40  # that are tried
MOST_CLUSTERED = 2000  # with more places, Ward's method starts from the squares of a grid
MOST_MEASURED = 8000  # places on which the clusterings are compared
SIGNIFICANCE = 0.05
UNEVENNESS = 1.2  # times an even share of the rows, which a fold may always hold


@dataclass(frozen=True, kw_only=True)
class Knndm(KFolds):
    """Rows at one place share a fold, and count once in the distances."""

    for_methods = (
        "The model was validated by nearest-neighbour distance matching [@linnenbrink2024]."
    )

    kind = "knndm"
    needs = (EASTING, NORTHING)

    max_share: Annotated[float, Field(gt=0, lt=1)] = 0.5  # of the rows, in one fold's test part
    boundary: str | None = None  # a file with the map's outline; else the area around the rows
    plane: str | None = None  # the system of the rows' easting and northing, which the run fills in

    def on_plane(self, crs: str | None) -> "Knndm":
        return replace(self, plane=crs) if self.boundary else self

    def map_cells(self, rows: pd.DataFrame) -> Floats:
        """Cells × (easting, northing): where the map of these rows predicts."""
        if self.boundary:
            return _cells_within(read_outline(self.boundary, self.plane, "split.boundary"))
        places = _places(rows)[0]
        surveys = [places[part] for part in far_apart(places)]
        return np.vstack([_cells_around(it, reach_of(it), CELLS / len(surveys)) for it in surveys])

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        places, place_of_row = _places(rows)
        if len(places) < 2:
            raise TooFewRowsError(
                "split=knndm needs rows at two places or more. Use split=auto for one station."
            )
        count = min(count, len(places))
        sample = sample_rows(np.arange(len(places)), MOST_MEASURED, 0)
        tree = KDTree(places[sample])
        nearest, wanted = tree.query(tree.data, k=2)[0][:, 1], tree.query(self.map_cells(rows))[0]
        candidates: list[Integers] = [np.random.default_rng(seed).permutation(len(places)) % count]
        # Random folds already suit places that are no nearer to each other than to the map's cells.
        if ks_2samp(nearest, wanted, alternative="greater", method="asymp").pvalue < SIGNIFICANCE:
            sizes = np.bincount(place_of_row)
            most = len(rows) * max(self.max_share, UNEVENNESS / count)
            candidates += [
                parts
                for parts in _clustered_folds(places, count)
                if np.bincount(parts, sizes).max() <= most
            ]
        mismatch = [
            wasserstein_distance(_gaps(tree.data, parts[sample]), wanted) for parts in candidates
        ]
        return partition(candidates[np.argmin(mismatch)][place_of_row])

    def in_words(self, rows: pd.DataFrame, folds: list[Fold]) -> str:
        places, place_of_row = _places(rows)
        parts = np.zeros(len(places), dtype=int)
        for number, fold in enumerate(folds):
            parts[place_of_row[fold.test]] = number
        tested, wanted = _gaps(places, parts), KDTree(places).query(self.map_cells(rows))[0]
        return (
            f"{len(folds)} folds test at the map's own distances, as nearly as these places allow "
            f"(kNNDM): a test place is a median {_metres(np.median(tested))} from the nearest "
            f"training place, and a cell of the map {_metres(np.median(wanted))} (Wasserstein "
            f"statistic W = {_metres(wasserstein_distance(tested, wanted))})."
        )


def _metres(value: float | np.floating) -> str:
    return f"{float(f'{value:.3g}'):,.10g} m"


def _places(rows: pd.DataFrame) -> tuple[Floats, Integers]:
    """The distinct places, and each row's among them. A replicate is where its first row is."""
    points = rows[PLACE].to_numpy()[leaders(rows)]
    place_of_row, places = pd.factorize(points[:, 0] + 1j * points[:, 1], sort=True)
    return np.column_stack([places.real, places.imag]), place_of_row


def _cells_around(points: Floats, reach: float, count: float) -> Floats:
    """A regular grid within `reach` of the points, however much empty land lies between them."""
    occupied = pd.unique(np.floor(points / reach) @ [1, 1j])
    squares = np.unique(occupied[:, None] + _lattice(np.arange(-1, 2)))
    side = math.ceil(math.sqrt(count / len(squares)))
    cells = reach * (squares[:, None] + _lattice((np.arange(side) + 0.5) / side)).ravel()
    cells = np.column_stack([cells.real, cells.imag])
    return cells[KDTree(points).query(cells)[0] <= reach]


def _cells_within(outline: Any) -> Floats:
    """A regular grid in each polygon of the outline."""
    import shapely

    step, cells = math.sqrt(outline.area / CELLS), []
    for polygon in shapely.get_parts(outline):
        west, south, east, north = polygon.bounds
        x, y = np.mgrid[west + step / 2 : east : step, south + step / 2 : north : step]
        cells.append(np.stack([x, y], axis=-1)[shapely.contains_xy(polygon, x, y)])
    # A polygon that is smaller than a cell still counts once.
    inside = shapely.get_coordinates(shapely.point_on_surface(shapely.get_parts(outline)))
    return np.vstack([*cells, inside[[not len(each) for each in cells]]])


def _lattice(steps: np.ndarray) -> np.ndarray:
    """Every pair of the steps, as easting + i × northing."""
    return (steps[:, None] + 1j * steps).ravel()


def _gaps(places: Floats, parts: Integers) -> Floats:
    """The distance from each place to the nearest one of another fold."""
    gaps = np.empty(len(places))
    for part in np.unique(parts):
        is_own = parts == part
        gaps[is_own] = KDTree(places[~is_own], balanced_tree=False).query(places[is_own])[0]
    return gaps


def _clustered_folds(places: Floats, count: int) -> Iterator[Integers]:
    """Each place's fold, for ever more clusters."""
    leaf = _leaves(places)
    tree = ward(pd.DataFrame(places).groupby(leaf).mean())
    centred = places - places.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    for clusters in np.unique(np.geomspace(count, len(tree) + 1, CLUSTERINGS).round()):
        cluster = fcluster(tree, clusters, "maxclust")[leaf] - 1
        if cluster.max() + 1 >= count:  # ties can give fewer clusters than were asked for
            yield _dealt(cluster, along, count)[cluster]


def _leaves(places: Floats) -> Integers:
    """A label for each place: its own, or that of its square in the finest grid with few enough."""
    leaf: Integers = np.arange(len(places))
    size = np.ptp(places, axis=0).max() / 2**16
    while leaf.max() >= MOST_CLUSTERED:
        leaf, size = cells_of(places, size), size * 1.5
    return leaf


def _dealt(cluster: Integers, along: Floats, count: int) -> Integers:
    """Each cluster's fold. One that fills a fold gets its own.

    The rest are dealt in turn along the survey's main axis, which parts those that lie together.
    """
    sizes = np.bincount(cluster)
    order = np.argsort(np.bincount(cluster, along) / sizes)
    is_large = sizes[order] >= len(cluster) / count
    large, small = order[is_large], order[~is_large]
    fold = np.empty(len(sizes), dtype=int)
    fold[large] = np.arange(len(large))
    fold[small] = np.resize(np.arange(len(large), count), len(small))
    return fold
