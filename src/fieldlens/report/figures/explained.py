"""A run's explanations, as the figures about them read them."""

import pandas as pd

from fieldlens.core import UNIT
from fieldlens.explainers.method import built_in
from fieldlens.report.style import label, named
from fieldlens.store.attributions import (
    LOG_SIGMA,
    Meaning,
    importance_of_mean,
    main_first,
    meaning,
    on_one_scale,
)
from fieldlens.store.run import Run

PAIR = ["feature", "other"]  # the columns that name a pair of features in a table


def title(method: str) -> str:
    name = method.removesuffix(LOG_SIGMA)
    return (built_in(name).title or name) + ("" if name == method else " of log σ")


def fitted_scale(run: Run) -> str:
    """The target, on the scale of attributions and effects."""
    transform = run.settings.dataset.transform
    return label(run, run.target) if transform == "none" else f"{transform}({named(run.target)})"


def output_scale(run: Run, method: str) -> str:
    """What a method's attributions add up to."""
    if method not in run.attributions:  # as when one row is explained later
        return fitted_scale(run)
    output = run.attributions[method].attrs["output"]
    if output == run.target:
        return label(run, output)
    before, _, after = output.rpartition(run.target)  # as in "log σ of log(NO2)"
    return f"{before}{named(run.target)}{after}"


def comparable_attributions(run: Run) -> dict[str, pd.DataFrame]:
    """The attributions of the mean prediction, all on SHAP's scale."""
    found = on_one_scale(run)
    return {method: found[method] for method in found if meaning(run, method).output == "mean"}


def has_own_figures(run: Run, method: str) -> bool:
    """Whether its values are weights of conditions, which the usual figures would misrepresent."""
    return f"{method}_conditions" in run.tables


def main_attributions(run: Run, adds_up: bool = True) -> tuple[str, pd.DataFrame] | None:
    """The title and values of SHAP, or else of any method of this kind that explains the mean."""
    methods = [one for one in run.attributions if meaning(run, one) == Meaning("mean", adds_up)]
    method = next(iter(main_first(methods)), None)
    return (title(method), run.attributions[method]) if method else None


def stored_importance(run: Run) -> dict[str, pd.DataFrame]:
    """For each method that explains the mean: (`group`, `fold`) × features."""
    return {
        str(method): lines.pivot(index=UNIT, columns="feature", values="mean_abs")
        for method, lines in importance_of_mean(run).groupby("method", sort=False)
    }


def rows_of(frame: pd.DataFrame, attributions: pd.DataFrame) -> pd.DataFrame:
    """The lines of a frame indexed by `row`, lined up with these attributions."""
    return frame.loc[attributions.index.get_level_values("row")].set_axis(attributions.index)


def first_folds(lines: pd.DataFrame) -> pd.DataFrame:
    """The lines of one fold for each group, since the folds' grids cannot be averaged."""
    return lines[lines["fold"] == lines.groupby("group")["fold"].transform("min")]
