"""A folder for each subject of a run's report. `marks` and `explained` serve them all.

A drawing is a public function that takes a run, and yields the figures and tables that it has for
that run. The report has every drawing of the modules that `sections` lists.
"""

from collections.abc import Callable, Iterable, Sized
from functools import wraps
from inspect import isgeneratorfunction
from types import ModuleType

from fieldlens.report.style import ReportFigure, ReportTable
from fieldlens.store.run import Run

Drawings = Iterable[ReportFigure | ReportTable]
Draw = Callable[[Run], Drawings]


def needs(*parts: str | Callable[[Run], Sized | None]) -> Callable[[Callable[..., Drawings]], Draw]:
    """Give a drawing these after the run: stored tables by name, or what functions read from it.

    The drawing is left out if one of them is absent or empty.
    """

    def decorate(draw: Callable[..., Drawings]) -> Draw:
        @wraps(draw)
        def with_parts(run: Run) -> Drawings:
            found = [run.table(part) if isinstance(part, str) else part(run) for part in parts]
            if all(each is not None and len(each) for each in found):
                yield from draw(run, *found)

        return with_parts

    return decorate


def drawings_in(module: ModuleType) -> list[Draw]:
    """The module's own public generators, in the order in which it defines them."""
    public = (each for name, each in vars(module).items() if not name.startswith("_"))
    return [it for it in public if isgeneratorfunction(it) and it.__module__ == module.__name__]
