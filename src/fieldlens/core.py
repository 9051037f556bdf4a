"""Small things that every stage shares."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Estimator = Any  # a scikit-learn-style regressor
Predict = Callable[[Floats], Floats]

Result = TypeVar("Result")


@dataclass(frozen=True)
class Fold:
    """Positions of the training and the test rows."""

    train: Integers
    test: Integers


@dataclass(frozen=True)
class Table:
    """A named result that the run folder keeps, with a group and fold added where it has them."""

    name: str
    frame: pd.DataFrame


class Remember(Protocol):
    """Gives the stored result of a named step, or computes and stores it."""

    def __call__(self, key: object, compute: Callable[[], Result]) -> Result: ...


def forget(key: object, compute: Callable[[], Result]) -> Result:
    """The `Remember` that stores nothing."""
    return compute()


def seed_for(*parts: object) -> int:
    """A 31-bit seed that depends on the text of `parts` alone, in any process."""
    digest = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1
