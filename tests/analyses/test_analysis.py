"""Analyses are functions of a stored run: changing one fits nothing, and never harms the run."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import QUIET, ROOT, measurements, quick_run

import fieldlens
from fieldlens import threads
from fieldlens.cli import main
from fieldlens.job import analyse
from fieldlens.store import versions
from fieldlens.store.find import find_runs
from fieldlens.store.geotiff import Surface

OWN = """
from dataclasses import dataclass

from fieldlens import UserError
from fieldlens.analyses.analysis import Analysis
from fieldlens.core import Table
from fieldlens.errors import Check
from fieldlens.report.style import ReportFigure, panel


@dataclass(frozen=True, kw_only=True)
class Worst(Analysis):
    count: int = 3

    def __call__(self, run):
        if self.count > 99:
            raise UserError("Too many.")
        rows = run.predictions.assign(miss=lambda it: abs(it.observed - it.predicted))
        yield Table("worst", rows.nlargest(self.count, "miss")[["row", "miss"]])
        yield Check("worst_listed", f"Listed {self.count} rows.")

    def figures(self, run):
        figure, axes = panel()
        axes.plot(run.table("worst")["miss"].to_numpy())
        yield ReportFigure("worst", "The worst rows", "First caption.", figure)
"""
STEP = """
from dataclasses import dataclass

from fieldlens.features.step import Step


@dataclass(frozen=True, kw_only=True)
class Power(Step):
    exponent: int = 1

    def derive(self, dataset):
        derived = (dataset.table["a"] ** self.exponent).to_frame("power")
        return dataset.with_features(derived, {"power": "a"})
