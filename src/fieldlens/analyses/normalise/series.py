"""A run's rows with their normalised values, for each group and for all groups as one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.analyses.normalise.average import Averager
from fieldlens.analyses.normalise.blocks import block_width
from fieldlens.analyses.normalise.pools import Pools
from fieldlens.core import Floats, seed_for
from fieldlens.data.dataset import GROUP, TIME, local_times
from fieldlens.data.transforms import FORWARD, INVERSE, Transform
from fieldlens.learning.bounds import UNBOUNDED, Bounds
from fieldlens.learning.model import Model
from fieldlens.store.run import Run

OBSERVED, NORMALISED, WEATHER = "observed", "normalised", "weather"
OFFSET_ROUNDS = 200


@dataclass(frozen=True)
class Series:
    rows: pd.DataFrame  # TIME on the file's clock, GROUP, OBSERVED, NORMALISED and WEATHER
    weather: pd.DataFrame  # the model's columns for the weather, with gaps imputed
    draws: int = 0  # for each row, if the mean was sampled

    @classmethod
    def of(cls, run: Run, weather: Sequence[str], reach: int, draws: int | None) -> Self:
        parts = [_of_stored(run, name, weather, reach, draws) for name in run.predictors]
        rows = pd.concat([part.rows for part in parts]).sort_values([GROUP, TIME])
        columns = pd.concat([part.weather for part in parts]).loc[rows.index].fillna(0)
        return cls(rows, columns, min((part.draws for part in parts if part.draws), default=0))

    def by_group(self) -> Iterator[tuple[str, "Series"]]:
        for group, rows in self.rows.groupby(GROUP, observed=True):
            yield str(group), Series(rows, self.weather.loc[rows.index])

    def as_one(self) -> "Series":
        """All groups at their common level, so that one that opens or closes makes no trend."""
        rows, time = self.rows, self.rows[TIME]
        block = (time - time.min()) // block_width(time.max() - time.min())
        levels = (rows[OBSERVED] - rows[WEATHER]).groupby([block, rows[GROUP]]).mean().unstack()
        table, offsets = levels.to_numpy(), np.zeros(levels.shape[1])
        for _ in range(OFFSET_ROUNDS):  # a level for each block and one for each group, in turn
            offsets = np.nanmean(table - np.nanmean(table - offsets, axis=1)[:, None], axis=0)
        own = (offsets - offsets.mean())[levels.columns.get_indexer(rows[GROUP])]
        moved = {name: rows[name] - own for name in (OBSERVED, NORMALISED)}
        return Series(rows.assign(**moved), self.weather)


def _of_stored(
    run: Run, name: str, weather: Sequence[str], reach: int, draws: int | None
) -> Series:
    context, predictor = run.context[run.model_of(run.context[GROUP]) == name], run.predictors[name]
    inputs, predictor = run.rows.loc[context.index], predictor.earlier or predictor
    values, observed = predictor.values(inputs), inputs[run.target].to_numpy()
    averager = Averager(weather, Pools.of(context, reach), draws, seed_for(run.settings.seed, name))
    return normalised_by(predictor.model, values, observed, context, averager, predictor.bounds)


def normalised_by(
    model: Model,
    values: Floats,
    observed: Floats,
    context: pd.DataFrame,
    averager: Averager,
    bounds: Bounds = UNBOUNDED,
) -> Series:
    """The series of one model's rows.

    The part due to weather is the mirror image of the normalised value: the row keeps its weather,
    and its time is averaged out. The prediction less the normalised value would be biased towards
    no effect where weather drifts, since a model cannot say how one year would be in another's.
    """
    layout, pools = model.layout, averager.pools
    others = [name for name in layout.features if name not in averager.drawn]
    averaged, mirrored = averager(model, values), replace(averager, drawn=others)(model, values)
    normalised, by_weather = (
        bounds.clip(_in_target_units(each.output, observed, pools, model.transform))
        for each in (averaged, mirrored)
    )
    rows = {TIME: local_times(context), GROUP: context[GROUP], OBSERVED: observed}
    rows |= {NORMALISED: normalised, WEATHER: by_weather - pools.mean(by_weather)}
    is_weather = np.isin(layout.features, list(averager.drawn))[layout.owners]
    columns = layout.frame(values).loc[:, is_weather].set_axis(context.index)
    return Series(pd.DataFrame(rows), columns, averaged.draws)


def _in_target_units(
    output: Floats, observed: Floats, pools: Pools, transform: Transform
) -> Floats:
    """A mean of logarithms is too low a mean, so it is scaled to each pool's observed mean."""
    if transform == "none":
        return output
    forward, inverse = FORWARD[transform], INVERSE[transform]
    return inverse(output + forward(pools.mean(observed)) - forward(pools.mean(inverse(output))))
