"""The `dataset` config group: where a table comes from and what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from zoneinfo import available_timezones

from fieldlens.data.join_options import FileKeys
from fieldlens.data.transforms import Transform
from fieldlens.errors import UserError, suggestion
from fieldlens.tables.options import Censored, Notation

Names = str | list[str]
CalendarPart = Literal["year", "month", "day", "dayofyear", "weekday", "hour"]

NONE = "none"  # for `time` and `coordinates`: there are none, so do not look for them


def listed(names: str | Sequence[str] | None) -> list[str]:
    """A key that takes one name or several, as a list."""
    if names is None or names == NONE:
        return []
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Download:
    """Where a published data set can be fetched."""

    url: str
    sha256: str
    members: list[str] = field(default_factory=list)  # globs, one for each level of archive


@dataclass(frozen=True)
class Quality:
    """Quality control. Every rule but the last is off unless set."""

    ranges: list[tuple[str | None, float | None, float | None]] = field(default_factory=list)
    duplicates: Names | bool = False  # columns that identify a measurement, or true for all
    most_missing: float | None = None  # largest share of a row's features that may be missing
    outliers: float | None = None  # robust z-score of the target, in training rows only
    wild_fixes: bool = True  # leave out the few rows that lie alone, far from all the others

    def __post_init__(self) -> None:
        for column, low, high in self.ranges:
            if low is not None and high is not None and low > high:
                raise UserError(f"dataset.quality.ranges: write '{column}' as [column, low, high].")
        if self.most_missing is not None and not 0 <= self.most_missing <= 1:
            raise UserError("dataset.quality.most_missing is a share: give a number from 0 to 1.")
        if self.outliers is not None and self.outliers < 1:
            raise UserError("dataset.quality.outliers is a z-score: give 1 or more, such as 3.5.")


@dataclass(frozen=True, kw_only=True)
class DatasetSpec(FileKeys, Notation):
    """Column names are always values, never keys."""

    name: str = "table"
    path: str | None = None
    published: str | None = None  # files below paths.data, read when there is no `path`
    download: Download | None = None
    required: list[str] = field(default_factory=list)  # keys that the user must set
    simulator: Literal["air", "drive", "emf", "trend"] | None = None
    simulation: dict[str, Any] = field(default_factory=dict)
    pivot: tuple[str, str] | Literal["none"] | None = None  # the columns of names and of values
    censored: Censored = "half"
    target: str | None = None
    features: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    other_targets: list[str] = field(default_factory=list)  # a sweep sets it; none is a feature
    known: Names | None = None  # columns whose future values a forecast may use
    categorical: list[str] = field(default_factory=list)
    circular: Names | None = None
    units: list[tuple[str, str]] = field(default_factory=list)
    time: Names | None = None
    calendar: list[CalendarPart] = field(
        default_factory=lambda: ["year", "month", "weekday", "hour"]
    )
    coordinates: tuple[str, str] | Literal["none"] | None = None
    crs: str | None = None  # by default, as the values suggest
    group: Names | None = None
    per_group: bool = False
    only: list[str | int | float] | None = None  # a number may have lost its spelling
    where: list[list[Any]] = field(default_factory=list)
    aggregate: Literal["mean", "median", "min", "max", "sum", "first", "last"] | None = None
    resample: str | None = None
    transform: Transform = "none"
    bounds: tuple[float | None, float | None] | None = None  # unset, a floor at 0 may be learned
    quality: Quality = field(default_factory=Quality)
    # What a data set suggests to the splits and features that it is composed with.
    test_from: str | None = None
    lagged: list[str] | None = None
    weather: list[str] | None = None  # the columns that analysis=normalise averages out
    transmitter: Any = None
    azimuth: float | str | None = None
    distance: str | None = None
    distance_unit: Literal["m", "km"] | None = None
    frequency: float | str | None = None
    tx_height: float | str | None = None
    rx_height: float | str | None = None
    tx_power: float | str | None = None
    tx_features: list[str] = field(default_factory=list)
    quantity: Literal["path_loss", "received_level"] | None = None  # what a radio target is

    @property
    def merges_by_time(self) -> bool:
        return bool(self.aggregate or self.resample)

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.joins  # refuses a wrong key before any file is read
        if self.timezone is not None and self.timezone not in (zones := available_timezones()):
            hint = suggestion(self.timezone, sorted(zones))
            raise UserError(f"dataset.timezone: there is no zone '{self.timezone}'. {hint}")
        low, high = self.bounds or (None, None)
        if low is not None and high is not None and not low < high:
            raise UserError("dataset.bounds is [lowest, highest], such as [0,100] or [0,null].")
        if any(len(condition) < 2 for condition in self.where):
            raise UserError("dataset.where is a list of [column, value, ...]: [[site,North,East]].")
        if len(listed(self.time)) > 6:
            raise UserError("dataset.time has at most six parts: year, month, ... second.")
