"""After the fit: a stored run's analyses and its report, each redone only if it has changed."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from fieldlens import threads
from fieldlens.analyses.analysis import Analysis
from fieldlens.analyses.errors_by import errors_by
from fieldlens.config.analyses import ANALYSIS, REPORT, Analyses, changed_analyses
from fieldlens.core import digest
from fieldlens.errors import UserError, cause_of
from fieldlens.job import terminal
from fieldlens.job.progress import Progress
from fieldlens.store.manifest import Made
from fieldlens.store.revision import Revision, is_current, revising
from fieldlens.store.run import Run
from fieldlens.store.versions import code_hash
from fieldlens.tables.read import matching_files
from fieldlens.tracking.runs import track_again


def report_again(run: Run, values: Mapping[str, Any]) -> None:
    """`fieldlens report`: draw a finished run again, with these dotted keys changed."""
    if run.status != "finished":
        raise UserError(f"{run.path} has nothing to report: its status is '{run.status}'.")
    values = dict(values)
    cores = values.pop("threads", None) or threads.available()
    if not (isinstance(cores, int) and cores > 0):
        raise UserError(f"threads must be a whole number of 1 or more, not {cores!r}.")
    analyses = changed_analyses(run, values)
    # Attributions may have one variable, the place, for two features.
    analyses.report.options.validate(list(next(iter(run.attributions.values()), run.features)))
    changed = {key.partition(".")[0] for key in values}
    for key in changed & set(analyses.by_key):
        analyses.by_key[key].options.validate(run.dataset)
    with threads.limited(cores):
        _revise(run, analyses, changed)
    track_again(Run(run.path))


def bring_up_to_date(run: Run, analyses: Analyses, frame: pd.DataFrame | None = None) -> None:
    """`frame` is the run's source, if that was a data frame."""
    if not all(is_current(run, key, made) for key, made in _wanted(analyses).items()):
        _revise(run, analyses, None, frame)


def _wanted(analyses: Analyses) -> dict[str, Made]:
    """The hashes of each analysis, and of the report, which shows them all."""
    wanted: dict[str, Made] = {}
    for key, chosen in analyses.by_key.items():
        followed = [wanted[other].keys for other in chosen.options.reads]
        wanted[key] = Made(
            digest(chosen.node, *_stamps(chosen.options), *followed),
            digest(code_hash("analyses"), chosen.user_code),
        )
    keys = digest(analyses.nodes, analyses.choice, [made.keys for made in wanted.values()])
    return wanted | {REPORT: Made(keys, digest(code_hash("report"), analyses.user_code))}


def _stamps(analysis: Analysis) -> list[tuple[int, int]]:
    """The size and the time of change of each file that it reads."""
    facts = [file.stat() for pattern in analysis.files_read for file in matching_files(pattern)]
    return [(each.st_size, each.st_mtime_ns) for each in facts]


def _revise(
    run: Run, analyses: Analyses, changed: set[str] | None, frame: pd.DataFrame | None = None
) -> None:
    """`changed` holds the keys that `fieldlens report` was given, and is None after a job."""
    from fieldlens.report.sections import write_report  # matplotlib would delay the start

    wanted = _wanted(analyses)
    with revising(run) as revision, Progress() as progress:
        revision.set_config(analyses.nodes, {ANALYSIS: analyses.choice})
        for key, chosen in analyses.by_key.items():
            if not is_current(revision.run, key, wanted[key]):
                _redo(revision, key, chosen.options, wanted[key], changed)
        start = time.perf_counter()
        tables = list(errors_by(revision.run, analyses.report.options.errors_by, frame))
        revision.begin(REPORT, wanted[REPORT])
        revision.add(REPORT, tables)
        by_key = {key: chosen.options for key, chosen in analyses.by_key.items()}
        write_report(
            revision, lambda tasks: progress.map("drawing", tasks), by_key, analyses.users_own
        )
        revision.took(REPORT, time.perf_counter() - start)


def _redo(
    revision: Revision, key: str, analysis: Analysis, made: Made, changed: set[str] | None
) -> None:
    start = time.perf_counter()
    try:
        results = list(analysis(revision.run))
    except UserError as error:
        if changed is None:  # without its hashes, the next command tries it again
            results, made = [analysis.on_error(error)], replace(made, keys="")
        elif key in changed:
            raise
        else:
            terminal.say(f"The results of '{key}' stay as they are. {cause_of(error)}", "yellow")
            return
    revision.begin(key, made)
    revision.add(key, results)
    revision.took(key, time.perf_counter() - start)
