"""Forecasts from new rows. The rows are a history, and one forecast is issued at each of them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.analyses.unmeasured import blanked
from fieldlens.core import Span
from fieldlens.data.dataset import GROUP, ISSUED, TIME, UTC_OFFSET, Dataset, local_times
from fieldlens.data.new_rows import Shift
from fieldlens.data.rows import meets
from fieldlens.data.shape import Shape
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import Check, UserError
from fieldlens.features.forecast import Forecast
from fieldlens.features.forecast.history import Readings
from fieldlens.features.forecast.pace import DAY, HOUR
from fieldlens.features.lags import LEAST_NETWORK_SHARE
from fieldlens.features.timeline import moved
from fieldlens.tables.cells import among
from fieldlens.tables.values.zones import to_utc


@dataclass(frozen=True)
class IssuedForecasts:
    forecasts: Dataset  # one for each row of the history, with its valid time as its time
    lacks_history: pd.Series
    is_blank: pd.Series
    checks: list[Check]

    @classmethod
    def of(cls, forecast: Forecast, history: Dataset, rejoined: Callable[[Shift], Dataset]) -> Self:
        """`rejoined` reads the rows again, with their joined tables matched at other times."""
        history.require(TIME, "A forecast")
        ahead = partial(_valid_context, forecast, zone=history.recipe.notation.timezone)
        later, valid = None, ahead(history.context)
        joins = Shape.of(history.recipe).joins
        if any(join.time and among(join.columns.values(), forecast.known) for join in joins):
            with suppress(UserError):  # the rows may bring these columns themselves
                later = rejoined(ahead).table
        outlook = forecast.outlook(history, history.context[TIME], valid[TIME])
        forecasts = forecast.forecasts(history, outlook, valid, later)
        target = Readings(outlook.history, history.table[history.target].to_numpy())
        no_target = forecasts.context[ISSUED].isna()
        no_known = forecasts.table[forecast.known].isna().all(axis=1) & bool(forecast.known)
        reasons = {
            f"no value of '{history.target}' had been measured by their time": no_target,
            f"{', '.join(forecast.known)} (dataset.known) is missing {forecast.horizon} later. Add "
            "rows of the coming times with those values, or join a file that has them": no_known,
        }
        checks = [
            Check("rows_left_blank", f"{rows.sum():,} forecasts are left blank, as {reason}.")
            for reason, rows in reasons.items()
            if rows.any()
        ]
        lacks_history = pd.Series(outlook.lacks_history(target), valid.index)
        if lacks_history.all():
            checks.append(_short_history(history.target, outlook.memory))
        lacks_history |= history.context[GROUP].nunique() < LEAST_NETWORK_SHARE * forecast.groups
        return cls(forecasts, lacks_history, no_target | no_known, checks)

    def completed(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """With `valid_time`, on the rows' own clock, and without the forecasts left blank."""
        rows = predictions.index
        predictions = blanked(predictions, self.is_blank.loc[rows])
        predictions.insert(0, "valid_time", local_times(self.forecasts.context).loc[rows].array)
        lacks = self.lacks_history.loc[rows].to_numpy()
        return predictions.assign(lacks_history=lacks | predictions.get("lacks_history", False))


def _short_history(target: str, memory: Span) -> Check:
    return Check(
        "short_history",
        f"The model looks back {memory}, and no row has values of '{target}' from that "
        "long before. These forecasts are poorer than the run's: give a longer history.",
    )


def without_unwanted(history: Dataset, given: pd.DataFrame, spec: DatasetSpec) -> Dataset:
    """With gaps in the rows that `dataset.where` kept out of the model's own history.

    A condition on the time, or one that no new row meets, only chose the rows to fit.
    """
    recipe, table = history.recipe, history.table.copy()
    labels = {*recipe.time, *recipe.group, *recipe.calendar}
    kept = [*labels, *among(table, listed(spec.known))]
    for condition in spec.where:
        if not among(labels, condition[:1]):
            with suppress(UserError):
                if (is_wanted := meets(given, [condition])).any():
                    table.loc[~is_wanted, table.columns.difference(kept)] = np.nan
    return replace(history, table=table)


def _valid_context(forecast: Forecast, context: pd.DataFrame, zone: str | None) -> pd.DataFrame:
    """Days and months follow the rows' clock. With no zone, it keeps its offset from UTC."""
    step, ahead, local = forecast.pace.length("step"), forecast.ahead, local_times(context)
    later = moved(local, ahead, 1)
    if step.months and local.dropna().dt.is_month_end.all():
        later += pd.offsets.MonthEnd(0)
    time = context[TIME] + (later - local)
    if not zone:
        return context.assign(**{TIME: time})
    if step.length >= DAY.length:
        time = to_utc(later, zone, np.ones(len(later), dtype=bool)).fillna(time)
    later = time.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
    return context.assign(**{TIME: time, UTC_OFFSET: (later - time) / HOUR.length})
