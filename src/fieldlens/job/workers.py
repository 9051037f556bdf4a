"""Runs a list of tasks on all cores.

A worker process needs seconds to import the libraries, more than a small run takes. So this
process works too, and each worker joins in once it is ready.
"""

import gc
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import takewhile

from joblib.externals.loky import ProcessPoolExecutor, process_executor

from fieldlens import threads
from fieldlens.errors import quiet_libraries
from fieldlens.job.interrupts import held_back
from fieldlens.threads import Result

PRELOADED = ("job.fold_task", "job.refit", "report.sections")


class Workers:
    def __init__(self) -> None:
        self._pools: list[tuple[ProcessPoolExecutor, Future[None]]] = []
        self._code = ""

    def start(self, count: int, code: str = "") -> None:
        """Start workers until there are `count`. If the user's `code` has changed, replace them."""
        if self._code and code and code != self._code:
            self.stop()
        self._code = code or self._code
        while len(self._pools) < count:
            pool = ProcessPoolExecutor(1)
            with held_back():  # until it is ready, a worker would answer Ctrl-C with a traceback
                self._pools.append((pool, pool.submit(_get_ready, os.getpid())))

    def stop(self) -> None:
        while self._pools:
            self._pools.pop()[0].shutdown(kill_workers=True)

    def map(
        self,
        tasks: Sequence[Callable[[], Result]],
        on_done: Callable[[Result, bool], None] = lambda result, is_first: None,
    ) -> list[Result]:
        """The tasks' results, in order. The first error is raised, with its task named.

        `on_done` gets each result, and whether its task was the first that its process ran.
        """
        n_workers = max(min(threads.available(), len(tasks)) - 1, 0)
        self.start(n_workers)
        share = threads.available() // (n_workers + 1)
        queue, drained = enumerate(tasks), Future[None]()  # each thread takes the next task
        results: dict[int, Result] = {}
        errors: list[BaseException] = []

        def work(run: Callable[..., Result]) -> None:
            try:
                for count, (index, task) in enumerate(takewhile(lambda _: not errors, queue)):
                    results[index] = run(_run, task, share)
                    on_done(results[index], count == 0)
            except BaseException as error:
                errors.append(error)

        def feed(pool: ProcessPoolExecutor, ready: Future[None]) -> None:
            wait([ready, drained], return_when=FIRST_COMPLETED)
            work(lambda *call: pool.submit(*call).result())

        feeders = [
            threading.Thread(target=feed, args=worker, daemon=True)
            for worker in self._pools[:n_workers]
        ]
        for feeder in feeders:
            feeder.start()
        work(lambda function, *arguments: function(*arguments))
        drained.set_result(None)
        try:
            for feeder in feeders if not errors else ():
                feeder.join()
            if errors:
                raise errors[0]
        except BaseException:
            self.stop()  # they may be busy, or dead
            raise
        return [results[index] for index in range(len(tasks))]


def _run(task: Callable[[], Result], share: int) -> Result:
    try:
        with threads.limited(share):
            return task()
    except Exception as error:
        error.add_note(f"In {task}.")
        raise


def _get_ready(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    # Or loky would take 300 MB of data for a leak, and start a worker that has none of this.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    quiet_libraries()
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with importing():
        for module in PRELOADED:
            import_module(f"fieldlens.{module}")


@contextmanager
def importing() -> Iterator[None]:
    """Pause garbage collection, which slows imports and finds nothing to free in them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _exit_with(parent: int) -> None:
    """A worker must not write to a run folder after a killed parent has lost its lock."""
    if sys.platform == "win32":  # where getppid() goes on naming a parent that has ended
        import _winapi

        with suppress(OSError):  # it has ended already
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(0.1)
    os._exit(1)


WORKERS = Workers()  # shared by the jobs of a sweep
