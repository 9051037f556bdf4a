"""Every model × explainer, and every other option, on each kind of data set.

Each cell is a `fieldlens.run` on simulated data. It works, or is refused before any fitting; the
exit code says whether any crashed. A model's cells share its fits, so the first includes them.
"""

import argparse
import io
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import pandas as pd

import fieldlens
from fieldlens.data.simulate import drive, emf
from fieldlens.errors import quiet_libraries

CONF = Path(__file__).parents[1] / "conf"
SEED = 43  # nothing was tuned on it
PREDICTIONS = {"sim_air": "TEMP", "sim_drive": "distance", "sim_emf": "POP", "table": "old model"}
FAULTS = ("figure_failed", "model_not_saved", "shap_not_additive")


def options(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF / group).glob("*.yaml"))


def cells() -> Iterator[list[str]]:
    explainers = sorted(options("explainer"), key=lambda name: name != "none")
    for model in options("model"):
        yield from ([f"model={model}", f"explainer={name}"] for name in explainers)
    for group in ("split", "features", "selection", "intervals"):
        yield from ([f"{group}={name}"] for name in options(group))
    yield from ([f"search={name}", "model=knn", "explainer=none"] for name in options("search"))


def prepared(dataset: str, rows: int, folder: Path) -> list[str]:
    """The overrides for a data set of about this size, whose files are written to `folder`."""
    if dataset == "sim_air":
        return ["dataset.simulation.stations=2", f"dataset.simulation.days={rows // 50}"]
    if dataset == "table":
        table, file = inputs.table(rows, SEED, numbers=10), folder / f"{rows}_rows.csv"
        table.assign(**{PREDICTIONS[dataset]: 3 * table.x0.fillna(0)}).to_csv(file, index=False)
        roles = ["dataset.target=y", f"dataset.exclude=['{PREDICTIONS[dataset]}']"]
        return [f"dataset.path='{file}'", *roles, "split.repeats=2"]
    places = (drive if dataset == "sim_drive" else emf).simulate(SEED, rows)
    inputs.write_tiles(folder, places.longitude, places.latitude)
    return [f"dataset.simulation.rows={rows}", "split.folds=2"]


def overrides_of(cell: list[str], dataset: str, own: list[str]) -> list[str]:
    if cell[0].startswith("split="):
        own = [each for each in own if not each.startswith("split.")]
    extra = {
        "model=column": [f"model.estimator.column='{PREDICTIONS[dataset]}'"],
        "features=ghsl": ["features.url=null"],
    }
    return [f"dataset={dataset}", *own, *cell, *extra.get(cell[0], [])]


def outcome(overrides: list[str]) -> dict[str, object]:
    """What became of the cell, and the seconds of each stage."""
    try:
        with redirect_stdout(io.StringIO()):
            run = fieldlens.run(overrides)
    except fieldlens.UserError as refusal:  # a failure after fitting has another type
        return {"outcome": "refused", "why": str(refusal)}
    except Exception as error:
        return {"outcome": "crashed", "why": str(error)}
    faults = " ".join(check.message for check in run.checks if check.code in FAULTS)
    return {"outcome": "crashed" if faults else "works", "why": faults, **run.info["seconds"]}


def lines(datasets: list[str], sizes: list[int], overrides: list[str]) -> Iterator[dict]:
    for rows in sizes:
        for dataset in datasets:
            with TemporaryDirectory() as folder:
                own = prepared(dataset, rows, Path(folder))
                common = [f"paths={{output:'{folder}',data:'{folder}'}}", f"seed={SEED}"]
                common += ["tracking.mode=disabled", *overrides]
                for cell in cells():
                    start = time.perf_counter()
                    found = outcome([*overrides_of(cell, dataset, own), *common])
                    keys = {"dataset": dataset, "rows": rows, "cell": " ".join(cell)}
                    yield {**keys, "seconds": time.perf_counter() - start, **found}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=PREDICTIONS, default=list(PREDICTIONS))
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 5000])
    parser.add_argument("--out", type=Path, default=Path("outputs/matrix.csv"))
    parser.add_argument("overrides", nargs="*", help="for every cell, such as threads=1")
    given = parser.parse_args()
    quiet_libraries()
    given.out.parent.mkdir(parents=True, exist_ok=True)
    done = []
    for line in lines(given.datasets, given.rows, given.overrides):
        done.append(line)
        table = pd.DataFrame(done).round(1)
        table.to_csv(given.out, index=False)  # an hour's work survives a stop
    print(pd.crosstab([table.dataset, table.rows], table.outcome))
    print(table.nlargest(10, "seconds").drop(columns="why").to_string(index=False))
    for crash in table[table.outcome == "crashed"].itertuples():
        print(crash.dataset, crash.cell, crash.why)
    return int((table.outcome == "crashed").any())


if __name__ == "__main__":
    sys.exit(main())
