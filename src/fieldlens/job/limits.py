"""Whether the data can support the intervals and bounds that the config asks for."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fieldlens.core import Floats
from fieldlens.errors import TooFewRowsError, UserError
from fieldlens.job.plan import Plan
from fieldlens.learning.bounds import UNBOUNDED, Bounds


def refuse_unsupported(plan: Plan) -> None:
    """Before any fit, raise a `UserError` for what no fold could give."""
    target = _target(plan)
    bounds = Bounds.of(plan.settings.dataset.bounds, target)
    if (bounds.clip(target) != target).all():
        raise UserError(
            f"dataset.bounds keeps predictions {bounds}, but '{plan.dataset.target}' runs from "
            f"{target.min():g} to {target.max():g}. Give the bounds in the target's unit."
        )
    threshold = plan.settings.threshold
    if threshold is not None and not target.min() <= threshold < target.max():
        raise UserError(
            f"threshold={threshold:g} is never crossed: '{plan.dataset.target}' runs from "
            f"{target.min():g} to {target.max():g}. Give it in the target's unit."
        )
    if plan.settings.intervals.kind == "conformal":
        _require_held_out_rows(plan)


def _require_held_out_rows(plan: Plan) -> None:
    intervals, rows = plan.settings.intervals, plan.scheme.rows
    most, no_folds = 0, ""
    for (model, _), fold in plan.folds_by_model.items():
        training = rows.iloc[plan.members[model][fold.train]]
        try:
            inner = plan.settings.split.inner_folds(training, intervals.folds, plan.settings.seed)
        except TooFewRowsError as error:
            no_folds = str(error)
            continue
        most = max(most, sum(len(each.test) for each in inner))
        if most >= intervals.rows_needed:
            return
    if not most:
        raise UserError(f"intervals=conformal needs inner folds of the training rows. {no_folds}")
    remedy = "set dataset.per_group=false" if len(plan.members) > 1 else "add rows"
    raise UserError(
        f"A conformal interval of {intervals.level:.1%} needs {intervals.rows_needed} held-out "
        f"training rows, but no fold has more than {most}. Lower intervals.level to "
        f"{100 * most // (most + 1) / 100:g} or less, or {remedy}."
    )


def describe_bounds(plan: Plan) -> str | None:
    """A sentence on the bounds that the run's fits keep to, if any does."""
    given = plan.settings.dataset.bounds
    fits = Counter(Bounds.of(given, target) for target in _training_targets(plan))
    if (bounds := next((each for each in fits if each != UNBOUNDED), None)) is None:
        return None
    kept = f"Predictions and intervals are kept {bounds}"
    if given:
        return f"{kept}, by dataset.bounds."
    where = f" in {fits[bounds]:,} of {fits.total():,} fits" if len(fits) > 1 else ""
    if where and len(plan.members) == 1:
        is_stored = Bounds.of(given, _target(plan)) == bounds
        where += f" ({'also' if is_stored else 'not'} in the stored model)"
    floor, ceiling = "reach towards zero but not below it", "pile up on their highest value"
    shown = [floor] * (bounds.low == 0) + [ceiling] * (bounds.high < np.inf)
    return (
        f"{kept}{where}, as the training targets {' and '.join(shown)}. "
        "dataset.bounds=[null,null] lifts this."
    )


def _target(plan: Plan) -> Floats:
    return np.asarray(plan.dataset.table[plan.dataset.target], dtype=float)


def _training_targets(plan: Plan) -> Iterator[Floats]:
    """The training targets of each fold's models, and of the final ones."""
    target = _target(plan)
    for (model, _), fold in plan.folds_by_model.items():
        yield target[plan.members[model][fold.train]]
    for positions in plan.members.values():
        yield target[positions]
