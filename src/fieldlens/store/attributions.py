"""What a run's attributions and importance mean, also in older runs that did not record it."""

from collections.abc import Iterable

import pandas as pd

from fieldlens.explainers.importance import mean_shares
from fieldlens.explainers.method import built_in
from fieldlens.store.manifest import Meaning
from fieldlens.store.run import Run
from fieldlens.store.table_names import table_file

SHAP = "shap"  # the main method, which can explain any row later
LOG_SIGMA = "_log_sigma"  # ends the names of files and figures about a prediction's spread
# Without `group`, which pooled runs stored before 0.3.0 do not give for the rows of their tables.
EXPLAINED_ROW = ["row", "fold"]


def meaning(run: Run, method: str) -> Meaning:
    if recorded := run.manifest.attributions.get(method):
        return recorded
    cls = built_in(method)
    return Meaning("log σ" if method.endswith(LOG_SIGMA) else "mean", cls.adds_up, cls.measure)


def main_first(methods: Iterable[str]) -> list[str]:
    """Where only one method is shown it is SHAP, or else the run's first."""
    return sorted(methods, key=SHAP.__ne__)


def importance_of_mean(run: Run) -> pd.DataFrame:
    """The lines of `run.importance` for the methods that explain the mean prediction."""
    kept = [one for one in set(run.importance["method"]) if meaning(run, one).output == "mean"]
    return run.importance[run.importance["method"].isin(kept)]


def importance_shares(run: Run) -> pd.DataFrame:
    """Features × the methods that explain the mean prediction. An exported model has none."""
    return mean_shares(importance_of_mean(run)) if "importance.csv" in run.files else pd.DataFrame()


def main_shares(run: Run) -> pd.Series:
    """The shares by the one method that is shown, after which the series is named."""
    shares = importance_shares(run)
    return pd.Series(dtype=float) if shares.empty else shares[main_first(shares.columns)[0]]


def on_one_scale(run: Run) -> dict[str, pd.DataFrame]:
    """Each method's attributions, on SHAP's scale."""
    found = dict(run.attributions)
    for method, values in found.items():
        if f"{method}_scale" in run.tables and (scale := run.table(f"{method}_scale")) is not None:
            found[method] = values * scale.to_numpy()
        elif method not in run.manifest.attributions and not meaning(run, method).adds_up:
            conditions = run.read(table_file(f"{method}_conditions"), pd.read_parquet)
            frequency = conditions.pivot(index=EXPLAINED_ROW, columns="feature", values="frequency")
            lined_up = frequency.loc[values.index.droplevel("group"), values.columns]
            found[method] = values * (1 - lined_up.to_numpy())
    return found
