"""Weather normalisation (Grange et al. 2018; Vu et al. 2019): the target in average weather."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from pydantic import PositiveInt

from fieldlens.analyses.analysis import Analysis
from fieldlens.analyses.normalise import words
from fieldlens.analyses.normalise.blocks import (
    AFTER,
    BEFORE,
    FEWEST_BLOCKS,
    WEEK,
    Blocks,
    block_means,
    periods_of,
    with_ranks,
)
from fieldlens.analyses.normalise.change import change_of
from fieldlens.analyses.normalise.series import OBSERVED, WEATHER, Series
from fieldlens.analyses.normalise.trend import trend_of
from fieldlens.analyses.normalise.years import yearly_means
from fieldlens.core import Table, duration, joined
from fieldlens.data.dataset import GROUP, NO_GROUP, TIME, Dataset, local_times
from fieldlens.data.spec import listed
from fieldlens.errors import Check, UserError
from fieldlens.features.weather import TREND, Weather
from fieldlens.store.run import Run
from fieldlens.store.table_names import CONCLUSIONS, NETWORK

NOT_FITTED_SO = (
    "analysis=normalise needs a model of the weather and the time alone. Fit one with `fieldlens "
    "run analysis=normalise`, without another `features` option or a horizon."
)


@dataclass(frozen=True, kw_only=True)
class Normalise(Analysis):
    """The `analysis` keys of `analysis=normalise`."""

    suits_forecasts = False
    for_methods = (
        "The weather was averaged out of the model's predictions [@grange2018]. Where the series "
        "was long enough, its trend was estimated by the Theil-Sen slope, and a change from a "
        "given date was judged against placebo dates."
    )

    date: str | None = None  # of an intervention, on the file's own clock
    until: str | None = None  # the day on which it no longer holds
    window: str = "2W"  # weather is drawn from this far on each side of a row's time of year
    draws: PositiveInt | None = None  # for each row, where a model has no exact mean

    def __post_init__(self) -> None:
        duration(self.window, "analysis.window")
        if self.until and not self.date:
            raise UserError("analysis.until ends the period that analysis.date starts: set both.")
        if self.dates != sorted(set(self.dates)):
            raise UserError(f"analysis.until must be later than analysis.date, {self.date}.")

    @property
    def dates(self) -> list[pd.Timestamp]:
        given = {"analysis.date": self.date, "analysis.until": self.until}
        return [_date(text, key) for key, text in given.items() if text]

    def validate(self, dataset: Dataset) -> None:
        if TREND not in dataset.features or dataset.target in dataset.sources.values():
            raise UserError(NOT_FITTED_SO)
        time = local_times(dataset.context)
        if self.date and not {BEFORE, AFTER} <= set(periods_of(time, self.dates).unique()):
            raise UserError(
                f"analysis.date={self.date} needs rows before it and after it (up to any "
                f"analysis.until). The data runs from {time.min()} to {time.max()}."
            )

    def on_error(self, error: UserError) -> Check:
        return Check("not_normalised", f"The weather is not averaged out. {error}")

    def __call__(self, run: Run) -> Iterator[Table | Check]:
        if not isinstance(run.step, Weather):
            raise UserError(NOT_FITTED_SO)
        weather = listed(run.step.columns)
        reach = round(duration(self.window, "analysis.window") / WEEK)
        series = Series.of(run, weather, reach, self.draws)
        found = [it for group, own in series.by_group() for it in self._tables(own, group)]
        if series.rows[GROUP].nunique() > 1:
            found += self._tables(series.as_one(), NO_GROUP, NETWORK)
        tables = joined(found) | {"normalised": series.rows}
        sentences = words.conclusions(run, tables, weather, series.draws, self.dates)
        tables[CONCLUSIONS] = pd.DataFrame({"sentence": sentences})
        yield from (Table(name, table) for name, table in tables.items())
        yield from words.checks(run, tables, weather)

    def _tables(self, series: Series, group: str, prefix: str = "") -> Iterator[Table]:
        for name, table in tables_of(series, self.dates).items():
            yield Table(prefix + name, table.assign(**{GROUP: group})[[GROUP, *table]])


def tables_of(series: Series, dates: Sequence[pd.Timestamp]) -> dict[str, pd.DataFrame]:
    """One series' results. Those that it has too few rows for are left blank."""
    rows, period = series.rows, periods_of(series.rows[TIME], dates)
    # What the model leaves unexplained stays in: its own curve is too smooth to give an interval.
    blocks = Blocks.of(
        rows[TIME], rows[OBSERVED] - rows[WEATHER], period, rows[[WEATHER]], series.weather
    )
    shown = block_means(rows.drop(columns=GROUP), blocks.of_row).assign(period=blocks.period)
    tables = {"yearly": yearly_means(rows), "trend": _line("slope", "percent", "observed_slope")}
    if dates:
        tables["change"] = _line("change", "percent", "business_as_usual")
    if len(blocks) >= FEWEST_BLOCKS:
        # Trees credit some of a trend to weather that drifts with it, so they get a rival.
        rival = Blocks.of(rows[TIME], rows[OBSERVED], period, with_ranks(series.weather))
        trend = trend_of(blocks, rival)
        observed = trend_of(Blocks.of(rows[TIME], rows[OBSERVED], period)).slope
        percent = _percent(trend.slope, blocks.level.mean(), rows)
        tables["trend"].loc[0] = (trend.slope, trend.low, trend.high, percent, observed)
        shown = shown.assign(adjusted=trend.points, trend=trend.line)
    if sum(blocks.period == BEFORE) >= FEWEST_BLOCKS and AFTER in blocks.period:
        change = change_of(blocks)
        usual = blocks.level[blocks.period == AFTER].mean() - change.change
        percent = _percent(change.change, usual, rows)
        tables["change"].loc[0] = change.change, change.low, change.high, percent, usual
        starts = shown[TIME].to_numpy()[change.placebo_blocks]
        tables["placebos"] = pd.DataFrame({TIME: starts, "change": change.placebos})
        shown = shown.assign(business_as_usual=change.business_as_usual)
    return tables | {"trend_blocks": shown}


def _line(estimate: str, *others: str) -> pd.DataFrame:
    return pd.DataFrame(index=[0], columns=[estimate, "low", "high", *others], dtype=float)


def _percent(amount: float, level: float, rows: pd.DataFrame) -> float:
    """Blank for a target that is often negative, such as a level in decibels."""
    has_a_zero = level > 0 and rows[OBSERVED].quantile(0.05) >= 0
    return 100 * amount / level if has_a_zero else float("nan")


def _date(text: str, key: str) -> pd.Timestamp:
    date = pd.to_datetime(text, format="ISO8601", errors="coerce")
    if pd.isna(date) or date.tz:
        raise UserError(
            f"{key}: write '{text}' as a date like 2020-03-23, on the file's own clock."
        )
    return date
