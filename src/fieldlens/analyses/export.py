"""A run's model as one file to hand over. It holds training rows only if that is asked for."""

import io
from pathlib import Path

from fieldlens.errors import UserError, listing
from fieldlens.learning.without_rows import without_rows
from fieldlens.store import archive, exported
from fieldlens.store.kinds import MADE_OF_ROWS
from fieldlens.store.models import packed
from fieldlens.store.run import Run

_WITH_ROWS = (
    "It holds training rows, and predicts as the run does. Give it only to those who may see "
    "the data."
)
_WITHOUT_ROWS = (
    "It holds no training rows, only the columns' names, categories, ranges and averages. So it "
    "flags a row as outside_applicability only if a value is out of the training range, and "
    "explains against made-up rows."
)
_MEANS = (
    "The run fills a gap from the nearest training rows. This model fills it with the column's "
    "mean, so rows with gaps get other predictions."
)


def export(run: Run, out: Path, scored: bool = False, with_rows: bool = False) -> list[str]:
    """Write the model. Returns sentences that say what it holds, and how it differs from the run.

    With `scored` it is the model of the last fold, and not the refit on all rows.
    """
    if out.suffix.lower() != ".zip" or run.path.resolve() in out.resolve().parents:
        raise UserError(f"--out {out}: name a .zip file outside the run folder.")
    if out.exists() and any(out.resolve() == Path(file) for file in run.manifest.data.files):
        raise UserError(f"--out {out} is the run's data file: choose another name.")
    stored, models, fills_gaps = run.predictors, {}, False
    groups = (scored and stored.scored_groups) or list(stored)
    for group in groups:
        number, predictor = stored.index.groups[group], stored.load(group, scored)
        fills_gaps |= predictor.imputation is not None
        models[number] = packed(predictor if with_rows else without_rows(predictor))
        if not with_rows:
            _refuse_rows(io.BytesIO(models[number]))
    exported.write(run, models, out)
    which = "the model that the last fold scored" if scored else "the model fitted on all rows"
    facts = [_WITH_ROWS] if with_rows else [_WITHOUT_ROWS, *[_MEANS] * fills_gaps]
    if left_out := sorted(set(stored) - set(groups)):
        facts.append(f"It has no model for groups that were not scored: {listing(left_out, 10)}.")
    return [f"Wrote {which} to {out}.", *facts]


def _refuse_rows(model: io.BytesIO) -> None:
    if archive.kinds_in(model) & MADE_OF_ROWS:
        raise UserError(
            "This model predicts from its training rows, as kNN and kriging do, so it cannot be "
            "exported without them. Add --with-rows to include them, or run a model that keeps "
            "none, such as model=lgbm, or model=auto with "
            "model.estimator.members.ridge_and_kriging=null."
        )
    if archive.has_foreign_parts(model):
        raise UserError(
            "fieldlens cannot tell whether this estimator keeps its training rows, as support "
            "vector machines and Gaussian processes do. Add --with-rows to export it all the same."
        )
