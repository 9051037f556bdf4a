"""One stop for every doubt about a file.

Code that cannot tell how to read a file raises `UnclearFileError(Doubt(message, keys))`, where the
keys give the likeliest reading. Reading then starts again under those keys, to find the next doubt.
A key's value replaces the old one, so a list must also hold what the config lists already.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from fieldlens.core import Result
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import Doubt, UnclearFileError, UserError


def without_doubts(read: Callable[[DatasetSpec], Result], spec: DatasetSpec) -> Result:
    """What `read` makes of the config as it is, or else one error with all its doubts."""
    doubts: list[Doubt] = []
    tried = []
    while spec not in tried:  # keys that change nothing end the search
        tried.append(spec)
        try:
            result = read(spec)
        except UnclearFileError as unclear:
            doubts += [doubt for doubt in unclear.doubts if doubt not in doubts]
            spec = with_keys(spec, unclear.keys)
        except UserError as error:
            if not doubts:
                raise
            doubts.append(Doubt(f"Even with the keys below: {error}", {}))
        else:
            if not doubts:
                return result
    raise UnclearFileError(*doubts)


def with_keys(spec: DatasetSpec, keys: Mapping[str, object]) -> DatasetSpec:
    """The config with these keys, each of which is one of `dataset`."""
    changes: dict[str, Any] = {key.removeprefix("dataset."): value for key, value in keys.items()}
    return replace(spec, **changes)
