"""The Theil-Sen trend of a series of blocks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fieldlens.analyses.normalise.blocks import Blocks
from fieldlens.analyses.normalise.noise import Noise
from fieldlens.core import Floats

# Its standard error over that of least squares, for Normal scatter. Heavy tails lower it.
THEIL_SEN_ERROR = np.sqrt(np.pi / 3)


@dataclass(frozen=True)
class Trend:
    """In the target's units a year."""

    slope: float
    low: float
    high: float
    points: Floats  # for each block, its level without the season
    line: Floats  # through the points, with a level for each period


def trend_of(blocks: Blocks, *rivals: Blocks) -> Trend:
    """`rivals` are the same blocks with the weather taken out in other ways.

    The interval reaches as far beyond their slopes as beyond its own.
    """
    level, *others = (it.without_terms() for it in (blocks, *rivals))
    design = blocks.design(blocks.period, one_slope=True)
    noise = Noise.about(design, blocks.level, blocks.years)
    margin = THEIL_SEN_ERROR * noise.margin(np.linalg.pinv(design)[0])
    slope, *_ = slopes = [_slope(blocks, it) for it in (level, *others)]
    offsets = pd.Series(level - slope * blocks.years).groupby(blocks.period).transform("mean")
    line = offsets.to_numpy() + slope * blocks.years
    return Trend(slope, min(slopes) - margin, max(slopes) + margin, level, line)


def _slope(blocks: Blocks, level: Floats) -> float:
    """The median slope between two blocks of one period, so that a step is no part of it."""
    first, second = np.nonzero(np.triu(blocks.period[:, None] == blocks.period, 1))
    rises, runs = level[second] - level[first], blocks.years[second] - blocks.years[first]
    return float(np.median(rises / runs))
