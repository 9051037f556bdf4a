"""The real tasks on which `model=auto` is compared, and their folds."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from auto_new_tasks import NEW_TASKS
from timing import data_folder

from fieldlens.config.composition import choices_of, compose_job, search_first
from fieldlens.config.schema import parse, resolve
from fieldlens.core import Fold, sample_rows
from fieldlens.data.dataset import EASTING, NORTHING
from fieldlens.job.fitting import Rows
from fieldlens.job.plan import Plan, prepare
from fieldlens.job.tasks import Tasks
from fieldlens.splits.split import TARGET
from fieldlens.store.cache import Cache

# The surveys, then the series.
KNOWN_TASKS = (
    *("anfr", "cork", "covenant", "khorezm", "xuancheng"),
    *("aeroqual", "beijing", "dundee", "greensboro", "ski_station", "tharandt", "vineyard"),
)
SETS = {"known": KNOWN_TASKS, "new": tuple(NEW_TASKS)}
TASKS = (*KNOWN_TASKS, *NEW_TASKS)
KEYS = {"beijing": ["dataset.published=beijing/PRSA_Data_Aotizhongxin_*.csv"]}


@dataclass(frozen=True)
class Piece:
    """One fit: a fold of one group of one task."""

    name: str
    rows: Rows
    fold: Fold


def plan_of(task: str, *overrides: str) -> Plan:
    if task not in NEW_TASKS:
        return planned(f"dataset={task}", *KEYS.get(task, []), *overrides)
    table = NEW_TASKS[task]()
    with TemporaryDirectory() as folder:
        table.rename(columns={table.columns[0]: "y"}).to_csv(f"{folder}/rows.csv", index=False)
        keys = [f"dataset.path='{folder}/rows.csv'", "dataset.target=y", f"dataset.name={task}"]
        return planned("dataset=table", *keys, *overrides)


def planned(*overrides: str) -> Plan:
    search_first([data_folder() / "field" / "conf"])
    composed = compose_job(list(overrides))
    config = parse(resolve(composed), choices_of(composed, composed.hydra.runtime.choices))
    return prepare(config.settings, data_folder())


def pieces(plan: Plan, folds: int, most_rows: int) -> list[Piece]:
    """The first `folds` folds, each with at most `most_rows` training rows, drawn at random."""
    rows = Tasks(plan, Cache(Path())).rows
    return [
        Piece(
            f"{plan.settings.dataset.name}-{group}-{number}",
            rows[group],
            Fold(sample_rows(fold.train, most_rows, 0), fold.test),
        )
        for (group, number), fold in plan.folds_by_model.items()
        if number < folds
    ]


def export(task: str, folder: Path, folds: int, most_rows: int) -> None:
    """Each piece as a file for the peers. They get the coordinates wherever `auto` does."""
    plan = plan_of(task, "model=xgb")
    coordinates = plan.settings.dataset.coordinates or ()
    is_absent = any(name not in plan.inputs for name in coordinates)
    for piece in pieces(plan, folds, most_rows):
        context = piece.rows.context
        table = piece.rows.inputs.join(context[[EASTING, NORTHING] if is_absent else []])
        table.columns = [f"x{position}" for position in range(table.shape[1])]
        table["y"] = context[TARGET]
        parts = [table.iloc[piece.fold.train], table.iloc[piece.fold.test]]
        both = pd.concat([part.assign(is_test=bool(n)) for n, part in enumerate(parts)])
        both.reset_index(drop=True).to_parquet(folder / f"{piece.name}.parquet")
