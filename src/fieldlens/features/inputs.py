"""The frame that a model is given."""

from collections.abc import Sequence

import pandas as pd

from fieldlens.data.dataset import TRANSMITTER, Dataset


def model_inputs(dataset: Dataset, features: Sequence[str], raw: Sequence[str]) -> pd.DataFrame:
    """These features, then the raw columns. A raw column replaces a feature of its name."""
    asked = dataset.raw_columns(raw, "The model")
    if TRANSMITTER in raw:  # a fitted model needs it even for rows of a single transmitter
        asked[TRANSMITTER] = dataset.context[TRANSMITTER]
    table = dataset.table[[name for name in features if name not in raw]]
    return pd.concat([table, asked], axis=1)[list(dict.fromkeys([*features, *raw]))]
