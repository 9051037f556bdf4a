import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import ROOT, SMALL_AIR, finish, measurements, quick_run, start

import fieldlens
from fieldlens.analyses.predict import predict
from fieldlens.cli import main
from fieldlens.data.simulate import air, drive
from fieldlens.errors import UserError
from fieldlens.job import refit
from fieldlens.store import archive

MODELS = sorted(file.stem for file in ROOT.glob("conf/model/*.yaml"))
PREDICT_ALL = """
import sys, pathlib, fieldlens
for folder in pathlib.Path("moved").iterdir():
    fieldlens.load_run(folder).predict("new.csv").to_parquet(folder / "again.parquet")
"""


def test_every_stored_model_predicts_as_in_memory_from_a_new_process(tmp_path, monkeypatch):
    in_memory = {}
    save = refit.save_predictor
    monkeypatch.setattr(
        refit, "save_predictor", lambda *call: (in_memory.update([call[1:]]), save(*call))
    )
    common = ["dataset=sim_drive", "dataset.simulation.rows=200", "explainer=none"]
    common += ["split=repeated_random", "split.repeats=1", "maps.enabled=false"]
    rows, expected = drive.simulate(0, rows=200), {}
    for model in MODELS:
        column = ["model.estimator.column=distance"] * (model == "column")
        run = quick_run(tmp_path / "outputs", *common, f"model={model}", *column)
        expected[model] = in_memory.pop(0).predict(run.rows)[::-1].reset_index(drop=True)
        shutil.move(run.path, tmp_path / "moved" / model)
    shutil.rmtree(tmp_path / "outputs")
    rows[::-1].to_csv(tmp_path / "new.csv", index=False)
    finish(start(cwd=tmp_path, program=["-c", PREDICT_ALL]))
    for model in MODELS:
        again = pd.read_parquet(tmp_path / "moved" / model / "again.parquet")
        pd.testing.assert_frame_equal(again, expected[model], obj=model, check_names=False)


@pytest.fixture(scope="module")
def lagged(tmp_path_factory):
    overrides = [*SMALL_AIR, "features=lags", "features.lags=[1h]", "intervals=conformal"]
    return quick_run(tmp_path_factory.mktemp("lagged"), *overrides, "model=linear")


@pytest.fixture
def new_rows():
    return air.simulate(0, stations=2, days=25).drop(columns="PM2.5").groupby("station").head(30)


def test_rows_keep_their_order_and_get_their_own_groups_model(lagged, new_rows):
    shuffled = new_rows.sample(frac=1, random_state=0)
    found = lagged.predict(shuffled)
    assert found.index.equals(shuffled.index)
    second = new_rows.query("station == 'sim_2'")
    pd.testing.assert_frame_equal(found.loc[second.index], lagged.predict(second))
    as_first = lagged.predict(second.assign(station="sim_1")).predicted
    assert not np.allclose(as_first, found.predicted[second.index])
    assert (found.lower < found.predicted).all() and (found.predicted < found.upper).all()


def test_flags(lagged, new_rows):
    rows = new_rows.head(6).assign(
        PM10=[80, 80, 80, 80, 80, 9000], CO=[900, 900, None, 900, 900, 900]
    )
    found = lagged.predict(rows)
    assert list(found.lacks_history) == [True] + [False] * 5
    assert list(found.imputed_share * len(lagged.features)) == pytest.approx([3, 0, 1, 0, 0, 0])
    assert found.outside_applicability.iloc[-1] and not found.outside_applicability.all()


@pytest.mark.parametrize("model", ["xgb", "knn", "auto"])
def test_a_gap_is_flagged_where_it_matters_and_training_rows_seldom_had_it(model, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 3)), columns=["vital", "patchy", "idle"])
    rows["lon"], rows["lat"] = 5 + rng.random(300), 50 + rng.random(300)
    rows["y"] = rows.vital + rows.patchy + 5 * (rows.lat - 50) + 0.1 * rng.normal(size=300)
    rows.loc[::4, "patchy"] = np.nan
    keys = ["dataset.target=y", "dataset.features=[vital,patchy,idle,lon,lat]", f"model={model}"]
    keys += ["split=repeated_random", "split.repeats=1", "maps.enabled=false"]
    run = quick_run(tmp_path, *keys, data=rows)
    usual = {"vital": 0.0, "patchy": 0.0, "idle": 0.0, "lon": 5.5, "lat": 50.5}
    new = pd.DataFrame([usual | {name: np.nan} for name in ("patchy", "idle", "vital", "lat")])
    found = predict(run, new)
    assert list(found.predictions.outside_applicability) == [False, False, True, True]
    (message,) = (check.message for check in found.checks if check.code == "important_gaps")
    place = "the place" if model == "auto" else "'lat'"
    assert f"(2 here) lack 'vital' and {place}," in message


