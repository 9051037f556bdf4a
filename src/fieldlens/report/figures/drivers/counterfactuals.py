"""What would bring high predictions below a threshold, according to the model."""

import pandas as pd

from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.marks import bars, legend_above, short
from fieldlens.report.palette import BLUE, GREY, RED
from fieldlens.report.style import ReportFigure, ReportTable, label, panels, thinned
from fieldlens.store.results import KEYS
from fieldlens.store.run import Run

MOST_FEATURES, MOST_EXAMPLES = 12, 12
NOT_CAUSAL = (
    "This is the model's behaviour, not a causal effect: making the change in the world need not "
    "have this result."
)


@needs("counterfactuals")
def counterfactuals(run: Run, lines: pd.DataFrame) -> Drawings:
    rows, changes = lines.drop_duplicates(KEYS), lines[lines["found"]]
    if len(changes):
        yield _overview(run, rows, changes)
        yield _typical(run, changes)
    yield _examples(run, lines, rows)


def _outcome(run: Run, rows: pd.DataFrame) -> str:
    low, high = rows["threshold"].min(), rows["threshold"].max()
    threshold = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}, by group and fold"
    return (
        f"{len(rows):,} held-out rows have a predicted {label(run, run.target)} above the "
        f"threshold ({threshold}). The search brought {rows['found'].sum():,} below it, and found "
        f"nothing for {(~rows['found']).sum():,}."
    )


def _overview(run: Run, rows: pd.DataFrame, changes: pd.DataFrame) -> ReportFigure:
    found = rows[rows["found"]]
    top = changes["feature"].value_counts().head(MOST_FEATURES).index
    shift = changes["after"] - changes["before"]
    kinds = {"lowered": shift < 0, "raised": shift > 0, "switched": shift.isna()}
    counts = pd.DataFrame(kinds).groupby(changes["feature"]).sum().loc[top]
    figure, (left, right) = panels(2, width=4.2, height=max(3, 1.2 + 0.28 * len(top)))
    colours = {"lowered": BLUE, "raised": RED, "switched": GREY}
    bars(left, 100 * counts.loc[:, counts.any()].rename(short) / len(found), colours)
    legend_above(left)
    left.set_xlabel("share of counterfactuals that change it (%)")
    shown = thinned(found)
    right.scatter(shown["predicted"] - shown["threshold"], shown["distance"], s=10, alpha=0.6)
    right.set_xlabel(f"excess over the threshold, {label(run, run.target)}")
    right.set_ylabel("total change (training SDs)")
    caption = (
        f"{_outcome(run, rows)} First: the features that the smallest changes found use. Second: "
        f"the size of each row's change. {NOT_CAUSAL}"
    )
    return ReportFigure("counterfactuals", "Counterfactuals", caption, figure, columns=[run.target])


def _typical(run: Run, changes: pd.DataFrame) -> ReportTable:
    shifts = (changes["after"] - changes["before"]).groupby(changes["feature"])
    frame = pd.DataFrame(
        {
            "rows changed": shifts.size(),
            "median change": shifts.median(),
            "lower quartile": shifts.quantile(0.25),
            "upper quartile": shifts.quantile(0.75),
        }
    ).nlargest(MOST_FEATURES, "rows changed")
    caption = f"In each feature's own units, over the rows where it was changed. {NOT_CAUSAL}"
    frame = frame.rename(lambda feature: label(run, feature)).reset_index()
    return ReportTable("Typical counterfactual changes", caption, frame)


def _examples(run: Run, lines: pd.DataFrame, rows: pd.DataFrame) -> ReportTable:
    shown = thinned(rows, MOST_EXAMPLES).sort_values("predicted", ascending=False).set_index(KEYS)
    shown["change"] = lines.groupby(KEYS)["change"].agg("; ".join)
    frame = shown.reset_index()
    columns = ["group", "row", "predicted", "threshold", "change", "predicted_after"]
    frame = frame[columns].rename(columns={"predicted_after": "predicted after"})
    caption = (
        f"{_outcome(run, rows)} These are {len(frame)} of them, drawn at random; "
        f"tables/counterfactuals.parquet has all. {NOT_CAUSAL}"
    )
    return ReportTable("Examples of counterfactuals", caption, frame)
