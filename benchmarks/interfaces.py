"""What users call besides a run, on a small simulated table and on one ten times as large."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from timing import timed
from xgboost import XGBRegressor

import fieldlens
from fieldlens.cli import main
from fieldlens.data.simulate import air


def seconds(days: int, folder: Path) -> dict[str, float]:
    table, file = air.simulate(41, days=days), folder / "table.csv"
    table.to_csv(file, index=False)
    overrides = ["dataset.target=PM2.5", "dataset.group=station", "tracking.mode=offline"]
    overrides.append(f"paths.output={folder}")
    numbers = table.select_dtypes("number").dropna()
    target = numbers.pop("PM2.5")
    model = XGBRegressor().fit(numbers, target)
    spent, run = timed(lambda: fieldlens.run(overrides, data=table))
    fieldlens.run([*overrides, "model=linear"], data=table)
    predict = ["predict", str(run.path), str(file), "--out", str(folder / "out.csv")]
    calls = {
        "`fieldlens compare`, two runs": lambda: main(["compare", str(folder)]),
        "`fieldlens predict`": lambda: main(predict),
        "`fieldlens predict --explain`": lambda: main([*predict, "--explain"]),
        "`load_run(...).attributions`": lambda: fieldlens.load_run(run.path).attributions,
        "`explain`, SHAP, every row": lambda: fieldlens.explain(model, numbers),
        "`explain`, LIME, every row": lambda: fieldlens.explain(model, numbers, "lime", numbers),
    }
    return {"`fieldlens.run`": spent} | {name: timed(call)[0] for name, call in calls.items()}


if __name__ == "__main__":
    columns = {}
    for days in (10, 140, 1400):  # the first imports and compiles, and is not shown
        with TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
            columns[f"{days * 72:,} rows"] = seconds(days, Path(scratch))
    print(pd.DataFrame(columns).iloc[:, 1:].round(2))
