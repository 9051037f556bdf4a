"""New rows, read, pivoted and joined as the model's own table was."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fieldlens.data.join import Join
from fieldlens.data.join.times import UnknownZoneError
from fieldlens.data.join_options import JoinOptions
from fieldlens.data.new_rows.reread import read_like
from fieldlens.data.read_times import RowTimes
from fieldlens.data.recipe import Recipe
from fieldlens.data.shape import Shape
from fieldlens.errors import UserError
from fieldlens.tables.formats.frames import read_frame
from fieldlens.tables.formats.grid import SHEET, Source
from fieldlens.tables.options import ALL_SHEETS, Reading
from fieldlens.tables.read import matching_files, respelled


def new_table(
    source: Path | pd.DataFrame, recipe: Recipe, shape: Shape, earlier: Reading, given: Reading
) -> tuple[Source, pd.Series | None]:
    """The rows with one column for each quantity; and their occasions, if they came long."""
    pivot = shape.pivot
    if isinstance(source, pd.DataFrame):
        read = read_frame(source)
    else:
        joined = [name for join in shape.joins for name in join.columns.values()]
        layouts = [[name for name in recipe.required if name not in joined]]
        layouts += [[pivot.quantity, pivot.value]] if pivot else []
        earlier = replace(earlier, sheet=ALL_SHEETS) if SHEET in recipe.group else earlier
        read = read_like(source, earlier, given, *layouts)
    if pivot:
        cells = read.frame.rename(columns=respelled(read.frame.columns, pivot.columns))
        if {pivot.quantity, pivot.value} <= set(cells):
            return pivot.wide(replace(read, frame=cells), quiet=True)
    return read, None


def with_joined(
    rows: Source,
    recipe: Recipe,
    joins: Sequence[Join],
    given: Sequence[JoinOptions],
    times_of: Callable[[pd.DataFrame], RowTimes | None],
) -> Source:
    """The rows with the joined columns that they lack: from a `given` file, else the model's."""
    replaced = dict(_replacement(joins, options) for options in given)
    used = {column.name for column in recipe.columns if set(column.roles) - {"target"}}
    used |= {our for join in joins for our, _ in join.pairs}
    for at, join in enumerate(joins):
        if at in replaced:
            join, theirs = replaced[at]
        elif not used & set(join.columns.values()) - set(rows.frame):
            continue
        elif matching_files(join.options.path):
            theirs = read_like(join.options.path, join.options, Reading(), join.its_columns)
        else:
            raise UserError(
                f"The model takes columns from {join.options.path}, which is not there. Add them "
                "to the new rows, or give a file with dataset.join=FILE."
            )
        times = times_of(rows.frame) if join.time else None
        try:
            rows = join.added(rows, times, theirs, recipe.notation, quiet=True)
        except UnknownZoneError as error:
            error.add_note('Write it in the times, or as "dataset.join={path:FILE,timezone:UTC}".')
            raise
    return rows


def _replacement(joins: Sequence[Join], options: JoinOptions) -> tuple[int, tuple[Join, Source]]:
    """Which of the model's tables the file stands in for, judged by its columns."""
    found = {}
    for at, join in enumerate(joins):
        theirs = read_like(options.path, join.options, options, join.its_columns)
        names = respelled(theirs.frame.columns, join.its_columns).values()
        if shared := len(set(names) & set(join.columns)):
            found[shared / len(join.columns)] = at, (join.with_file(options), theirs)
    if not found:
        raise UserError(
            f"dataset.join: the model joined no table with the columns of {options.path}."
        )
    return found[max(found)]
