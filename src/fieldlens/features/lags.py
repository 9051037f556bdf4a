"""Features from each row's past and from other stations, found by timestamp."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers, duration
from fieldlens.data.dataset import GROUP, TIME, Dataset
from fieldlens.data.recipe import Recipe
from fieldlens.errors import UserError, match_name
from fieldlens.features.step import Step

ABSENT = -1
LEAST_NETWORK_SHARE = 0.75

Derived = Iterator[tuple[str, str, Floats]]  # the source column, the name's suffix, the values


@dataclass(frozen=True)
class _Timeline:
    """The rows that have a time, in order of time within each group."""

    context: pd.DataFrame

    @cached_property
    def series(self) -> list[pd.Series]:
        """For each group, its rows' positions, indexed by time."""
        rows = self.context[[GROUP, TIME]].reset_index(drop=True).dropna().sort_values(TIME)
        if len(repeated := rows[rows.duplicated()]):
            group, time = repeated.iloc[0]
            raise UserError(
                f"Lags need one row for each group and time, but {len(repeated)} rows repeat one "
                f"(the first: '{group}' at {time}). Merge them with dataset.aggregate=mean, or "
                "name the column that tells them apart in dataset.group."
            )
        groups = rows.groupby(GROUP, observed=True)[TIME]
        return [pd.Series(times.index, pd.DatetimeIndex(times)) for _, times in groups]

    def earlier(self, lag: pd.Timedelta) -> Integers:
        """For each row, the position of its group's row exactly `lag` before, or ABSENT."""
        found = np.full(len(self.context), ABSENT)
        for positions in self.series:
            found[positions] = positions.reindex(positions.index - lag, fill_value=ABSENT)
        return found

    def trailing_mean(self, values: Floats, window: pd.Timedelta) -> Floats:
        """Rows × columns: the mean over the window that ends with the row itself."""
        means = np.full(values.shape, np.nan)
        for positions in self.series:
            means[positions] = (
                pd.DataFrame(values[positions], positions.index).rolling(window).mean()
            )
        # A running sum's last bits depend on where the table starts; a tree would notice.
        return means.round(9)


def _measured_predictors(dataset: Dataset) -> list[str]:
    """The numeric features that are neither a part of the time nor a coordinate."""
    return [
        column.name
        for column in Recipe.from_json(dataset.recipe).columns
        if column.name in dataset.features
        and column.kind == "number"
        and not {"time", "coordinate"} & set(column.roles)
    ]


@dataclass(frozen=True, kw_only=True)
class Lags(Step):
    columns: list[str] | None = None  # by default every measured predictor
    lags: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if pd.Timedelta(0) in self._durations(self.lags, "features.lags").values():
            raise UserError("features.lags: a lag must be longer than zero.")

    @staticmethod
    def _durations(texts: list[str], key: str) -> dict[str, pd.Timedelta]:
        return {text: duration(text, key) for text in texts}

    def pinned(self, dataset: Dataset) -> Self:
        dataset.require(TIME, f"features={type(self).__name__.lower()}")
        table = dataset.table
        if self.columns is None:
            columns = _measured_predictors(dataset)
        else:
            columns = [match_name(name, table, "features.columns") for name in self.columns]
        if text := [name for name in columns if table[name].dtype != float]:
            raise UserError(f"features.columns: '{text[0]}' is not numeric, so cannot be lagged.")
        timeline = _Timeline(dataset.context)
        asked = self._durations(self.lags, "features.lags")
        # Daily data has no row an hour before another: such a lag would be an empty column.
        lags = [text for text, lag in asked.items() if (timeline.earlier(lag) != ABSENT).any()]
        if asked and not lags:
            step = timeline.series[0].index.diff().median()
            raise UserError(
                f"No row has another exactly {', '.join(self.lags)} before it: rows are typically "
                f"{step} apart. Set features.lags to multiples of that."
            )
        return replace(self, columns=columns, lags=lags)

    def derive(self, dataset: Dataset) -> Dataset:
        dataset.require(TIME, "A lag")
        if absent := [name for name in self.columns or () if name not in dataset.table]:
            raise UserError(f"The model uses lags of '{absent[0]}', so the rows need that column.")
        derived, sources = {}, {}
        for source, suffix, values in self._derived(dataset, _Timeline(dataset.context)):
            derived[f"{source}_{suffix}"], sources[f"{source}_{suffix}"] = values, source
        units = {name: dataset.units[of] for name, of in sources.items() if of in dataset.units}
        dataset = replace(dataset, units={**dataset.units, **units})
        return dataset.with_features(pd.DataFrame(derived, dataset.table.index), sources)

    def _derived(self, dataset: Dataset, timeline: _Timeline) -> Derived:
        for text, lag in self._durations(self.lags, "features.lags").items():
            earlier = timeline.earlier(lag)
            for name in self.columns or ():
                values = dataset.table[name].to_numpy()
                yield name, f"lag{text}", np.where(earlier == ABSENT, np.nan, values[earlier])

    def lacks_history(self, dataset: Dataset) -> np.ndarray:
        timeline = _Timeline(dataset.context)
        lacks = np.zeros(len(dataset.table), dtype=bool)
        for lag in self._durations(self.lags, "features.lags").values():
            lacks |= timeline.earlier(lag) == ABSENT
        return lacks


@dataclass(frozen=True, kw_only=True)
class Nowcast(Lags):
    """Lags, trailing means and means over all groups. Nothing of the target or the future."""

    windows: list[str] = field(default_factory=list)
    stations: int | None = None  # in a usual network mean; by default, as in the data

    def pinned(self, dataset: Dataset) -> Self:
        step = super().pinned(dataset)
        if dataset.target in (step.columns or ()):
            raise UserError(
                f"features=nowcast uses no value of the target: take '{dataset.target}' out of "
                "features.columns, or use features=lags."
            )
        return replace(step, stations=self.stations or int(_stations_present(dataset).median()))

    def _derived(self, dataset: Dataset, timeline: _Timeline) -> Derived:
        yield from super()._derived(dataset, timeline)
        measured = dataset.table[self.columns]
        for text, window in self._durations(self.windows, "features.windows").items():
            means = timeline.trailing_mean(measured.to_numpy(), window)
            yield from ((name, f"mean{text}", means[:, at]) for at, name in enumerate(measured))
        network = measured.groupby(dataset.context[TIME]).transform("mean").round(9)
        yield from ((name, "network", network[name].to_numpy()) for name in measured)

    def lacks_history(self, dataset: Dataset) -> np.ndarray:
        time = dataset.context[TIME]
        elapsed = time - time.groupby(dataset.context[GROUP], observed=True).transform("min")
        windows = self._durations(self.windows, "features.windows").values()
        is_early = elapsed < max(windows, default=pd.Timedelta(0))
        is_sparse = _stations_present(dataset) < LEAST_NETWORK_SHARE * (self.stations or 0)
        return super().lacks_history(dataset) | (is_early | is_sparse).to_numpy()


def _stations_present(dataset: Dataset) -> pd.Series:
    return dataset.context.groupby(TIME)[GROUP].transform("size")
