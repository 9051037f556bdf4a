"""What the log-distance model inferred, and the distribution of the residuals."""

import numpy as np
import pandas as pd
from scipy import stats

from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.marks import shared_legend, short
from fieldlens.report.palette import GREY, ORANGE, SKY
from fieldlens.report.style import ReportFigure, ReportTable, label, panel, panels, thinned
from fieldlens.store.run import Run

TRACE_KEYS = ["group", "fold", "transmitter", "chain", "draw"]
# Names in scipy.stats. Each has two parameters, so their likelihoods compare fairly.
FAMILIES = {
    "norm": "Normal",
    "logistic": "logistic",
    "laplace": "Laplace",
    "gumbel_l": "left-skewed Gumbel",
    "gumbel_r": "right-skewed Gumbel",
}
FEWEST_RESIDUALS, MOST_BINS = 20, 60


@needs("posterior")
def posterior(run: Run, lines: pd.DataFrame) -> Drawings:
    keys = ["group", "transmitter"] if lines["transmitter"].nunique() > 1 else ["group"]
    factor, mean = lines["widening"].mask(lines["parameter"] == "σ"), lines["mean"]
    ends = {end: mean + (lines[end] - mean) * factor.fillna(1) for end in ("low", "high")}
    lines = lines.assign(transmitter=lines["transmitter"] + 1, widening=factor, **ends)
    columns = {
        "mean": ("mean", "mean"),
        "SD": ("sd", "mean"),
        "2.5%": ("low", "mean"),
        "97.5%": ("high", "mean"),
        "R-hat": ("r_hat", "max"),
        "effective sample size": ("ess", "min"),
        "divergences": ("divergences", "sum"),
        "widened by": ("widening", "mean"),
    }
    table = lines.groupby([*keys, "parameter"], sort=False).agg(**columns).reset_index()
    caption = (
        "PL(d) = PL(d₀) + 10 n log₁₀(d / d₀), with Normal errors of SD σ. Estimates are means over "
        "folds; R-hat and the effective sample size are the worst fold's. Where residuals are "
        "correlated, the 95% interval is the posterior's, widened by the factor in the last column."
    )
    if "transmitter" in keys:
        table = table.astype({"transmitter": int})
        caption += " Transmitters are numbered in the order of their names."
    yield ReportTable("Posterior of the log-distance model", caption, table)


@needs("posterior", "posterior_trace")
def traces(run: Run, summary: pd.DataFrame, lines: pd.DataFrame) -> Drawings:
    group, fold = summary.loc[summary["r_hat"].fillna(np.inf).idxmax(), ["group", "fold"]]
    trace = lines[(lines["group"] == group) & (lines["fold"] == fold)]
    parameters = trace.columns.drop(TRACE_KEYS)
    figure, all_axes = panels(2 * len(parameters), columns=2, width=3.8, height=1.7)
    for name, density, path in zip(parameters, all_axes[::2], all_axes[1::2], strict=True):
        edges = np.histogram_bin_edges(trace[name], 20).tolist()
        for chain, draws in trace.groupby("chain"):
            density.hist(draws[name], edges, density=True, histtype="step")
            path.plot(draws["draw"], draws[name], lw=0.5, alpha=0.8, label=f"chain {chain + 1}")
        density.set(xlabel=name, ylabel="density")
        density.locator_params(axis="x", nbins=5)
        path.set(xlabel="draw, after thinning", ylabel=name)
    for line in shared_legend(path).get_lines():
        line.set_linewidth(2)
    caption = (
        f"The chains of the fit with the highest R-hat (group {short(group)}, fold {fold}). "
        "Chains that have converged give the same histogram and wander with no trend."
    )
    yield ReportFigure("posterior_traces", "Posterior traces", caption, figure, columns=[])


@needs("posterior")
def residuals(run: Run, _: pd.DataFrame) -> Drawings:
    rows = thinned(run.predictions.drop_duplicates("row"))
    errors = (rows["observed"] - rows["predicted"]).to_numpy()
    if len(errors) < FEWEST_RESIDUALS or np.ptp(errors) == 0:
        return
    families = {name: getattr(stats, key) for key, name in FAMILIES.items()}
    fits = {name: family(*family.fit(errors)) for name, family in families.items()}
    with np.errstate(over="ignore"):  # a Gumbel's short tail, at an outlier
        best = max(fits, key=lambda name: fits[name].logpdf(errors).sum())
    figure, axes = panel(6, 3.6)
    axes.hist(errors, min(MOST_BINS, int(len(errors) ** 0.5)), density=True, color=SKY)
    grid = np.linspace(errors.min(), errors.max(), 300)
    for name, colour in {"Normal": GREY, best: ORANGE}.items():
        text = f"{name}: mean {fits[name].mean():.2f}, SD {fits[name].std():.3g}"
        axes.plot(grid, fits[name].pdf(grid), color=colour, label=text)
    axes.set(xlabel=f"observed − predicted {label(run, run.target)}", ylabel="density")
    shared_legend(axes)
    caption = (
        f"Held-out residuals of all groups. The likeliest of {len(FAMILIES)} distributions "
        f"({', '.join(FAMILIES.values())}) is the {best}. The model assumes the Normal: heavier "
        "tails or a skew make its intervals less reliable."
    )
    title = "Distribution of the residuals"
    yield ReportFigure("residual_distribution", title, caption, figure, columns=[run.target])
