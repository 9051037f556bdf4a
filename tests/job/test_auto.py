"""`model=auto` in whole runs, on simulated tables."""

import numpy as np
import pandas as pd
import pytest
from support import config_of, measurements, quick_run

from fieldlens import load_run
from fieldlens.config.composition import compose_job, search_first
from fieldlens.errors import UserError
from fieldlens.job.analyse import report_again
from fieldlens.learning import intervals
from fieldlens.report.figures.effects.dependence import dependence
from fieldlens.scaffold import init

PLAIN = ("dataset.target=y", "maps.enabled=false")


def survey(rows=150):
    """A user's own column is named `place`, too."""
    lon, lat = np.random.default_rng(1).uniform(0, 0.02, (2, rows))
    frame = measurements(rows).rename(columns={"kind": "place"}).assign(lon=7 + lon, lat=45 + lat)
    return frame.assign(y=frame.y + 4 * np.sin(300 * lon) * np.cos(200 * lat))


def adds_up(run, to=np.asarray):
    total = run.attributions["shap"].sum(axis=1) + run.attribution_details["shap"]["base"]
    predicted = run.predictions.set_index(["row", "group", "fold"])["predicted"]
    return np.allclose(total, to(predicted.loc[total.index]))


@pytest.mark.parametrize(
    ("overrides", "model", "interval_option"),
    [
        (["dataset=table"], "auto", "auto"),
        (["dataset=my_data"], "auto", "auto"),
        (["dataset=table", "intervals=none"], "auto", "none"),
        (["dataset=table", "model=xgb"], "xgb", "none"),
        (["model=knn", "dataset=my_data"], "knn", "none"),
        (["dataset=beijing"], "xgb", "none"),
    ],
)
def test_it_is_the_default_for_a_users_own_table(overrides, model, interval_option, tmp_path):
    drafted, *_ = init(tmp_path)
    search_first([tmp_path])
    chosen = compose_job([each.replace("my_data", drafted.stem) for each in overrides])
    assert [chosen.hydra.runtime.choices[key] for key in ("model", "intervals")] == [
        model,
        interval_option,
    ]


def test_members_are_added_and_removed_on_the_command_line():
    added = "model.estimator.members.forest._target_=sklearn.ensemble.RandomForestRegressor"
    model = config_of("model=auto", added, "model.estimator.members.trees=null").settings.model
    names = {key.split("__")[0] for key in model.estimator.get_params()}
    assert "forest" in names and "trees" not in names
    with pytest.raises(UserError, match="leaves"):
        config_of("model=auto", "model.estimator.members.trees.leafs=3")


def test_the_place_is_one_variable_in_the_run_its_figures_and_predictions(tmp_path):
    keys = ["split.folds=2", "explainer=shap_lime", "explainer.rows=40", "report.figures=true"]
    run = quick_run(tmp_path, *PLAIN, *keys, "explainer.lime.samples=200", data=survey())
    variables = ["a", "b", "c", "place", "place (coordinates)"]
    assert list(run.attributions["shap"]) == list(run.attributions["lime"]) == variables
    assert set(run.importance.feature) == set(variables) and adds_up(run)
    assert not {"figure_failed", "shap_fallback"} & {check.code for check in run.checks}
    assert (run.path / "figures" / "map_place_effect.png").is_file()
    assert "ridge_and_kriging" in run.report.read_text(encoding="utf-8")
    assert run.table("members").groupby("fold").weight.sum().tolist() == pytest.approx([1, 1])

    methods = (run.path / "methods.md").read_text("utf-8")
    weight = run.table("members").query("member == 'trees'").weight.mean()
    assert f"'trees', with a mean weight of {weight:.2f}, was boosted trees" in methods
    assert "inner folds that gave its weights" in methods and "budget" not in methods

    report_again(run, {"report.dependence": ["a", "place (coordinates)"]})
    assert "figure_failed" not in {check.code for check in load_run(run.path).checks}
    (drawn,) = dependence(load_run(run.path))
    assert drawn.columns[0] == "a" and "place (coordinates)" not in drawn.columns  # it has a map
    with pytest.raises(UserError, match="easting"):
        report_again(run, {"report.dependence": ["easting"]})

    new = run.predict(survey()[:5], explain=True)
    assert list(new.filter(like="shap: ")) == [f"shap: {name}" for name in variables]
    np.testing.assert_allclose(new.filter(like="shap").sum(axis=1), new.predicted)
    assert (new.lower < new.predicted).all() and "attribution_standard_error" not in new
    with pytest.raises(UserError, match="lon"):
        run.predict(survey()[:5].drop(columns=["lon", "lat"]))


