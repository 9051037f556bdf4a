"""What the terminal shows. Users' text is never read as markup."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import pandas as pd
from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fieldlens import threads
from fieldlens.core import Result
from fieldlens.errors import Check
from fieldlens.pipeline.workers import WORKERS
from fieldlens.store.run import Run

MOST_LINES = 30  # of a table
MANY_FITS, LONG_SECONDS = 30, 60  # more work than this says so
HEADLINE = {"rmse": "RMSE", "mae": "MAE", "r2": "R²", "r2_selected": "R² selected"}
HEADLINE |= {"coverage": "coverage", "crps": "CRPS"}

_shown: set[tuple[str, str]] = set()  # a sweep lists the same columns once


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    return console


def say(message: str, style: str = "") -> None:
    _console().print(message, style=style, soft_wrap=True)  # a path stays in one piece


def show_table(frame: pd.DataFrame, most: int = MOST_LINES) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in frame:
        is_number = pd.api.types.is_numeric_dtype(frame[name])
        table.add_column(Text(str(name)), justify="right" if is_number else "left", overflow="fold")
    for line in frame.head(most).itertuples(index=False):
        table.add_row(*(Text(_cell(value)) for value in line))
    _console().print(table)
    if len(frame) > most:
        say(f"... and {len(frame) - most:,} more in the report.")


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:#.4g}".rstrip(".") if isinstance(value, float) else str(value)


def _name(run: Run) -> str:
    return run.name + (" (simulated data)" if run.info.get("data", {}).get("simulated") else "")


def show_data(run: Run, n_rows: int) -> None:
    """What was read."""
    say(
        f"\n{_name(run)}: {n_rows:,} rows, {len(run.features)} features, target {run.target}",
        "bold",
    )
    reading = (run.info["sweep"], run.info["hashes"]["data"])
    if (columns := run.table("columns")) is not None and reading not in _shown:
        show_table(columns.assign(missing=columns["missing"].map("{:.0%}".format)))
    if run.info["sweep"]:
        _shown.add(reading)
    if removed := run.info["data"]["removed"]:
        say("Rows left out: " + "; ".join(f"{count:,} ({rule})" for rule, count in removed.items()))


def show_effort(fits: int) -> None:
    if fits >= MANY_FITS:
        say(f"This takes up to {fits:,} fits. If you stop it, the same command goes on from there.")


def show_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        say(str(check), "yellow")


def show_results(run: Run) -> None:
    groups = run.group_scores.rename_axis("group").reset_index()
    lines = [{"group": "mean", **run.metrics}]
    if len(groups) > 1:
        pooled = {name: run.metrics.get(f"{name}_pooled") for name in HEADLINE}
        lines = [*groups.head(MOST_LINES).to_dict("records"), *lines, {"group": "pooled", **pooled}]
    names = [name for name in HEADLINE if name in run.metrics]
    show_table(pd.DataFrame(lines)[["group", *names]].rename(columns=HEADLINE), len(lines))
    if (low := run.metrics.get("rmse_ci_low")) is not None:
        spread = f"SD {run.metrics['rmse_sd']:.3g}, 95% interval {low:.4g} to "
        say(f"RMSE over folds: {spread}{run.metrics['rmse_ci_high']:.4g}")
    if horizon := run.info["horizon"]:
        say(f"These scores are {horizon}: the model sees earlier values of the target.")
    show_checks(run.checks)


def show_sweep(runs: Sequence[Run], failures: Sequence[tuple[str, str]]) -> None:
    """One table of the finished runs, then each failed job with its cause."""
    if runs:
        say("\nAll jobs", "bold")
        settings = pd.DataFrame(
            [
                dict(each.split("=", 1) for each in run.info["overrides"] if "=" in each)
                for run in runs
            ]
        )
        varied = [
            key
            for key in settings
            if key not in runs[0].choices and settings[key].nunique(dropna=False) > 1
        ]
        metrics = pd.DataFrame([run.metrics for run in runs])
        scores = metrics[[name for name in HEADLINE if name in metrics]].rename(columns=HEADLINE)
        names = pd.Series(map(_name, runs), name="run")
        seconds = pd.Series((round(run.info["seconds"]["total"]) for run in runs), name="seconds")
        show_table(pd.concat([names, settings[varied], scores, seconds], axis=1), len(runs))
    for job, cause in failures:
        say(f"FAILED {job}: {cause}", "red")


class Progress:
    """A bar for each stage of a job."""

    def __init__(self) -> None:
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=(console := _console()),
            transient=True,
            disable=not console.is_terminal,
        )

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bars.stop()

    def map(self, stage: str, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """Run the tasks on all cores, and say so early if they will take long."""
        bar, at_once = self._bars.add_task(stage, total=len(tasks)), threads.available()
        ends: list[float] = []

        def advance() -> None:
            self._bars.advance(bar)
            ends.append(time.perf_counter())
            # The first tasks also compile and import, so the pace is that of the next ones.
            if len(ends) == 2 * at_once:
                seconds = (ends[-1] - ends[at_once - 1]) * (len(tasks) - len(ends)) / at_once
                if seconds > LONG_SECONDS:
                    message = f"{stage.capitalize()} will take about {seconds / 60:.0f} min more."
                    self._bars.console.print(message)

        return WORKERS.map(tasks, advance)
