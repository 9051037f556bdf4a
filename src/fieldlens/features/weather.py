"""The features of weather normalisation: the weather and the time, and nothing else."""

import re
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from fieldlens.data.dataset import TIME, Dataset, local_times
from fieldlens.data.roles import column_named
from fieldlens.data.spec import CalendarPart, listed
from fieldlens.data.times import calendar_part
from fieldlens.errors import Doubt, UnclearFileError, UserError
from fieldlens.features.step import Step
from fieldlens.tables.cells import has_word

TREND = "time_trend"  # days since `origin`
CYCLES: tuple[CalendarPart, ...] = ("dayofyear", "weekday", "hour")
# Names only make a suggestion, which the user must confirm.
_WEATHER_WORD = re.compile(
    r"\w*(temp|wind|humid|press|rain|precip|dew|cloud|snow|radia|solar|feucht|druck)\w*"
    r"|hum|bar|dp|airt|t|t2m|ta|tair|tm(in|ax|ean)|rh|ah|ws|wspm?|wspd|wd|wdir|[uv]10|pres|m?slp?|sp|bp|baro\w*"
    r"|prcp|tp|p?blh|ssrd?|ghi|tcc|vis(ibility)?|gusts?"
)


@dataclass(frozen=True, kw_only=True)
class Weather(Step):
    """Other pollutants are left out: they share the target's trend, and would explain it away."""

    for_methods = "The features were limited to the weather and to terms for the time."

    columns: list[str] | None = None
    origin: str | None = None  # by default, the first row's day
    cycles: list[CalendarPart] | None = None  # by default, those of CYCLES that vary

    def pinned(self, dataset: Dataset) -> Self:
        dataset.require(TIME, "Weather normalisation")
        if not self.columns:
            raise _unset(dataset)
        columns = [column_named(name, dataset.table, "weather") for name in listed(self.columns)]
        for name in columns:
            if name in (dataset.target, dataset.group_feature, *dataset.recipe.time):
                raise UserError(f"dataset.weather: '{name}' is the target, the group or the time.")
        time = local_times(dataset.context)
        varying = [part for part in CYCLES if calendar_part(time, part).nunique() > 1]
        return replace(
            self,
            columns=list(dict.fromkeys(columns)),
            origin=self.origin or f"{time.min():%Y-%m-%d}",
            cycles=varying if self.cycles is None else self.cycles,
        )

    def derive(self, dataset: Dataset) -> Dataset:
        dataset.require(TIME, "Weather normalisation")
        time = local_times(dataset.context)
        terms = {TREND: (time - pd.Timestamp(str(self.origin))) / pd.Timedelta(days=1)}
        terms |= {f"time_{part}": calendar_part(time, part) for part in self.cycles or ()}
        sources = dict.fromkeys(terms, dataset.recipe.time[0])
        weather = replace(dataset, features=tuple(listed(self.columns)))
        return weather.with_features(pd.DataFrame(terms), sources)


def _unset(dataset: Dataset) -> UserError:
    measured = [name for name in dataset.features if name not in dataset.sources]
    likely = [it for it in measured if it in dataset.circular or has_word(it, _WEATHER_WORD)]
    message = (
        "Weather normalisation needs dataset.weather: the columns to average out, such as wind and "
        f"temperature, and no other pollutant. The columns are: {', '.join(measured[:50])}. "
        "Weather in another file can be added with dataset.join."
    )
    return UnclearFileError(Doubt(message, {"dataset.weather": likely} if likely else {}))
