"""Every model × explainer, and every split and features option, on each kind of data set.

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

import pandas as pd

import fieldlens
from fieldlens.errors import quiet_libraries

CONF = Path(__file__).parents[1] / "conf"
SEED = 41  # nothing was tuned on it


def options(group: str) -> list[str]:
    return sorted(file.stem for file in (CONF / group).glob("*.yaml"))


def datasets(scale: int) -> dict[str, list[str]]:
    """About 500 rows × `scale`."""
    rows = 500 * scale
    return {
        "sim_air": ["dataset.simulation.stations=2", f"dataset.simulation.days={10 * scale}"],
        "sim_drive": [f"dataset.simulation.rows={rows}", "split.folds=2"],
        "sim_emf": [f"dataset.simulation={{rows:{rows},places:{rows // 4}}}", "split.folds=2"],
    }


def cells() -> Iterator[list[str]]:
    explainers = sorted(options("explainer"), key=lambda name: name != "none")
    for model in options("model"):
        yield from ([f"model={model}", f"explainer={name}"] for name in explainers)
    for group in ("split", "features", "selection", "intervals"):
        yield from ([f"{group}={name}"] for name in options(group))


def outcome(overrides: list[str]) -> tuple[str, str]:
    try:
        with redirect_stdout(io.StringIO()):
            run = fieldlens.run(overrides)
    except fieldlens.UserError as refusal:  # a failure after fitting has another type
        return "refused", str(refusal)
    except Exception as error:
        return "crashed", str(error)
    faults = [check for check in run.checks if check.code in ("figure_failed", "model_not_saved")]
    return ("crashed", faults[0].message) if faults else ("works", "")


def overrides_of(cell: list[str], dataset: str, size: list[str]) -> list[str]:
    if cell[0].startswith("split="):
        size = [each for each in size if not each.startswith("split.")]
    column = {"sim_air": "TEMP", "sim_drive": "distance", "sim_emf": "POP"}[dataset]
    extra = {
        "model=column": f"model.estimator.column={column}",
        "features=ghsl": "features.url=null",
    }
    return [f"dataset={dataset}", *size, *cell, *filter(None, [extra.get(cell[0])])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=list(datasets(1)))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--out", type=Path, default=Path("outputs/matrix.csv"))
    parser.add_argument("overrides", nargs="*", help="for every cell: report.figures=false")
    given = parser.parse_args()
    quiet_libraries()
    lines = []
    with TemporaryDirectory() as output:
        common = [f"paths.output={output}", "tracking.mode=disabled", f"seed={SEED}"]
        for scale in given.scales:
            for dataset in given.datasets:
                for cell in cells():
                    start = time.perf_counter()
                    overrides = overrides_of(cell, dataset, datasets(scale)[dataset])
                    result, why = outcome([*overrides, *common, *given.overrides])
                    seconds = round(time.perf_counter() - start, 1)
                    lines.append((dataset, scale, " ".join(cell), result, seconds, why))
                    names = ["dataset", "scale", "cell", "outcome", "seconds", "why"]
                    table = pd.DataFrame(lines, columns=names)
                    table.to_csv(given.out, index=False)
    print(pd.crosstab([table.dataset, table.scale], table.outcome))
    print(table.nlargest(10, "seconds").drop(columns="why").to_string(index=False))
    for line in table[table.outcome == "crashed"].itertuples():
        print(line.dataset, line.cell, line.why)
    return int((table.outcome == "crashed").any())


if __name__ == "__main__":
    sys.exit(main())
