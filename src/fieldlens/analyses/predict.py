"""A stored run's features and model, applied to new rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from fieldlens.analyses import before_drift, masts
from fieldlens.analyses.forecasts import IssuedForecasts, without_unwanted
from fieldlens.analyses.unmeasured import gap_checks, is_unmeasured, left_blank
from fieldlens.data.dataset import EASTING, GROUP, NO_GROUP, TRANSMITTER, Dataset
from fieldlens.data.join_options import FileKeys
from fieldlens.data.merging import merged
from fieldlens.data.new_rows import Shift, load_new
from fieldlens.data.shape import Shape
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import Check, UserError, listing, match_label
from fieldlens.explainers.shap import attribute
from fieldlens.explainers.shap.methods import Shap
from fieldlens.explainers.shap.reference import Reference
from fieldlens.features.inputs import model_inputs
from fieldlens.features.layout import Layout
from fieldlens.learning import abilities
from fieldlens.learning.predictor import Predictor
from fieldlens.learning.variables import Variables
from fieldlens.store.models import StoredModels
from fieldlens.store.run import Run
from fieldlens.tables.options import Reading
from fieldlens.tables.read import matching_files
from fieldlens.tables.write import write_table
from fieldlens.validation import build

Advance = Callable[[int, int], None]  # gets the rows just explained, and how many there are in all


@dataclass(frozen=True)
class Predicted:
    given: pd.DataFrame  # the input, as it was read
    predictions: pd.DataFrame  # for its rows, in their order; forecasts are issued at those rows
    checks: list[Check]


@dataclass(frozen=True, kw_only=True)
class _Keys(FileKeys, masts.MastKeys):
    """The `dataset` keys that `predict` takes."""


def predict(
    run: Run,
    source: Path | pd.DataFrame,
    explain: bool = False,
    keys: Mapping[str, Any] | None = None,
    advance: Advance = lambda rows, total: None,
) -> Predicted:
    """`keys` are those of `dataset` that lay out the new file, join others, or give masts."""
    stored, trained, asked = run.predictors, _trained(run), _new_file(keys)
    dataset, given = load_new(source, stored.index.recipe, trained, asked)
    if not len(dataset.table):
        raise UserError("There are no rows to predict.")
    if forecast := run.manifest.forecast:
        dataset = without_unwanted(dataset, given, run.settings.dataset)
    dataset, stand_ins = merged(dataset, trained)
    step = asked.applied(run.step, dataset)
    dataset, checks, parts = step.derive(dataset), list(dataset.checks), []
    dataset, checks = asked.named(run.step, dataset), [*checks, *asked.checks(run)]
    lacks_history = step.lacks_history(dataset)

    def rejoined(shift: Shift) -> Dataset:
        return merged(load_new(source, stored.index.recipe, trained, asked, shift)[0], trained)[0]

    if issued := forecast and IssuedForecasts.of(forecast, dataset, rejoined):
        dataset = issued.forecasts
    unmeasured, gaps = pd.Series(False, dataset.table.index), []
    for group, positions in _rows_of_each_model(dataset, stored).items():
        predictor = stored.kept(group)
        layout = predictor.model.layout
        _require_place(layout, dataset)
        inputs = model_inputs(dataset.take(positions), layout.features, layout.raw)
        checks += _unseen_categories(layout, inputs)
        is_blank = is_unmeasured(inputs, dataset).to_numpy()
        unmeasured.iloc[positions] = is_blank
        gaps.append(inputs.loc[~is_blank, list(predictor.relies_on)].isna())
        known, context = masts.known_masts(run, group), dataset.context.iloc[positions]
        checks += masts.on_new_masts(run, known, context)
        checks += abilities.input_checks(predictor.model.estimator, inputs)
        for adjusted, rows in _adjusted(predictor, known, inputs, context):
            part = masts.with_received_level(run, adjusted.predict(rows), context)
            part = before_drift.marked(part, predictor, context)
            if lacks_history is not None:
                part["lacks_history"] = pd.Series(lacks_history[positions], inputs.index)
            if explain:
                blocks = _blocks(adjusted, rows, len(dataset.table), advance)
                seed = run.settings.seed
                part = part.join(pd.concat(explained(adjusted, each, seed) for each in blocks))
            parts.append(part)
    predictions = pd.concat(parts)
    checks += before_drift.drift_checks(predictions, dataset)
    checks += gap_checks(pd.concat(gaps).eq(True))
    predictions = before_drift.evened(predictions).loc[stand_ins]
    if issued:
        predictions, blanks = issued.completed(predictions), issued.checks
    else:
        predictions, blanks = left_blank(predictions, unmeasured.loc[stand_ins])
    return Predicted(given, predictions.set_axis(given.index), checks + blanks)


def _adjusted(
    predictor: Predictor,
    known: masts.KnownMasts | None,
    inputs: pd.DataFrame,
    context: pd.DataFrame,
) -> Iterator[tuple[Predictor, pd.DataFrame]]:
    """The rows in parts, each with the predictor that is right for their times and masts."""
    for timely, rows in predictor.for_times(inputs, context):
        yield from masts.for_masts(known, timely, rows, context.loc[rows.index])


def _trained(run: Run) -> DatasetSpec:
    """The run's keys that lay out a file and merge its rows."""
    keys = [*(field.name for field in fields(Reading)), "aggregate", "resample"]
    return DatasetSpec(**{key: getattr(run.settings.dataset, key) for key in keys})


