"""The most honest split that the data's columns allow."""

import math
from dataclasses import dataclass, fields

import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fieldlens.data.dataset import EASTING, ISSUED, LONGITUDE, PLACE, TIME
from fieldlens.errors import UserError
from fieldlens.splits.at_random import RepeatedRandom
from fieldlens.splits.blocked import SpatialBlock
from fieldlens.splits.by_rows import RowBlock
from fieldlens.splits.by_time import Temporal
from fieldlens.splits.sites import (
    LEAST_PLACES,
    LEAST_SHARE_AT_SITES,
    cells_of,
    is_one_station,
    without_jitter,
)
from fieldlens.splits.split import ORDER, FoldCount, Fraction, Split

LEAST_TIMES = 5  # distinct, to cut a series in two
LEAST_TIMES_AT_A_SITE = 20  # with fewer, places are scattered and not fixed sites
SAME_PLACE = 1e-6  # metres


def most_honest(rows: pd.DataFrame) -> type[Split]:
    """By place for scattered places, by time for a series, by runs for alike rows, else random."""
    if ISSUED in rows:  # forecasts
        return Temporal
    is_series = TIME in rows and rows[TIME].nunique() >= LEAST_TIMES
    if EASTING in rows and _is_survey(rows, is_series):
        return SpatialBlock
    if is_series:
        return Temporal
    return RowBlock if ORDER in rows else RepeatedRandom


def _is_survey(rows: pd.DataFrame, is_series: bool) -> bool:
    """Whether the rows lie at many places, which are not stations that record over time."""
    points = rows[PLACE].to_numpy()
    fixes = cells_of(points, SAME_PLACE)
    if fixes.max() + 1 < LEAST_PLACES:
        return False
    if is_series and rows[TIME].groupby(fixes).nunique().median() >= LEAST_TIMES_AT_A_SITE:
        return False
    if LONGITUDE in rows and is_one_station(points):  # a plane of the user's own may be in km
        return False
    places = cells_of(without_jitter(points), SAME_PLACE)
    if places.max() + 1 < LEAST_PLACES or not is_series:
        return places.max() + 1 >= LEAST_PLACES
    # Stations record side by side; a surveyor's stops come one after another.
    times = rows[TIME].groupby(places)
    lasts = times.max() - times.min() >= (rows[TIME].max() - rows[TIME].min()) / 4
    is_station = lasts & (times.nunique() >= LEAST_TIMES_AT_A_SITE)
    return bool(is_station.to_numpy()[places].mean() < LEAST_SHARE_AT_SITES)


@dataclass(frozen=True, kw_only=True)
class Auto(Split):
    """The keys that are set go to the split that it picks."""

    kind = "auto"

    test_from: str | None = None
    test_fraction: Fraction | None = None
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
                f"For these rows split=auto picks {picked.kind}, which has no key "
                f"'split.{foreign[0]}'. Remove the key, or name the split that you mean."
            )
        if picked is RowBlock:  # it counts in rows
            given |= {key: math.ceil(given[key]) for key in ("size", "buffer") if key in given}
        return picked(**given).pinned(rows)
