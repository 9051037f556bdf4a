"""The one table of scores, and their values for any held-out rows."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from fieldlens.core import Floats, Integers
from fieldlens.evaluate.formulas import Errors, mean

AT_MOST_1, UNLIMITED = (-np.inf, 1), (-np.inf, np.inf)
SELECTED = "predicted_selected"  # by the model that has only the selected features
MOST_NEGATIVE = 0.01  # of the positive values' sum: an instrument's noise around a true zero
# Temperatures, and levels in decibels above a reference. A plain dB is a loss, whose zero is true.
_UNIT_WITH_ARBITRARY_ZERO = re.compile(r"(°|º|deg\.?) ?[CF]|℃|dB.+")


@dataclass(frozen=True)
class Score:
    """By default it is the size of an error: never negative, and best when low."""

    label: str
    compute: Callable[[Errors], float]
    best: Literal["low", "high", "zero", "level"] | None = "low"  # "level" is the interval's own
    limits: tuple[float, float] = (0, np.inf)
    _: KW_ONLY
    needs: str = "predicted"  # the column of the predictions without which there is no such score
    needs_true_zero: bool = False  # it divides by the target


def _baseline(column: str, words: str) -> Score:
    return Score(f"RMSE of {words}", lambda rows: rows.rmse(column), None, needs=column)


def _of_alerts(name: str, best: Literal["low", "high"]) -> Score:
    return Score(name, lambda rows: rows.alerts()[name], best, (0, 1), needs="p_exceed")


SCORES = {
    "rmse": Score("RMSE", Errors.rmse),
    "mae": Score("MAE", lambda rows: mean(np.abs(rows.error))),
    "mape": Score("MAPE (%)", Errors.mape, needs_true_zero=True),
    "r2": Score("R²", Errors.r2, "high", AT_MOST_1),
    "skill": Score("skill", Errors.skill, "high", AT_MOST_1),
    "rmse_baseline": _baseline("baseline", "the baseline"),
    # Of a forecast.
    "rmse_persistence": _baseline("persistence", "persistence"),
    "rmse_seasonal": _baseline("seasonal", "the cycle before"),
    "rmse_training_mean": _baseline("training_mean", "the training mean"),
    # From FAC2 to IOA, as openair defines them.
    "fac2": Score("FAC2", Errors.fac2, "high", (0, 1), needs_true_zero=True),
    "mb": Score("MB", lambda rows: mean(rows.error), "zero", UNLIMITED),
    "nmb": Score("NMB", Errors.nmb, "zero", UNLIMITED, needs_true_zero=True),
    "nmge": Score("NMGE", Errors.nmge, needs_true_zero=True),
    "r": Score("r", Errors.correlation, "high", (-1, 1)),
    "coe": Score("COE", Errors.coe, "high", AT_MOST_1),
    "ioa": Score("IOA", Errors.ioa, "high", (-1, 1)),
    "coverage": Score("coverage", Errors.coverage, "level", (0, 1), needs="lower"),
    "width": Score("width", Errors.width, needs="lower"),
    "nll": Score("NLL", lambda rows: mean(rows["nll"]), "low", UNLIMITED, needs="nll"),
    "crps": Score("CRPS", lambda rows: mean(rows["crps"]), needs="crps"),
    "brier": Score("Brier score", Errors.brier, "low", (0, 1), needs="p_exceed"),
    "brier_skill": Score("Brier skill", Errors.brier_skill, "high", AT_MOST_1, needs="p_exceed"),
    "hit_rate": _of_alerts("hit rate", "high"),
    "false_alarm_ratio": _of_alerts("false alarm ratio", "low"),
    "rmse_selected": Score("RMSE selected", lambda rows: rows.rmse(SELECTED), needs=SELECTED),
    "r2_selected": Score(
        "R² selected", lambda rows: rows.r2(SELECTED), "high", AT_MOST_1, needs=SELECTED
    ),
}
# Where room is short.
MAIN = (
    "rmse",
    "skill",
    "rmse_persistence",
    "mae",
    "r2",
    "r2_selected",
    "coverage",
    "crps",
    "brier",
    "brier_skill",
)
OPENAIR = ("fac2", "mb", "nmb", "nmge", "r", "coe", "ioa")
SUFFIXES = ("", "_sd", "_ci_low", "_ci_high", "_pooled")  # of a score's names in metrics.json
_BEST = {"low": "lower", "high": "higher", "zero": "nearer to 0", "level": "nearer to its level"}


def labels(names: Iterable[str]) -> dict[str, str]:
    return {name: SCORES[name].label for name in names}


def directions(names: Sequence[str]) -> str:
    """A sentence that says which way each of these scores is better."""
    ways = {
        words: ", ".join(SCORES[name].label for name in names if SCORES[name].best == best)
        for best, words in _BEST.items()
    }
    return f"Better is {'; '.join(f'{way} for {each}' for way, each in ways.items() if each)}."


def meaningless(observed: Floats, unit: str | None = None) -> list[str]:
    """The scores that divide by the target, if its zero is arbitrary, as that of dBm or °C is."""
    is_signed = -observed[observed < 0].sum() > MOST_NEGATIVE * observed[observed > 0].sum()
    if is_signed or _UNIT_WITH_ARBITRARY_ZERO.fullmatch(unit or ""):
        return [name for name, each in SCORES.items() if each.needs_true_zero]
    return []


def score(
    predictions: pd.DataFrame, groups: Integers | None = None, names: Iterable[str] = SCORES
) -> dict[str, float]:
    """The scores that these columns allow. An undefined one is NaN. For `groups`, see `Errors`."""
    errors = Errors(predictions, groups)
    return {
        name: SCORES[name].compute(errors) for name in names if SCORES[name].needs in predictions
    }


def score_by(predictions: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row of scores for each value of `keys`."""
    return pd.DataFrame(
        {**dict(zip(keys, values, strict=True)), "n_test": len(part), **score(part)}
        for values, part in predictions.groupby(keys, observed=True)
    )
