"""Columns that are directions, in which 359° lies next to 0°."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from fieldlens.data.roles import Roles, column_named
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import UserError
from fieldlens.tables.cells import among, by_distinct, has_word, is_text, sample, without_blanks

_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_DEGREES = {point: 22.5 * at for at, point in enumerate(_POINTS.split())}
_CALM = ("C", "CALM", "CV", "V", "VAR", "VARIABLE", "VRB")  # a wind that has no direction
_NAME = re.compile(
    r"m?wdi?r?|dd|drct|\w*dir|\w*(direc[tc]i|direç|direz|richt)\w*"
    r"|azimuth?|bearing|heading|course|aspect|deg|degrees?"
)
_SPEED = re.compile(r"m?ws(pm?|pd)?|ff|sknt|\w*(speed|spd|vitesse|veloci|geschwindigkeit)\w*|vv")
_SHORTEST_MEAN_VECTOR = 1e-9  # opposite directions have no mean


def named_or_compass(cells: pd.DataFrame, spec: DatasetSpec) -> list[str]:
    """The columns that `dataset.circular` names, or else those of compass points."""
    if spec.circular is not None:
        return [column_named(name, cells, "circular") for name in listed(spec.circular)]
    labels = [*spec.categorical, *listed(spec.group), *(name for name, *_ in spec.where)]
    return [name for name in cells.columns.drop(among(cells, labels)) if is_compass(cells[name])]


def circular(table: pd.DataFrame, known: list[str], roles: Roles, spec: DatasetSpec) -> list[str]:
    """The directions among the converted columns. `known` is what `named_or_compass` gave."""
    numbers = list(table.select_dtypes("number"))
    if spec.circular is None:
        free = [name for name in numbers if name not in (*roles.time, *roles.coordinates)]
        return [name for name in free if name in known or is_degrees(table[name])]
    if text := [name for name in known if name in table and name not in numbers]:
        raise UserError(f"dataset.circular: '{text[0]}' holds neither degrees nor compass points.")
    return [name for name in known if name in numbers]


def is_compass(cells: pd.Series) -> bool:
    """Whether the cells are compass points. North and South alone may just as well be sites."""
    if not is_text(cells):
        return False
    texts = without_blanks(sample(cells)).dropna()
    if not texts.head(50).str.match("(?i)[NESWOZ]").any():
        return False
    degrees = _compass_degrees(texts[~texts.str.upper().isin(_CALM)])
    least_points = 3 if _is_named_so(cells) else 10
    return degrees.notna().mean() >= 0.95 and degrees.nunique() >= least_points


def in_degrees(cells: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """The cells, with `as_degrees` of those named columns that they have."""
    return cells.assign(**{name: as_degrees(cells[name]) for name in names if name in cells})


def as_degrees(cells: pd.Series) -> pd.Series:
    """Compass points as degrees from north. A column without any is left as it is."""
    if not is_text(cells) or (degrees := by_distinct(cells, _compass_degrees)).isna().all():
        return cells
    numbers = by_distinct(cells, lambda texts: pd.to_numeric(texts.str.replace(",", "."), "coerce"))
    return degrees.fillna(numbers).astype(float)


def _compass_degrees(texts: pd.Series) -> pd.Series:
    points = texts.str.upper().str.replace(r"ORTH|OUTH|AST|EST|[\s._-]", "", regex=True)
    # O is east where west is W (German, Dutch), and west where east is E (French, Spanish).
    has_east = points.str.fullmatch("[NSE]*E[NSE]*").any()
    points = points.str.replace("O", "W" if has_east else "E").str.replace("Z", "S")
    return points.map(_DEGREES).astype(float)


def is_degrees(values: pd.Series) -> bool:
    """Whether the numbers go round a circle, and their name or their steps past north show it."""
    numbers = values.dropna().to_numpy()
    if len(numbers) < 2 or np.ptp(numbers) <= 180:
        return False
    if _is_named_so(values):
        on_circle = max(np.mean(np.abs(numbers - middle) <= 180) for middle in (0, 180))
        return bool(on_circle >= 0.98)
    if not (0 <= numbers.min() <= 10 and 350 <= numbers.max() <= 360):
        return False
    # A direction leaps between the ends of its range, both ways, more often than halfway across.
    steps = np.diff(numbers)
    leaps = min(np.sum(steps > 300), np.sum(steps < -300))
    halfway = np.sum(np.abs(np.abs(steps) - 180) < 30)
    return bool(leaps >= max(3, halfway) and len(np.unique(numbers)) >= 8)


def _is_named_so(column: pd.Series) -> bool:
    return "(°)" in str(column.name) or has_word(column.name, _NAME)


def speed_among(table: pd.DataFrame) -> str | None:
    """The first column that is named as a speed and holds numbers that are never negative."""
    for name, values in table.select_dtypes("number").items():
        if has_word(name, _SPEED) and not (values < 0).any():
            return str(name)
    return None


def averaged(
    numbers: pd.DataFrame,
    circular: Collection[str],
    mean: Callable[[pd.DataFrame], pd.DataFrame],
) -> pd.DataFrame:
    """`mean` of each column, with the directions among them averaged as unit vectors."""
    means = mean(numbers)
    if names := [name for name in numbers if name in circular]:
        radians = numbers[names] * (np.pi / 180)
        east, north = (mean(radians.apply(part)).to_numpy() for part in (np.sin, np.cos))
        degrees = np.degrees(np.arctan2(east, north)).round(6) % 360
        means[names] = np.where(np.hypot(east, north) > _SHORTEST_MEAN_VECTOR, degrees, np.nan)
    return means
