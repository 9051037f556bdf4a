"""A sweep: each job leaves a record of its outcome, and a table and a comparison follow."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldlens.config.composition import CHOSEN
from fieldlens.config.overrides import without_other_targets
from fieldlens.config.schema import INCIDENTAL
from fieldlens.core import digest
from fieldlens.errors import cause_of
from fieldlens.files import write_json
from fieldlens.job import terminal
from fieldlens.job.execute import Job, JobFailedError, run_job
from fieldlens.store.folder import read_json
from fieldlens.store.run import Run
from fieldlens.tracking.client import Sweep
from fieldlens.tracking.options import Tracking
from fieldlens.tracking.runs import track, track_comparison, upload_status
from fieldlens.validation import build

if TYPE_CHECKING:
    from fieldlens.report.comparison import Comparison

UNFINISHED = "The job was stopped before it finished."


@dataclass(frozen=True)
class Concluded:
    finished: list[Run]
    failures: list[tuple[str, str]]  # each failed job's settings, and the cause
    comparison: "Comparison | None"


def run_here(jobs: Sequence[Job]) -> Concluded:
    """A sweep with no launcher: its jobs run one after another in this process."""
    name = sweep_name(list(dict.fromkeys(each for job in jobs for each in job.overrides)))
    sweep = Sweep(name, jobs[0].output / "sweeps" / new_folder_name())
    targets = [job.tree["dataset"].get("target") for job in jobs]
    given = [set(job.overrides) for job in jobs]
    swept = [each.partition("=")[0] for each in set.union(*given) - set.intersection(*given)]
    for number, job in enumerate(jobs):
        job = replace(job, tree=without_other_targets(job.tree, targets), sweep=sweep, swept=swept)
        job_of_sweep(job, sweep.folder / str(number) / "outcome.json")
    return conclude([sweep])


def new_folder_name() -> str:
    return f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"


def sweep_name(arguments: Sequence[str]) -> str:
    essential = [
        each for each in arguments if "=" in each and not each.startswith((*INCIDENTAL, "hydra"))
    ]
    # W&B gets this name, so it has the options of config groups, and no key's value.
    pairs = [each.partition("=") for each in essential]
    options = [option for key, _, option in pairs if key in CHOSEN]
    words = re.findall(r"[A-Za-z0-9_]+", " ".join(options))
    return f"{'-'.join(['sweep', *words])[:46]}-{digest(sorted(essential))[:6]}"


def job_of_sweep(job: Job, record: Path) -> Run:
    """A job that fails leaves a failed run, and lets the others go on."""
    name = " ".join(each for each in job.overrides if not each.startswith(INCIDENTAL))
    write_json(record, {"job": name, "run": None, "error": UNFINISHED})
    try:
        run = run_job(job)
        terminal.show_results(run)
    except JobFailedError as failure:
        run = failure.run
    except (Exception, SystemExit) as error:
        write_json(record, {"job": name, "run": None, "error": cause_of(error)})
        run = _record_refusal(job, error)
    write_json(record, {"job": name, "run": str(run.path), "error": run.manifest.error})
    return run


def _record_refusal(job: Job, error: BaseException) -> Run:
    tracking = build(Tracking, job.tree.get("tracking"), "tracking")
    writer = job.failed_run_writer()
    with writer.lock:
        writer.start(job.tree, choices=dict(job.choices), overrides=list(job.overrides))
        writer.fail(cause_of(error), error)
        run = Run(writer.path)
        track(run, tracking, job.sweep)
    return run


def outcomes(sweeps: Sequence[Sweep]) -> list[dict[str, Any]]:
    """The outcome record of each job so far, in the order of the jobs."""
    found = {file for each in sweeps for file in each.folder.glob("*/outcome.json")}
    records = sorted(found, key=lambda file: list(map(int, re.findall(r"\d+", file.parent.name))))
    return [read_json(record) for record in records]


def conclude(sweeps: Sequence[Sweep]) -> Concluded:
    """Compare the jobs of all these launches, in the folder of the first."""
    from fieldlens.report.comparison import compare

    sweep, records, comparison = sweeps[0], outcomes(sweeps), None
    runs = [Run(Path(path)) for path in dict.fromkeys(each["run"] for each in records) if path]
    finished = [run for run in runs if run.status == "finished"]
    failures = [(each["job"], each["error"]) for each in records if each["error"]]
    terminal.show_sweep(finished, failures)
    if runs:
        comparison = compare(runs, sweep.folder / "comparison.html")
        track_comparison(runs, sweep)
        where = upload_status(runs, sweep)
        terminal.show_checks(comparison.checks)
        terminal.say("\n".join([*comparison.verdicts, *where, f"Report: {comparison.path}"]))
    return Concluded(finished, failures, comparison)
