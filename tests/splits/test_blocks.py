"""Stations, stops and the default size of a spatial block."""

import numpy as np
import pandas as pd
import pytest

from fieldlens.splits.auto import Auto
from fieldlens.splits.blocked import SpatialBlock


def rows_at(points, target=None, hours=None):
    rows = pd.DataFrame(points, columns=["easting", "northing"]).assign(group="all", longitude=0.0)
    rows["target"] = np.random.default_rng(9).normal(size=len(rows)) if target is None else target
    if hours is not None:
        rows["time"] = pd.Timestamp("2022") + pd.to_timedelta(hours, "h")
    return rows


def jittered(count, spacing, jitter, fixes=200):
    site = np.arange(count).repeat(fixes)
    centres = np.column_stack([site % 4, site // 4]) * spacing  # on the corners of any grid
    return site, centres + np.random.default_rng(0).normal(0, jitter, centres.shape)


@pytest.mark.parametrize(
    ("count", "spacing", "jitter"),
    [(1, 0, 3), (2, 300, 3), (3, 5000, 5), (7, 2000, 0.3), (7, 2000, 20), (40, 150, 4)],
)
def test_stations_with_jitter_are_split_by_time(count, spacing, jitter):
    _, points = jittered(count, spacing, jitter)
    points[5] += 900  # a stray fix
    assert Auto().pinned(rows_at(points, hours=np.arange(len(points)) % 200)).kind == "temporal"


def test_stops_one_after_another_are_a_survey_whose_blocks_part_none():
    site, points = jittered(24, 1000, 4, fixes=40)
    rows = rows_at(points, hours=np.arange(len(points)))
    split = Auto().pinned(rows)
    assert split.kind == "spatial_block" and split.size >= 500
    assert not any(set(site[fold.train]) & set(site[fold.test]) for fold in split(rows, 0))


@pytest.mark.parametrize("side", [1, 20, 3000])
def test_an_evenly_covered_area_is_a_survey_whatever_its_size(side):
    points = np.random.default_rng(0).uniform(0, side, (1000, 2))
    rows = rows_at(points, hours=np.arange(1000))
    assert side / 20 <= Auto().pinned(rows).size <= side / 5


@pytest.mark.parametrize("parked", [100, 5000])
@pytest.mark.parametrize("spot", [(4000, 0), (4000, 600)])
def test_a_parked_receiver_neither_shrinks_the_blocks_nor_is_parted(parked, spot):
    road = np.column_stack([np.arange(5, 12_000, 20.0), np.full(600, 7.0)])
    stop = spot + np.random.default_rng(0).normal(0, 4, (parked, 2))
    rows = rows_at(np.vstack([road, stop]))
    split = SpatialBlock().pinned(rows)
    assert split.size == SpatialBlock().pinned(rows_at(road)).size == 200
    assert {(fold.test >= 600).sum() for fold in split(rows, 0)} == {0, parked}


def test_blocks_grow_with_the_range_of_the_correlation_while_folds_have_enough():
    rng = np.random.default_rng(0)
    along = rng.uniform(0, 11_000, 1500)
    points = np.column_stack([along, np.full(1500, 10.0)])

    def size(wavelength):
        target = np.sin(2 * np.pi * along / wavelength) + rng.normal(0, 0.3, 1500)
        return SpatialBlock().pinned(rows_at(points, target)).size

    # 2 km would leave six blocks for five folds.
    assert [size(wavelength) for wavelength in (100, 2400, 6000, 40_000)] == [200, 500, 1000, 1000]
