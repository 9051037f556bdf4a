"""Finding how another table matches the main one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fieldlens.core import digest, span
from fieldlens.data.dataset import TIME
from fieldlens.data.join import Join, under_new_names
from fieldlens.data.join.keys import Pair, Side, found_pairs
from fieldlens.data.join.means import Means
from fieldlens.data.join.times import joined_times
from fieldlens.data.join_options import JoinOptions
from fieldlens.data.read_times import RowTimes
from fieldlens.data.roles import column_named
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.data.times.periods import SHORTEST
from fieldlens.errors import UserError
from fieldlens.tables.cells import among
from fieldlens.tables.columns import kind_of
from fieldlens.tables.read import existing_files


def plan_join(
    main: pd.DataFrame,
    our_times: RowTimes | None,
    group: Sequence[str],
    theirs: pd.DataFrame,
    options: JoinOptions,
    spec: DatasetSpec,
) -> Join:
    ours = main.drop(columns=among(main, [spec.target]))  # the target is never a key
    times = joined_times(theirs, options, spec) if our_times else None
    timed = Side(ours, our_times and our_times.stamps), Side(theirs, times and times.stamps)
    if options.by is not None:
        pairs = _declared_pairs(ours, theirs, options.by)
    else:
        pairs = found_pairs(Side(ours), Side(theirs), group)
        if times and not _is_site_table(ours, theirs, pairs):
            pairs = found_pairs(*timed, group)
    keys = [their for _, their in pairs]
    time, tolerance = [], 0.0
    if times and (options.time or not _is_site_table(ours, theirs, pairs)):
        time, tolerance = times.recipe.time, _tolerance(timed[1].keys(keys), options)
        options = replace(options, date_order=times.recipe.notation.date_order)
    elif not pairs:
        raise UserError(
            f"dataset.join: {Path(options.path).name} shares neither a time nor a column of "
            'names with the main table. Name them, as in "dataset.join={path:FILE,time:COLUMN}"'
            ' or "dataset.join={path:FILE,by:[[OUR_COLUMN,ITS_COLUMN]]}", or in dataset.time.'
        )
    # A second date would pass for the rows' time, or repeat its calendar features.
    dates = [name for name in theirs if our_times and kind_of(theirs[name], spec) == "date"]
    names = [name for name in theirs if name not in (*keys, *time, *dates)]
    joined = Join(
        replace(options, path=str(Path(options.path).expanduser().resolve())),
        digest([file.read_bytes() for file in existing_files(options.path)]),
        pairs,
        time,
        tolerance,
        _free_names(names, list(main), Path(options.path).stem),
    )
    if not (time and our_times and times):
        return joined
    # A day's mean must not reach the hours of that day, and a day needs all of its hours.
    covered = SHORTEST[our_times.period] if our_times.period else pd.Timedelta(0)
    merged = span(spec.resample, "dataset.resample").length if spec.resample else covered
    if times.period and SHORTEST[times.period] > max(covered, merged) and not options.known_ahead:
        return replace(joined, waits_for=times.period)
    is_finer = 0 < tolerance <= covered.total_seconds() / 2
    if our_times.period and is_finer and options.tolerance is None:
        means = Means.planned(under_new_names(theirs, joined.columns), our_times.period, spec)
        return replace(joined, means=means, tolerance=0.0)
    return joined


def _declared_pairs(ours: pd.DataFrame, theirs: pd.DataFrame, by: Sequence[Any]) -> list[Pair]:
    return [
        (column_named(names[0], ours, "join.by"), column_named(names[-1], theirs, "join.by"))
        for names in map(listed, listed(by))
    ]


def _is_site_table(ours: pd.DataFrame, theirs: pd.DataFrame, pairs: Sequence[Pair]) -> bool:
    """Whether it has one row for each of a few names. Its dates are then not the rows' times."""
    if not pairs or Side(theirs).repeats([their for _, their in pairs]):
        return False
    return Side(ours).repeats([our for our, _ in pairs]) >= len(ours) / 2


def _tolerance(keys: pd.DataFrame, options: JoinOptions) -> float:
    """The seconds for which a joined row counts: by default, until the next is due."""
    if options.tolerance is not None:
        return options.seconds
    times = keys.drop_duplicates().sort_values(TIME)
    by = [name for name in keys if name != TIME]
    steps = (times.groupby(by) if by else times)[TIME].diff().dropna()
    return 0.0 if steps.empty else steps.quantile(0.5, "higher").total_seconds() - 1e-3


def _free_names(names: list[str], taken: list[str], table: str) -> dict[str, str]:
    free = {}
    for name in names:
        free[name] = name
        while among(taken, [free[name]]):
            free[name] += f" ({table})"
    return free
