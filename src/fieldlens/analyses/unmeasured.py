"""New rows that lack some or all measurements, for which a model could only guess."""

from collections.abc import Iterator

import pandas as pd

from fieldlens.data.dataset import PLACE, Dataset
from fieldlens.errors import Check, listing


def is_unmeasured(inputs: pd.DataFrame, dataset: Dataset) -> pd.Series:
    """For each row of a model's inputs, whether all of its sensors are missing.

    A logger writes the time, the place and the station even when its sensors are down, so those
    count only for a model that has nothing else. A lag of a sensor counts as a sensor.
    """
    recipe = dataset.recipe
    labels = {*recipe.calendar, *recipe.time, *recipe.coordinates, dataset.group_feature}
    others = inputs[[name for name in inputs if name not in labels]]
    for sensors in (others.select_dtypes("number"), others, inputs):
        if len(sensors.columns):
            return sensors.isna().all(axis=1)
    return pd.Series(False, inputs.index)


def gap_checks(gaps: pd.DataFrame) -> Iterator[Check]:
    """`gaps` is a mask of rows × the features that the model relies on."""
    if count := int(gaps.any(axis=1).sum()):
        names = ["the place" if name in PLACE else f"'{name}'" for name in gaps.columns[gaps.any()]]
        yield Check(
            "important_gaps",
            f"Some rows ({count:,} here) lack {listing(dict.fromkeys(names))}, which the model "
            "relies on and training rows seldom lacked. They may be far off, even beyond their "
            "intervals, so they are flagged outside_applicability.",
        )


def blanked(predictions: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """The predictions without their numbers in the rows under this mask. The flags stay."""
    numbers = predictions.select_dtypes("float").columns.drop("imputed_share")
    predictions = predictions.copy()
    predictions.loc[rows.to_numpy(), numbers] = float("nan")
    return predictions


def left_blank(
    predictions: pd.DataFrame, unmeasured: pd.Series
) -> tuple[pd.DataFrame, list[Check]]:
    """The predictions, blank in the unmeasured rows, with a check that counts those."""
    if not (count := int(unmeasured.sum())):
        return predictions, []
    message = (
        f"{count:,} of the {len(predictions):,} rows are left blank, as every measurement that the "
        "model uses is missing there."
    )
    return blanked(predictions, unmeasured), [Check("rows_left_blank", message)]
