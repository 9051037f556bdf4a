"""More columns from another table, matched on time, on names such as a station's, or on both.

Cells are joined as they are written, so that they are then read and checked like any others.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from fieldlens.data.dataset import TIME
from fieldlens.data.join.keys import Pair, Side, described, matches
from fieldlens.data.join.means import Means
from fieldlens.data.join.times import joined_times, on_one_clock
from fieldlens.data.join_options import JoinOptions
from fieldlens.data.read_times import RowTimes
from fieldlens.data.times.clocks import on_clock
from fieldlens.data.times.periods import Period, period_starts
from fieldlens.errors import Check, UserError
from fieldlens.tables.cells import is_text, sample, without_blanks
from fieldlens.tables.columns import kind_of
from fieldlens.tables.formats.grid import Source
from fieldlens.tables.options import Notation
from fieldlens.tables.read import respelled
from fieldlens.tables.values.numbers import marks_shown, unmistakable

_MOST_REPEATS = 0.1  # of a series' rows: a clock change or overlapping files explain a few


@dataclass(frozen=True)
class Join:
    """How a table was joined, so that new rows are joined alike."""

    options: JoinOptions  # with the path in full, and the times' notation as the table showed it
    sha256: str
    pairs: list[Pair]
    time: list[str]  # the joined table's columns; none if it is not matched on time
    tolerance: float  # seconds by which a joined row may be older
    columns: dict[str, str]  # the joined table's -> their names in the main table
    waits_for: Period | None = None  # its rows stand for such periods, and count from their end
    means: Means | None = None  # if the main table's rows stand for longer periods than its own

    @property
    def its_columns(self) -> list[str]:
        return [*self.time, *(their for _, their in self.pairs), *self.columns]

    def with_file(self, options: JoinOptions) -> Self:
        """The same join of another file, under the keys that are given with it."""
        tolerance = self.tolerance if options.tolerance is None else options.seconds
        return replace(self, options=replace(self.options, **options.set_keys), tolerance=tolerance)

    def added(
        self,
        main: Source,
        our_times: RowTimes | None,
        theirs: Source,
        notation: Notation,
        quiet: bool = False,
    ) -> Source:
        """`main` with the joined columns. With `quiet`, only unmatched rows call for a summary."""
        ours, name = main.frame, Path(self.options.path).name
        cells = theirs.frame.rename(columns=respelled(theirs.frame.columns, self.its_columns))
        our_keys, their_keys = ([pair[side] for pair in self.pairs] for side in (0, 1))
        for table, keys, where in ((ours, our_keys, "The new rows"), (cells, their_keys, name)):
            if absent := [key for key in keys if key not in table]:
                raise UserError(f"{where}: there is no column '{absent[0]}' to join on.")
        cells = cells.drop_duplicates()
        left, right, notes = Side(ours), Side(cells), []
        if self.time:
            time = self.time if set(self.time) <= set(cells) else self.options.time
            times = joined_times(cells, replace(self.options, time=time), notation, their_keys)
            if our_times is None or times is None:
                raise UserError(f"{name} is joined by time, so it and the new rows need one.")
            left, right = map(Side, (ours, cells), self._compared(our_times, times, notation))
            notes.append(self._rule)
        wanted, offered = left.keys(our_keys), right.keys(their_keys)
        repeats = offered.duplicated()
        if repeats.mean() > (_MOST_REPEATS if self.time else 0):
            raise UserError(
                f"dataset.join: {name} has several different rows for one {self._basis}, such as "
                f"its row {repeats.idxmax() + 1}. Name the columns that tell them apart, as in "
                '"dataset.join={path:FILE,by:[[OUR_COLUMN,ITS_COLUMN]],time:ITS_COLUMN}".'
            )
        if repeats.any():
            notes.append(f"{repeats.sum():,} of its rows repeat a time, and the first is used.")
        cells, offered = under_new_names(cells, self.columns), offered[~repeats]
        if self.means:
            offered = offered.assign(**{TIME: period_starts(offered[TIME], self.means.period)})
            cells, left_out = self.means.of(cells, offered, notation)
            offered, notes = offered.loc[cells.index], notes + left_out
        rows = matches(wanted, offered, self.tolerance).reindex(ours.index)
        if not (matched := rows.count()):
            raise UserError(
                f"dataset.join: no row has a match in {name} by {self._basis}. The rows have "
                f"{described(wanted)}; {name} has {described(offered)}. Give another file in "
                "dataset.join, or its `by`, `timezone` or `tolerance`."
            )
        summary = (
            f"{name} matches {matched:,} of {len(ours):,} rows ({matched / len(ours):.1%}) by "
            f"{self._basis}."
        )
        checks = main.checks + theirs.checks
        if matched < len(ours) or not quiet:
            checks += (Check("joined", " ".join([summary, *notes])),)
        cells = cells.reindex(rows.fillna(-1).astype(int)).set_axis(ours.index)
        frame = pd.concat([ours.drop(columns=cells.columns, errors="ignore"), cells], axis=1)
        units = {self.columns[it]: unit for it, unit in theirs.units.items() if it in self.columns}
        return replace(main, frame=frame, units=main.units | units, checks=checks)

    def _compared(
        self, ours: RowTimes, theirs: RowTimes, notation: Notation
    ) -> tuple[pd.Series, pd.Series]:
        """The times by which the rows of each table are matched."""
        our_times, their_times = on_one_clock(ours, theirs, self.options)
        if self.waits_for:
            ends = period_starts(theirs.local, self.waits_for, 1)
            their_times = ends + (their_times - theirs.local)
        if not self.means:
            return our_times, their_times
        if notation.timezone and not theirs.period:
            local = on_clock(their_times.dt.tz_localize("UTC"), None, notation.timezone)
        else:
            local = their_times + (ours.local - our_times).median()
        return period_starts(ours.local, self.means.period), local

    @property
    def _basis(self) -> str:
        names = [f"'{our}'" + f" (its '{their}')" * (our != their) for our, their in self.pairs]
        return " and ".join(names + ["time"] * bool(self.time))

    @property
    def _rule(self) -> str:
        if self.means:
            return f"Each takes the mean of its {self.means.period}."
        step = pd.Timedelta(seconds=round(self.tolerance)).to_pytimedelta()
        age = f"less than its usual step of {step}"
        age = f"at most {self.options.tolerance}" if self.options.tolerance else age
        if not self.waits_for:
            return f"Each takes its latest row, never a later one, {age} old."
        return (
            f"Each takes the latest {self.waits_for} that has ended, {age} ago. For a table that "
            'is known in advance, write "dataset.join={path:FILE,known_ahead:true}".'
        )


def under_new_names(cells: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """The columns that are joined, under their names in the main table."""
    return cells.filter(list(names)).apply(_unmistakable).rename(columns=names)


def _unmistakable(cells: pd.Series) -> pd.Series:
    """The numbers, written so that they keep their value under either decimal mark."""
    if not is_text(cells) or kind_of(cells, Notation()) != "number":
        return cells
    marks = marks_shown(without_blanks(sample(cells)))
    return unmistakable(cells, *marks) if len(marks) == 1 else cells
