"""New results of analyses for a finished run. The run changes only once all of them are made."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from filelock import FileLock

from fieldlens.core import File, Table
from fieldlens.errors import Check, UserError
from fieldlens.files import atomic, write_bytes, write_json
from fieldlens.store.damage import faults
from fieldlens.store.folder import CONFIG, MANIFEST
from fieldlens.store.literal import as_yaml
from fieldlens.store.manifest import ListedFigure, Made
from fieldlens.store.run import Run
from fieldlens.store.table_names import SUBAREA_TABLES, table_file
from fieldlens.store.writer import UNLISTED, remove_files

DRAFT, LOCK = ".draft", ".lock"


def made_by_analyses(run: Run) -> dict[str, Made]:
    """What each analysis has added to the run. For format 1 the names of the files tell."""
    if run.manifest.analyses is not None:
        return run.manifest.analyses
    surfaces = [name for name in run.files if name.startswith("maps/surface_")]
    figures = [f"figures/{figure.name}.png" for figure in run.manifest.figures]
    return {
        "maps": Made(files=[table_file("surfaces"), *surfaces], checks=["no_surface"]),
        "subareas": Made(files=list(map(table_file, SUBAREA_TABLES)), checks=["no_subareas"]),
        "report": Made(files=["report.html", *figures], checks=["figure_failed", "font_missing"]),
    }


def is_current(run: Run, key: str, wanted: Made) -> bool:
    """Whether the analysis was made with these keys and this code, and its files are whole."""
    made = made_by_analyses(run).get(key, Made())
    sizes = {run.file(name): run.manifest.files.get(name, 0) for name in made.files}
    return (made.keys, made.code) == (wanted.keys, wanted.code) and not faults(sizes)


@contextmanager
def revising(run: Run) -> Iterator["Revision"]:
    """A revision, which takes effect if the block succeeds."""
    with FileLock(run.path / LOCK):
        shutil.rmtree(run.path / DRAFT, ignore_errors=True)  # what a killed command left
        try:
            yield (revision := Revision(replace(run)))
            revision.commit()
        finally:
            shutil.rmtree(run.path / DRAFT, ignore_errors=True)


class Revision:
    def __init__(self, run: Run) -> None:
        self._stored, self._draft = run, run.path / DRAFT
        self._info = dict(run.info)
        self._made = dict(made_by_analyses(run))
        self._checks = list(run.manifest.checks)
        self._sizes = dict(run.manifest.files) or {
            name: run.file(name).stat().st_size for name in run.files if name not in UNLISTED
        }
        self._redone: dict[str, Made] = {}  # as they were before

    @property
    def run(self) -> Run:
        """The run as it will be, with all that has been added so far."""
        write_json(self._draft / MANIFEST, self._manifest())
        return replace(self._stored, draft=self._draft)

    def set_config(self, nodes: Mapping[str, Any], choices: Mapping[str, str]) -> None:
        """Replace these nodes of the config, and these options of config groups."""
        config = self._stored.config | dict(nodes)
        config["choices"] = {**config.get("choices", {}), **choices}
        self._info["choices"] = {**self._stored.choices, **choices}
        write_bytes(self._draft / CONFIG, as_yaml(config))
        self._sizes[CONFIG] = (self._draft / CONFIG).stat().st_size

    def begin(self, key: str, made: Made) -> None:
        """Drop what the analysis at this config key made before."""
        earlier = self._redone[key] = self._made.get(key, Made())
        self._checks = [check for check in self._checks if check.code not in earlier.checks]
        self._sizes = {name: n for name, n in self._sizes.items() if name not in earlier.files}
        self._made[key] = replace(made, files=[], checks=[])

    def add(self, key: str, results: Iterable[Table | File | Check]) -> None:
        """Store tables and files, and the first check of each code."""
        for result in results:
            if isinstance(result, Table):
                self._write(key, File(table_file(result.name), result.write))
            elif isinstance(result, File):
                self._write(key, result)
            elif not isinstance(result, Check):
                raise UserError(f"{key} gave a {type(result).__name__}: no Table, File or Check.")
            elif all(check.code != result.code for check in self._checks):
                self._checks.append(result)
                self._made[key].checks.append(result.code)

    def _write(self, key: str, file: File) -> None:
        path = self._draft / file.name
        if self._draft.resolve() not in path.resolve().parents:
            raise UserError(f"{key}: '{file.name}' would lie outside the run folder.")
        if file.name in (*self._sizes, *UNLISTED):
            raise UserError(f"{key}: the run already has '{file.name}'. Choose another name.")
        with atomic(path) as partial:
            file.write(partial)
        self._made[key].files.append(file.name)
        self._sizes[file.name] = path.stat().st_size

    def list_figures(self, figures: Iterable[ListedFigure]) -> None:
        self._info["figures"] = list(figures)

    def took(self, key: str, seconds: float) -> None:
        stages = self._info["seconds"]
        total = stages.get("total", 0) - stages.get(key, 0) + seconds
        self._info["seconds"] = stages | {key: round(seconds, 3), "total": round(total, 3)}

    def _manifest(self) -> dict[str, Any]:
        return self._info | {"checks": self._checks, "analyses": self._made, "files": self._sizes}

    def commit(self) -> None:
        """While the files move, run.json promises none of them, so a kill leaves a whole run."""
        folder, final = self._stored.path, self._manifest()
        new = [name for key in self._redone for name in self._made[key].files]
        old = [name for made in self._redone.values() for name in made.files]
        unfinished = {
            key: Made(files=made.files + self._made[key].files, checks=self._made[key].checks)
            for key, made in self._redone.items()
        }
        kept = {name: size for name, size in self._sizes.items() if name not in (*new, CONFIG)}
        meanwhile = {"analyses": final["analyses"] | unfinished, "files": kept, "figures": []}
        write_json(folder / MANIFEST, final | meanwhile)
        for name in [CONFIG, *new]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._draft / name).replace(folder / name)
        remove_files(folder, set(old) - set(new))
        write_json(folder / MANIFEST, final)