def test_a_missing_column_and_an_unknown_group_are_named(lagged, new_rows):
    with pytest.raises(UserError, match="DEWP"):
        lagged.predict(new_rows.drop(columns="DEWP"))
    with pytest.raises(UserError, match="no model for the group 'sim_9'"):
        lagged.predict(new_rows.replace("sim_2", "sim_9"))


def test_the_command_explains_and_never_overwrites_its_input(lagged, new_rows, tmp_path):
    source, out = tmp_path / "new.csv", tmp_path / "out.xlsx"
    new_rows.to_csv(source, index=False)
    command = ["predict", str(lagged.path), str(source), "--out"]
    assert main([*command, str(out), "--explain"]) == 0
    written = pd.read_excel(out)
    np.testing.assert_allclose(written.filter(like="shap").sum(axis=1), written.predicted)
    assert list(written.station) == list(new_rows.station)
    before = source.read_bytes()
    assert main([*command, str(source)]) == 2
    assert source.read_bytes() == before


def test_new_rows_are_merged_as_in_training_and_an_unseen_group_is_named(tmp_path):
    hours = pd.date_range("2020", periods=100, freq="h").repeat(2)
    frame = measurements().assign(when=hours, site=["north"] * 100 + ["south"] * 100)
    overrides = ["dataset.target=y", "dataset.group=site", "dataset.aggregate=sum", "model=linear"]
    run = quick_run(tmp_path, *overrides, data=frame)
    sums = frame.groupby("when").y.transform("sum")
    assert np.abs(run.predict(frame).predicted - sums).median() < 3
    with pytest.warns(UserWarning, match="'site' = nort,"):
        run.predict(frame.head(2).assign(site="nort"))


class Mine(Ridge):
    pass


class Unsaveable(Ridge):
    def fit(self, X, y):
        self.stream_ = (row for row in X)
        return super().fit(X, y)


def run_of(cls, folder):
    overrides = ["model=linear", f"model.estimator._target_={cls.__module__}.{cls.__name__}"]
    return quick_run(
        folder, "dataset.target=y", "split=repeated_random", *overrides, data=measurements()
    )


def test_a_users_class_loads_only_when_trusted(tmp_path):
    run, name = run_of(Mine, tmp_path), f"{Mine.__module__}.Mine"
    with pytest.raises(UserError, match=f"--trust {name}"):
        run.predict(measurements())
    assert len(run.predict(measurements(), trust=[name])) == 200


@pytest.mark.parametrize(
    "name",
    [
        "ensemble.HistGradientBoostingRegressor",
        "gaussian_process.GaussianProcessRegressor",
        "neighbors.KNeighborsRegressor, p: 1.5",
    ],
)
def test_scikit_learns_regressors_need_no_trust(name, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mine.yaml").write_text(f"estimator: {{_target_: sklearn.{name}}}")
    overrides = ["model=mine", "dataset.target=y", "split.repeats=1", "explainer=none"]
    rows = measurements()
    run = quick_run(tmp_path / "out", *overrides, data=rows, config_dir=tmp_path)
    assert run.predict(rows).predicted.corr(rows.y) > 0.8


def test_a_model_that_cannot_be_saved_leaves_a_finished_run(tmp_path):
    run = run_of(Unsaveable, tmp_path)
    assert run.status == "finished" and "model_not_saved" in {check.code for check in run.checks}
    with pytest.raises(UserError, match=r"holds no model\. The model could not be saved"):
        run.predict(measurements())


def test_a_library_is_refused_by_name_only_if_it_predicts_otherwise(lagged, new_rows, tmp_path):
    folder = shutil.copytree(lagged.path, tmp_path / "old")
    info = lagged.info | {"versions": {"scikit-learn": "0.24.2"}}
    (folder / "run.json").write_text(json.dumps(info))
    assert fieldlens.load_run(folder).predict(new_rows).equals(lagged.predict(new_rows))
    for file in folder.glob("model/*.zip"):  # as if the library now answered otherwise
        content = archive.read(file, bytes)
        archive.write(file, content | {"probe": content["probe"] + 1})
    assert fieldlens.load_run(folder).metrics == lagged.metrics
    with pytest.raises(UserError, match=r"scikit-learn 0\.24\.2"):
        fieldlens.load_run(folder).predict(new_rows)
