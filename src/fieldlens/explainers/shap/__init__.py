"""SHAP for any model: the fastest method that applies, checked against the model's predictions."""

from dataclasses import replace
from functools import partial

import numpy as np

from fieldlens.core import Floats
from fieldlens.errors import Check
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap import bumps, formula, knn, linear, sampled, sums
from fieldlens.explainers.shap.columns import NotCoveredError
from fieldlens.explainers.shap.reference import Reference
from fieldlens.explainers.shap.trees import explain as trees
from fieldlens.learning.abilities import has_summands
from fieldlens.learning.model import Model

METHOD_NAMES = {"mean": "shap", "log σ": "shap_log_sigma"}
TOLERANCE = 3e-5  # of the largest output as it was fitted: XGBoost adds up its trees in float32
ROUNDING = 1e-12  # of the largest output itself


def checked_shap(
    model: Model, output: str, rows: Floats, reference: Reference
) -> tuple[Attributions, list[Check]]:
    """SHAP values of one output, and any reason to doubt them or why they had to be sampled."""
    if (anchor := model.anchor) and output == "mean":
        whole, doubts = checked_shap(replace(model, anchor=None), output, rows, reference)
        own, mean = anchor.centred(rows, reference.rows)
        whole.values[:, anchor.position] += own
        return replace(whole, base=whole.base + mean), doubts
    checks, outputs = [], _predict(model, output, rows)

    def of_part(part: Model, rows: Floats, reference: Reference) -> Attributions:
        own, doubts = checked_shap(part, output, rows, reference)
        checks.extend(doubts)
        return own

    try:
        found = _specialised(model, output, rows, reference, of_part)
        if found is not None:
            _require_sum(model, found.values, found.base, outputs)
    except NotCoveredError as reason:
        found = None
        message = f"SHAP values come from predictions alone, as {reason}: no exact method fits."
        checks.append(Check("shap_fallback", message))
    if found is None:
        starts, seed, budget = reference.starts, reference.seed, reference.budget
        found = sampled.sampled_shap(partial(_predict, model, output), rows, starts, seed, budget)
        if not _adds_up(model, found.values, found.base, outputs):
            message = (
                "SHAP values do not add up to the model's predictions. Make sure that it gives "
                "a row the same, finite prediction each time."
            )
            checks.append(Check("shap_not_additive", message))
    return replace(found, method=METHOD_NAMES[output], output=output), checks


def attribute(model: Model, rows: Floats, reference: Reference) -> Attributions:
    """SHAP values of the model's mean output."""
    return checked_shap(model, "mean", rows, reference)[0]


def checked_interactions(
    model: Model, output: str, rows: Floats, background: Floats | None = None
) -> tuple[Floats, Floats]:
    """Rows × features × features and each row's base, or `NotCoveredError`."""
    values, base = _trees(replace(model, anchor=None), output, rows, background, pairs=True)
    if (anchor := model.anchor) and output == "mean":
        # Its origin is its training mean, so it needs no training rows.
        own, mean = (anchor(rows), 0.0) if background is None else anchor.centred(rows, background)
        values[:, anchor.position, anchor.position] += own
        base = base + mean
    _require_sum(model, values.sum(axis=2), base, _predict(model, output, rows))
    return values, base


def _specialised(
    model: Model, output: str, rows: Floats, reference: Reference, of_part: sums.Explain
) -> Attributions | None:
    if has_summands(model.estimator):
        return sums.sum_shap(model, rows, reference, of_part)
    if trees.covers(model.estimator):
        return Attributions("shap", *_trees(model, output, rows, reference.background))
    if output != "mean":
        return None
    if linear.covers(model.estimator):
        return linear.linear_shap(model, rows, reference.rows)
    if bumps.covers(model.estimator):
        return bumps.bump_shap(model, rows, reference.train, reference.background)
    if knn.covers(model.estimator):
        return knn.knn_shap(model, rows, reference.starts, reference.seed)
    return formula.formula_shap(model, rows, reference.rows)


def _trees(
    model: Model, output: str, rows: Floats, background: Floats | None, pairs: bool = False
) -> tuple[Floats, Floats]:
    values, base = trees.tree_shap(model, output, rows, background, pairs)
    if background is not None:
        base = float(_predict(model, output, background).mean())
    return values, np.full(len(rows), base)


def _predict(model: Model, output: str, values: Floats) -> Floats:
    return model.output(values) if output == "mean" else np.log(model.distribution(values)[1])


def _adds_up(model: Model, values: Floats, base: Floats, outputs: Floats) -> bool:
    levels = np.concatenate([base, outputs])
    # The origin was taken off the target before fitting, so it excuses no error.
    fitted = min(np.abs(levels).max(), np.abs(levels - model.scale.origin).max())
    allowed = TOLERANCE * max(np.abs(values).max(), fitted) + ROUNDING * np.abs(levels).max()
    return bool(np.abs(base + values.sum(axis=1) - outputs).max() <= allowed)


def _require_sum(model: Model, values: Floats, base: Floats, outputs: Floats) -> None:
    if not _adds_up(model, values, base, outputs):
        raise NotCoveredError("its parts do not add up to its predictions")
