"""Which two columns give the rows' place, and in which system. Names hint, and values decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd

from fieldlens.data.places import Place, is_on_earth
from fieldlens.data.spec import NONE
from fieldlens.errors import Check, Doubt, UnclearFileError, UserError
from fieldlens.tables.axes import Axis, axis_of
from fieldlens.tables.cells import is_text, sample, varies, without_blanks
from fieldlens.tables.columns import RawTable
from fieldlens.tables.projection import LOCAL, NMEA, WGS84
from fieldlens.tables.values.numeric_times import runs_of_rows

_LEAST_FILLED = 0.8  # a found place costs the rows that lack it
_NEARLY_ALL = 0.98
_RUNS, _RUN_ROWS = 40, 50  # the sample is runs of rows, so that it shows a track's steps
# An x and a y beside other words than these are more likely the axes of a sensor.
_POSITION_WORDS = ("coor", "koor", "pos", "loc", "point", "centr", "grid", "gps", "utm", "proj")
_LENGTH_UNITS = ("m", "km", "cm", "ft", "deg", "dd")


@dataclass(frozen=True)
class PlaceFinder:
    raw: RawTable
    crs: str | None  # as the config gives it

    def declared(self, pair: list[str]) -> Place:
        """The place that the config names. Numbers in the range of degrees are degrees."""
        x, y = map(axis_of, pair)
        wrong_order = f"dataset.coordinates takes the longitude first: [{pair[1]},{pair[0]}]."
        if x and y and x.frame == y.frame == "degrees" and x.is_north and not y.is_north:
            raise UserError(wrong_order)
        if any(self.raw.kinds[name] != "number" for name in pair):
            return Place(pair)  # refused when the columns get their kinds
        points = self._points(pair).dropna()
        if self.crs or _are_degrees(points):
            return self._place(pair, self.crs or WGS84)
        if x and x.frame == "degrees" and not _are_projected(points):
            return self._place(pair, NMEA if _are_nmea(points) else WGS84)
        if _look_like_degrees(points[pair[::-1]]):
            raise UserError(wrong_order)
        return self._guessed(pair, LOCAL)

    def found(
        self, free: Sequence[str], excluded: Sequence[str], has_time: bool, strict: bool
    ) -> Place:
        """The place among the `free` columns, if there is one."""
        for frame in ("degrees", "projected", "any"):
            pairs = [pair for pair in _named_pairs(free, frame) if self._varies(pair)]
            if frame == "any":
                pairs = [pair for pair in pairs if self._is_position(pair, has_time)]
            if pairs:
                wanted = [pair for pair in pairs if not set(pair) & set(excluded)]
                return self._one_of(wanted or pairs, strict)
        numbers = {name for name in free if self.raw.kinds[name] == "number"}
        for pair in map(list, pairwise([] if has_time else self.raw.cells)):
            if set(pair) <= numbers and _are_like_utm(points := self._points(pair).dropna()):
                return self._guessed(list(points.median().sort_values().index), LOCAL)
        return Place()

    def _one_of(self, pairs: list[list[str]], strict: bool) -> Place:
        usable = [place for pair in pairs if self._is_filled(pair) and (place := self._read(pair))]
        if usable and all(self._agree(usable[0].coordinates, pair) for pair in pairs):
            return usable[0]
        names = ", ".join(f"'{name}'" for name in dict.fromkeys(n for pair in pairs for n in pair))
        message = (
            f"It is unclear whether or how {names} can give the rows' coordinates, which an honest "
            "split needs. Set dataset.coordinates (and dataset.crs), or dataset.coordinates=none."
        )
        if not strict:
            return Place(checks=(Check("coordinates_unclear", message),))
        # Of a receiver and its masts, the receiver has been to more places.
        moving = sorted(
            (place.coordinates for place in usable),
            key=lambda pair: -len(self._points(pair).drop_duplicates()),
        )
        raise UnclearFileError(Doubt(message, {"dataset.coordinates": next(iter(moving), NONE)}))

    def _read(self, pair: list[str]) -> Place | None:
        """The pair's system, if its values fit its names."""
        points, axis = self._points(pair).dropna(), axis_of(pair[0])
        if axis and axis.frame == "degrees":
            if _are_degrees(points):
                crs = self.crs if self.crs and _is_geographic(self.crs) else WGS84
                return self._place(pair, crs)
            if self.crs or _are_nmea(points):
                return self._place(pair, self.crs or NMEA)
            if _look_like_degrees(points[pair[::-1]]):  # the two names were mixed up
                return self._guessed(pair[::-1], WGS84)
            return self._guessed(pair, LOCAL) if _are_projected(points) else None
        return self._guessed(pair, WGS84 if _look_like_degrees(points) else LOCAL)

    def _guessed(self, pair: list[str], crs: str) -> Place:
        """In the config's system; or else in this one, with a check that says so."""
        if self.crs:
            return self._place(pair, self.crs)
        system = "longitude and latitude" if crs == WGS84 else "metres on a plane of their own"
        message = (
            f"'{pair[0]}' and '{pair[1]}' are taken for the rows' place, as {system}. Name their "
            "system with dataset.crs, such as EPSG:32633, EPSG:4326 or local. If they are no "
            "place, set dataset.coordinates=none."
        )
        return replace(self._place(pair, crs), checks=(Check("coordinates_assumed", message),))

    def _place(self, pair: list[str], crs: str) -> Place:
        following = dict(pairwise(self.raw.cells))
        hemispheres = {
            name: beside
            for name, letters in zip(pair, ("EWew", "NSns"), strict=True)
            if crs in (WGS84, NMEA)
            and (beside := following.get(name))
            and is_text(cells := sample(self.raw.cells[beside]))
            and cells.isin(list(letters)).mean() > _NEARLY_ALL
        }
        return Place(pair, crs, hemispheres)

    def _points(self, pair: list[str]) -> pd.DataFrame:
        """A sample of the two columns, as numbers."""
        return runs_of_rows(self.raw.cells[pair], _RUNS, _RUN_ROWS).apply(self.raw.numbers)

    def _is_filled(self, pair: list[str]) -> bool:
        return self._points(pair).notna().all(axis=1).mean() >= _LEAST_FILLED

    def _varies(self, pair: list[str]) -> bool:
        """Unreadable coordinates count, so that they do not pass for a table without places."""
        filled = self.raw.cells[pair].apply(without_blanks).dropna()
        return len(filled) >= len(self.raw.cells) / 2 and any(varies(filled[name]) for name in pair)

    def _agree(self, pair: list[str], other: list[str]) -> bool:
        gaps = np.abs(self._points(pair).to_numpy() - self._points(other).to_numpy())
        return pair == other or (np.isfinite(gaps).any() and np.nanmax(gaps) < 1e-4)

    def _is_position(self, pair: list[str], has_time: bool) -> bool:
        """Whether an x and a y are a place, and not two measurements."""
        if any(self.raw.kinds[name] != "number" for name in pair) or not self._is_filled(pair):
            return False
        points, axis = self._points(pair).dropna(), axis_of(pair[0])
        if self.crs or _are_like_utm(points):
            return True
        words = [word for word in (axis.rest if axis else ()) if not word.isdigit()]
        is_named = all(word.startswith(_POSITION_WORDS) or word in _LENGTH_UNITS for word in words)
        if not is_named or (not words and "x" not in pair[0].lower()):  # E and N can be anything
            return _are_projected(points)
        # A series stays a series, unless the pair moves as a track does or lies far from zero.
        steps = np.hypot(*points.diff().to_numpy()[1:].T)
        is_track = np.median(steps) < 0.02 * np.ptp(points.to_numpy(), axis=0).max()
        return not has_time or is_track or _look_like_degrees(points) or _are_projected(points)


