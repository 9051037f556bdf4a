"""From a table as it comes to one row for each occasion, with all of that row's columns."""

from dataclasses import dataclass, field

import pandas as pd
from pydantic import TypeAdapter

from fieldlens.data.join import Join
from fieldlens.data.join.plan import plan_join
from fieldlens.data.join.times import UnknownZoneError
from fieldlens.data.merging import step_starts
from fieldlens.data.pivot import Pivot
from fieldlens.data.pivot.plan import plan_pivot
from fieldlens.data.pivot.quantities import refuse_mixed_target
from fieldlens.data.read_times import RowTimes, read_times
from fieldlens.data.recipe import Recipe
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import Doubt, UnclearFileError
from fieldlens.tables.cells import among
from fieldlens.tables.formats.grid import SHEET, Source
from fieldlens.tables.read import read_path


@dataclass(frozen=True)
class Shape:
    """What was done to the table, as `Recipe.shape` stores it."""

    pivot: Pivot | None = None
    joins: list[Join] = field(default_factory=list)

    @staticmethod
    def of(recipe: Recipe) -> "Shape":
        return _STORED.validate_python(recipe.shape)


_STORED = TypeAdapter(Shape)


def shaped(source: Source, spec: DatasetSpec) -> tuple[Source, Shape, pd.Series | None]:
    """The table pivoted and joined as the config says, and how that was done.

    The last result gives each row's occasion, if the pivot left repeated readings to merge.
    """
    pivot, joins, occasions = None, [], None
    if spec.pivot is None:
        refuse_mixed_target(source.frame, spec)
    elif listed(spec.pivot):
        pivot = plan_pivot(source.frame, spec)
        source, of_rows = pivot.wide(source)
        occasions = of_rows if of_rows.duplicated().any() else None
    for at, options in enumerate(spec.joins):
        ours, theirs = source.frame, read_path(options.path, options, listed(options.time))
        times = _times(ours, spec)
        joins.append(plan_join(ours, times, _group(ours, spec), theirs.frame, options, spec))
        try:
            source = joins[-1].added(source, times, theirs, spec)
        except UnknownZoneError as error:
            zoned = [join.set_keys for join in spec.joins]
            zoned[at]["timezone"] = "UTC"
            is_theirs = times and times.is_utc
            keys = {"dataset.join": zoned} if is_theirs else {"dataset.timezone": "UTC"}
            raise UnclearFileError(Doubt(str(error), keys)) from error
    return source, Shape(pivot, joins), occasions


def merged_later(
    cells: pd.DataFrame, spec: DatasetSpec, occasions: pd.Series | None
) -> pd.Series | None:
    """A value that is equal in rows that will be merged, and so fill each other's gaps."""
    if spec.resample and (times := _times(cells, spec)):
        return step_starts(times.context, spec.resample)
    return occasions


def _group(cells: pd.DataFrame, spec: DatasetSpec) -> list[str]:
    return among(cells, listed(spec.group) or [SHEET])


def _times(cells: pd.DataFrame, spec: DatasetSpec) -> RowTimes | None:
    if len(among(cells, listed(spec.time))) < len(listed(spec.time)):
        return None  # a joined table may bring it
    cells = cells.drop(columns=among(cells, [spec.target]))
    return read_times(cells, spec.time, spec, _group(cells, spec), strict=True)
