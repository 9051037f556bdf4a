"""Several rows into one: those of a group and time, of a step in time, or of an occasion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fieldlens.core import span
from fieldlens.data.columns import directions
from fieldlens.data.dataset import GROUP, TIME, UTC_OFFSET, Dataset, local_times
from fieldlens.data.recipe import Recipe
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import Doubt, UnclearFileError, UserError

_MONDAY = pd.Timestamp("1970-01-05")
_HOUR = pd.Timedelta(hours=1)


def step_starts(context: pd.DataFrame, step: str) -> pd.Series:
    """When each row's step begins. Steps follow the file's own clock, and weeks begin on Monday."""
    size, time, local = span(step, "dataset.resample"), context[TIME], local_times(context)
    if not size.length:
        raise UserError("dataset.resample: the step must be longer than zero.")
    if size.months:
        month = local.to_numpy().astype("datetime64[M]")
        into_step = local - (month - month.view(np.int64) % size.months)
    else:
        into_step = (local - _MONDAY) % size.length
    starts = (time - into_step).astype(time.dtype)
    if size.length <= _HOUR or UTC_OFFSET not in context:
        return starts  # so the hour that a clock change repeats stays two hours
    # The clock may change within a longer step, which begins on that of its earliest row.
    in_order = starts.loc[time.sort_values().index]
    return in_order.groupby([context[GROUP], local - into_step]).transform("first").loc[time.index]


def merged(
    dataset: Dataset, spec: DatasetSpec, occasions: pd.Series | None = None
) -> tuple[Dataset, pd.Series]:
    """The merged rows, and for each row the index of the one that now stands for it.

    Numbers are merged by `dataset.aggregate`. Text, place and calendar are the earliest row's.
    """
    recipe, context = dataset.recipe, dataset.context
    rows = dataset.table.index
    if spec.aggregate or spec.resample:
        key = "dataset.resample" if spec.resample else "dataset.aggregate"
        time = dataset.require(TIME, key)
        for column in (TIME, GROUP):
            if (lacks := context[column].isna()).any():
                raise UserError(
                    f"The model merges rows by {key}, but row {lacks.idxmax() + 1} has no {column}."
                )
        if spec.resample:
            rows = time.sort_values(kind="stable").index
            time = step_starts(context, spec.resample)
        context = context.assign(**{TIME: time})
        by = [context[GROUP], time]
    elif occasions is not None:
        key, by = "dataset.pivot", [occasions.loc[rows]]
    else:
        return dataset, rows.to_series()
    stand_ins = rows.to_series().groupby([each.loc[rows] for each in by]).transform("first")
    fixed = {*recipe.time, *recipe.coordinates, *recipe.calendar, *recipe.group}
    numeric = [name for name in dataset.table.select_dtypes("number") if name not in fixed]
    numbers = recipe.without_rejected(dataset.table.loc[rows, numeric])
    numbers = _numbers(numbers, stand_ins, spec.aggregate, recipe)
    stand_ins = stand_ins.loc[dataset.table.index]
    kept = replace(dataset, context=context).keep(stand_ins == stand_ins.index, f"merged by {key}")
    table = kept.table.copy(deep=False)
    table[numeric] = numbers
    return replace(kept, table=table), stand_ins


def _numbers(
    numbers: pd.DataFrame, stand_ins: pd.Series, how: str | None, recipe: Recipe
) -> pd.DataFrame:
    grouped = numbers.groupby(stand_ins)
    if how in ("first", "last"):
        return grouped.agg(how)
    means = directions.averaged(numbers, recipe.circular, lambda it: it.groupby(stand_ins).mean())
    if how in (None, "mean"):
        return means
    # The sum of no measurements is missing, not zero.
    result = grouped.sum(min_count=1) if how == "sum" else grouped.agg(how)
    # Directions have no order or sum, and a joined value is repeated for each row that it matches.
    joins = recipe.shape.get("joins", ()) if how == "sum" else ()
    joined = [name for join in joins for name in join["columns"].values()]
    averaged = numbers.columns.intersection([*recipe.circular, *joined])
    result[averaged] = means[averaged]
    return result


def without_finer_times(dataset: Dataset, step: str) -> Dataset:
    """Without the features, such as the hour under daily steps, that vary mostly within a step."""
    recipe = dataset.recipe
    dataset.require(TIME, "dataset.resample")
    parts = dataset.table[[name for name in recipe.features if name not in recipe.measured]]
    starts = step_starts(dataset.context, step)
    within = (parts - parts.groupby(starts).transform("mean")).var()
    finer = parts.columns[within > parts.var() / 2]
    features = [name for name in recipe.features if name not in finer]
    return replace(dataset, features=tuple(features), recipe=replace(recipe, features=features))


def refuse_merging_stations(dataset: Dataset, spec: DatasetSpec) -> None:
    """Stop if `dataset.resample` would average stations that the config does not name."""
    keys = dataset.context[[GROUP, TIME]]
    if (repeats := keys.duplicated().sum()) < len(keys) / 3:
        return
    for name in dataset.features:
        values = dataset.table[name]
        if values.dtype.kind != "f" and keys.assign(by=values).duplicated().sum() < repeats / 10:
            message = (
                f"Rows of one time differ in '{name}', so dataset.resample would merge what may be "
                "several stations. If it should, set dataset.aggregate=mean."
            )
            raise UnclearFileError(Doubt(message, {"dataset.group": [*listed(spec.group), name]}))