def _named_pairs(names: Sequence[str], frame: str) -> list[list[str]]:
    axes: dict[str, Axis] = {
        name: axis for name in names if (axis := axis_of(name)) and axis.frame == frame
    }
    pairs = [[x, y] for x, y in product(axes, axes) if axes[y].is_north and not axes[x].is_north]
    alike = [[x, y] for x, y in pairs if axes[x].rest == axes[y].rest]
    if frame == "any":  # an x beside an N is two measurements
        return [[x, y] for x, y in alike if axes[x].is_compass == axes[y].is_compass]
    return alike or pairs


def _are_degrees(points: pd.DataFrame) -> bool:
    """A few rows may hold a code or a wild fix. Many may, if the code is one value."""
    distinct = points.drop_duplicates().to_numpy()
    return (~is_on_earth(*distinct.T)).sum() <= max(
        (1 - _NEARLY_ALL) * len(distinct), len(distinct) > 2
    )


def _look_like_degrees(points: pd.DataFrame) -> bool:
    """Local metres start near their origin. For its size, a survey in degrees is far from it."""
    low, high = points.quantile([0.02, 0.98]).to_numpy()
    is_far = np.maximum(low, -high).max() > (high - low).max()
    return _are_degrees(points) and is_far and bool((points.round(2) != points).any(axis=None))


def _are_nmea(points: pd.DataFrame) -> bool:
    """Receivers write 48° 07.038′ as 4807.038."""
    sizes = points.abs()
    fits = (sizes % 100 < 60).all(axis=1) & (sizes <= [18_000, 9_000]).all(axis=1)
    return fits.mean() >= _NEARLY_ALL


def _are_projected(points: pd.DataFrame) -> bool:
    return bool((points.abs().median() > 1e4).all())


def _are_like_utm(points: pd.DataFrame) -> bool:
    """Whether the points look like UTM. No other two columns are so large and vary so little."""
    if len(points.drop_duplicates()) < 20:
        return False
    smaller, larger = np.sort(points.median())
    narrow, wide = np.sort(np.ptp(points.to_numpy(), axis=0))
    return 1e5 < smaller < 9e5 and 1e6 < larger < 1e7 and wide < min(larger / 10, 20 * narrow)


def _is_geographic(crs: str) -> bool:
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return CRS(crs).is_geographic
    except CRSError:  # one of our own names, or a mistake that the transformation will name
        return True
