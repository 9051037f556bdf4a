"""The times of a table's rows, for steps that need them before the table is interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from fieldlens.core import keys_of
from fieldlens.data.dataset import TIME, UTC_OFFSET, Dataset, local_times
from fieldlens.data.interpret import interpret
from fieldlens.data.recipe import Recipe
from fieldlens.data.spec import DatasetSpec, Names
from fieldlens.data.times.periods import Period, period_of
from fieldlens.tables.formats.grid import Source
from fieldlens.tables.options import Notation

_STAND_IN = "(no target)"


@dataclass(frozen=True)
class RowTimes:
    context: pd.DataFrame
    stamps: pd.Series
    local: pd.Series
    period: Period | None  # that each stands for
    is_utc: bool  # else they are on a clock whose zone is unknown
    recipe: Recipe

    @classmethod
    def of(cls, dataset: Dataset) -> Self | None:
        if TIME not in dataset.context:
            return None
        recipe, context, local = dataset.recipe, dataset.context, local_times(dataset.context)
        has_zone = isinstance(dataset.table[recipe.time[0]].dtype, pd.DatetimeTZDtype)
        is_utc = has_zone or bool(recipe.notation.timezone) or UTC_OFFSET in context
        return cls(context, context[TIME], local, period_of(local), is_utc, recipe)


def read_times(
    cells: pd.DataFrame,
    time: Names | None,
    notation: Notation,
    group: Sequence[str] = (),
    strict: bool = False,
) -> RowTimes | None:
    """Found and read just as a run's own times are. None if the table has none."""
    spec = DatasetSpec(
        **keys_of(notation, Notation),
        target=_STAND_IN,
        features=[],
        time=time,
        coordinates="none",
        circular=[],
        group=list(group) or None,
    )
    return RowTimes.of(interpret(Source(cells.assign(**{_STAND_IN: 0.0})), spec, strict))
