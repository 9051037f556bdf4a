"""What Hydra's sweeper plugins minimise."""

import math
import sys

import numpy as np
import pandas as pd
import pytest
from support import QUIET, config_of, measurements

from fieldlens.cli import main
from fieldlens.job import launch
from fieldlens.job.objective import inner_rmse
from fieldlens.job.plan import prepare


def test_it_is_the_error_on_inner_folds_and_no_test_target_changes_it(tmp_path):
    keys = ["dataset=table", "dataset.target=y", "model=mean", "split=rolling", "search.folds=2"]
    keys += ["split.gap=0h"]
    frame = measurements(100).assign(when=pd.date_range("2020", periods=100, freq="h"))

    def objective(frame):
        return inner_rmse(prepare(config_of(*keys).settings, tmp_path, frame))

    y = frame.y.to_numpy()  # the first fold trains on 50 rows, whose last 40% are tested in turn
    errors = np.concatenate([y[30:40] - y[:30].mean(), y[40:50] - y[:40].mean()])
    assert objective(frame) == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert objective(frame.assign(y=frame.y + 9 * (frame.index >= 50))) == objective(frame)


def test_a_sweeper_other_than_the_basic_one_gets_it_and_infinity_for_a_failure(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["run.py"])
    (sweepers := tmp_path / "conf" / "hydra" / "sweeper").mkdir(parents=True)
    (sweepers / "other.yaml").write_text("defaults: [basic]")
    measurements().to_csv("rows.csv", index=False)
    returned, job = [], launch._job
    monkeypatch.setattr(launch, "_job", lambda *given, **keys: returned.append(job(*given, **keys)))
    keys = ["dataset=table", "dataset.path=rows.csv", "dataset.target=y", "model=dt", *QUIET]
    keys += ["explainer=none", "split.repeats=1", "model.estimator.max_depth=1,4,-1"]
    assert main(["run", "-m", "hydra/sweeper=other", *keys]) == 1
    shallow, deeper, failed = returned
    assert 1 < deeper < shallow < failed == math.inf
