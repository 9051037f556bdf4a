"""The most honest split that the data's columns allow."""

from dataclasses import dataclass, fields

import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fieldlens.data.dataset import EASTING, NORTHING, TIME
from fieldlens.errors import UserError
from fieldlens.splits.at_random import RepeatedRandom
from fieldlens.splits.blocked import FoldCount, SpatialBlock
from fieldlens.splits.by_time import Temporal
from fieldlens.splits.split import Split

LEAST_TIMES = 5  # distinct, to cut a series in two
LEAST_PLACES = 5  # distinct, to make blocks
LEAST_TIMES_AT_A_SITE = 20  # with fewer, places are scattered and not fixed sites


def most_honest(rows: pd.DataFrame) -> type[Split]:
    """`temporal` for series at fixed sites, `spatial_block` for scattered places, else random."""
    is_series = TIME in rows and rows[TIME].nunique() >= LEAST_TIMES
    if EASTING in rows:
        places = rows.groupby([EASTING, NORTHING])
        at_sites = is_series and places[TIME].nunique().median() >= LEAST_TIMES_AT_A_SITE
        if places.ngroups >= LEAST_PLACES and not at_sites:
            return SpatialBlock
    return Temporal if is_series else RepeatedRandom


@dataclass(frozen=True, kw_only=True)
class Auto(Split):
    """The keys that are set go to the split that it picks."""

    kind = "auto"

    test_from: str | None = None
    test_fraction: float | None = None
    gap: str | None = None
    repeats: PositiveInt | None = None
    size: PositiveFloat | None = None
    buffer: NonNegativeFloat | None = None
    folds: FoldCount | None = None

    def pinned(self, rows: pd.DataFrame) -> Split:
        picked = most_honest(rows)
        given = {key: value for key, value in vars(self).items() if value is not None}
        if foreign := sorted(set(given) - {field.name for field in fields(picked)}):
            raise UserError(
                f"For these columns split=auto picks {picked.kind}, which has no key "
                f"'split.{foreign[0]}'. Remove the key, or name the split that you mean."
            )
        return picked(**given)
