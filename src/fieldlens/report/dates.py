"""Ticks and lines along an axis of dates."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from fieldlens.data.dataset import TIME

GAP = 2.5  # usual steps between rows, beyond which a line is broken


class _FromTheStart(ConciseDateFormatter):
    """Its corner names the first tick's month. The last one's would misname all before it."""

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return super().format_ticks(values[::-1])[::-1]


def date_ticks(axis: Axis, fewest: int = 3, most: int = 8) -> None:
    locator = AutoDateLocator(minticks=fewest, maxticks=most)
    axis.set(major_locator=locator, major_formatter=_FromTheStart(locator))


def broken(rows: pd.DataFrame, unseen: float = 0.0) -> pd.DataFrame:
    """With a blank row in each long gap, so that no line is drawn across it.

    A gap within the share `unseen` of the whole period is bridged.
    """
    steps = rows[TIME].diff()
    is_gap = (steps > GAP * steps.median()) & (steps > unseen * steps.sum())
    return pd.concat([rows, (rows[TIME] - steps / 2)[is_gap].to_frame()]).sort_values(TIME)
