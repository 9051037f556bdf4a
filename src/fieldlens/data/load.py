"""From the `dataset` config to a `Dataset`."""

import inspect
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path

import pandas as pd

from fieldlens.core import Table, keys_of
from fieldlens.data import merging, times
from fieldlens.data.dataset import EASTING, GROUP, TIME, Dataset, local_times
from fieldlens.data.doubts import without_doubts
from fieldlens.data.interpret import interpret
from fieldlens.data.rows import duplicated, selected
from fieldlens.data.shape import merged_later, shaped
from fieldlens.data.spec import DatasetSpec, listed
from fieldlens.errors import UserError
from fieldlens.tables.cells import among
from fieldlens.tables.download import fetch
from fieldlens.tables.formats.frames import read_frame
from fieldlens.tables.formats.grid import Source
from fieldlens.tables.options import Reading
from fieldlens.tables.read import matching_files, read_files, read_path
from fieldlens.validation import refuse_unknown

_WHAT_TO_GIVE = {"path": "FILE", "coordinates": "[LONGITUDE,LATITUDE]", "features": "[COLUMN,...]"}


def load(
    spec: DatasetSpec,
    data_dir: Path,
    seed: int,
    frame: pd.DataFrame | None = None,
    strict_context: bool = False,
    forecasts: bool = False,
) -> Dataset:
    """The whole table: the given frame, a simulation, or files.

    With `strict_context`, columns that may or may not be the time or the place stop the run.
    With `forecasts`, columns count by their past, so none is refused as a copy of the target.
    """
    _check_required(spec, has_frame=frame is not None)
    sources: dict[str, Source] = {}

    def read(keys: DatasetSpec) -> Dataset:
        # The file is read again only if a doubt was about where its cells are.
        reading = repr(keys_of(keys, Reading))
        if reading not in sources:
            sources[reading] = _source(keys, data_dir, seed) if frame is None else read_frame(frame)
        return _dataset(sources[reading], keys, strict_context, forecasts)

    return without_doubts(read, spec)


def _dataset(source: Source, spec: DatasetSpec, strict_context: bool, forecasts: bool) -> Dataset:
    if source.frame.empty:
        raise UserError("The data frame holds no rows of data.")
    if (copies := duplicated(source.frame, spec.quality)).any():
        removed = {**source.removed, "duplicate": int(copies.sum())}
        source = replace(source, frame=source.frame[~copies], removed=removed)
    source, shape, occasions = shaped(source, spec)
    if shape.pivot:  # it has applied the conditions on single readings
        where = [each for each in spec.where if not among(shape.pivot.accepted, each[:1])]
        spec = replace(spec, where=where)
    together = merged_later(source.frame, spec, occasions)
    dataset = interpret(source, spec, strict_context, together, forecasts)
    dataset = replace(dataset, recipe=replace(dataset.recipe, shape=asdict(shape)))
    if TIME in dataset.context:
        times.check_times(local_times(dataset.context), dataset.recipe.time)
    for column, rule in {GROUP: "no group", TIME: "no time", EASTING: "no coordinates"}.items():
        if column in dataset.context:
            dataset = dataset.keep(dataset.context[column].notna(), rule)
    if spec.resample:
        dataset = merging.without_finer_times(dataset, spec.resample)
        if spec.aggregate is None:
            merging.refuse_merging_stations(dataset, spec)
    if spec.merges_by_time or occasions is not None:
        dataset, _ = merging.merged(selected(dataset, spec), spec, occasions)
    return dataset


def _check_required(spec: DatasetSpec, has_frame: bool) -> None:
    unset = [key for key in spec.required if getattr(spec, key, None) is None]
    if unset := [key for key in unset if not (key == "path" and has_frame)]:
        keys = " ".join(f"'dataset.{key}={_WHAT_TO_GIVE.get(key, 'COLUMN')}'" for key in unset)
        raise UserError(f"dataset={spec.name} reads a file of yours. Add, with your names: {keys}")


def _source(spec: DatasetSpec, data_dir: Path, seed: int) -> Source:
    expected = [
        *(listed(spec.pivot) or listed(spec.target)),
        *listed(spec.group),
        *listed(spec.time),
    ]
    if spec.path is not None:
        return read_path(spec.path, spec, expected)
    if spec.simulator is not None:
        return read_frame(_simulate(spec, seed))
    if spec.published is None:
        raise UserError("Set dataset.path to your file, such as a CSV file or an Excel workbook.")
    place = data_dir / spec.published
    if spec.download is not None and not matching_files(spec.published, data_dir):
        members = spec.download.members
        fetch(spec.download.url, place.parent if members else place, spec.download.sha256, members)
    if not (files := matching_files(spec.published, data_dir)):
        raise UserError(f"dataset={spec.name} needs the files {place}, or a dataset.path.")
    return read_files(files, spec, expected)


def _simulate(spec: DatasetSpec, seed: int) -> pd.DataFrame:
    from pydantic import ValidationError, validate_call

    simulate = import_module(f"fieldlens.data.simulate.{spec.simulator}").simulate
    _, *keys = inspect.signature(simulate).parameters
    refuse_unknown(spec.simulation, keys, "dataset.simulation")
    try:
        return validate_call(simulate)(seed, **spec.simulation)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"dataset.simulation.{first['loc'][0]}: {first['msg']}.") from error


def _in_words(roles: list[str]) -> str:
    """A column's stored roles, as the terminal and the report show them."""
    words = {
        "filter": "filters rows",
        "input": "" if "feature" in roles else "kept to derive features",
    }
    return ", ".join(filter(None, (words.get(role, role) for role in roles))) or "left out"


def describe(dataset: Dataset) -> list[Table]:
    """What was read: a row for each column of the source."""
    rows = []
    for column in dataset.recipe.columns:
        role, why = _in_words(column.roles), column.left_out
        if not column.roles and column.name in dataset.features:  # a step derived its namesake
            role, why = "feature (derived anew)", ""
        kind = "empty" if column.missing == 1 else column.kind.replace("label", "text")
        kind = "direction" if column.name in dataset.circular else kind
        rows.append(
            {"name": column.name, "type": kind, "role": role, "missing": column.missing, "why": why}
        )
    return [Table("columns", pd.DataFrame(rows))]
