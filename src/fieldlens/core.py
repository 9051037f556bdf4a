"""Small things that every stage shares."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fieldlens.errors import UserError

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Estimator = Any  # a scikit-learn-style regressor
Predict = Callable[[Floats], Floats]

Result = TypeVar("Result")

UNIT = ["group", "fold"]  # the columns that say which fit a line of results is from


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

    def write(self, path: Path) -> None:
        self.frame.to_parquet(path, index=False)


def joined(tables: Iterable[Table]) -> dict[str, pd.DataFrame]:
    """For each name, the lines of all the tables that have it."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for table in tables:
        parts.setdefault(table.name, []).append(table.frame)
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


@dataclass(frozen=True)
class File:
    """Any other result of an analysis, under a name such as `maps/surface_1.tif`."""

    name: str
    write: Callable[[Path], object]

    @classmethod
    def of(cls, name: str, content: bytes) -> Self:
        return cls(name, lambda path: path.write_bytes(content))


class Remember(Protocol):
    """Gives the stored result of a named step, or computes and stores it."""

    def __call__(self, key: object, compute: Callable[[], Result]) -> Result: ...


def forget(key: object, compute: Callable[[], Result]) -> Result:
    """The `Remember` that stores nothing."""
    return compute()


def checksum(*contents: bytes) -> str:
    """The SHA-256 of these bytes, one after another."""
    return hashlib.sha256(b"".join(contents)).hexdigest()


def digest(*parts: object) -> str:
    """A hash of JSON-like values and bytes. Anything else counts by its `repr`."""
    return checksum(json.dumps(parts, sort_keys=True, default=_hashed).encode())


def _hashed(part: object) -> str:
    return checksum(part) if isinstance(part, bytes) else repr(part)


def hash_frames(*frames: pd.DataFrame) -> str:
    parts = []
    for frame in frames:
        rows = pd.util.hash_pandas_object(frame).to_numpy()
        parts += [repr(list(frame.columns)).encode(), rows.tobytes()]
    return checksum(*parts)


def seed_for(*parts: object) -> int:
    """A 31-bit seed that depends on the text of `parts` alone, in any process.

    Every result follows from these seeds, so its hash must stay, whatever `checksum` uses.
    """
    hashed = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=4).digest()
    return int.from_bytes(hashed) >> 1


def duration(text: str, key: str) -> pd.Timedelta:
    """The length of time that the config's `key` gives. pandas would read a bare 3 as 3 ns."""
    if not (parts := re.fullmatch(r"(\d+\.?\d*) ?(s|min|h|d|w)", text.lower())):
        raise UserError(f"{key}: write '{text}' as a duration, such as 30s, 10min, 1h, 2D or 1W.")
    seconds = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}[parts[2]]
    return pd.Timedelta(seconds=float(parts[1]) * seconds)


@dataclass(frozen=True)
class Span:
    """A length of time, which may be one of calendar months."""

    length: pd.Timedelta  # on average
    months: int = 0

    def __mul__(self, count: int) -> "Span":
        return Span(count * self.length, count * self.months)

    def __str__(self) -> str:
        """As the config writes it: 90s, 6h, 2D or 12M."""
        if self.months:
            return f"{self.months}M"
        seconds = self.length.total_seconds()
        for unit, size in {"D": 86_400, "h": 3600, "min": 60}.items():
            if seconds and not seconds % size:
                return f"{seconds // size:.0f}{unit}"
        return f"{np.format_float_positional(seconds, 6, trim='-')}s"


def span(text: str, key: str) -> Span:
    """The span of 10min, 2D, 3M or 1Y."""
    if not (parts := re.fullmatch(r"(\d+) ?([MYy])", text)):
        return Span(duration(text, key))
    months = int(parts[1]) * (1 if parts[2] == "M" else 12)
    return Span(months * pd.Timedelta(days=365.25 / 12), months)


def sample_rows(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """All of the rows, or `most` of them drawn at random, in their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False))]


def row_means(values: Floats) -> Floats:
    """Each row's mean without its gaps. Unlike `np.nanmean`, it does not warn of an empty row."""
    return pd.DataFrame(values).mean(axis=1).to_numpy()


def keys_of(options: object, cls: Any) -> dict[str, Any]:
    """The values of those fields of `options` that the dataclass `cls` has."""
    return {field.name: getattr(options, field.name) for field in fields(cls)}
