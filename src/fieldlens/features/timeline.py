"""Finding each row's past by timestamp, when stamps may be late and steps uneven."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fieldlens.core import Integers, Span
from fieldlens.data.dataset import GROUP, TIME, local_times
from fieldlens.errors import UserError

ABSENT = -1
EXACT = pd.Timedelta(0)


def moved(moments: pd.Series, length: Span, count: int) -> pd.Series:
    """`count` lengths later, or earlier if it is negative."""
    if length.months:
        return moments + pd.DateOffset(months=count * length.months)
    return moments + (count * length.length).round("us").as_unit("us")


@dataclass(frozen=True)
class Timeline:
    """The rows that have a time, in order of time within each group."""

    context: pd.DataFrame
    tolerance: pd.Timedelta = EXACT  # a reading stands for moments less than this from its stamp

    @cached_property
    def series(self) -> list[pd.Series]:
        """For each group, its rows' positions, indexed by time."""
        rows = self.context[[GROUP, TIME]].reset_index(drop=True).dropna().sort_values(TIME)
        if len(repeated := rows[rows.duplicated()]):
            group, time = repeated[GROUP].iloc[0], local_times(self.context).iloc[repeated.index[0]]
            raise UserError(
                f"Lags need one row for each group and time, but {len(repeated)} rows repeat one "
                f"(the first: '{group}' at {time}). Merge them with dataset.aggregate=mean, or "
                "name the column that tells them apart in dataset.group."
            )
        groups = rows.groupby(GROUP, observed=True)[TIME]
        return [pd.Series(times.index, pd.DatetimeIndex(times)) for _, times in groups]

    @cached_property
    def steps(self) -> pd.Series:
        """The times from each row to the next of its group."""
        return pd.concat([each.index.to_series().diff().dropna() for each in self.series])

    @cached_property
    def step(self) -> pd.Timedelta:
        return self.steps.quantile(0.5, interpolation="lower")

    @property
    def keeps_a_beat(self) -> bool:
        """Whether most readings come a whole number of steps after the one before."""
        beats = self.steps / self.step
        return bool(((beats - beats.round().clip(lower=1)).abs() < 0.2).mean() >= 0.8)

    def usual_tolerance(self) -> pd.Timedelta:
        """Half a step if readings keep a beat, so that a gap stays a gap; else a long step."""
        if self.steps.empty:
            return EXACT
        return self.step / 2 if self.keeps_a_beat else self.steps.quantile(0.9)

    def moments_before(self, lag: Span) -> np.ndarray:
        local = local_times(self.context)  # on whose calendar months are counted
        return (self.context[TIME] + (moved(local, lag, -1) - local)).to_numpy()

    def earlier(self, lag: Span) -> Integers:
        """For each row, the position of its group's reading nearest to `lag` before, or ABSENT.

        The reading misses that moment by less than half the lag, so it always precedes the row.
        """
        found, moments = np.full(len(self.context), ABSENT), self.moments_before(lag)
        tolerance = min(self.tolerance, lag.length / 2).to_timedelta64()
        for series in self.series:
            positions, times = series.to_numpy(), series.index.to_numpy()
            wanted = moments[positions]
            after = np.searchsorted(times, wanted).clip(max=len(times) - 1)
            before = (after - 1).clip(min=0)
            nearest = np.where(wanted - times[before] <= times[after] - wanted, before, after)
            miss = np.abs(times[nearest] - wanted)
            is_near = (miss < tolerance) | (times[nearest] == wanted)
            found[positions] = np.where(is_near, positions[nearest], ABSENT)
        return found

    def reach(self, window: Span) -> pd.Timedelta:
        """A little less than the window, so that a late stamp brings no extra reading into it."""
        return window.length - min(self.tolerance / 2, window.length / 10)

    def trailing_mean(self, values: pd.DataFrame, window: Span) -> pd.DataFrame:
        """The mean over the window that ends with the row itself."""
        means, reach = np.full(values.shape, np.nan), self.reach(window)
        for positions in self.series:
            means[positions] = (
                values.iloc[positions].set_axis(positions.index).rolling(reach).mean()
            )
        return _steady(pd.DataFrame(means, values.index, values.columns))

    def network_total(self, values: pd.DataFrame) -> pd.DataFrame:
        """For each row, the sum over all groups' readings of the step that ends with it."""
        time = self.context[TIME]
        totals = values.groupby(time).sum()
        if self.tolerance and len(self.series) > 1:
            totals = totals.rolling(2 * self.tolerance).sum()
        return totals.reindex(time).set_axis(values.index)

    def network_mean(self, values: pd.DataFrame) -> pd.DataFrame:
        return _steady(self.network_total(values) / self.network_total(values.notna()))


def _steady(means: pd.DataFrame) -> pd.DataFrame:
    """Without the last bits, which depend on where a running sum starts; a tree would notice.

    Nine decimals are kept, and more for a column of numbers below 1.
    """
    largest = means.abs().max().fillna(1).replace(0, 1).clip(upper=1)
    unit = 10 ** np.floor(np.log10(largest))
    return (means / unit).round(9) * unit
