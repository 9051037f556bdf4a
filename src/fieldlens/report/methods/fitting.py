"""How a run's model was fitted, tested and explained, as a paper would state it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldlens.analyses.analysis import Analysis
from fieldlens.data.dataset import ISSUED
from fieldlens.errors import listing, percent
from fieldlens.evaluate.headline import LEAST_GROUP_ROWS
from fieldlens.explainers.method import METHODS
from fieldlens.learning.drift import FOLLOWS_DRIFT, LATEST_SHARE
from fieldlens.learning.model import INNER_FOLDS
from fieldlens.report.answer import baseline_in_words
from fieldlens.report.figures.explained import title
from fieldlens.report.methods import parts
from fieldlens.splits.split import SPLITS
from fieldlens.store.revision import made_by_analyses
from fieldlens.store.run import Run


@dataclass(frozen=True)
class _ModelKeys:
    estimator: dict[str, Any]
    grid: dict[str, Any] | None = None
    standardize: list[str] | None = None


def model(run: Run) -> Iterator[str]:
    keys, settings = run.options("model", _ModelKeys), run.settings
    grid = keys.grid if settings.search.kind != "none" else None
    members, searched = run.table("members"), list(grid or ())
    apart = [] if members is None else ["members"]
    yield f"The model was {parts.model(run, keys.estimator, without=searched + apart)}."
    if members is not None and isinstance(nodes := keys.estimator.get("members"), Mapping):
        for name, weight in members.groupby("member", sort=False)["weight"].mean().items():
            words = parts.written(run, nodes[name], parts.within(str(name), searched))
            yield f"The candidate '{name}', with a mean weight of {weight:.2f}, was {words}."
    drifts = any(check.code == FOLLOWS_DRIFT.code for check in run.checks)
    if drifts and ISSUED not in run.context:  # a forecast has no second model
        yield (
            "Where the final fit followed a drift, times before the latest "
            f"{percent(LATEST_SHARE)} of the training rows were left to a second fit, with the "
            "time as a feature. The scores are not that fit's."
        )
    if len(run.group_scores) > 1:
        each = run.manifest.data.per_group
        yield "One was fitted for each group." if each else "One was fitted for all groups."
    if keys.standardize:
        yield f"Its {listing(keys.standardize)} were standardised on the training rows."
    if (transform := settings.dataset.transform) != "none":
        yield (
            f"It was fitted to the {transform} of the target, and its predictions were transformed "
            "back before they were scored."
        )
    if grid:
        how = {"grid": "trying every combination", "halving": "successive halving"}
        yield (
            f"Within each fold, parameters were chosen by {how[settings.search.kind]} on up to "
            f"{settings.search.folds} inner folds of the training rows, from: "
            f"{parts.settings(run, grid)}."
        )
    if bounds := run.manifest.bounds:
        yield re.sub(r", by dataset\.bounds| dataset\.bounds=.*", "", bounds)  # without the advice
    if settings.selection.kind != "none":
        yield (
            "A second model was fitted in each fold, on the features that held "
            f"{percent(settings.selection.share)} of the SHAP importance [@lundberg2017] on "
            "its training rows. It was scored apart from the first."
        )


def validation(run: Run) -> Iterator[str]:
    split, metrics = run.manifest.split, run.metrics
    kind = parts.class_at(run, SPLITS.get(split.kind, ""))
    yield parts.words_of(kind, "")
    yield split.in_words or f"The split was '{split.kind}'."
    yield f"In all, {metrics['n_test']:,} rows were tested."
    yield "Everything that was fitted, scaling and imputation too, saw only a fold's training rows."
    if run.manifest.split.design == "repeats" and run.predictions["fold"].nunique() > 1:
        yield "Scores are means over the repeats, with corrected t intervals [@nadeau2003]."
    elif metrics.get("rmse_ci_low") is not None:
        yield "Scores are over the folds' pooled predictions, with t intervals over the folds."
    if len(run.group_scores) > 1:
        yield (
            "Each score was computed for each group and averaged; any groups with under "
            f"{LEAST_GROUP_ROWS} test rows were scored together."
        )
    yield f"Skill is one less the ratio of the model's RMSE to that of {baseline_in_words(run)}."
    if run.table("masts") is not None:
        yield "The model was also scored with whole transmitters held out."


def uncertainty(run: Run) -> Iterator[str]:
    intervals, columns = run.settings.intervals, run.predictions.columns
    level = f"{percent(intervals.level)} prediction intervals"
    errors = f"the model's errors on up to {intervals.folds} inner folds of the training rows"
    if run.table("members") is not None and intervals.folds == INNER_FOLDS:
        errors = "the model's errors on the inner folds that gave its weights"
    if "lower" in columns and intervals.kind != "none":
        few = ", or by Student's t where they were too few" if intervals.kind == "auto" else ""
        yield (
            f"{level} were set by conformal prediction from {errors}, in up to five bands of the "
            f"prediction [@bostrom2020] (on few rows, with a width at most linear in it){few}."
        )
    elif "lower" in columns:
        is_raw = run.manifest.format_version == 1 or any(
            check.code == "intervals_not_calibrated" for check in run.checks
        )
        scaled = "" if is_raw else f", whose spread was calibrated on {errors}"
        yield f"{level} came from the model's predictive distribution{scaled}."
    if "p_exceed" in columns:
        yield (
            f"The probability of exceeding {run.settings.threshold:g} came from {errors}, and was "
            "assessed by the Brier score against the training rows' rate of exceedance."
        )


def explanation(run: Run) -> Iterator[str]:
    """Only the methods that ran: an optional one may not have suited the model."""
    if (costs := run.table("explainer_seconds")) is None:
        return
    all_details = run.attribution_details
    sampled = {name for name, it in all_details.items() if np.any(it.get("standard_error", 0) > 0)}
    for name in costs["method"].unique():
        keys = run.options("explainer", dict).get(name) or {}
        if name in METHODS and name not in sampled:
            keys = keys | {"budget": None}  # it limits sampling alone
        yield parts.described(
            run, {"kind": name, **keys}, METHODS, "The model was explained by {}."
        )
    for method, details in all_details.items():
        how = "estimated by sampling" if method in sampled else "computed"
        yield f"Values of {title(method)} were {how} for {len(details):,} held-out predictions."


def analyses(run: Run, by_key: Mapping[str, Analysis]) -> Iterator[str]:
    """The analyses that stored a result in this run."""
    made = made_by_analyses(run)
    for key, analysis in by_key.items():
        if key in made and made[key].files:
            cls = type(analysis)
            words = parts.words_of(cls, f"The results were analysed by {cls.__name__}.")
            yield parts.with_settings(run, words, run.options(key, dict))
            yield from analysis.details(run)


def software(run: Run) -> Iterator[str]:
    versions = dict(run.manifest.versions)
    own, python = versions.pop("fieldlens", ""), versions.pop("python", "")
    installed = listing([f"{name} {version}" for name, version in versions.items()])
    yield f"We used fieldlens {own} on Python {python}, with the seed {run.settings.seed}."
    yield f"The installed libraries were {installed}."
