"""From a stored run to a paper: figures, one row, errors by a column, the answer and methods."""

import re
import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import measurements, quick_run

from fieldlens import load_run
from fieldlens.analyses.one_row import RowExplanation, explain_row, find_row
from fieldlens.cli import main
from fieldlens.errors import UserError, listing
from fieldlens.evaluate.checks import Setup, on_scores
from fieldlens.report.figures.accuracy.uncertainty import coverage_by_level
from fieldlens.report.files import finish, picture
from fieldlens.report.labels import Labels
from fieldlens.report.methods import Methods
from fieldlens.report.methods.references import CITATION, library
from fieldlens.report.options import FigureOptions
from fieldlens.report.style import Look, ReportFigure, panel, panels

SOURCE = Path(__file__).parents[2] / "src"
LONG = "Volumetric water content of the topsoil on the morning of the survey"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("publish"), np.random.default_rng(0)
    frame = pd.DataFrame({"wet": rng.normal(size=300), "clay": rng.normal(size=300)})
    frame["crew"] = rng.choice(["north", "south"], 300)
    frame["address"] = [f"{number} Quince Lane" for number in range(300)]
    frame["yield"] = 3 * frame.wet + rng.normal(size=300) * np.where(frame.crew == "south", 2, 0.2)
    frame.to_csv(folder / "plots.csv", index=False)
    keys = ["dataset=table", f"dataset.path={folder / 'plots.csv'}", "dataset.target=yield"]
    keys += ["dataset.features=[wet,clay]", "model=dt", "split=row_block", "explainer.rows=5"]
    return quick_run(folder, *keys)


def test_a_figure_has_the_width_and_labels_with_editable_text_and_its_numbers():
    with Look(FigureOptions("svg", "89mm"), Labels({"wet": "Wetness"})).in_force():
        figure, axes = panel()
        axes.barh(["wet", "=clay"], [2.5, 1.25])
        files = picture(ReportFigure("bars", "", "", figure), simulated=True).files
    svg = files["svg"].decode()
    assert float(re.search(r'width="([\d.]+)pt"', svg)[1]) == pytest.approx(89 / 25.4 * 72, 1e-3)
    assert ">Wetness</text>" in svg and ">simulated data</text>" in svg
    numbers = pd.read_csv(BytesIO(files["csv"]))
    assert dict(zip(numbers.y, numbers.value, strict=True)) == {"Wetness": 2.5, "'=clay": 1.25}


def test_long_texts_and_wide_legends_stay_on_a_narrow_page():
    with Look(FigureOptions("pdf", "89mm")).in_force():
        figure, grid = panels(3, width=4)
        for axes in grid:
            axes.barh([LONG, "clay"], [1, 2], label=LONG[:30])
            axes.set_xlabel(LONG)
        figure.legend(loc="outside upper right", ncols=3)
        finish(figure)
        drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(drawn.x0, drawn.y0) and page.contains(drawn.x1, drawn.y1)
    assert all(axes.bbox.width > figure.bbox.width / 3 for axes in grid)


def test_remembered_ticks_give_matplotlibs_own_layout():
    places = []
    for draw in (finish, lambda figure: figure.draw_without_rendering()):
        with Look().in_force():
            figure, grid = panels(4)
            figure.set_dpi(130)
            for power, axes in enumerate(grid):
                axes.plot([0, 7 * 30**power], [0, 3 * 20**power])
            draw(figure)
            places.append([[*axes.get_position().bounds, *axes.get_yticks()[:3]] for axes in grid])
    np.testing.assert_allclose(*places, atol=0.004)


@pytest.mark.parametrize("width", ["89", "wide", "5mm", "3m"])
def test_a_bad_width_is_refused(width):
    with pytest.raises(UserError, match="89mm"):
        FigureOptions(width=width)


def test_each_folds_worst_row_is_explained_by_the_model_that_missed_it(run):
    rows = run.predictions.assign(miss=lambda it: abs(it.observed - it.predicted))
    assert find_row(run)[0] == rows.row[rows.miss.idxmax()]
    for worst in rows.loc[rows.groupby("fold").miss.idxmax()].itertuples():
        found = explain_row(run, *find_row(run, worst.row))
        assert found.is_held_out
        assert found.base + found.effects.sum() == pytest.approx(worst.predicted, abs=1e-4)


def test_explain_draws_any_row_with_its_observed_value(run, tmp_path, capsys):
    out = tmp_path / "row.svg"
    command = ["explain", str(run.path), "--out", str(out), "report.labels=[[wet,Wetness]]"]
    assert main([*command, "--row", "7"]) == 0
    observed = f"observed {run.rows['yield'][7]:.4g}".replace("-", "−")
    assert observed in out.read_text("utf-8") and "Wetness = " in out.read_text("utf-8")
    assert main([*command, "--row", "300"]) == 2
    assert "nearest is 299" in capsys.readouterr().err


