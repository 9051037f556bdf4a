"""Files that appear whole or not at all, and a place for libraries' own files."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydantic_core import to_json

PARTIAL = ".partial"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}{PARTIAL}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writable_caches() -> Iterator[None]:
    """If the home is read-only, libraries that start in this block write to a temporary folder."""
    if os.access(Path.home(), os.W_OK):
        yield
        return
    folder = _scratch().name
    wanted = {"XDG_CACHE_HOME": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}
    added = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(ignore_cleanup_errors=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    """Also of dataclasses and NumPy's numbers. Strict JSON has no NaN, so that becomes null."""
    write_bytes(path, to_json(content, indent=2, inf_nan_mode="null", fallback=np.generic.item))
