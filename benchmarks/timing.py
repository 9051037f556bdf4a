"""What the benchmarks share: a stopwatch, the data folder and one table format."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Comparison:
    work: str
    peer: str
    peer_seconds: float
    our_seconds: float
    note: str = ""


def data_folder() -> Path:
    if "FIELDLENS_DATA" not in os.environ:
        raise SystemExit("Set FIELDLENS_DATA to the folder of published data sets.")
    return Path(os.environ["FIELDLENS_DATA"]).resolve()


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Wall seconds and the result. Compile first: compilation is not part of a comparison."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def show(comparisons: Iterable[Comparison]) -> None:
    print("| work | against | theirs (s) | ours (s) | ratio | note |\n|---|---|---|---|---|---|")
    for row in comparisons:
        seconds = f"{row.peer_seconds:.3g} | {row.our_seconds:.3g}"
        ratio = row.peer_seconds / row.our_seconds
        print(f"| {row.work} | {row.peer} | {seconds} | {ratio:.1f}× | {row.note} |", flush=True)
