"""How often the rows come, and the lengths of time that follow from that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fieldlens.core import Span, span
from fieldlens.data.dataset import GROUP, TIME, UTC_OFFSET
from fieldlens.errors import UserError
from fieldlens.features.timeline import Timeline

HOUR, DAY, WEEK, YEAR = (span(text, "") for text in ("1h", "1D", "7D", "1Y"))
_USUAL_STEPS = [
    span(f"{count}{unit}", "")
    for unit, counts in {
        "s": (1, 2, 5, 10, 15, 20, 30),
        "min": (1, 2, 5, 10, 15, 20, 30),
        "h": (1, 2, 3, 4, 6, 8, 12),
        "D": (1, 2, 3, 7, 14),
        "M": (1, 2, 3, 4, 6, 12),
    }.items()
    for count in counts
]
_ROUNDING = 0.05  # of a step
_MOST_SLACK = 0.25  # of a step


@dataclass(frozen=True)
class Pace:
    """How often the rows come. Lengths of time are text, such as 1h, so that a run can store it."""

    step: str
    reach: str  # a reading that is this old is no longer current
    slack: str  # a stamp this late still counts as on time
    keeps_a_beat: bool
    days: float  # that the rows span

    @classmethod
    def of(cls, context: pd.DataFrame) -> Self:
        timeline = Timeline(context.drop_duplicates([GROUP, TIME]))
        if (steps := timeline.steps).empty:
            raise UserError(
                "A forecast needs a series, but hardly any group has two measured rows. Set "
                "dataset.group to the column that names each station, or leave it unset."
            )
        median = timeline.step
        step = min(_USUAL_STEPS, key=lambda usual: abs(usual.length - median))
        if timeline.keeps_a_beat:
            step = Span(median) if abs(step.length - median) > _ROUNDING * median else step
            reach, slack = step, _slack(steps, step)
            if step.length >= DAY.length and UTC_OFFSET in context:  # a day may have 23 hours
                slack = max(slack, HOUR.length)
        else:
            longest = _power_of_two(timeline.usual_tolerance() / step.length)
            reach, slack = Span(step.length * longest), pd.Timedelta(0)
        days = (context[TIME].max() - context[TIME].min()) / DAY.length
        return cls(str(step), str(reach), str(Span(slack)), timeline.keeps_a_beat, days)

    def length(self, name: str) -> Span:
        return span(getattr(self, name), name)

    def cycles(self, horizon: Span) -> list[tuple[Span, int]]:
        """The cycles that the rows resolve and span, each with how many of its turns to average.

        The first is that of the seasonal baseline.
        """
        step = self.length("step")
        year = YEAR if step.months else step * max(round(YEAR.length / step.length), 1)
        if step.length < DAY.length:
            cycles = [(DAY, 7), (WEEK, 1)]
        elif step == DAY:
            cycles = [(WEEK, 4)] if horizon.length <= 4 * WEEK.length else [(year, 3), (WEEK, 4)]
        else:
            cycles = [(year, 3)]
        return [
            (cycle, turns)
            for cycle, turns in cycles
            if step.length < cycle.length <= self.days * DAY.length
        ]

    def calendar(self) -> list[str]:
        """The parts of the calendar that the rows resolve, and go through at least once."""
        step = self.length("step").length / DAY.length
        lengths = {"hour": 1, "weekday": 7, "day": 28, "month": 360, "dayofyear": 360}
        return [part for part, days in lengths.items() if step < days <= self.days]


def _slack(steps: pd.Series, step: Span) -> pd.Timedelta:
    """A little more than the stamps' jitter. Months differ in length, so they get the most."""
    beats = steps / step.length
    misses = (beats - beats.round()).abs()
    jitter = _MOST_SLACK if step.months else 1.25 * misses[misses < _MOST_SLACK].quantile(0.99)
    return (step.length * min(_power_of_two(jitter), _MOST_SLACK)).round("ms")


def _power_of_two(share: float) -> float:
    """The next one up, which a few more rows do not change."""
    return 2 ** np.ceil(np.log2(share)) if share > 0 else 0
