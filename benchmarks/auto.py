"""`model=auto` beside XGBoost, AutoGluon and FLAML on 26 real tasks, on the same folds.

    python benchmarks/auto.py export FOLDER
    python benchmarks/auto.py ours FOLDER
    python benchmarks/auto_peers.py autogluon FOLDER
    python benchmarks/auto_peers.py flaml FOLDER
    python benchmarks/auto.py table FOLDER

Every contestant fits and predicts on one core, and is timed in processor seconds.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from auto_tasks import SETS, TASKS, Piece, export, pieces, plan_of

from fieldlens import threads
from fieldlens.config.settings import Settings
from fieldlens.job.fitting import Fitting
from fieldlens.splits.split import TARGET
from fieldlens.store.cache import Cache

CONTESTANTS = ("auto", "xgb", "autogluon", "flaml")


def scored(piece: Piece, settings: Settings) -> dict[str, float]:
    """As a run does it, with the calibration of any intervals."""
    observed = piece.rows.context[TARGET].to_numpy()[piece.fold.test]
    with TemporaryDirectory() as folder:
        start = time.process_time()
        fitting = Fitting(
            piece.rows, piece.fold.train, settings, settings.seed, Cache(Path(folder))
        )
        values = fitting.test_values(piece.fold.test)
        found = fitting.calibrated[0].apply(fitting.model, values).columns
        seconds = time.process_time() - start
    found = found.reindex(columns=["predicted", "lower", "upper"])
    return {
        "squares": float(((found["predicted"] - observed) ** 2).sum()),
        "covered": int(((found["lower"] <= observed) & (observed <= found["upper"])).sum()),
        "rows": len(observed),
        "seconds": seconds,
    }


def ours(task: str, options: argparse.Namespace) -> None:
    seed = [] if options.seed is None else [f"seed={options.seed}"]
    for model in ("auto", "xgb"):
        plan = plan_of(task, f"model={model}", *seed)
        for number, piece in enumerate(pieces(plan, options.folds, options.rows)):
            if not number:  # imports and compilation are not timed
                few = replace(piece.fold, train=piece.fold.train[:: len(piece.fold.train) // 50])
                scored(replace(piece, fold=few), plan.settings)
            result = options.folder / f"{piece.name}.{model}.json"
            result.write_text(json.dumps(scored(piece, plan.settings)))


def table(options: argparse.Namespace) -> None:
    lines = pd.DataFrame(
        {"task": file.name.split("-")[0], "model": model, **json.loads(result.read_text())}
        for file in options.folder.glob(f"*-[0-{options.folds - 1}].parquet")
        for model in options.contestants
        for result in [file.with_suffix(f".{model}.json")]
    )
    totals = lines.groupby(["task", "model"])[["squares", "rows", "seconds", "covered"]].sum()
    rmse, seconds = (
        np.sqrt(totals["squares"] / totals["rows"]).unstack(),
        totals["seconds"].unstack(),
    )
    covered = (totals["covered"] / totals["rows"]).unstack()["auto"].rename("coverage")
    shown = [rmse[options.contestants], seconds[options.contestants].add_suffix(" s"), covered]
    print(pd.concat(shown, axis=1).loc[list(TASKS)].to_string(float_format="{:.4g}".format))
    for name, tasks in SETS.items():
        for rival in options.contestants[1:]:
            ratios = (rmse["auto"] / rmse[rival])[list(tasks)]
            spent = seconds.loc[list(tasks)].sum()
            print(
                f"{name} tasks, auto / {rival}: RMSE {np.exp(np.log(ratios).mean()):.3f} in "
                f"geometric mean, at worst {ratios.max():.3f}; "
                f"time {spent['auto'] / spent[rival]:.3f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["export", "ours", "table"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=int, default=5, help="use only the first so many")
    parser.add_argument("--rows", type=int, default=10**9, help="the most training rows of a fit")
    parser.add_argument("--seed", type=int, help="of our runs; it also changes random folds")
    parser.add_argument("--tasks", nargs="+", default=TASKS, help="to export or to fit")
    parser.add_argument("--contestants", nargs="+", default=list(CONTESTANTS))
    options = parser.parse_args()
    if options.step == "table":
        return table(options)
    options.folder.mkdir(parents=True, exist_ok=True)
    with threads.limited(1):
        for task in options.tasks:
            if options.step == "export":
                export(task, options.folder, options.folds, options.rows)
            else:
                ours(task, options)
    return None


if __name__ == "__main__":
    main()
