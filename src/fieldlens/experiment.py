"""One job: config -> data -> folds -> units -> run folder -> report and W&B."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fieldlens import terminal, threads
from fieldlens.config.schema import INCIDENTAL, Config, parse
from fieldlens.config.validation import plain
from fieldlens.data.read import matching_files
from fieldlens.errors import cause_of, match_name
from fieldlens.pipeline import results
from fieldlens.pipeline.study import Study, prepare
from fieldlens.pipeline.units import Units
from fieldlens.pipeline.workers import WORKERS
from fieldlens.progress import Progress, announce
from fieldlens.store.cache import Cache, digest
from fieldlens.store.run import Run
from fieldlens.store.versions import code_hash, package_versions
from fieldlens.store.writer import RunWriter
from fieldlens.tracking.runs import Sweep, track


@dataclass(frozen=True)
class Job:
    tree: Mapping[str, Any]  # the composed config, not yet checked
    choices: Mapping[str, str]
    overrides: Sequence[str]
    sweep: Sweep | None = None
    cores: int = field(default_factory=threads.available)
    frame: pd.DataFrame | None = None

    @property
    def output(self) -> Path:
        return Path(self.tree["paths"]["output"])

    def refusal(self) -> RunWriter:
        """The folder that stands for this job in a sweep if it fails before it has its data."""
        return RunWriter(self.output, self.choices, digest(_essence(self.tree)))


class JobFailedError(Exception):
    """A job failed after its run folder was made. The cause is chained."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"{run.info['error']}\nDetails: {run.path / 'error.log'}")
        self.run = run


def run_job(job: Job) -> Run:
    """The job's finished run. If an earlier call finished it, that run is reused as it is."""
    clock = _Clock()
    config = parse(job.tree, job.choices)
    common = config.common
    with threads.limited(min(common.threads or job.cores, job.cores)):
        with clock("read"):
            study = prepare(config.settings, common.paths.data, job.frame)
        for name in common.report.dependence or []:
            match_name(name, study.inputs.columns, "report.dependence", "feature")
        info = _describe(job, config, study)
        writer = RunWriter(job.output, info["choices"], digest(info["hashes"]))
        with writer.lock:
            job.refusal().discard()
            if writer.is_finished:
                terminal.say(f"Reusing the finished run {writer.path}")
            else:
                with _recording_failure(writer, job, config):
                    writer.start({"choices": dict(job.choices), **config.resolved}, **info)
                    _execute(study, config, writer, clock)
            track(Run(writer.path), common.tracking, job.output, job.sweep)
    return Run(writer.path)


def _execute(study: Study, config: Config, writer: RunWriter, clock: "_Clock") -> None:
    common = config.common
    # Without the shared cache, the run keeps its own until it finishes, so that it can resume.
    cache = Cache(common.paths.output / "cache" if common.cache.enabled else writer.checkpoints)
    units = Units(study, cache.within(code_hash()))
    WORKERS.start(0, study.settings.model.user_code)
    results.store_data(study, writer)
    terminal.show_data(Run(writer.path), len(study.inputs))
    announce(study.most_fits, study.most_rows)
    with Progress() as progress:
        with clock("folds"):
            outcomes = progress.map("fitting and explaining", units.of_folds, units.seconds_left)
        with clock("scores"):
            shares = results.store_outcomes(study, outcomes, writer)
            del outcomes
        with clock("refit"):
            refits = units.refits(writer.path, shares)
            finals = progress.map("refitting on all rows", refits)
            predictors = results.store_models(study, refits, finals, writer)
        with clock("maps"):
            if predictors:
                step = study.settings.features
                writer.add(common.maps(Run(writer.path), study.dataset, step, predictors))
            writer.add(common.subareas(Run(writer.path)))
        with clock("report"):
            from fieldlens.report.sections import write_report  # matplotlib would delay the start

            write_report(writer, lambda drawings: progress.map("drawing", drawings))
    writer.finish(clock.seconds)
    if common.cache.enabled:
        cache.trim(common.cache.limit_gb * 1e9)


@contextmanager
def _recording_failure(writer: RunWriter, job: Job, config: Config) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        with suppress(OSError):  # on a full disk the status stays "running", never "finished"
            writer.fail(cause_of(error), error)
            track(Run(writer.path), config.common.tracking, job.output, job.sweep)
            raise JobFailedError(Run(writer.path)) from error
        raise


def _essence(tree: Mapping[str, Any]) -> dict[str, Any]:
    return {key: node for key, node in tree.items() if key not in INCIDENTAL}


def _describe(job: Job, config: Config, study: Study) -> dict[str, Any]:
    """What `run.json` says of a run from its start."""
    dataset, spec, split = study.dataset, study.settings.dataset, study.settings.split
    is_auto = job.choices["split"] == "auto"
    step = {"kind": config.resolved["features"]["kind"], **plain(study.settings.features)}
    return {
        "choices": {**job.choices, **({"split": split.kind} if is_auto else {})},
        "overrides": list(job.overrides),
        "sweep": job.sweep and job.sweep.name,
        "hashes": {
            "config": digest(_essence(config.resolved), step, dataset.recipe, dataset.removed),
            "code": digest(code_hash(), study.settings.model.user_code),
            **study.hashes,
        },
        "versions": package_versions(),
        "split": {
            "kind": split.kind,
            "design": split.design,
            "test_to_train": study.test_to_train,
            **plain(split),
        },
        "horizon": "one step ahead" if study.lags_target else None,
        "data": {
            "target": dataset.target,
            "features": list(study.inputs.columns),
            "categorical": list(study.inputs.select_dtypes(exclude="number")),
            "units": dict(dataset.units),
            "sources": dict(dataset.sources),
            "simulated": spec.simulator is not None,
            "files": [str(file.resolve()) for file in matching_files(spec.path)]
            if spec.path
            else [],
            "crs": dataset.crs,
            "removed": dict(dataset.removed),
            "per_group": study.per_group,
            "step": step,
        },
    }


class _Clock:
    """Wall seconds for each stage."""

    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._stages: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._stages[stage] = round(time.perf_counter() - start, 3)

    @property
    def seconds(self) -> dict[str, float]:
        return {**self._stages, "total": round(time.perf_counter() - self._start, 3)}
