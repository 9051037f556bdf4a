"""A split applied to a data set: its folds, and the sentences that state them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldlens.core import Fold
from fieldlens.data.dataset import ISSUED, Dataset
from fieldlens.errors import UserError
from fieldlens.splits.at_random import RepeatedRandom
from fieldlens.splits.auto import Auto, most_honest
from fieldlens.splits.by_rows import RowBlock, series_of
from fieldlens.splits.dependence.replicates import sample_labels
from fieldlens.splits.dependence.series import Series, find_series
from fieldlens.splits.split import ORDER, SAMPLE, TARGET, Split, leaders
from fieldlens.tables import cells
from fieldlens.tables.values.numeric_times import DATE_WORDS

CLOCK_WORDS = {*DATE_WORDS, "time", "elapsed", "sec", "secs", "seconds", "millis"}


@dataclass(frozen=True)
class Scheme:
    split: Split  # pinned
    rows: pd.DataFrame  # as the split sees them
    folds: list[Fold]
    words: str
    series: Series | None  # what shows rows without a time or a place to be a series


def scheme_of(split: Split, dataset: Dataset, as_read: pd.DataFrame, seed: int) -> Scheme:
    """`as_read` is the table before features were derived: folds never depend on those."""
    for column in split.needs:
        dataset.require(column, f"split={split.kind}")
    table, target = as_read.loc[dataset.table.index], dataset.table[dataset.target]
    rows, series = dataset.context.assign(**{TARGET: target}), None
    recipe = dataset.recipe
    if split.keep_replicates and ISSUED not in rows:  # a forecast cannot know a later copy
        rows[SAMPLE] = sample_labels(table[recipe.measured], target, dataset.context)
    if most_honest(rows) is RepeatedRandom:
        # Replicates are kept together anyway: only their samples can form a series.
        firsts, sample = np.unique(leaders(rows), return_inverse=True)
        others = table.drop(columns=dataset.target).iloc[firsts]
        clocks = [
            column.name
            for column in recipe.columns
            if column.kind == "time of day" or cells.words(column.name) & CLOCK_WORDS
        ]
        if series := find_series(others, target.iloc[firsts], series_of(rows)[firsts], clocks):
            rows[ORDER] = np.argsort(series.order)[sample]
    is_auto = isinstance(split, Auto)
    split = split.on_plane(dataset.crs).pinned(rows)
    folds = split.outer_folds(rows, seed)
    _refuse_unsound(split, folds)
    words = [split.in_words(rows, folds), *_on_replicates(rows, folds)]
    if series and isinstance(split, RowBlock):
        words.append(
            f"No time or place is known, but {series}, so a random split would flatter the model."
        )
    elif is_auto and split.is_random:
        words.append("Nothing shows the rows to be a series or a track.")
    return Scheme(split, rows, folds, " ".join(words), series)


def _refuse_unsound(split: Split, folds: list[Fold]) -> None:
    for number, fold in enumerate(folds):
        if np.isin(fold.test, fold.train, kind="table").any():
            raise UserError(f"split={split.kind}: fold {number} trains on rows that it tests on.")


def _on_replicates(rows: pd.DataFrame, folds: list[Fold]) -> list[str]:
    sample = leaders(rows)
    sizes = np.bincount(sample)
    if sizes.max() == 1:
        return []
    found = f"{sizes[sizes > 1].sum():,} rows have replicates or copies"
    if any(np.isin(sample[fold.test], sample[fold.train], kind="table").any() for fold in folds):
        return [f"{found}, which this split must cut across: it tests on samples already seen."]
    return [f"{found}, which stay together."]
