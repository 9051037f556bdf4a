"""Which columns make features when the config lists none."""

import numpy as np
import pandas as pd

from fieldlens.data.columns.categories import MEASURE
from fieldlens.tables.cells import is_text, sample, varies, words

_ROWS_OF_A_SITE = 5  # at least, on average
_ID_WORDS = {
    "uid",
    "nr",
    "numéro",
    "index",
    "idx",
    "serial",
    "unnamed",
    "row",
}
_FILE_WORDS = {"file", "filename", "filepath", "datei", "dateiname", "fichier", "archivo"}
_PRIVATE_WORDS = {
    *("address", "addr", "adresse", "anschrift", "dirección", "direccion", "endereço", "indirizzo"),
    *("email", "phone", "comment", "comments", "commentaire", "note", "notes", "remark", "remarks"),
}


def why_unfit(values: pd.Series) -> str | None:
    """Why the column should be no feature, if there is a reason."""
    filled = values.dropna()
    if len(filled) < len(values) / 2:
        return "mostly empty" if len(filled) else "empty"
    if not varies(filled):
        return "constant"
    if is_text(filled):
        return _why_no_category(filled)
    return "identifier" if filled.dtype.kind == "f" and _is_identifier(filled) else None


def _why_no_category(texts: pd.Series) -> str | None:
    counts = texts.value_counts()
    # The name of a site recurs, however many sites there are. That of a sample hardly does.
    are_rare = len(counts) > 20 and len(texts) < _ROWS_OF_A_SITE * len(counts)
    wordy = are_rare and sample(texts).str.count(" ").mean() >= 2
    if wordy or words(str(texts.name)) & _PRIVATE_WORDS:
        return "free text"
    if len(counts) > 20 and words(str(texts.name)) & _FILE_WORDS:  # a logger's, one after another
        return "identifier"
    is_identifier = len(counts) > max(len(texts) / 2, 5) or (are_rare and len(counts) > 100)
    return "identifier" if is_identifier else None


def _is_identifier(numbers: pd.Series) -> bool:
    name = str(numbers.name)
    if len(numbers) < 10 or MEASURE.search(name):
        return False
    if (numbers.head(1000) % 1).any() or (numbers % 1).any():  # the first is quick
        return False
    distinct = numbers.nunique()
    if words(name) & _ID_WORDS and distinct > len(numbers) / 2:
        return True
    if distinct == len(numbers) and np.ptp(numbers) < 1.05 * distinct:
        return True
    # A counter skips the rows without a target, or starts again in each file, as no day does.
    counts_rows = (numbers.diff() == numbers.index.to_series().diff()).mean() > 0.9
    return bool(counts_rows and (distinct > 366 or distinct == len(numbers)))