"""
KEYS = ("dataset.target=y", "model=linear", "explainer=none", "split=repeated_random")
KEYS += ("split.repeats=1",)
PLACED = (*KEYS, "dataset.coordinates=[lon,lat]", "dataset.features=[lon,lat]", "maps.cells=400")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the user's modules. Of the built-in figures, only maps are drawn."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    sections = {"Places": ("places.maps", "places.surfaces")}
    monkeypatch.setattr("fieldlens.report.sections.SECTIONS", sections)
    monkeypatch.setattr("fieldlens.threads.available", lambda: 1)
    (tmp_path / "conf/analysis").mkdir(parents=True)
    (tmp_path / "conf/analysis/worst.yaml").write_text("_target_: own_analysis.Worst")
    (tmp_path / "own_analysis.py").write_text(OWN)
    (tmp_path / "own_step.py").write_text(STEP)
    yield tmp_path
    for module in ("own_analysis", "own_step"):
        sys.modules.pop(module, None)


def survey():
    lon, lat = np.random.default_rng(1).uniform(0, 0.05, (2, 200))
    return measurements().assign(lon=7 + lon, lat=46 + lat, y=lambda it: it.y + 300 * lon)


def contents(run):
    files = (file for file in run.path.rglob("*") if file.is_file())
    return {file.relative_to(run.path): file.read_bytes() for file in files}


def forbid_fits(monkeypatch):
    monkeypatch.setattr("fieldlens.job.execute._execute", lambda *_: pytest.fail("It fitted."))


def cells(run):
    return Surface.read(run.path / "maps/surface_1.tif").bands["predicted"].size


def test_a_users_analysis_reaches_the_folder_and_the_report(folder, monkeypatch):
    plain = quick_run(folder, *KEYS, data=measurements())
    forbid_fits(monkeypatch)
    own = (*KEYS, "analysis=worst", "report.figures=true")
    run = quick_run(folder, *own, "analysis.count=4", data=measurements())
    misses = abs(run.predictions.observed - run.predictions.predicted)
    assert run.path == plain.path and run.choices["analysis"] == "worst"
    assert list(run.table("worst").miss) == sorted(misses)[:-5:-1]
    for text in ("Listed 4 rows.", "First caption.", "tables/worst.parquet"):
        assert text in run.report.read_text("utf-8")
    assert (run.path / "figures/worst.png").is_file()

    (folder / "own_analysis.py").write_text(OWN.replace("First", "The second"))
    run = quick_run(folder, *own, "analysis.count=4", data=measurements())
    assert "The second caption." in run.report.read_text("utf-8")

    run = quick_run(folder, *KEYS, data=measurements())
    assert contents(run).keys() == {*map(Path, [*plain.files, "run.json", ".lock"])}
    assert run.checks == plain.checks and "worst" not in run.report.read_text("utf-8")


def test_report_redraws_a_moved_run_and_redoes_only_what_changed(folder, monkeypatch):
    made = quick_run(folder, *PLACED, data=survey())
    forbid_fits(monkeypatch)
    moved = shutil.move(made.path, folder / "moved")
    assert main(["report", str(moved), "maps.cells=1600"]) == 0
    run = fieldlens.load_run(moved)
    assert cells(run) == pytest.approx(1600, rel=0.1) and run.config["maps"]["cells"] == 1600

    written = (moved / "maps/surface_1.tif").stat().st_mtime_ns
    assert main(["report", str(moved), "report.figures=true"]) == 0
    assert (moved / "maps/surface_1.tif").stat().st_mtime_ns == written
    assert list(moved.glob("figures/*.png"))

    assert main(["report", str(moved), "maps.enabled=false", "report.figures=false"]) == 0
    run = fieldlens.load_run(moved)
    assert not [*moved.glob("maps/*"), *moved.glob("figures/*")] and run.table("surfaces") is None
    assert not run.faults


@pytest.mark.parametrize(
    "keys",
    [
        ["model=xgb"],
        ["report.figure=true"],
        ["report.dependence=[nope]"],
        ["maps.cells=900", "analysis=worst", "analysis.count=100"],
    ],
)
def test_a_refused_report_leaves_the_run_as_it_was(folder, keys):
    before = contents(run := quick_run(folder, *PLACED, data=survey()))
    assert main(["report", str(run.path), *keys]) == 2
    assert contents(run) == before


def test_an_analysis_file_reads_the_runs_keys_and_cannot_reshape_its_fit(folder, capsys):
    files = folder / "conf/analysis"
    (files / "seeded.yaml").write_text("_target_: own_analysis.Worst\ncount: ${seed}")
    (files / "shaping.yaml").write_text("# @package _global_\nanalysis: {kind: none}\nseed: 9")
    run = quick_run(folder, *KEYS, "seed=5", data=measurements())
    assert main(["report", str(run.path), "analysis=seeded"]) == 0
    assert len(fieldlens.load_run(run.path).table("worst")) == 5
    assert main(["report", str(run.path), "analysis=shaping"]) == 2
    assert "also sets keys of the fit" in capsys.readouterr().err


def test_the_figures_of_a_first_run_see_the_new_map_around_transmitters_in_columns(folder):
    frame = survey().assign(mast_lon=[7.01, 7.04] * 100, mast_lat=46.02)
    polar = ("features=polar", "dataset.transmitter=[mast_lon,mast_lat]", "report.figures=true")
    run = quick_run(folder, *PLACED, *polar, data=frame)
    assert len(run.table("surfaces")) == 2
    assert "map_surface" in [figure.name for figure in run.manifest.figures]


def test_a_report_that_is_stopped_while_its_files_move_leaves_a_whole_run(folder, monkeypatch):
    run = quick_run(folder, *PLACED, data=survey())

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("fieldlens.store.revision.remove_files", stop)
        assert main(["report", str(run.path), "maps.cells=100"]) == 130
    assert not fieldlens.load_run(run.path).faults
    assert main(["report", str(run.path)]) == 0
    assert cells(run) == pytest.approx(100, rel=0.25)


def test_a_foreign_run_can_neither_load_code_nor_remove_other_files(folder, capsys):
    run = quick_run(folder, *KEYS, "analysis=worst", data=measurements())
    del sys.modules["own_analysis"]
    assert main(["report", str(run.path)]) == 2 and "own_analysis" not in sys.modules
    assert "--trust own_analysis.Worst" in capsys.readouterr().err
    run.info["analyses"]["report"]["files"].append("../../own_step.py")
    (run.path / "run.json").write_text(json.dumps(run.info))
    assert main(["report", str(run.path), "--trust", "own_analysis.Worst"]) == 0
    assert (folder / "own_step.py").is_file()


def test_format_1_is_drawn_again_and_still_predicts(folder, monkeypatch):
    monkeypatch.setattr("fieldlens.report.sections.SECTIONS", {"The data": ("data",)})
    moved = shutil.copytree(ROOT / "tests/fixtures/format_1", folder / "old")
    old = fieldlens.load_run(moved)
    rows = old.dataset.table.join(old.context["time"])
    before = old.predict(rows)
    assert main(["report", str(moved), "report.figures=true"]) == 0
    run = fieldlens.load_run(moved)
    assert run.manifest.figures and run.checks == old.checks
    pd.testing.assert_frame_equal(run.predict(rows), before)


def test_a_users_features_step_is_loaded_only_when_trusted(folder):
    frame = measurements().assign(y=lambda it: it.a**2 + it.c / 100)
    step = ("features._target_=own_step.Power", "features.exponent=2")
    run = quick_run(folder, *KEYS, *step, "dataset.features=[a]", data=frame)
    del sys.modules["own_step"]
    with pytest.raises(fieldlens.UserError, match=r"--trust own_step\.Power"):
        fieldlens.load_run(run.path).predict(frame)
    assert "own_step" not in sys.modules
    predicted = fieldlens.load_run(run.path).predict(frame, trust=["own_step.Power"]).predicted
    np.testing.assert_allclose(predicted, frame.y, atol=0.2)


def test_a_run_gives_back_its_data_and_names_a_mistyped_table(folder):
    run = quick_run(folder, *PLACED, "model=mean", data=(frame := survey()))
    assert run.dataset.features == ("lon", "lat")
    pd.testing.assert_frame_equal(
        run.dataset.table[["y", "lon"]], frame[["y", "lon"]].rename_axis("row")
    )
    assert run.table("search") is None
    with pytest.raises(fieldlens.UserError, match="Did you mean 'group_scores'"):
        run.table("group_score")


@pytest.mark.parametrize(
    ("edited", "changed"),
    [
        ("report/figures/accuracy/overview.py", {"report"}),
        ("analyses/maps/grid.py", {"analyses", "report"}),
        ("models/linear.py", {"fit", "analyses", "report"}),
    ],
)
def test_only_an_edit_to_the_code_that_fits_changes_the_fit(monkeypatch, edited, changed):
    def hashes():
        return {it: versions.code_hash.__wrapped__(it) for it in ("fit", "analyses", "report")}

    before, read = hashes(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda file: read(file) + b"#" * file.match(edited))
    assert {stage for stage, now in hashes().items() if now != before[stage]} == changed


@pytest.mark.parametrize("from_python", [False, True])
def test_a_sweep_over_an_analysis_keeps_the_results_of_every_value(from_python, folder):
    measurements().to_csv("rows.csv", index=False)
    keys = ["dataset=table", "dataset.path=rows.csv", *KEYS, *QUIET, "analysis=worst"]
    if from_python:
        fieldlens.sweep(keys, analysis__count=[2, 5])
    else:
        assert main(["run", "-m", *keys, "analysis.count=2,5"]) == 0
    assert sorted(len(run.table("worst")) for run in find_runs("outputs")) == [2, 5]


def test_redrawing_keeps_to_the_threads_given(tmp_path, monkeypatch):
    run, seen = quick_run(tmp_path, "dataset.target=y", "model=linear", data=measurements()), []
    monkeypatch.setattr(analyse, "_revise", lambda *_: seen.append(threads.available()))
    main(["report", str(run.path), "threads=7"])
    assert seen == [7]
    with pytest.raises(fieldlens.UserError, match="threads must be a whole number"):
        analyse.report_again(run, {"threads": "many"})
    with pytest.raises(fieldlens.UserError, match=r"report\.labels\.y cannot be set .* list whole"):
        analyse.report_again(run, {"report.labels.y": "Y"})
