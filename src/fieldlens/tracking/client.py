"""Sending a record to W&B exactly once, with no prompt and no stall."""

import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from fieldlens.errors import cause_of
from fieldlens.files import write_json
from fieldlens.store.cache import digest
from fieldlens.tracking.options import Tracking

TAG_LENGTH = 64
UPLOAD_PATIENCE = 3  # a run's end uploads its figures, so it may take longer than its start
FOLDERS = re.compile(r"(?<![\w:/])(?:~|\.\.?|[A-Za-z]:)?[/\\](?:[^/\\\s][^/\\\n]*[/\\])+")


@dataclass(frozen=True)
class Sweep:
    name: str | None  # the W&B group: the same whenever the same command is run
    folder: Path  # of this launch alone

    @property
    def server_is_down(self) -> Path:
        """A file whose presence spares the other jobs the wait."""
        return self.folder / "wandb-is-down"


@dataclass(frozen=True)
class Record:
    """One W&B run."""

    id: str
    version: str  # a record is sent again only if this has changed
    name: str
    job_type: str
    config: Mapping[str, Any]
    tags: Sequence[str]
    fill: Callable[[Any], None]  # logs to the open W&B run
    failed: bool = False


@dataclass(frozen=True)
class Receipt:
    version: str = ""
    url: str | None = None  # if it reached the server
    folder: str | None = None  # if it waits there for `wandb sync`
    problem: str | None = None


def receipt_of(record_id: str, output: Path) -> Receipt | None:
    with suppress(FileNotFoundError):
        return Receipt(**json.loads(_receipt_file(record_id, output).read_bytes()))
    return None


def _receipt_file(record_id: str, output: Path) -> Path:
    return output / "receipts" / f"{record_id}.json"


def send(record: Record, options: Tracking, output: Path, sweep: Sweep | None) -> None:
    """Online if that is wanted and the user is logged in, else to an offline run in `output`."""
    mode = options.mode
    if mode == "auto" and os.environ.get("WANDB_MODE") in ("offline", "disabled"):
        mode = os.environ["WANDB_MODE"]  # type: ignore[assignment]
    if mode != "disabled":
        with FileLock(output / "locks" / record.id):
            _send_once(record, replace(options, mode=mode), output, sweep)


def _send_once(record: Record, options: Tracking, output: Path, sweep: Sweep | None) -> None:
    version = digest(record.version, options.project, options.entity, options.rows)
    earlier = receipt_of(record.id, output) or Receipt()
    if earlier.version == version and (
        earlier.url or (earlier.folder and options.mode != "online")
    ):
        return
    _set_up(output)
    receipt = replace(_attempt(record, options, output, sweep), version=version)
    write_json(_receipt_file(record.id, output), vars(receipt))


def _attempt(record: Record, options: Tracking, output: Path, sweep: Sweep | None) -> Receipt:
    import wandb

    if sweep and sweep.server_is_down.exists():
        return Receipt(problem=sweep.server_is_down.read_text(encoding="utf-8"))
    group = options.group or (sweep.name if sweep else None)
    try:
        if options.mode != "offline" and wandb.login(prompt=False, verify=False):
            return _log(record, options, output, group, "online")
        receipt = _log(record, options, output, group, "offline")
    except Exception as error:  # whatever W&B does, the run is finished and can be sent later
        problem = f"W&B could not be reached ({cause_of(error)})"
        if sweep:
            sweep.server_is_down.write_text(problem, encoding="utf-8")
        return Receipt(problem=problem)
    if options.mode == "online":
        return replace(receipt, problem="You are not logged in to W&B: run `wandb login`")
    return receipt


def _set_up(output: Path) -> None:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    # Tables are staged there, and a sync without them succeeds silently.
    os.environ["WANDB_DATA_DIR"] = str(output / "wandb-data")


def _log(record: Record, options: Tracking, output: Path, group: str | None, mode: Any) -> Receipt:
    import wandb

    for attempt in (output / "wandb").glob(f"*run-*-{record.id}"):
        shutil.rmtree(attempt)  # broken off, or outdated: a sync would send it twice
    settings = wandb.Settings(
        init_timeout=options.timeout if mode == "online" else 90,
        finish_timeout=UPLOAD_PATIENCE * options.timeout if mode == "online" else 0,
        finish_timeout_raises=True,
        # The run is logged after its work, so none of these would describe it.
        console="off",
        disable_git=True,
        x_disable_stats=True,
        x_disable_meta=True,
        x_save_requirements=False,
    )
    run = wandb.init(
        id=record.id,
        name=record.name,
        project=options.project or os.environ.get("WANDB_PROJECT", "fieldlens"),
        entity=options.entity,
        group=group,
        job_type=record.job_type,
        tags=list(dict.fromkeys(tag[:TAG_LENGTH] for tag in [*record.tags, *options.tags])),
        config=without_folders(record.config),
        dir=output,
        mode=mode,
        resume="allow" if mode == "online" else None,
        reinit="create_new",
        settings=settings,
    )
    receipt = (
        Receipt(url=run.url) if mode == "online" else Receipt(folder=str(Path(run.dir).parent))
    )
    try:
        record.fill(run)
    finally:
        run.finish(exit_code=int(record.failed))
    return receipt


def without_folders(value: Any) -> Any:
    """JSON-like values with each path cut to its last name: folders name people and clients."""
    if isinstance(value, Mapping):
        return {name: without_folders(item) for name, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item) for item in value]
    return FOLDERS.sub("", value) if isinstance(value, str) else value


def key(text: str) -> str:
    """Text as part of a W&B key, in which a dot would mean nesting."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_").lower()[:60]
