"""The `dataset` config group: where a table comes from and what its columns mean."""

from dataclasses import dataclass, field
from typing import Any, Literal

Names = str | list[str]
Scalar = str | float | bool


@dataclass(frozen=True)
class Download:
    """Where a published data set can be fetched."""

    url: str
    sha256: str
    members: list[str] = field(default_factory=list)  # globs, one for each level of archive


@dataclass(frozen=True)
class Quality:
    """Quality control. Every rule is off unless set."""

    ranges: list[tuple[str, float | None, float | None]] = field(default_factory=list)
    duplicates: Names | bool = False  # columns that identify a measurement, or true for all
    most_missing: float | None = None  # largest share of a row's features that may be missing
    outliers: float | None = None  # robust z-score of the target, in training rows only


@dataclass(frozen=True)
class DatasetSpec:
    """Column names are always values, never keys."""

    name: str = "table"
    path: str | None = None
    download: Download | None = None
    simulator: Literal["air", "drive", "emf"] | None = None
    simulation: dict[str, Any] = field(default_factory=dict)
    target: str | None = None
    features: list[str] | None = None
    exclude: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    missing: list[Scalar] = field(default_factory=list)
    units: list[tuple[str, str]] = field(default_factory=list)
    time: Names | None = None
    coordinates: tuple[str, str] | None = None
    crs: str = "EPSG:4326"
    group: Names | None = None
    per_group: bool = False
    only: list[str] | None = None
    where: list[list[Any]] = field(default_factory=list)
    aggregate: Literal["mean", "median", "min", "max", "sum", "first", "last"] | None = None
    transform: Literal["none", "log", "log1p"] = "none"
    quality: Quality = field(default_factory=Quality)
    # What a data set suggests to the splits and features that it is composed with.
    test_from: str | None = None
    lagged: list[str] | None = None
    transmitter: Any = None
    azimuth: float | str | None = None
    distance: str | None = None
    distance_unit: Literal["m", "km"] | None = None
