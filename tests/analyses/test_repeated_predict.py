"""What `predict` keeps between calls, and what it shows during a long one."""

import shutil

import pandas as pd
import pytest
from support import ROOT, measurements, quick_run

import fieldlens
from fieldlens.analyses.predict import predict
from fieldlens.cli import main
from fieldlens.explainers.shap.methods import Shap
from fieldlens.explainers.shap.trees import read
from fieldlens.store.models import StoredModels


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/format_1_models/linear.zip", tmp_path / "run")
    return tmp_path / "run"


def test_a_model_is_loaded_once_and_users_get_a_copy_of_their_own(folder, monkeypatch):
    run = fieldlens.load_run(folder)
    first = run.predict(folder / "new.csv")
    vars(run.model.estimator_).clear()
    monkeypatch.delattr(StoredModels, "load")
    pd.testing.assert_frame_equal(run.predict(folder / "new.csv"), first)


def test_explaining_shows_a_bar_and_its_blocks_change_no_value(folder, monkeypatch, capsys):
    whole = fieldlens.load_run(folder).predict(folder / "new.csv", explain=True).filter(like="shap")
    monkeypatch.setattr(Shap, "default_rows", lambda *_: 2)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    out = folder.parent / "out.csv"
    assert main(["predict", str(folder), str(folder / "new.csv"), f"--out={out}", "--explain"]) == 0
    printed = capsys.readouterr().out
    assert "explaining rows" in printed and f"{len(whole)}/{len(whole)}" in printed
    pd.testing.assert_frame_equal(pd.read_csv(out)[whole.columns], whole, check_names=False)


def test_a_stored_models_trees_are_parsed_once_for_all_blocks(tmp_path, monkeypatch):
    rows = measurements()
    run = quick_run(tmp_path, "dataset.target=y", "model=lgbm", "explainer=none", data=rows)
    parsed, sizes, parse = [], [], read._booster
    monkeypatch.setattr(read, "_booster", lambda model: parsed.append(model) or parse(model))
    monkeypatch.setattr(Shap, "default_rows", lambda *_: 4)
    predict(run, rows.head(10), explain=True, advance=lambda done, total: sizes.append(done))
    assert sizes == [0, 4, 4, 2] and len(parsed) == 1
