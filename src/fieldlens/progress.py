"""Running a job's stages on all cores, while telling the user how long they will take."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from typing import Self

from rich import progress

from fieldlens import terminal, threads
from fieldlens.core import Result
from fieldlens.pipeline.workers import WORKERS

MANY_FITS, MANY_FITTED_ROWS, LONG_SECONDS = 30, 1_000_000, 60  # more work than this says so
SLOW_TASK_SECONDS = 20  # more than importing and compiling can account for


def announce(fits: int, rows: int) -> None:
    if fits >= MANY_FITS or fits * rows >= MANY_FITTED_ROWS:
        terminal.say(
            f"This takes up to {fits:,} fits, on up to {rows:,} rows each. If you stop it, the "
            "same command goes on from there."
        )


class Progress:
    """A bar for each stage of a job."""

    def __init__(self) -> None:
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=(console := terminal.console()),
            transient=True,
            disable=not console.is_terminal,
        )

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bars.stop()

    def map(
        self,
        stage: str,
        tasks: Sequence[Callable[[], Result]],
        work_left: Callable[[Result, int], float] = lambda latest, done: 0,
    ) -> list[Result]:
        """The tasks' results. `work_left` gives the job's seconds to come, on one process."""
        bar, start = self._bars.add_task(stage, total=len(tasks)), time.perf_counter()
        say, at_once = self._bars.console.print, min(threads.available(), len(tasks))
        slow = f"Still {stage}: 0 of {len(tasks):,} done after {SLOW_TASK_SECONDS} s."
        reminder = threading.Timer(SLOW_TASK_SECONDS, say, [slow])
        counts, has_said = itertools.count(1), False

        def advance(latest: Result) -> None:
            nonlocal has_said
            reminder.cancel()
            self._bars.advance(bar)
            done = next(counts)
            # A process's first task also imports and compiles, so a quick one says nothing.
            is_telling = done > at_once or time.perf_counter() - start > SLOW_TASK_SECONDS
            if is_telling and not has_said:
                seconds = work_left(latest, done) / at_once
                if has_said := seconds > LONG_SECONDS:
                    say(f"This job will take about {seconds / 60:.0f} min more.")

        reminder.start()
        try:
            return WORKERS.map(tasks, advance)
        finally:
            reminder.cancel()
