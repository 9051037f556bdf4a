"""A run folder, opened for writing."""

import secrets
import shutil
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from fieldlens.core import Table
from fieldlens.errors import Check
from fieldlens.files import PARTIAL, atomic, write_bytes, write_json
from fieldlens.store.damage import faults
from fieldlens.store.folder import CONFIG, FORMAT_VERSION, MANIFEST, read_json, sizes_in
from fieldlens.store.literal import as_yaml
from fieldlens.store.results import KEYS
from fieldlens.store.run import run_name
from fieldlens.store.table_names import table_file
from fieldlens.tables.write import defused

CHECKPOINTS = "checkpoints"
TRACKING = "tracking.json"  # changes after the run has finished
ERROR_LOG = "error.log"
UNLISTED = (MANIFEST, TRACKING)  # among the files whose sizes run.json holds


class RunWriter:
    """Hold `lock` while writing. The status turns to `finished` last of all."""

    def __init__(self, output: Path, choices: Mapping[str, str], identity: str) -> None:
        self.path = output / "runs" / f"{run_name(choices)}-{identity[:10]}"
        self.lock = FileLock(output / "locks" / identity[:10])
        self.checkpoints = self.path / CHECKPOINTS
        self.info: dict[str, Any] = {}
        self._written = {CONFIG}

    def _earlier(self) -> dict[str, Any]:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return dict(read_json(self.path / MANIFEST))
        return {}

    @property
    def is_finished(self) -> bool:
        return self._earlier().get("status") == "finished"

    @property
    def faults(self) -> list[str]:
        """What is wrong with the files of an earlier, finished attempt."""
        return faults({self.path / name: n for name, n in self._earlier().get("files", {}).items()})

    def start(self, config: Mapping[str, Any], **info: Any) -> None:
        """Begin, or begin again under the same id. Files that the user has added are kept."""
        for made in self._earlier().get("analyses", {}).values():
            remove_files(self.path, made["files"])
        self.info = {
            "format_version": FORMAT_VERSION,
            "id": self._earlier().get("id", secrets.token_hex(6)),
            "status": "running",
            "error": None,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": {},
            "checks": [],
            "analyses": {},
        }
        self.update(**info)
        # Whatever else an earlier attempt wrote is written anew.
        for stale in [self.path / ERROR_LOG, *self.path.rglob(f"*{PARTIAL}")]:
            stale.unlink(missing_ok=True)
        write_bytes(self.path / CONFIG, as_yaml(config))

    def update(self, **info: Any) -> None:
        self.info |= info
        write_json(self.path / MANIFEST, self.info)

    def add(self, results: Iterable[Table | Check]) -> None:
        """Store tables, and the first check of each code."""
        checks = {check.code: check for check in self.info["checks"]}
        for result in results:
            if isinstance(result, Table):
                self.frame(table_file(result.name), result.frame)
            else:
                checks.setdefault(result.code, result)
        self.update(checks=list(checks.values()))

    def frame(self, name: str, frame: pd.DataFrame) -> None:
        self._written.add(name)
        with atomic(self.path / name) as draft:
            if name.endswith(".csv"):
                defused(frame).to_csv(draft, index=False)
            else:
                frame.to_parquet(draft, index=False)

    def rows(self, name: str, frame: pd.DataFrame) -> None:
        """Store a frame indexed by `row` whose columns have the user's names."""
        self.frame(name, _beside(pd.DataFrame({"row": frame.index}), frame))

    def attributions(
        self, method: str, details: pd.DataFrame, values: pd.DataFrame, output: str
    ) -> None:
        """`details` has KEYS and `base`; `values` has a column for each feature."""
        frame = _beside(details[[*KEYS, *details.columns.difference(KEYS)]], values)
        frame.attrs["output"] = output
        self.frame(f"attributions/{method}.parquet", frame)

    def metrics(self, metrics: Mapping[str, Any]) -> None:
        self._written.add("metrics.json")
        write_json(self.path / "metrics.json", dict(metrics))

    def finish(self, seconds: Mapping[str, float]) -> None:
        sizes = {
            name: size
            for name, size in sizes_in(self.path).items()
            if name in self._written or name.startswith("model/")  # which the workers wrote
        }
        self.update(status="finished", seconds=dict(seconds), files=sizes)
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def fail(self, cause: str, error: BaseException) -> None:
        self.update(status="failed", error=cause)
        write_bytes(self.path / ERROR_LOG, "".join(traceback.format_exception(error)).encode())

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def remove_files(folder: Path, names: Iterable[str]) -> None:
    """The names come from a run.json, which may be anyone's: nothing outside the folder goes."""
    for file in (folder / name for name in names):
        if folder.resolve() in file.resolve().parents:
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()  # if it is empty


def _beside(own: pd.DataFrame, users: pd.DataFrame) -> pd.DataFrame:
    """Our columns, then the user's. Where names clash, the user's gains an underscore."""
    original: dict[str, str] = {}
    for name in users:
        stored = name
        while stored in own or stored in original or (stored != name and stored in users):
            stored += "_"
        original[stored] = name
    users = users.set_axis(list(original), axis=1).reset_index(drop=True)
    frame = pd.concat([own.reset_index(drop=True), users], axis=1)
    frame.attrs = {"features": original}
    return frame
