"""Scores of held-out predictions, for each group and fold and for the run."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from fieldlens.core import Floats
from fieldlens.data.transforms import FORWARD, Transform
from fieldlens.evaluate.significance import interval

# Every score that a run can have. MAPE is in per cent; FAC2 to IOA are as openair defines them.
SCORES = (
    *("rmse", "mae", "mape", "r2", "skill", "rmse_baseline"),
    *("fac2", "mb", "nmb", "nmge", "r", "coe", "ioa"),
    *("coverage", "width", "nll", "crps", "rmse_selected", "r2_selected"),
)
NEVER_NEGATIVE = {"mae", "mape", "fac2", "coverage", "width", "crps"}
NEVER_NEGATIVE |= {"rmse", "rmse_baseline", "rmse_selected"}
AT_MOST_1 = {"r2", "r2_selected", "skill", "fac2", "r", "coe", "ioa", "coverage"}
SUFFIXES = ("", "_sd", "_ci_low", "_ci_high", "_pooled")


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else np.nan


def _mean(values: np.ndarray) -> float:
    return _ratio(values.sum(), len(values))


def rmse_and_r2(observed: Floats, predicted: Floats) -> tuple[float, float]:
    squared_error = _mean((predicted - observed) ** 2)
    variance = observed.var() if np.ptp(observed) else 0.0
    return np.sqrt(squared_error), 1 - _ratio(squared_error, variance)


def score(predictions: pd.DataFrame) -> dict[str, float]:
    """The scores that these columns allow. An undefined one is NaN."""
    observed, predicted = predictions["observed"].to_numpy(), predictions["predicted"].to_numpy()
    error = predicted - observed
    absolute = np.abs(error).sum()
    spread = np.abs(observed - observed.mean()).sum() if np.ptp(observed) else 0.0
    rmse, r2 = rmse_and_r2(observed, predicted)
    rmse_baseline, _ = rmse_and_r2(observed, predictions["baseline"].to_numpy())
    nonzero = observed != 0
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = (predicted / observed)[nonzero | (predicted != 0)]
    varies = np.ptp(observed) and np.ptp(predicted)
    scores = {
        "rmse": rmse,
        "mae": absolute / len(observed),
        "mape": 100 * _mean(np.abs(error[nonzero] / observed[nonzero])),
        "r2": r2,
        "skill": 1 - _ratio(rmse, rmse_baseline),
        "rmse_baseline": rmse_baseline,
        "fac2": _mean((factor >= 0.5) & (factor <= 2)),
        "mb": error.mean(),
        "nmb": _ratio(error.sum(), observed.sum()),
        "nmge": _ratio(absolute, observed.sum()),
        "r": np.corrcoef(observed, predicted)[0, 1] if varies else np.nan,
        "coe": 1 - _ratio(absolute, spread),
        "ioa": _ratio(2 * spread - absolute, max(2 * spread, absolute)),
    }
    if "lower" in predictions:
        scores |= interval_scores(predictions)
    if "crps" in predictions:
        scores |= {name: predictions[name].mean() for name in ("nll", "crps")}
    if "predicted_selected" in predictions:
        selected = rmse_and_r2(observed, predictions["predicted_selected"].to_numpy())
        scores["rmse_selected"], scores["r2_selected"] = selected
    return scores


def interval_scores(predictions: pd.DataFrame) -> dict[str, float]:
    lower, upper = predictions["lower"], predictions["upper"]
    covered = predictions["observed"].between(lower, upper)
    return {"coverage": covered.mean(), "width": (upper - lower).mean()}


def distribution_scores(
    observed: Floats, mean: Floats, std: Floats, transform: Transform
) -> dict[str, Floats]:
    """Each row's NLL, CRPS and probability integral transform, in the target's units.

    The Normal is on the fitted scale. The CRPS formulas are those of Gneiting and Raftery (2007)
    and, for a log-normal, Baran and Lerch (2015).
    """
    fitted = FORWARD[transform](observed)
    z = (fitted - mean) / std
    nll = np.log(std * np.sqrt(2 * np.pi)) + z**2 / 2
    if transform == "none":
        crps = std * (z * (2 * ndtr(z) - 1) + (np.sqrt(2) * np.exp(-(z**2) / 2) - 1) / np.pi**0.5)
    else:
        tail = ndtr(z - std) + ndtr(std / np.sqrt(2)) - 1
        crps = np.exp(fitted) * (2 * ndtr(z) - 1) - 2 * np.exp(mean + std**2 / 2) * tail
        nll = nll + fitted  # the Jacobian of the logarithm
    return {"nll": nll, "crps": crps, "pit": ndtr(z)}


def score_by(predictions: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row of scores for each value of `keys`."""
    return pd.DataFrame(
        {**dict(zip(keys, values, strict=True)), "n_test": len(part), **score(part)}
        for values, part in predictions.groupby(keys, observed=True)
    )


def group_scores(predictions: pd.DataFrame, scores: pd.DataFrame, design: str) -> pd.DataFrame:
    """Indexed by group: the mean over repeats, else the score of its pooled predictions."""
    if design == "repeats":
        return scores.drop(columns="fold").groupby("group").mean()
    return score_by(predictions, ["group"]).set_index("group")


def summarise(
    predictions: pd.DataFrame,
    scores: pd.DataFrame,
    by_group: pd.DataFrame,
    design: str,
    test_to_train: float,
) -> dict[str, float]:
    """Each score's mean over groups, its spread over folds, and its value over all rows."""
    names = [name for name in SCORES if name in scores]
    headline = by_group[names].mean()
    repeated = design == "repeats"
    pooled = score_by(predictions, ["fold"]).mean() if repeated else pd.Series(score(predictions))
    by_fold = scores.groupby("fold")[names].mean()
    metrics: dict[str, float] = {}
    for name in names:
        metrics |= {name: headline[name], f"{name}_pooled": pooled[name]}
        if len(by_fold) > 1:
            folds = by_fold[name].dropna().to_numpy()
            sd = half_width = np.nan
            if len(folds) > 1:
                low, high = interval(folds, test_to_train if repeated else 0.0)
                sd, half_width = folds.std(ddof=1), (high - low) / 2
            metrics[f"{name}_sd"] = sd
            bounds = 0 if name in NEVER_NEGATIVE else -np.inf, 1 if name in AT_MOST_1 else np.inf
            low, high = np.clip(headline[name] + np.array([-half_width, half_width]), *bounds)
            metrics |= {f"{name}_ci_low": low, f"{name}_ci_high": high}
    return metrics
