"""A stored run's features and model, applied to new rows."""

from collections.abc import Collection
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from fieldlens.data.dataset import GROUP, NO_GROUP, Dataset
from fieldlens.data.load import load_new
from fieldlens.data.write import write_table
from fieldlens.errors import UserError, match_name
from fieldlens.explainers.shap import attribute
from fieldlens.features.inputs import model_inputs
from fieldlens.features.step import STEPS, Step
from fieldlens.models.predictor import Predictor
from fieldlens.store.models import StoredModel
from fieldlens.store.run import Run


def predict(
    run: Run, source: Path | pd.DataFrame, explain: bool = False, trust: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The input as it was read, and the predictions for its rows, in their order."""
    stored = StoredModel.open(run, trust)
    dataset, given = load_new(source, stored.index["recipe"])
    if not len(dataset.table):
        raise UserError("There are no rows to predict.")
    step = _step(run)
    lacks_history = step.lacks_history(dataset)
    dataset = step.derive(dataset)
    parts = []
    for group, positions in _rows_of_each_model(dataset, stored).items():
        predictor = stored.predictor(group)
        layout = predictor.model.layout
        inputs = model_inputs(dataset.take(positions), layout.features, layout.raw)
        part = predictor.predict(inputs)
        if explain:
            part = part.join(_explained(predictor, inputs, run.config["seed"]))
        parts.append(part.set_axis(positions))
    predictions = pd.concat(parts).sort_index()
    if lacks_history is not None:
        after_flags = predictions.columns.get_loc("outside_applicability") + 1
        predictions.insert(after_flags, "lacks_history", lacks_history)
    return given, predictions.set_axis(given.index)


def _step(run: Run) -> Step:
    fields = dict(run.info["data"]["step"])
    return TypeAdapter(resolve_name(STEPS[fields.pop("kind")])).validate_python(fields)


def _rows_of_each_model(dataset: Dataset, stored: StoredModel) -> dict[str, np.ndarray]:
    if not stored.index["per_group"]:
        return {NO_GROUP: np.arange(len(dataset.table))}
    known = stored.index["groups"]
    model_of = {
        group: match_name(group, known, "The new rows", "model for the group")
        for group in dataset.context[GROUP].unique()
    }
    models = dataset.context[GROUP].map(model_of)
    return models.groupby(models, observed=True).indices


def _explained(predictor: Predictor, inputs: pd.DataFrame, seed: int) -> pd.DataFrame:
    model = predictor.model
    attributions = attribute(model, predictor.values(inputs), predictor.sample, seed)
    prefix = "shap" if model.transform == "none" else f"shap of {model.transform}"
    names = [f"{prefix}: {feature}" for feature in model.layout.features]
    values = np.column_stack([attributions.base, attributions.values])
    return pd.DataFrame(values, inputs.index, [f"{prefix} base", *names])


def predict_to_file(
    run: Run, source: Path, out: Path, explain: bool, trust: Collection[str]
) -> pd.DataFrame:
    """Write the input's columns, then the predictions, which are returned."""
    inputs = [source, run.config["dataset"]["path"]]
    if out.exists() and any(Path(path).exists() and out.samefile(path) for path in inputs if path):
        raise UserError(f"--out {out} is an input of this model: choose another name.")
    if out.resolve().is_relative_to(run.path.resolve()) and out.exists():
        raise UserError(f"--out {out} is part of the run folder: choose another name.")
    given, predictions = predict(run, source, explain, trust)
    write_table(given.join(predictions, lsuffix=" (input)"), out)
    return predictions
