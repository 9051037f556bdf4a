"""Every choice that was made in reading a table, so that new rows are read alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd
from pydantic import TypeAdapter

from fieldlens.data.times import Timing
from fieldlens.tables.columns import Kind
from fieldlens.tables.options import Notation
from fieldlens.tables.projection import WGS84


@dataclass(frozen=True)
class SourceColumn:
    """A column of the source. One that has no role holds none of its cells' text."""

    name: str
    kind: Kind
    roles: list[str]
    missing: float  # share of rows
    left_out: str = ""  # why it is no feature
    levels: list[str] = field(default_factory=list)  # spellings of its commonest categories
    # What tells a code for a missing value in new rows. Runs of format 1 list such codes instead.
    span: list[float] = field(default_factory=list)  # the least and the greatest number
    is_discrete: bool = False
    sentinels: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    columns: list[SourceColumn] = field(default_factory=list)
    notation: Notation = field(default_factory=Notation)
    target: str = ""
    features: list[str] = field(default_factory=list)
    calendar: dict[str, list[str]] = field(default_factory=dict)  # feature -> [dates' column, part]
    group: list[str] = field(default_factory=list)
    time: list[str] = field(default_factory=list)
    coordinates: list[str] = field(default_factory=list)
    source_crs: str = WGS84
    crs: str | None = None
    required: list[str] = field(default_factory=list)  # columns that new rows must have
    units: dict[str, str] = field(default_factory=dict)
    circular: list[str] = field(default_factory=list)  # directions, in degrees
    shape: dict[str, Any] = field(default_factory=dict)  # a `shape.Shape`, as JSON
    regions: list[list[float]] = field(default_factory=list)  # see `planes`
    hemispheres: dict[str, str] = field(default_factory=dict)  # see `places.Place`
    timing: Timing = field(default_factory=Timing)
    ranges: list[list[Any]] = field(default_factory=list)  # [column, low, high] of quality.ranges
    file_crs: str | None = None  # a geodata file's own system, in which its maps are made

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        recipe = TypeAdapter(cls).validate_python(stored)
        if recipe.notation.censored != "half" or "detection_limits" in stored["notation"]:
            return recipe
        # The run is of format 1.
        return replace(recipe, notation=replace(recipe.notation, censored="half of any"))

    @property
    def measured(self) -> list[str]:
        """The features that are neither derived nor part of the time."""
        return [name for name in self.features if name not in (*self.calendar, *self.time)]

    def without_rejected(self, table: pd.DataFrame) -> pd.DataFrame:
        """With gaps in place of the values that `quality.ranges` rejects."""
        return within_ranges(table, self.ranges)


def within_ranges(table: pd.DataFrame, ranges: Iterable[Sequence[Any]]) -> pd.DataFrame:
    """With gaps in place of the numbers outside each [column, low, high]."""
    table = table.copy(deep=False)
    for name, low, high in ranges:
        if name in table and table[name].dtype.kind == "f":
            table[name] = table[name].where(table[name] == table[name].clip(low, high))
    return table
