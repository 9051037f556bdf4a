"""Columns that may give the rows' time together, and whether their values bear that out.

A part without a telling name must count as a clock's digit does: one way while the coarser parts
stand still, and round again when they move on.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fieldlens.data.times.parts import Part, stamps_from
from fieldlens.tables.values import numeric_times
from fieldlens.tables.values.numeric_times import LEAST_STEPS, is_one_way, moving_steps


@dataclass(frozen=True, eq=False)
class PossibleTime:
    """A column, read as the finest part of a time whose other parts are `coarser`."""

    column: str
    part: Part
    place: int  # among the table's columns
    is_named: bool  # whether its name, or its kind, says what it is
    values: pd.Series  # of the searched rows, as the part's numbers
    coarser: "PossibleTime | None" = None

    @property
    def chain(self) -> list["PossibleTime"]:
        """The time after each of its parts, from the coarsest."""
        return [*self.coarser.chain, self] if self.coarser else [self]

    @property
    def first(self) -> "PossibleTime":
        return self.chain[0]

    @property
    def parts(self) -> dict[str, Part]:
        return {each.column: each.part for each in self.chain}

    @cached_property
    def stamps(self) -> pd.Series:
        return stamps_from({each.part: each.values for each in self.chain})

    def is_series_of_years(self) -> bool:
        """Whether a year alone, perhaps with a fraction, steps from row to row."""
        steps = moving_steps(self.stamps)
        if len(steps) < max(LEAST_STEPS, len(self.values) / 2) or not self.values.min() > 1700:
            return False
        has_fraction = bool((self.values % 1).any())
        if not self.is_named:
            return has_fraction and numeric_times.is_steady(steps)
        return has_fraction or is_one_way(steps)

    def counts(self) -> bool:
        """Whether the last part runs one way while the others stand still."""
        coarse = self.chain[-2]
        steps = self.stamps.diff().dt.total_seconds()[coarse.stamps.diff() == pd.Timedelta(0)]
        if (steps := steps[steps.abs() > 0]).empty:  # a short record may lie within one day
            return abs(self.place - coarse.place) <= 2 and self.part in ("month", "day")
        return is_one_way(steps) and self.values.notna().mean() >= 0.5

    def is_credible(self) -> bool:
        """Whether the values bear out each part that has no telling name."""
        chain, first = self.chain, self.first
        if self.stamps.count() < 0.9 * first.stamps.count():
            return False
        if all(each.is_named for each in chain):
            return True
        steps = moving_steps(self.stamps)
        if len(steps) < LEAST_STEPS or not is_one_way(steps):
            return False
        if not self.is_named and not self._carries(chain[-2], least=int(len(chain) == 2)):
            return False
        are_adjacent = bool(np.ptp([each.place for each in chain]) < len(chain))
        if not first.is_named and first.values.max() < 100:
            is_site_number = first.values.min() <= 1 and first.values.max() < 69
            is_year = not is_site_number and self._carries(first, least=0)
            return is_year and are_adjacent and len(chain) > 2
        return are_adjacent or all(each.is_named or each.values.nunique() > 1 for each in chain[1:])

    def _carries(self, coarse: "PossibleTime", least: int) -> bool:
        """Whether it moves while `coarse` stands, and takes only a usual step when that moves."""
        steps = self.stamps.diff().dt.total_seconds().abs()
        is_step = (steps > 0) & (steps.index.to_series().diff() == 1)
        is_carry = coarse.stamps.diff() != pd.Timedelta(0)
        within, across = steps[is_step & ~is_carry], steps[is_step & is_carry]
        if len(within) < LEAST_STEPS or len(across) < least:
            return False
        return across.empty or bool(across.median() <= 1.5 * within.median())

    def merit(self, is_declared: bool) -> tuple[float, ...]:
        """Of several readings, the greatest is the best."""
        count, named = len(self.chain), sum(each.is_named for each in self.chain)
        regularity = round(numeric_times.regular_share(moving_steps(self.stamps)), 2)
        nearness = -np.abs(np.diff([each.place for each in self.chain]) - 1).sum()
        if is_declared:
            is_full_year = self.first.part == "year" and self.first.values.max() > 99
            return count, is_full_year, named, nearness, regularity
        if self.first.part == "date":  # of several clocks, the one beside the date is its own
            return named, count, nearness
        return named, self.stamps.nunique(), regularity, count, nearness