def _new_file(keys: Mapping[str, Any] | None) -> _Keys:
    return build(_Keys, keys, "dataset") if keys else _Keys()


def _require_place(layout: Layout, dataset: Dataset) -> None:
    if EASTING in layout.raw and EASTING not in dataset.context:
        names = " and ".join(dataset.recipe.coordinates)
        raise UserError(
            f"The model uses each row's place, so the new rows need {names}. For a model=auto "
            "that does without, fit again with those columns in dataset.exclude."
        )


def _unseen_categories(layout: Layout, inputs: pd.DataFrame) -> Iterator[Check]:
    for name, known in layout.categories.items():
        if name == TRANSMITTER:  # the check `new_mast` says what to expect there
            continue
        if unseen := sorted(set(inputs[name].dropna().astype(str)) - set(known)):
            yield Check(
                "unseen_category",
                f"The model knows nothing of '{name}' = {listing(unseen, 10)}, and predicts "
                "those rows as it does when that value is missing.",
            )


def _rows_of_each_model(dataset: Dataset, stored: StoredModels) -> dict[str, np.ndarray]:
    if not stored.index.per_group:
        return {NO_GROUP: np.arange(len(dataset.table))}
    known = list(stored)
    model_of = {
        group: match_label(group, known, "The new rows", "model for the group")
        for group in dataset.context[GROUP].unique()
    }
    models = dataset.context[GROUP].map(model_of)
    return models.groupby(models, observed=True).indices


def explained(predictor: Predictor, inputs: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For each row: the base, the SHAP value of each variable, then any details."""
    model, rows = predictor.model, predictor.values(inputs)
    attributions = attribute(
        model, rows, Reference(predictor.sample, seed, n_train=predictor.n_train)
    )
    prefix = "shap" if model.transform == "none" else f"shap of {model.transform}"
    variables = Variables.of(model.estimator, model.layout.features, model.layout.raw)
    names = [f"{prefix}: {name}" for name in variables.names]
    parts = variables.summed(attributions.values)
    # The base takes up what the bounds changed, so that the columns add up to the prediction.
    output = attributions.base + parts.sum(axis=1)
    base = attributions.base + (predictor.bounds.clip_output(output, model.transform) - output)
    values = np.column_stack([base, parts])
    details = {f"attribution_{name}": detail for name, detail in attributions.details.items()}
    return pd.DataFrame(values, inputs.index, [f"{prefix} base", *names]).assign(**details)


def _blocks(
    predictor: Predictor, inputs: pd.DataFrame, total: int, advance: Advance
) -> Iterator[pd.DataFrame]:
    """The rows in blocks that take seconds to explain, each reported when it is done."""
    size = Shap().default_rows(predictor.model.estimator, len(predictor.model.layout.features))
    advance(0, total)
    for rows in gen_batches(len(inputs), size):
        yield inputs.iloc[rows]
        advance(rows.stop - rows.start, total)


def predict_to_file(
    run: Run, source: Path, out: Path, explain: bool, keys: Mapping[str, Any], advance: Advance
) -> Predicted:
    """Write the input's columns, then the predictions."""
    asked, recipe = _new_file(keys), run.predictors.index.recipe
    joins = [*asked.joins, *(join.options for join in Shape.of(recipe).joins)]
    patterns = [str(source), *(join.path for join in joins), *asked.files_read]
    inputs = [file for pattern in patterns for file in matching_files(pattern)]
    inputs += [*map(Path, run.manifest.data.files), *run.path.rglob("*")]
    if out.exists() and any(file.exists() and out.samefile(file) for file in inputs):
        raise UserError(f"--out {out} is an input, or part of the run: choose another name.")
    predicted = predict(run, source, explain, keys, advance)
    write_table(predicted.given.join(predicted.predictions, lsuffix=" (input)"), out)
    return predicted
