"""The score card: which of the run's explanations to trust."""

import numpy as np
import pandas as pd

from fieldlens.core import UNIT
from fieldlens.evaluate.scorecard.consistency import method_agreement, rank_intervals, top_count
from fieldlens.evaluate.scorecard.summary import faithfulness_by_row, score_card, verdict
from fieldlens.report.figures import Drawings, needs
from fieldlens.report.figures.explained import (
    comparable_attributions,
    fitted_scale,
    stored_importance,
    title,
)
from fieldlens.report.figures.marks import legend_above, name_panel, short
from fieldlens.report.palette import COLOURS, GREY
from fieldlens.report.style import ReportFigure, ReportTable, panel
from fieldlens.store.run import Run

ByMethod = dict[str, pd.DataFrame]
MOST_FEATURES = 12
# A measure -> its heading, and how to read it.
MEASURES = {
    "faithfulness": ("faithfulness", "the ratio just given, in which 1 is no better than chance"),
    "truth_error": (
        "error against truth",
        "the distance from the simulator's true attributions, as a share of their size; it "
        "includes the model's own error",
    ),
    "seed_error": ("change with seed", "what another seed changes, as a share of the size"),
    "rank_spread": (
        "rank spread",
        "how many places the top features move between groups and folds",
    ),
    "local_r2": ("local R²", "how well the local fits describe the model"),
    "sampling_error": ("sampling error", "the standard error, as a share of a row's top value"),
}


@needs(stored_importance)
def scorecard(run: Run, importance: ByMethod) -> Drawings:
    attributions = comparable_attributions(run)
    importance |= {name: _by_model(run, one) for name, one in attributions.items()}
    yield _card(run, importance, attributions)
    if (faithfulness := run.table("faithfulness")) is not None:
        yield _faithfulness(run, faithfulness)
    if len(importance) > 1:
        yield _agreement(run, importance, attributions)
    if several := {name: one for name, one in importance.items() if min(one.shape) > 1}:
        yield _ranks(several)


def _by_model(run: Run, attributions: pd.DataFrame) -> pd.DataFrame:
    """Mean sizes for each fitted model. A pooled model is one, however many groups it serves."""
    group, fold = map(attributions.index.get_level_values, UNIT)
    return attributions.abs().groupby([run.model_of(group), fold]).mean()


def _card(run: Run, importance: ByMethod, attributions: ByMethod) -> ReportTable:
    errors, seconds = run.table("attribution_errors"), run.table("explainer_seconds")
    details, faithfulness = run.attribution_details, run.table("faithfulness")
    card = score_card(importance, attributions, details, faithfulness, errors, seconds)
    shown = {name: MEASURES[name] for name in card.columns if name in MEASURES}
    sentences = [verdict(card, faithfulness, {method: title(method) for method in card.index})]
    sentences += [f"{name[0].upper()}{name[1:]}: {meaning}." for name, meaning in shown.values()]
    for method, values in attributions.items():
        if values is not run.attributions[method]:
            sentences.append(f"{title(method)} is rescaled, to an effect against the average row.")
    frame = card.round(3).rename(index=title, columns={key: one[0] for key, one in shown.items()})
    return ReportTable("Score card", " ".join(sentences), frame.reset_index(names="method"))


def _faithfulness(run: Run, lines: pd.DataFrame) -> ReportFigure:
    shared = faithfulness_by_row(lines).index
    lines = lines.join(pd.DataFrame(index=shared), on=shared.names, how="inner")
    curves = lines.pivot_table("ranked", index="replaced", columns="method", sort=False)
    random = lines.groupby("replaced")["random"].mean()
    figure, axes = panel(5.5, 3.4)
    for name, curve in curves.items():
        axes.plot([0, *curve.index], [0, *curve], marker="o", label=title(str(name)))
    axes.plot([0, *random.index], [0, *random], "o--", color=GREY, label="random order")
    axes.set(xlabel="features replaced", xticks=[0, *random.index])
    axes.set_ylabel(f"mean |change|, {fitted_scale(run)}")
    axes.legend()
    caption = (
        f"In {len(shared):,} held-out rows, the features with the largest attributions are "
        "replaced by values from training rows. The sooner the prediction moves, the better the "
        "method has found what the model relies on."
    )
    return ReportFigure("faithfulness", "Faithfulness", caption, figure, columns=[])


def _agreement(run: Run, importance: ByMethod, attributions: ByMethod) -> ReportTable:
    lines = method_agreement(importance, attributions, run.rows)
    top = top_count(max(one.shape[1] for one in importance.values()))
    frame = pd.DataFrame(
        {
            "methods": lines["first"].map(title) + " and " + lines["second"].map(title),
            "level": lines["level"],
            "rank correlation": lines["rank"],
            f"top-{top} overlap": lines["overlap"],
            "same sign": lines["sign"],
        }
    )
    caption = (
        "1 is full agreement. Overall compares mean importance; by row compares each row's "
        "attributions, then averages. Same sign is the share of top features that both methods "
        "push the same way: in the row, or overall as the feature rises."
    )
    return ReportTable(
        "Agreement between explainers", caption, frame.round(2).dropna(axis=1, how="all")
    )


def _ranks(importance: ByMethod) -> ReportFigure:
    intervals = {method: rank_intervals(one) for method, one in importance.items()}
    features = next(iter(intervals.values())).index[:MOST_FEATURES]
    xlabel = "rank by importance (1 is the most important)"
    figure, axes = name_panel(map(short, features), xlabel, 0.14 + 0.1 * len(intervals))
    for index, (method, ranks) in enumerate(intervals.items()):
        ranks, colour = ranks.reindex(features), COLOURS[index % len(COLOURS)]
        places = np.arange(len(features)) + 0.7 * ((index + 0.5) / len(intervals) - 0.5)
        axes.hlines(places, ranks["low"], ranks["high"], color=colour)
        axes.plot(ranks["median"], places, "o", markersize=4, color=colour, label=title(method))
    axes.locator_params(axis="x", integer=True)
    legend_above(axes)
    caption = (
        "Each feature's median rank over the models of all groups and folds, with a line over "
        "the middle 90%. Where two features' lines overlap, their order depends on the data that "
        "the model happened to see."
    )
    return ReportFigure("rank_stability", "Stability of the ranking", caption, figure, columns=[])