def test_coordinates_that_are_excluded_or_never_vary_are_not_used(tmp_path):
    keys = [*PLAIN, "dataset.coordinates=[lon,lat]", "split=row_block", "split.folds=2"]
    keys += ["explainer=none", "dataset.features=[a]"]
    for frame, more in [
        (survey(40), ["dataset.exclude=[lon]"]),
        (survey(40).assign(lon=7, lat=45), []),
    ]:
        assert quick_run(tmp_path, *keys, *more, data=frame).features == ["a"]


def test_intervals_hold_their_share_of_independent_rows_at_no_further_fit(tmp_path, monkeypatch):
    monkeypatch.delattr(intervals, "cross_predict")
    keys = ["split=repeated_random", "split.repeats=1", "split.test_fraction=0.6", "explainer=none"]
    run = quick_run(tmp_path, *PLAIN, *keys, data=measurements(1500))
    assert run.metrics["coverage"] == pytest.approx(0.9, abs=0.04)


def test_twenty_rows_get_intervals_at_any_level(tmp_path):
    frame = measurements(20).assign(when=pd.date_range("2020", periods=20, freq="h"))
    run = quick_run(tmp_path, *PLAIN, "intervals.level=0.99", data=frame)
    assert (run.predictions.lower < run.predictions.upper).all() and adds_up(run)
    assert run.metrics["rmse"] < frame.y.std()


def test_a_bare_series_for_each_group_on_a_log_scale(tmp_path):
    when = pd.date_range("2021-03-01", periods=400, freq="h")
    level = np.exp(
        np.sin(when.hour / 24 * 2 * np.pi) + np.random.default_rng(0).normal(size=400) / 20
    )
    frame = pd.concat(
        pd.DataFrame({"when": when, "site": site, "y": size * level})
        for site, size in [("low", 1e-9), ("high", 1e3)]
    )
    keys = ["dataset.group=site", "dataset.per_group=true", "dataset.transform=log"]
    run = quick_run(tmp_path, *PLAIN, *keys, data=frame.reset_index(drop=True))
    assert run.group_scores["r2"].min() > 0.95 and adds_up(run, np.log)


def test_a_log_scale_does_not_blow_up_the_peaks_of_a_skewed_feature(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"signal": np.exp(rng.normal(3, 0.4, 1500)), "other": rng.random(1500)})
    frame["y"] = frame.signal * np.exp(rng.normal(0, 0.05, 1500))
    # The member that extrapolates, which the inner folds favour where a sensor drifts.
    others = ("trees", "random_trees", "gaussian_process")
    keys = [f"model.estimator.members.{name}=null" for name in others]
    keys += ["dataset.features=[signal,other]"]
    run = quick_run(tmp_path, *PLAIN, "dataset.transform=log", *keys, data=frame)
    signal = frame.signal.max() * np.array([0.2, 0.8, 1])
    found = load_run(run.path).predict(pd.DataFrame({"signal": signal, "other": 0.5}))
    assert list(found.predicted) == pytest.approx(signal, rel=0.3)
    assert adds_up(run, np.log)
    assert run.attribution_details["shap"].groupby("fold")["base"].std().max() < 1e-9


def test_search_and_selection(tmp_path):
    keys = ["search=grid", "search.folds=2", "model.grid.shrinkage=[0,100]", "selection=shap95"]
    keys += ["split=repeated_random", "split.repeats=1", "model.estimator.effort=0.2"]
    run = quick_run(tmp_path, *PLAIN, *keys, "explainer=none", data=measurements(100))
    assert run.table("search").rmse.nunique() > 2
    assert set(run.table("selection").query("kept").feature) == {"a", "b", "kind"}
    assert run.predictions.predicted_selected.corr(run.predictions.observed) > 0.85
