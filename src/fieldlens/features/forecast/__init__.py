"""Forecasts: each row's features become what was known a horizon before the row's time.

A row's own time is its *valid time*, and the moment a horizon earlier its *issue time*. The stage
follows the features step, whose columns count as measurements of their row. It learns nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Span, span
from fieldlens.data.dataset import GROUP, ISSUED, TIME, UTC_OFFSET, Dataset, local_times
from fieldlens.data.times import calendar_part
from fieldlens.errors import UserError
from fieldlens.features import directions
from fieldlens.features.forecast.columns import Features, Outlook
from fieldlens.features.forecast.history import NONE, History, Readings
from fieldlens.features.forecast.pace import Pace
from fieldlens.features.timeline import moved

_MOST_REPEATS = 0.1  # of the rows: a clock change or overlapping files explain a few
_TIME_OR_PLACE = re.compile(r"\d[.,:/-]\d")

Column = tuple[str, str, Floats | pd.Series]  # a feature's name, its source column, its values


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Every choice that depends on the data, written out. `choose` makes it; a run stores it."""

    horizon: str
    pace: Pace
    calendar: list[str] = field(default_factory=list)  # parts of the valid time
    known: list[str] = field(default_factory=list)  # columns taken at the valid time
    followed: list[str] = field(default_factory=list)  # by their last value and its changes
    held: list[str] = field(default_factory=list)  # by their last value alone
    vectors: dict[str, str | None] = field(default_factory=dict)  # direction -> its speed
    groups: int = 1  # that the network has
    stations: list[str] = field(default_factory=list)  # whose targets are features, if few

    @property
    def ahead(self) -> Span:
        return span(self.horizon, "horizon")

    def baselines(self, target: str) -> dict[str, str]:
        """The columns of the derived table that forecast with no model."""
        names = {"persistence": f"{target}_last", "seasonal": f"{target}_seasonal"}
        return names if self.pace.cycles(self.ahead) else {"persistence": names["persistence"]}

    def derive(self, dataset: Dataset) -> Dataset:
        """The same rows, each as a forecast of its own time."""
        issued = moved(dataset.context[TIME], self.ahead, -1)
        return self.forecasts(dataset, self.outlook(dataset, issued, dataset.context[TIME]))

    def outlook(self, history: Dataset, issued: pd.Series, valid: pd.Series) -> Outlook:
        needed = [history.target, *self.known, *self.followed, *self.held]
        if absent := [name for name in needed if name not in history.table]:
            raise UserError(
                f"The forecast starts from '{absent[0]}', so the rows need that column."
            )
        _refuse_repeated_times(history)
        past = History(history.context)
        return Outlook(past, issued, valid, self.ahead, self.pace, self.groups > 1)

    def forecasts(
        self,
        history: Dataset,
        outlook: Outlook,
        valid: pd.DataFrame | None = None,
        later: pd.DataFrame | None = None,
    ) -> Dataset:
        """A forecast for each row. One with no earlier value of the target gets no issue time.

        For forecasts beyond the history, `valid` is their context, and `later` has known columns
        at their valid times.
        """
        context = history.context if valid is None else valid
        table = history.recipe.without_rejected(history.table)
        target = Readings(outlook.history, table[history.target].to_numpy())
        columns = [
            *self._of_target(history, target, outlook),
            *self._of_predictors(table, outlook),
            *self._of_known(table, outlook, history.circular, later),
        ]
        sources = {name: source for name, source, _ in columns}
        derived = {name: values for name, _, values in columns}
        for part in self.calendar:
            derived[f"valid_{part}"] = calendar_part(local_times(context), part)
            sources[f"valid_{part}"] = history.recipe.time[0]
        if seasonal := self.baselines(history.target).get("seasonal"):
            table = history.table.assign(**{seasonal: outlook.seasonal(target)})
            history = replace(history, table=table)
        has_history = target.latest_rows(outlook.now) != NONE
        context = self._placed(history, context, outlook)
        forecasts = replace(
            history,
            context=context.assign(**{ISSUED: outlook.issued.where(has_history)}),
            features=(),
            units={**history.units, **self._units(history, sources)},
        ).with_features(pd.DataFrame(derived, table.index), sources)
        held = [f"{name}_last" for name in history.circular if name in self.held]
        return replace(forecasts, circular=(*history.circular, *held))

    def _units(self, history: Dataset, sources: dict[str, str]) -> dict[str, str]:
        """A direction's parts are in the unit of its speed, and a gap is in steps."""
        units = dict(history.units)
        units |= {name: units.get(speed or "", "") for name, speed in self.vectors.items()}
        measures = (f"{history.target}_gap", *(f"valid_{part}" for part in self.calendar))
        return {
            name: units[of]
            for name, of in sources.items()
            if units.get(of) and name not in measures
        }

    def _of_target(self, history: Dataset, target: Readings, outlook: Outlook) -> Iterator[Column]:
        # A feature's name may be shared where a time or a place may not.
        stations = {
            f"group{at}" if _TIME_OR_PLACE.search(name) else name: history.context[GROUP] == name
            for at, name in enumerate(self.stations, start=1)
        }
        yield from _named(history.target, history.target, outlook.of_target(target))
        yield from _named(history.target, history.target, outlook.of_stations(target, stations))

    def _of_predictors(self, table: pd.DataFrame, outlook: Outlook) -> Iterator[Column]:
        for name in self.held:
            rows = _readings(outlook, table[name]).latest_rows(outlook.now)
            yield f"{name}_last", name, _at(table[name], rows)
        for name in self.followed:
            yield from _named(name, name, outlook.of_predictor(_readings(outlook, table[name])))
        for name, speed in self.vectors.items():
            size = table[speed].to_numpy() if speed else 1.0
            parts = directions.on_circle(table[name].to_numpy())
            for axis, part in zip(("east", "north"), parts, strict=True):
                readings = Readings(outlook.history, np.where(size == 0, 0, size * part.round(9)))
                yield from _named(f"{name}_{axis}", name, outlook.of_predictor(readings))

    def _of_known(
        self,
        table: pd.DataFrame,
        outlook: Outlook,
        circular: tuple[str, ...],
        later: pd.DataFrame | None,
    ) -> Iterator[Column]:
        for name in self.known:
            readings = _readings(outlook, table[name])
            values = _at(table[name], outlook.at_valid_time(readings))
            if later is not None and name in later:
                values = values.fillna(later[name])
            yield name, name, values
            if values.dtype.kind == "f" and name not in circular:
                yield f"{name}_vs_last", name, (values - readings.latest(outlook.now)).fillna(0)

    def _placed(self, history: Dataset, context: pd.DataFrame, outlook: Outlook) -> pd.DataFrame:
        """A moving sensor's place is that at the issue time, unless its route is known."""
        every_row = Readings(outlook.history, np.zeros(len(context)))
        is_known = set(history.recipe.coordinates) <= set(self.known)
        rows = outlook.at_valid_time(every_row) if is_known else every_row.latest_rows(outlook.now)
        rows = np.where(rows == NONE, np.arange(len(rows)), rows)
        places = context.columns.difference([GROUP, TIME, UTC_OFFSET])
        return context.assign(**{name: _at(history.context[name], rows) for name in places})


def _named(prefix: str, source: str, features: Features) -> Iterator[Column]:
    return ((f"{prefix}_{suffix}", source, values) for suffix, values in features)


def _readings(outlook: Outlook, column: pd.Series) -> Readings:
    """The column's readings. For text, they only tell which rows have a value."""
    is_number = column.dtype.kind == "f"
    values = column.to_numpy() if is_number else np.where(column.isna(), np.nan, 0)
    return Readings(outlook.history, values)


def _at(column: pd.Series, rows: np.ndarray) -> pd.Series:
    return column.iloc[rows].set_axis(column.index).where(rows != NONE)


def _refuse_repeated_times(history: Dataset) -> None:
    measured = history.context[[GROUP, TIME]][history.table[history.target].notna()].dropna()
    if (repeats := measured.duplicated()).mean() > _MOST_REPEATS:
        raise UserError(
            f"A forecast needs one row for each group and time, but {repeats.sum():,} rows repeat "
            "one. Name the column that tells the series apart in dataset.group, or merge the rows "
            "with dataset.aggregate=mean."
        )
