"""Results of earlier work, found by the content of what they depend on."""

import os
import pickle
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fieldlens.core import Result, checksum, digest
from fieldlens.files import PARTIAL, atomic

CHECKSUM_BYTES = 64
ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Cache:
    """A `Remember` on disk: one file for each entry, so that jobs share it without locks."""

    folder: Path
    scope: str = ""

    def within(self, *dependencies: object) -> Self:
        """The entries that also depend on these values."""
        return replace(self, scope=digest(self.scope, *dependencies))

    def __call__(self, key: object, compute: Callable[[], Result]) -> Result:
        path = self.folder / digest(self.scope, key)
        with suppress(OSError, AttributeError, ImportError):  # absent, or of a class unknown here
            with path.open("rb", buffering=0) as stored:  # a buffer would copy the content
                expected, content = stored.read(CHECKSUM_BYTES), stored.read()
            if checksum(content).encode() == expected:
                os.utime(path)  # for `trim`
                return pickle.loads(content)
        result = compute()
        # A result that cannot be stored is still a result.
        with suppress(OSError, pickle.PicklingError, TypeError, AttributeError):
            pickled = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
            with atomic(path) as draft, draft.open("wb") as file:
                file.writelines([checksum(pickled).encode(), pickled])
        return result

    def trim(self, most_bytes: float) -> None:
        """Remove the least recently used entries beyond the limit, and what killed jobs left."""
        entries = []
        for path in self.folder.glob("*"):
            with suppress(FileNotFoundError):  # another job is trimming too
                entries.append((path.stat(), path))
        total = 0
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            if path.suffix == PARTIAL:
                is_surplus = time.time() - stat.st_mtime > ABANDONED_SECONDS
            else:
                total += stat.st_size
                is_surplus = total > most_bytes
            if is_surplus:
                path.unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
