"""New rows that are too early for a model that follows a drift, or that may be."""

from collections.abc import Iterator

import pandas as pd

from fieldlens.data.dataset import TIME, Dataset
from fieldlens.errors import Check, listing
from fieldlens.features.weather import TREND
from fieldlens.learning.predictor import Predictor

BEFORE_DRIFT = "before_drift"
_FOLLOWS = "The model follows a drift, so it holds only from its latest training rows on."


def marked(part: pd.DataFrame, predictor: Predictor, context: pd.DataFrame) -> pd.DataFrame:
    """One model's predictions. Without a second model, the early ones are not to be trusted."""
    if predictor.drift is None:
        return part
    is_early = predictor.drift.are_earlier(context.loc[part.index])
    outside = part["outside_applicability"] | (is_early & (predictor.earlier is None))
    return part.assign(outside_applicability=outside, **{BEFORE_DRIFT: is_early})


def evened(predictions: pd.DataFrame) -> pd.DataFrame:
    """Without the gaps that the models' different columns leave."""
    if BEFORE_DRIFT not in predictions:
        return predictions
    of_time = {name: 0.0 for name in predictions if name.endswith(f": {TREND}")}
    return predictions.fillna(of_time).assign(**{BEFORE_DRIFT: predictions[BEFORE_DRIFT].eq(True)})


def drift_checks(predictions: pd.DataFrame, dataset: Dataset) -> Iterator[Check]:
    """For `marked` predictions, indexed like the dataset."""
    if BEFORE_DRIFT not in predictions:
        return
    is_early = predictions[BEFORE_DRIFT].dropna()
    if is_early.any():
        yield Check(
            BEFORE_DRIFT,
            f"{_FOLLOWS} The column {BEFORE_DRIFT} marks the earlier rows, which the run's scores "
            "do not describe. They get a second model, fitted to the whole period, or where none "
            "is stored the flag outside_applicability.",
        )
    times = dataset.context.reindex(is_early.index, columns=[TIME])[TIME]
    if undated := int(times.isna().sum()):
        names = listing(f"'{name}'" for name in dataset.recipe.time)
        yield Check(
            "undated_rows",
            f"{_FOLLOWS} Rows without a time ({undated:,} here) are taken to come after those. Any "
            f"that are earlier may be predicted far off: give their time in {names}.",
        )