@pytest.mark.parametrize("explainer", ["none", "permutation"])
def test_explain_needs_no_stored_attributions(explainer, tmp_path, capsys):
    keys = ["dataset.target=y", "model=linear", f"explainer={explainer}"]
    run = quick_run(tmp_path, *keys, data=measurements())
    assert main(["explain", str(run.path), "--out", str(tmp_path / "row.png")]) == 0
    assert "By SHAP, these move y most" in capsys.readouterr().out


def test_a_prediction_of_zero_is_not_given_as_a_rounding_error():
    assert RowExplanation(0, "shap", 0.3, pd.Series([-0.1, -0.2]), True).output == 0
    assert RowExplanation(0, "shap", 3e-12, pd.Series([-1e-12]), True).output == pytest.approx(
        2e-12, abs=1e-20
    )


def test_errors_by_an_unused_column_need_no_refit_and_leak_no_other(run, tmp_path, capsys):
    copy, source = shutil.copytree(run.path, tmp_path / "run"), Path(run.manifest.data.files[0])
    assert main(["report", str(copy), "report.errors_by=[crew,wet]"]) == 0
    lines = load_run(copy).table("errors_by").set_index("level")
    rows = run.predictions.join(pd.read_csv(source).crew, on="row")
    expected = ((rows.observed - rows.predicted) ** 2).groupby(rows.crew).mean() ** 0.5
    np.testing.assert_allclose(lines.rmse[expected.index], expected)
    assert lines.rows[lines.column == "wet"].tolist() == [50] * 6
    assert "By crew, the RMSE runs from" in (copy / "report.html").read_text("utf-8")
    assert not any(b"Quince" in file.read_bytes() for file in copy.rglob("*") if file.is_file())
    moved = source.rename(source.with_suffix(".moved"))
    try:
        assert main(["report", str(copy), "report.format=svg"]) == 0
        assert main(["report", str(copy), "report.errors_by=address"]) == 2
    finally:
        moved.rename(source)
    assert "did not use 'address'" in capsys.readouterr().err


def test_the_report_starts_with_the_answer_and_methods_state_what_ran(run):
    opening = run.report.read_text("utf-8").partition("</header>")[0]
    assert f"(RMSE) of {run.metrics['rmse']:.3g}" in opening and "relies most on wet" in opening
    text = (run.path / "methods.md").read_text("utf-8")
    for fact in ("plots.csv", "300 rows", "min_samples_split = 20", run.manifest.split.in_words):
        assert fact in text
    cited = re.findall(r"@\w+\{(\w+),", text)
    assert cited == ["lundberg2017", "pedregosa2011", "roberts2017"]


@pytest.mark.parametrize("name", ["format_1", "format_1_stack"])
def test_older_runs_get_methods_and_explanations(name):
    old = load_run(Path(__file__).parents[1] / "fixtures" / name)
    assert f"{len(old.rows):,} rows" in Methods.of(old, {}).markdown
    assert explain_row(old, *find_row(old)).effects.abs().sum() > 0


def test_every_citation_has_an_entry_and_every_entry_is_cited():
    code = "".join(file.read_text("utf-8") for file in SOURCE.rglob("*.py"))
    cited = set(re.findall(r"\w+", " ".join(keys for keys, _ in CITATION.findall(code)))) - {
        "key",
        "other",
    }
    assert cited == set(library())


def test_a_level_is_written_as_it_was_set(tmp_path):
    keys = ["dataset.target=y", "model=linear", "intervals=conformal", "intervals.level=0.975"]
    run = quick_run(tmp_path, *keys, "explainer=none", data=measurements())
    assert "their 97.5% interval" in next(coverage_by_level(run)).caption


def test_a_list_that_is_cut_short_says_how_many_it_leaves_out():
    lists = [listing("abcde"[:count], most=3) for count in range(6)]
    assert lists == ["", "a", "a and b", "a, b and c", "a, b, c and 1 more", "a, b, c and 2 more"]


def test_advice_fits_the_run():
    scores = {"rmse": 1, "rmse_baseline": 2, "r2": 0.5, "r2_pooled": 0.5, "r2_train": 1}

    def advice(**setup):
        return " ".join(check.message for check in on_scores(scores, Setup(**setup)))

    assert "search=" in advice() and "model=auto" in advice()
    assert not re.search("search=|model=auto", advice(is_ensemble=True, can_search=False))
    assert advice(interpolates=True) == ""
