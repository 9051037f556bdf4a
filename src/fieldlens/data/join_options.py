"""The keys of `dataset.join`, and of each table in it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from fieldlens.core import duration
from fieldlens.errors import UserError
from fieldlens.tables.options import DateOrder, Reading
from fieldlens.validation import build


@dataclass(frozen=True, kw_only=True)
class JoinOptions(Reading):
    """What is unset is found from the two tables."""

    path: str
    by: str | list[str | tuple[str, str]] | None = None  # columns, or [ours, its] for each
    time: str | list[str] | None = None
    tolerance: str | None = None  # how much older than a row its match may be
    known_ahead: bool | None = None  # its days or months are known before they end, as holidays are
    timezone: str | None = None
    date_order: DateOrder | None = None
    time_format: str | None = None

    @property
    def set_keys(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    @property
    def seconds(self) -> float:
        """The tolerance, where 0 asks for equal times."""
        if self.tolerance in (None, "0"):
            return 0.0
        return duration(str(self.tolerance), "dataset.join.tolerance").total_seconds()


@dataclass(frozen=True, kw_only=True)
class FileKeys(Reading):
    """The `dataset` keys that lay out a file and join others to it. `predict` takes them too."""

    join: list[str | dict[str, Any]] | None = None  # each a file, or the keys of a `JoinOptions`

    @property
    def joins(self) -> list[JoinOptions]:
        return [_join_of(entry) for entry in self.join or () if entry]


def _join_of(entry: str | Mapping[str, Any]) -> JoinOptions:
    keys = {"path": entry} if isinstance(entry, str) else entry
    if "path" not in keys:
        raise UserError(
            'dataset.join: give the file with its keys, as in "dataset.join={path:FILE,'
            'tolerance:2h}".'
        )
    return build(JoinOptions, keys, "dataset.join")
