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

from fieldlens.core import digest
from fieldlens.errors import UserError, cause_of
from fieldlens.files import writable_caches, write_json
from fieldlens.tracking.options import Tracking

TAG_LENGTH = 64
UPLOAD_PATIENCE = 3  # a run's end uploads its figures, so it may take longer than its start
MOST_DELETED_IDS = 5  # each costs a timeout, since W&B's client retries a 409
DELETED = re.compile(r"HTTP 409|previously created and deleted")
UNREACHABLE = re.compile(r"timed out|timeout|deadline|retrying|connect", re.IGNORECASE)
# By default, W&B collects the host's name, paths, the terminal's output, the code and more.
NOTHING_UNASKED: dict[str, Any] = {
    "host": "",
    "program": "fieldlens",
    "program_abspath": "",
    "program_relpath": "",
    "console": "off",
    "save_code": False,
    "disable_git": True,
    "disable_job_creation": True,
    "label_disable": True,
    "sagemaker_disable": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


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
    deleted: int = 0  # how many of the record's ids were deleted in W&B, and so are refused


def receipt_of(record_id: str, output: Path) -> Receipt | None:
    with suppress(FileNotFoundError, ValueError):  # without one, the record is sent again
        return Receipt(**json.loads(_receipt_file(record_id, output).read_bytes()))
    return None


def _receipt_file(record_id: str, output: Path) -> Path:
    return output / "receipts" / f"{record_id}.json"


def send(record: Record, options: Tracking, output: Path, sweep: Sweep | None) -> Receipt:
    """Online if that is wanted and the user is logged in, else to an offline run in `output`."""
    where = (os.environ.get("WANDB_BASE_URL"), options.entity, options.project)
    version = digest(record.version, where, options.tags, options.rows)
    with FileLock(output / "locks" / record.id):
        earlier = receipt_of(record.id, output) or Receipt()
        if earlier.version == version and (
            earlier.url or (earlier.folder and options.mode != "online")
        ):
            return earlier
        if sweep and sweep.server_is_down.exists():
            problem = sweep.server_is_down.read_text(encoding="utf-8")
            receipt = Receipt(problem=problem, deleted=earlier.deleted)
        else:
            receipt = _under_a_free_id(record, options, output, sweep, earlier.deleted)
        receipt = replace(receipt, version=version)
        write_json(_receipt_file(record.id, output), receipt)
    return receipt


def _under_a_free_id(
    record: Record, options: Tracking, output: Path, sweep: Sweep | None, first: int
) -> Receipt:
    """W&B refuses a deleted run's id for ever, so the record goes on as ID-1, ID-2 and so on."""
    deleted = first
    while True:
        renamed = replace(record, id=f"{record.id}-{deleted}") if deleted else record
        try:
            return replace(_log(renamed, options, output), deleted=deleted)
        except Exception as error:  # whatever W&B does, the run is finished and can be sent later
            if not DELETED.search(str(error)) or deleted == first + MOST_DELETED_IDS:
                return Receipt(problem=_problem(error, sweep), deleted=deleted)
        deleted += 1


def _problem(error: Exception, sweep: Sweep | None) -> str:
    if isinstance(error, UserError):  # a damaged file
        return cause_of(error).rstrip(".")
    if not UNREACHABLE.search(str(error)):  # it cost no wait, so the next run may try
        return f"W&B did not accept the upload ({cause_of(error)})"
    problem = f"W&B could not be reached ({cause_of(error)})"
    if sweep:
        sweep.server_is_down.write_text(problem, encoding="utf-8")
    return problem


def is_logged_in() -> bool:
    """`wandb.login` cannot tell: it says no under WANDB_MODE=offline, and while a run is open."""
    import wandb
    from wandb.sdk.lib import wbauth

    host = wandb.setup().settings.base_url
    return wbauth.authenticate_session(host=host, source="fieldlens", prompt=False) is not None


@writable_caches()  # W&B's service starts here, and logs to the terminal if it has no cache
def _goes_online(options: Tracking) -> bool:
    import wandb

    if wandb.run is None:  # the settings of the user's own run are left as they are
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", "true")
    # `auto` obeys `wandb offline`, and the mode of a run that the user has open.
    is_allowed = (wandb.run or wandb.setup()).settings.mode not in ("offline", "dryrun", "disabled")
    return (options.mode == "online" or (options.mode == "auto" and is_allowed)) and is_logged_in()


def _log(record: Record, options: Tracking, output: Path) -> Receipt:
    import wandb

    is_online = _goes_online(options)
    for attempt in (output / "wandb").glob(f"*run-*-{record.id}"):
        shutil.rmtree(attempt)  # broken off, or outdated: a sync would send it twice
    try:
        run = _open(record, options, output, is_online)
    except wandb.Error:
        # Or the id would stay "in use" for as long as this process lives.
        wandb.setup().ensure_service().inform_finish(record.id)
        raise
    url, folder, log = is_online and run.url, Path(run.dir).parent, Path(run.settings.log_internal)
    try:
        record.fill(run)
    finally:
        run.finish(exit_code=int(record.failed))
    if url:
        _raise_for_refused_uploads(log)
        return Receipt(url=url)
    problem = "You are not logged in to W&B: run `wandb login`"
    return Receipt(folder=str(folder), problem=problem if options.mode == "online" else None)


def _open(record: Record, options: Tracking, output: Path, is_online: bool) -> Any:
    import wandb

    return wandb.init(
        id=record.id,
        name=record.name,
        project=options.project,
        entity=options.entity,
        group=options.group,
        job_type=record.job_type,
        tags=list(dict.fromkeys(tag[:TAG_LENGTH] for tag in [*record.tags, *options.tags])),
        config=dict(record.config),
        dir=output,
        mode="online" if is_online else "offline",
        resume="allow" if is_online else None,
        reinit="create_new",
        settings=wandb.Settings(
            init_timeout=options.timeout if is_online else 90,
            finish_timeout=UPLOAD_PATIENCE * options.timeout if is_online else 0,
            finish_timeout_raises=True,
            silent=True,
            **NOTHING_UNASKED,
        ),
    )


def _raise_for_refused_uploads(log: Path) -> None:
    """`finish` returns as usual after the server refused data: only the client's log tells."""
    for line in log.read_bytes().split(b"\n")[:-1]:  # the last one may be half written
        entry = json.loads(line)
        if entry["level"].startswith("ERROR") and "status" in entry:
            raise PermissionError(f"the server answered {entry['status']}")
