"""The `model/` folder: each group's predictor, stored without pickle."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from fieldlens.data.recipe import Recipe
from fieldlens.errors import UserError, missing_openmp
from fieldlens.files import write_bytes, write_json
from fieldlens.learning.model import use_thread_budget
from fieldlens.learning.predictor import Predictor
from fieldlens.store import archive, skops_files
from fieldlens.store.folder import Folder, read_json, typed
from fieldlens.store.trust import Trust
from fieldlens.store.versions import package_versions

INDEX = "model/model.json"
PROBE_ROWS = 20
MOST_KEPT_BYTES = 300 * 2**20  # of a run's model files
SCORED = "-scored"  # ends the file name of the last fold's model
MODEL_LIBRARIES = {"scikit-learn", "xgboost", "lightgbm", "ngboost", "interpret-core", "skops"}


def save_predictor(folder: Path, name: int | str, predictor: Predictor) -> None:
    write_bytes(folder / "model" / f"{name}.zip", packed(predictor))


def packed(predictor: Predictor) -> bytes:
    """The predictor as bytes, with a few predictions by which loading can check it."""
    content = {"predictor": predictor, "probe": _probe(predictor)}
    # A setting that changes what a library's model predicts may have no plain form.
    with suppress(AssertionError, AttributeError, TypeError, ValueError):
        archive.write(plain := io.BytesIO(), content)
        if not archive.has_foreign_parts(plain):
            _checked(archive.read(plain, bytes))
        return plain.getvalue()
    estimators = tuple(each.model.estimator for each in predictor.with_earlier)
    archive.write(whole := io.BytesIO(), content, foreign=estimators)
    return whole.getvalue()


def save_index(folder: Path, groups: Mapping[str, int], per_group: bool, recipe: Recipe) -> None:
    """`groups` gives the index under which each group's predictor was saved."""
    write_json(folder / INDEX, ModelIndex(dict(groups), per_group, recipe))


def _probe(predictor: Predictor) -> np.ndarray:
    both = predictor.with_earlier
    return np.concatenate([each.model.output(each.sample[:PROBE_ROWS]) for each in both])


def _within_thread_budget(predictor: Predictor) -> Predictor:
    for each in predictor.with_earlier:
        use_thread_budget(each.model.estimator)
    return predictor


def _checked(content: Mapping[str, Any]) -> Predictor:
    predictor, expected = _within_thread_budget(content["predictor"]), content["probe"]
    np.testing.assert_allclose(_probe(predictor), expected, 1e-5, 1e-5 * np.ptp(expected))
    return predictor


@dataclass(frozen=True)
class ModelIndex:
    """`model.json`."""

    groups: dict[str, int]  # the number in the name of each group's file
    per_group: bool
    recipe: Annotated[Recipe, PlainValidator(Recipe.from_json)]


def read_index(run: Folder) -> ModelIndex:
    return run.read(INDEX, lambda file: typed(ModelIndex, read_json(file)))


class StoredModels(Mapping[str, Predictor]):
    """Each group's final model, loaded anew whenever it is asked for."""

    def __init__(self, run: Folder, trust: Trust = ()) -> None:
        causes = [each.message for each in run.manifest.checks if each.code == "model_not_saved"]
        if run.status != "finished" or (causes and not run.file(INDEX).is_file()):
            cause = causes[0] if causes else f"Its status is '{run.status}'."
            raise UserError(f"{run.path} holds no model. {cause}")
        self.run, self.trust, self.index = run, trust, read_index(run)
        self._kept: dict[str, Predictor] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self.index.groups)

    def __len__(self) -> int:
        return len(self.index.groups)

    def __contains__(self, group: object) -> bool:
        return group in self.index.groups

    def __getitem__(self, group: str) -> Predictor:
        return self.load(group)

    def kept(self, group: str) -> Predictor:
        """Loaded once, for callers that change nothing in it. Many large models are not kept."""
        predictor = _within_thread_budget(self._kept.get(group) or self.load(group))
        if self._bytes <= MOST_KEPT_BYTES:
            self._kept[group] = predictor
        return predictor

    @cached_property
    def _bytes(self) -> int:
        return sum(file.stat().st_size for file in self.run.file(INDEX).parent.iterdir())

    @property
    def scored_groups(self) -> list[str]:
        """Those with a model of the last fold. A very small group has none."""
        numbers, files = self.index.groups, set(self.run.files)
        return [group for group in self if f"model/{numbers[group]}{SCORED}.zip" in files]

    def load(self, group: str, scored: bool = False) -> Predictor:
        """The refit on all rows, or with `scored` the model of the last fold."""
        is_format_1 = self.run.manifest.format_version == 1
        suffix = "skops" if is_format_1 else "zip"
        name = f"model/{self.index.groups[group]}{SCORED * scored}.{suffix}"
        if scored and name not in self.run.files:
            raise UserError(
                f"{self.run.path} holds no scored model for '{group}': the group was not scored, "
                "or the run is older than fieldlens 0.3."
            )
        file = self.run.read(name, Path)
        other_trees = "scikit-learn" in self._changed_libraries()
        load = partial(skops_files.load, trust=self.trust, trees_as_arrays=other_trees)
        try:
            return _checked(load(file.read_bytes()) if is_format_1 else archive.read(file, load))
        except UserError:
            raise
        except Exception as error:  # another version of a library can fail in any way
            raise UserError(missing_openmp(error) or self._why_unusable(file, error)) from error

    def _changed_libraries(self) -> dict[str, str]:
        """Both versions, in words, of each library that is not the one that saved the model."""
        installed = package_versions()
        return {
            name: f"{name} {saved} (installed: {installed[name]})"
            for name, saved in self.run.manifest.versions.items()
            if name in MODEL_LIBRARIES and installed.get(name, saved) != saved
        }

    def _why_unusable(self, file: Path, error: Exception) -> str:
        if not (changes := self._changed_libraries().values()):
            return f"{file} cannot be loaded ({type(error).__name__}: {error})."
        return (
            f"The model was saved by {', '.join(changes)} and does not predict the same here. "
            "Install the versions that saved it, or run the experiment again."
        )
