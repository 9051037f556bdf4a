"""Flat maps on which distances are true.

An azimuthal equidistant plane about the rows is true to 0.1% within 500 km of its centre, to 1%
within 1,500 km and to 4% within 3,000 km. Rows that spread farther than 1,500 km are divided into
regions, but only where wide gaps part them: a border within a survey would be a cliff on its map.
Each region has a plane of its own, moved to where its centre lies on the common one. Distances
between regions are too long.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from fieldlens.core import Floats, Integers, sample_rows
from fieldlens.tables.projection import WGS84, transformed

EARTH_RADIUS = 6_371_000.0  # metres
_REGION_RADIUS = 1_500_000.0
_SETTLING_STEPS = 5
_LEAST_GAP, _GAP_SPACINGS = _REGION_RADIUS / 2, 5  # a gap between regions is as wide as both
_CORNERS = np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]])
_SPACING_PROBES = 2000
Regions = Sequence[Sequence[float]]  # each centre's longitude and latitude


def common_plane(degrees: pd.DataFrame) -> str:
    """`degrees` has a longitude and a latitude for each row."""
    longitude, latitude = degrees.dropna().to_numpy().T
    # The mean direction is right across the 180th meridian too.
    return _plane_about(np.angle(np.exp(1j * np.radians(longitude)).mean(), True), latitude.mean())


def regions_of(degrees: pd.DataFrame) -> list[list[float]]:
    """The centres of the regions, or none if one plane will do."""
    if np.ptp(known := degrees.dropna().to_numpy(), axis=0).max() < 10:
        return []
    cells = pd.DataFrame(known.round()).drop_duplicates().to_numpy()
    points = unit_vectors(cells)
    centres = _centres(points, np.zeros(len(points), int))
    while (chords := cdist(points, centres).min(axis=1)).max() > _REGION_RADIUS / EARTH_RADIUS:
        centres = np.vstack([centres, points[chords.argmax()]])
        for _ in range(_SETTLING_STEPS):  # k-means moves the borders into the gaps between surveys
            centres = _centres(points, (points @ centres.T).argmax(axis=1))
    if len(centres) > 1:
        spacing = spacing_of(unit_vectors(known))
        gap = max(_LEAST_GAP / EARTH_RADIUS, _GAP_SPACINGS * spacing)
        centres = _joined(centres, cells, gap)
    return _degrees_of(centres).round(2).tolist() if len(centres) > 1 else []


def _joined(centres: Floats, cells: Floats, gap: float) -> Floats:
    """The centres, after merging regions until the cells of no two are nearer than `gap`."""
    # By their corners, so that a border through a cell is noticed too.
    corners = unit_vectors(np.unique((cells[:, None] + _CORNERS).reshape(-1, 2), axis=0))
    while True:
        owners = (corners @ centres.T).argmax(axis=1)
        touch = np.zeros((len(centres), len(centres)), dtype=bool)
        for at in np.unique(owners):
            others = owners != at
            gaps = KDTree(corners[~others]).query(corners[others], distance_upper_bound=gap)[0]
            touch[at, owners[others][np.isfinite(gaps)]] = True
        if not touch.any():
            return centres
        centres = _centres(corners, connected_components(touch, directed=False)[1][owners])


def spacing_of(points: Floats) -> float:
    """The median distance from a place to the nearest other one, or 0 if there is only one."""
    if len(places := pd.DataFrame(points).drop_duplicates().to_numpy()) < 2:
        return 0.0
    tree = KDTree(places, balanced_tree=False)
    return float(np.median(tree.query(sample_rows(places, _SPACING_PROBES, 0), [2])[0]))


def nearest_region(degrees: pd.DataFrame, regions: Regions) -> Integers:
    return (np.nan_to_num(unit_vectors(degrees)) @ unit_vectors(regions).T).argmax(axis=1)


def metres(degrees: pd.DataFrame, common: str, regions: Regions) -> Floats:
    """Rows × (easting, northing), each on the plane of its nearest region."""
    if not regions:
        return transformed(degrees, WGS84, common).T
    nearest = nearest_region(degrees, regions)
    offsets, placed = transformed(regions, WGS84, common).T, np.empty(degrees.shape)
    for at in np.unique(nearest):
        east, north = offsets[at]
        plane = f"{_plane_about(*regions[at])} +x_0={east:.0f} +y_0={north:.0f}"
        placed[nearest == at] = transformed(degrees[nearest == at], WGS84, plane).T
    return placed


def unit_vectors(degrees: object) -> Floats:
    """Rows × 3: unit vectors from the Earth's centre."""
    longitude, latitude = np.radians(np.asarray(degrees, dtype=float)).T
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def _degrees_of(vectors: Floats) -> Floats:
    x, y, z = vectors.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def _centres(points: Floats, owners: Integers) -> Floats:
    """The unit vector amid each owner's points."""
    return unit_vectors(_degrees_of(pd.DataFrame(points).groupby(owners).mean().to_numpy()))


def _plane_about(longitude: float, latitude: float) -> str:
    return f"+proj=aeqd +lat_0={latitude:.2f} +lon_0={longitude:.2f} +datum=WGS84 +units=m"
