"""Which features a forecast gets. The earlier half of the rows decides, and not the test period."""

import pandas as pd

from fieldlens.core import span
from fieldlens.data.columns.directions import speed_among
from fieldlens.data.dataset import GROUP, TIME, Dataset
from fieldlens.data.roles import column_named
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import UserError
from fieldlens.features.forecast import Forecast
from fieldlens.features.forecast.pace import Pace

LEAST_EARLY_ROWS = 10
MOST_FOLLOWED = 30  # predictors; of more, each gives its last value alone
MOST_STATIONS = 20  # that give a feature each


def choose(horizon: str, dataset: Dataset, spec: DatasetSpec) -> Forecast:
    time = dataset.require(TIME, f"horizon={horizon}")
    # The target's monitor may start later than the other columns, or report at a slower pace.
    is_measured = dataset.table[dataset.target].notna()
    is_early = time <= time.median()
    if (is_early & is_measured).sum() < LEAST_EARLY_ROWS:
        is_early = time <= time[is_measured].median()
    early = dataset.take(is_early.to_numpy())
    pace = Pace.of(dataset.context[is_early & is_measured])
    _refuse_misfit(horizon, pace, time)
    recipe = dataset.recipe
    known = _known(dataset, spec)
    measured = [name for name in recipe.measured if name not in known]
    values = early.table[measured].select_dtypes("number")
    by_group = values.groupby(early.context[GROUP], observed=True)
    varying = list(values.columns[(by_group.max() > by_group.min()).any()])
    varying = varying if len(varying) <= MOST_FOLLOWED else []
    followed = [name for name in varying if name not in dataset.circular]
    others = {*known, *varying, *recipe.calendar, *recipe.time}
    groups = sorted(early.context[GROUP].unique())
    return Forecast(
        horizon=horizon,
        pace=pace,
        calendar=[part for part in pace.calendar() if part in spec.calendar],
        known=known,
        followed=followed,
        held=[name for name in dataset.features if name not in others],
        vectors={name: speed_among(values[followed]) for name in varying if name not in followed},
        groups=len(groups),
        stations=groups if 1 < len(groups) <= MOST_STATIONS else [],
    )


def _refuse_misfit(horizon: str, pace: Pace, time: pd.Series) -> None:
    ahead, step = span(horizon, "horizon"), pace.length("step")
    if not ahead.length:
        raise UserError("horizon must be longer than zero, such as horizon=1h.")
    if step.months and not ahead.months:
        raise UserError(f"The rows are {pace.step} apart: count the horizon in months, as in 1M.")
    if pace.keeps_a_beat and ahead.length < step.length:
        raise UserError(
            f"horizon={horizon} is shorter than the step between rows. Set horizon={pace.step} or "
            "more."
        )
    if 2 * ahead.length >= (whole := time.max() - time.min()):
        raise UserError(
            f"horizon={horizon} is too far for rows that span {whole.to_pytimedelta()}: training "
            "rows start one horizon after the first, and end one before the test period."
        )


def _known(dataset: Dataset, spec: DatasetSpec) -> list[str]:
    recipe = dataset.recipe
    why_not = {column.name: column.left_out for column in recipe.columns}
    known = [column_named(name, why_not, "known") for name in listed(spec.known)]
    dates = {*recipe.time, *(column for column, _ in recipe.calendar.values())}
    known = [name for name in dict.fromkeys(known) if name not in (*dates, *recipe.group)]
    if dataset.target in known:
        raise UserError(f"dataset.known cannot list the target '{dataset.target}'.")
    if unused := [name for name in known if name not in dataset.features]:
        raise UserError(
            f"dataset.known lists '{unused[0]}', which is no feature ({why_not[unused[0]]}). List "
            "it in dataset.features too."
        )
    return known
