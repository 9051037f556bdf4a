"""The most honest split that the data's columns allow."""

from dataclasses import dataclass

import pandas as pd

from fieldlens.data.dataset import EASTING, NORTHING, TIME
from fieldlens.splits.at_random import RepeatedRandom
from fieldlens.splits.blocked import SpatialBlock
from fieldlens.splits.by_time import Temporal
from fieldlens.splits.split import Split

LEAST_TIMES = 5  # distinct, to cut a series in two
LEAST_PLACES = 5  # distinct, to make blocks
LEAST_TIMES_AT_A_SITE = 20  # with fewer, places are scattered and not fixed sites


@dataclass(frozen=True, kw_only=True)
class Auto(Split):
    """`temporal` for series at fixed sites, `spatial_block` for scattered places, else random."""

    kind = "auto"

    test_from: str | None = None  # if it comes to `temporal`

    def pinned(self, rows: pd.DataFrame) -> Split:
        is_series = TIME in rows and rows[TIME].nunique() >= LEAST_TIMES
        if EASTING in rows:
            places = rows.groupby([EASTING, NORTHING])
            at_sites = is_series and places[TIME].nunique().median() >= LEAST_TIMES_AT_A_SITE
            if places.ngroups >= LEAST_PLACES and not at_sites:
                return SpatialBlock()
        return Temporal(test_from=self.test_from) if is_series else RepeatedRandom()
