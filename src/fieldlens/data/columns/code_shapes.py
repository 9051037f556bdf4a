"""The shape of a code for a missing value: a spike with an empty moat between it and the rest.

A cap has a tail that runs up to it, a heavy tail has no spike, and discrete levels are all spikes.
Positions and spreads are those of the distinct values, so a code counts once however common it is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldlens.core import Floats

_EDGE = 10  # distinct values that show how a column ends; fewer are discrete levels
_LEAST_REPEATS = 3
_MOST_CODES = 8
_NEAR = 0.02  # -998 belongs with -999
# How many spreads beyond the bulk a code lies. Zero is usually a real amount, but not of pressure.
_FAR_IF_FILLER, _FAR, _FAR_IF_ZERO = 1, 2, 20


def _fillers() -> Floats:
    """What fills a field of digits or bits: 99.9, 7999, 8888 or 65535, with either sign."""
    nines = ["9" * digits for digits in range(2, 11)]
    wholes = nines + [f"{first}{rest}" for first in range(1, 9) for rest in nines[1:4]]
    numbers = [float(f"{whole}.{'9' * decimals}") for whole in wholes for decimals in range(5)]
    numbers += [float(digit * width) for digit in "678" for width in range(3, 8)]
    bits = [2.0**width for width in (7, 8, 15, 16, 31, 32)]
    numbers += [limit - 1 for limit in bits]
    signed = np.array([*numbers, *np.negative([*numbers, *bits, 9.99, 9.999])])
    single = signed.astype(np.float32)  # in which 9999.9999 is an ordinary 10000
    return np.union1d(signed, single[(single % 1 != 0) | np.isin(single, bits[-2:])])


FILLERS = _fillers()


@dataclass(frozen=True)
class Tally:
    """A column's distinct values in rising order, and the rows that hold each."""

    values: Floats
    counts: np.ndarray

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        return cls(*np.unique(numbers[~np.isnan(numbers)], return_counts=True))

    def without(self, positions: list[int] | np.ndarray) -> "Tally":
        if not len(positions):
            return self
        return Tally(np.delete(self.values, positions), np.delete(self.counts, positions))

    def between(self, one: float, other: float) -> slice:
        low, high = sorted((one, other))
        return slice(self.values.searchsorted(low), self.values.searchsorted(high, "right"))

    def bulk(self) -> tuple[float, float, float]:
        """The lowest tenth's end, the median and the highest tenth's start."""
        tenth = len(self.values) // 10
        return self.values[tenth], self.values[len(self.values) // 2], self.values[-1 - tenth]

    def usual_repeats(self, upper: bool) -> float:
        """How often a real value beyond this end might repeat; infinite among discrete levels."""
        if len(self.values) < _EDGE:
            return np.inf
        edge = slice(-_EDGE, None) if upper else slice(_EDGE)
        steps, counts = np.diff(self.values[edge]), self.counts[edge]
        if np.sort(steps)[-3] < 1.5 * steps.min():  # a scale filled to its end, but for two strays
            return 1
        if counts.min() > 1:  # rows are replicates, or the column describes sites
            return float(counts.max())
        # Values heap at round numbers or standard sizes. One heap may be a cap, and says nothing.
        return float(max(np.median(counts), np.sort(counts)[-2] / _LEAST_REPEATS))


def find_codes(tally: Tally, fillers_only: bool = False) -> list[float]:
    """The likely codes, in rising order. With `fillers_only`, repeats prove nothing."""
    suspects = _suspects(tally, fillers_only)
    while suspects:  # one that proves real may show that those beyond it are real too
        rest = tally.without(suspects)
        if not len(rest.values):
            return []
        codes = [at for at in suspects if _is_code(tally.values[at], tally.counts[at], rest)]
        if codes == suspects:
            found = {*tally.values[codes]}
            found.update(*(rest.values[_companions(code, rest)] for code in tally.values[codes]))
            return sorted(map(float, found))
        suspects = codes
    return []


def _suspects(tally: Tally, fillers_only: bool) -> list[int]:
    """The positions of the few values that are worth a closer look."""
    values, counts = tally.values, tally.counts
    if len(values) < 2:
        return []
    nearest = np.unique(values.searchsorted(FILLERS).clip(max=len(values) - 1))
    fillers = nearest[np.isin(values[nearest], FILLERS)]
    if len(fillers) == len(values):
        return []
    low, _, high = tally.without(fillers).bulk()
    below = values.searchsorted(max(2 * low - high, 0) if low >= 0 else 2 * low - high)
    outer = np.r_[:below, values.searchsorted(2 * high - low, "right") : len(values)]
    fillers = np.intersect1d(fillers, outer, assume_unique=True)
    is_repeated = (counts[outer] >= _LEAST_REPEATS) & (not fillers_only)
    outer = outer[is_repeated | _is_round_negative(values[outer])]
    commonest = outer[np.argsort(-counts[outer], stable=True)[:_MOST_CODES]]
    return np.union1d(fillers, commonest).tolist()


def _is_round_negative(values: Floats) -> np.ndarray:
    return (values < 0) & (values % 100 == 0)


def _companions(code: float, rest: Tally) -> slice:
    """The few values right beside a code. More than a few are a cluster of measurements."""
    near = rest.between(code * (1 - _NEAR), code * (1 + _NEAR))
    is_few = near.stop - near.start <= min(3, len(rest.values) // 4)
    return near if is_few and abs(code) > 10 else slice(0)


def _is_code(value: float, count: int, rest: Tally) -> bool:
    low, middle, high = rest.bulk()
    companions = _companions(value, rest)
    is_filler = value in FILLERS
    if value < 0 <= low and _is_lone_negative(value, count, is_filler, rest, companions):
        return True
    # A filler ends its field's range, so a real level just beyond shows it to be a plain number.
    beyond = rest.between(value * (1 + _NEAR), 2 * value - middle)
    is_filler &= not (rest.counts[beyond] >= _LEAST_REPEATS).any()
    far = _FAR_IF_FILLER if is_filler else _FAR_IF_ZERO if value == 0 < low else _FAR
    if max(value - high, low - value) <= max(far * (high - low), abs(value) / 4):
        return False
    moat = rest.between((middle + value) / 2, 2 * value - middle)
    strays = rest.counts[moat].sum() - rest.counts[companions].sum()
    if strays > min(count / 5, 1 + rest.counts.sum() / 50):
        return False
    return is_filler or count >= _LEAST_REPEATS * rest.usual_repeats(upper=value > middle)


def _is_lone_negative(
    value: float, count: int, is_filler: bool, rest: Tally, companions: slice
) -> bool:
    """Among amounts, -1 or -200 is a code however wide their range is."""
    others = np.delete(rest.values[: 2 * _EDGE], companions)[:_EDGE]
    if others[0] < value / 10:  # noise may take an amount a little below zero
        return False
    if is_filler:
        return True
    is_written = (value % 1 == 0 and count >= _LEAST_REPEATS) or _is_round_negative(np.array(value))
    is_apart = len(others) == _EDGE and others[0] - value > 5 * np.median(np.diff(others))
    return bool(is_written and is_apart)
