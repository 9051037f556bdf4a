"""Coordinates along further axes, so that a tree's splits can follow any bearing."""

import numpy as np
import pandas as pd

from fieldlens.data.dataset import EASTING, NORTHING


def turned(X: pd.DataFrame, rotations: int) -> pd.DataFrame:
    """`X`, then each row's position along the axes that make `rotations` pairs with its own."""
    if EASTING not in X or NORTHING not in X or rotations < 2:
        return X
    steps = np.arange(2 * rotations)
    angles = np.pi * steps[steps % rotations > 0] / len(steps)
    along = np.outer(X[EASTING], np.cos(angles)) + np.outer(X[NORTHING], np.sin(angles))
    return pd.DataFrame(np.hstack([X.to_numpy(), along]), copy=False)


def turned_sources(names: tuple[str, ...], count: int) -> tuple[str, ...]:
    """For each of the `count` columns that `turned` gives, the column behind it."""
    return names + (EASTING,) * (count - len(names))
