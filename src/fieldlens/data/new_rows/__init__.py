"""Rows to predict, read by the recipe of the table that the model was fitted on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from fieldlens.data.columns import directions, sentinels
from fieldlens.data.dataset import Dataset
from fieldlens.data.join_options import FileKeys
from fieldlens.data.merging import merged
from fieldlens.data.new_rows.shape import new_table, with_joined
from fieldlens.data.places import fixes
from fieldlens.data.read_times import RowTimes
from fieldlens.data.recipe import Recipe
from fieldlens.data.shape import Shape
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import UserError, listing
from fieldlens.tables.cells import is_text, without_blanks
from fieldlens.tables.columns import convert, settled
from fieldlens.tables.options import Mark, Notation
from fieldlens.tables.read import respelled
from fieldlens.tables.values.numbers import parse_numbers

_BARE_NUMBER = r"[-+]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"
_CODE = r"0[0-9]+|[0-9]{16,}"  # a number would lose its leading zero or its last digits

Shift = Callable[[pd.DataFrame], pd.DataFrame]  # from a context to that of other times


def load_new(
    source: Path | pd.DataFrame,
    recipe: Recipe,
    trained: DatasetSpec | None = None,
    keys: FileKeys | None = None,
    joined_at: Shift | None = None,
) -> tuple[Dataset, pd.DataFrame]:
    """All the rows, in their order, with the recipe's features; and the input as it was read.

    `trained` says how the model's own file was laid out, and `keys` how this one differs.
    `joined_at` gives other times than the rows' own at which to match joined tables.
    """
    shape = Shape.of(recipe)
    trained, keys = trained or DatasetSpec(), keys or FileKeys()
    read, occasions = new_table(source, recipe, shape, trained, keys)
    names = respelled(read.frame.columns, [column.name for column in recipe.columns])
    cells = read.frame.rename(columns=names)
    if joined_at:
        timed = [name for join in shape.joins if join.time for name in join.columns.values()]
        cells = cells.drop(columns=timed, errors="ignore")
    times_of = partial(_times, recipe, joined_at)
    rows = with_joined(replace(read, frame=cells), recipe, shape.joins, keys.joins, times_of)
    _check_columns(list(rows.frame), recipe.required)
    dataset, notation = _converted(rows.frame, recipe)
    dataset = replace(dataset, checks=rows.checks + dataset.checks)
    # Times such as 18.30 and codes such as 1.10 only look like numbers.
    verbatim = {column.name for column in recipe.columns if column.kind != "number"}
    echo = {
        name: as_read if names[name] in verbatim else _as_numbers(as_read, notation.decimal)
        for name, as_read in read.frame.items()
    }
    if occasions is not None and not trained.merges_by_time:
        dataset, _ = merged(dataset, trained, occasions)
    return dataset, pd.DataFrame(echo, dataset.table.index)


def _times(recipe: Recipe, shift: Shift | None, cells: pd.DataFrame) -> RowTimes | None:
    """The rows' times, before the joined columns are there."""
    _check_columns(list(cells), recipe.time)
    group = [name for name in recipe.group if name in cells]
    timing = replace(recipe, calendar={}, group=group, crs=None, coordinates=[])
    rows = _converted(cells[list(dict.fromkeys(recipe.time + group))], timing)[0]
    return RowTimes.of(replace(rows, context=shift(rows.context)) if shift else rows)


def _converted(cells: pd.DataFrame, recipe: Recipe) -> tuple[Dataset, Notation]:
    cells = directions.in_degrees(cells, recipe.circular)
    present = [column for column in recipe.columns if column.name in cells]
    notation = settled(recipe.notation, cells, {column.name: column.kind for column in present})
    values, checks = {}, []
    for column in present:
        if set(column.roles) - {"filter"}:
            converted = convert(cells[column.name], column.kind, notation, column.levels)
            values[column.name], found = sentinels.blanked(converted.values, column, notation)
            checks += [*converted.checks, *found]
        elif column.kind == "number":
            with suppress(UserError):
                values[column.name] = convert(cells[column.name], column.kind, notation).values
    table = pd.DataFrame(values, cells.index)
    table = fixes.without_lost_fixes(table, recipe.coordinates, recipe.source_crs)
    table = recipe.timing.applied(table, cells, recipe.time, notation)
    return replace(Dataset.of(table, recipe), checks=tuple(checks)), notation


def _check_columns(present: list[str], required: list[str]) -> None:
    if absent := [name for name in required if name not in present]:
        spare = [name for name in present if name not in required]
        hint = f" Their other columns are {listing(spare, 20)}." if spare else ""
        names = ", ".join(f"'{name}'" for name in absent)
        raise UserError(
            f"The new rows lack {names}, which the model needs. For a feature that was not "
            f"measured, add an empty column.{hint}"
        )


def _as_numbers(cells: pd.Series, decimal: Mark | None) -> pd.Series:
    """The column as numbers, for the output file, if nothing is lost by that."""
    if not is_text(cells):
        return cells
    filled = without_blanks(cells).dropna()
    if filled.str.fullmatch(_BARE_NUMBER).all() and not filled.str.fullmatch(_CODE).any():
        with suppress(UserError):
            if (numbers := parse_numbers(filled, decimal)).notna().all():
                whole = (numbers % 1 == 0).all() and numbers.abs().max() < 1e15
                return numbers.astype("Int64" if whole else float).reindex(cells.index)
    return cells
