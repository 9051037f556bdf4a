"""`fieldlens run`: Hydra composes the jobs and launches them."""

import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from joblib import effective_n_jobs
from omegaconf import DictConfig, OmegaConf

from fieldlens import threads
from fieldlens.config.composition import by_experiment, choices_of, lenient, run_hydra
from fieldlens.config.overrides import swept_keys, swept_targets, without_other_targets
from fieldlens.config.schema import resolve
from fieldlens.errors import UserError, cause_of, quiet_libraries
from fieldlens.job import terminal
from fieldlens.job.execute import Job, JobFailedError, run_job
from fieldlens.job.objective import objective
from fieldlens.job.sweep import conclude, job_of_sweep, new_folder_name, outcomes, sweep_name
from fieldlens.store.run import Run
from fieldlens.tracking.client import Sweep
from fieldlens.tracking.runs import upload_status

# What Hydra hands to our callbacks, since its entry point returns nothing.
_sweeps: list[Sweep] = []
_launchers: list[str] = []
_single_jobs: list[Job] = []


class NoteLaunch(Callback):
    """Notes where a sweep's jobs leave their outcomes."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        _sweeps.append(_sweep_of(config.hydra))
        _launchers.append(_launcher_of(config.hydra))


def launch(arguments: Sequence[str]) -> int:
    """Run the job or the sweep that these Hydra arguments describe. Returns the exit code."""
    folder = new_folder_name()
    OmegaConf.register_new_resolver("home", _expanded, replace=True)
    ours = [
        "hydra.run.dir='${home:${paths.output}}'",
        f"hydra.sweep.dir='${{home:${{paths.output}}}}/sweeps/{folder}'",
        "hydra.output_subdir=null",
        "hydra/job_logging=disabled",
        "hydra/hydra_logging=disabled",
        f"++hydra.callbacks.launch._target_={__name__}.{NoteLaunch.__name__}",
        f"hydra.job.name={sweep_name(arguments)}",
    ]
    # Hydra's parser wants the overrides in one piece.
    is_override = [bool(re.match(r"[+~]|[\w./@]+=", argument)) for argument in arguments]
    flags = [each for each, is_one in zip(arguments, is_override, strict=True) if not is_one]
    overrides = [lenient(each) for each in arguments if each not in flags]
    parts = by_experiment(overrides) if {"-m", "--multirun"} & set(flags) else [overrides]
    for noted in (_sweeps, _launchers, _single_jobs):
        noted.clear()
    failed = False

    def task(composed: DictConfig) -> float | None:
        return _job(composed, overrides)

    for number, part in enumerate(parts):
        numbered = [f"hydra.sweep.subdir='{number}_${{hydra.job.num}}'"] if len(parts) > 1 else []
        try:
            run_hydra(task, [*ours, *numbered, *part, *flags])
        except Exception as error:  # a launcher gives up when one of its jobs is killed
            if not outcomes(_sweeps):
                raise
            terminal.say(cause_of(error), "red")
            failed = True
    if _single_jobs:
        return _run_single(_single_jobs[0])
    if not _sweeps:
        return 0
    return int(bool(conclude(_sweeps).failures) or failed)


def _run_single(job: Job) -> int:
    try:
        run = run_job(job)
    except JobFailedError as failure:
        print(f"Error: {failure}", file=sys.stderr)
        return 1
    terminal.show_results(run)
    terminal.say("\n".join([*upload_status([run]), f"Report: {run.report}"]))
    return 0


def _expanded(path: object) -> str:
    return str(Path(str(path)).expanduser())


def _sweep_of(hydra_config: Any) -> Sweep:
    return Sweep(hydra_config.job.name, Path(hydra_config.sweep.dir).resolve())


def _launcher_of(hydra_config: Any) -> str:
    return hydra_config.runtime.choices["hydra/launcher"]


def _job(composed: DictConfig, overrides: Sequence[str]) -> float | None:
    """`overrides` are the whole command's. Returns the objective, if a sweeper plugin wants one."""
    quiet_libraries()  # a launcher may have started a new process
    runtime = HydraConfig.get()
    of_experiment = [
        f"{key}={values}" for key, values in (runtime.sweeper.get("params") or {}).items()
    ]
    targets = swept_targets([*of_experiment, *overrides])
    job = Job(
        tree=without_other_targets(resolve(composed), targets),
        choices=choices_of(composed, runtime.runtime.choices),
        overrides=[each.removeprefix("++") for each in runtime.overrides.task],
        sweep=_sweep_of(runtime) if runtime.mode == RunMode.MULTIRUN else None,
        cores=max(threads.available() // effective_n_jobs(runtime.launcher.get("n_jobs", 1)), 1),
        swept=swept_keys([*of_experiment, *overrides]),
    )
    launcher = _launcher_of(runtime)
    if job.sweep:
        if _launchers and launcher != _launchers[-1]:
            raise UserError(
                f"A swept config file asks for the launcher '{launcher}', but Hydra picks the "
                f"launcher before it reads those. Add hydra/launcher={launcher} to the command."
            )
        run = job_of_sweep(job, Path(runtime.runtime.output_dir, "outcome.json"))
        is_grid = runtime.runtime.choices["hydra/sweeper"] == "basic"
        return None if is_grid else _objective_of(job, run)
    if launcher != "basic":
        terminal.say(f"This job runs here: the launcher '{launcher}' needs -m.", "yellow")
    _single_jobs.append(job)  # run outside Hydra, which would add its own words to an error
    return None


def _objective_of(job: Job, run: Run) -> float:
    """A job that failed gets the worst score, so that the sweeper goes on without it."""
    if run.status != "finished":
        return math.inf
    score = objective(job)
    terminal.say(f"The sweeper's objective, the RMSE on inner folds of training rows: {score:.5g}")
    return score
