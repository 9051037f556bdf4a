"""Run folders with chosen scores, for tests of what reads them."""

import numpy as np
import pandas as pd

from fieldlens.store.cache import digest
from fieldlens.store.run import Run
from fieldlens.store.writer import RunWriter

DESIGNS = {"repeated_random": "repeats", "spatial_block": "blocks", "temporal": "time"}
SHARES = {"shap": {"height": 0.6, "volume": 0.3, "people": 0.1}}


def started(output, model, split="repeated_random", dataset="made", horizon=None, **estimator):
    choices = {"dataset": dataset, "split": split, "model": model, "explainer": "shap"}
    config = {"seed": 0, "split": {"kind": split}, "model": {"estimator": estimator}}
    writer = RunWriter(output, choices, digest(choices, config, horizon))
    writer.start(
        config | {"choices": choices, "paths": {"output": f"{output}/{model}"}},
        choices=choices,
        overrides=[f"model={model}"],
        hashes={"data": dataset, "code": "code", "rows": dataset, "folds": split},
        horizon=horizon,
        data={"target": "field", "units": {"field": "V/m"}, "simulated": True},
        split={
            "kind": split,
            "design": DESIGNS[split],
            "test_to_train": 0.25,
        },
    )
    return writer


def made_run(output, model, rmse, shares=SHARES, errors=None, **options):
    """`rmse` has a score for each fold. `errors` (hours × stations) are for a temporal split."""
    writer = started(output, model, **options)
    writer.frame(
        "scores.csv", pd.DataFrame({"group": "all", "fold": range(len(rmse)), "rmse": rmse})
    )
    writer.metrics({"rmse": np.mean(rmse), "skill": 1 - np.mean(rmse) / 10})
    importance = [
        ("all", 0, method, feature, share)
        for method, features in shares.items()
        for feature, share in features.items()
    ]
    columns = ["group", "fold", "method", "feature", "share"]
    writer.frame("importance.csv", pd.DataFrame(importance, columns=columns))
    if errors is not None:
        hours, stations = np.indices(errors.shape).reshape(2, -1)
        times = pd.to_datetime(hours, unit="h")
        context = pd.DataFrame({"group": stations.astype(str), "time": times})
        writer.rows("context.parquet", context)
        predictions = {"row": context.index, "observed": 0.0, "predicted": errors.ravel()}
        writer.frame("predictions.parquet", pd.DataFrame(predictions))
    (writer.path / "report.html").write_bytes(b"<title>report</title>")
    writer.finish({"total": 1.0})
    return Run(writer.path)
