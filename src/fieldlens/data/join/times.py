"""A joined table's times, read and put on the main table's clock."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fieldlens.data.join_options import JoinOptions
from fieldlens.data.read_times import RowTimes, read_times
from fieldlens.errors import UserError
from fieldlens.tables.options import Notation


class UnknownZoneError(UserError):
    """One table's times have a zone and the other's have none."""


def joined_times(
    cells: pd.DataFrame, options: JoinOptions, main: Notation, group: Sequence[str] = ()
) -> RowTimes | None:
    """The table shares the main one's missing values, and by default its zone and date order."""
    notation = Notation(
        missing=main.missing,
        timezone=options.timezone or main.timezone,
        date_order=options.date_order or main.date_order,
        time_format=options.time_format,
    )
    try:
        return read_times(cells, options.time, notation, group)
    except UserError as error:
        error.add_note(f"(in the joined table {Path(options.path).name})")
        raise


def on_one_clock(
    ours: RowTimes, theirs: RowTimes, options: JoinOptions
) -> tuple[pd.Series, pd.Series]:
    if theirs.period and not options.timezone:  # a date is a day of the rows' own clock
        return ours.local, theirs.local
    if ours.is_utc != theirs.is_utc:
        names = ["the main table", Path(options.path).name]
        zoned, bare = names if ours.is_utc else reversed(names)
        raise UnknownZoneError(
            f"The times of {zoned} have a zone and those of {bare} have none, so they cannot be "
            "matched. Give the missing zone, such as UTC or Europe/Paris."
        )
    return ours.stamps, theirs.stamps
