"""What the architecture page promises to someone who adds an explainer."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import config_of, measurements, quick_run

from fieldlens.errors import UserError
from fieldlens.explainers.method import Attributions, Importance, Method
from fieldlens.features.step import Step
from fieldlens.job.execute import JobFailedError
from fieldlens.report.figures.drivers.attributions import importance


@dataclass(frozen=True, kw_only=True)
class Occlusion(Method):
    """The change in the output when one feature takes the values of a training row."""

    donor: int = 0
    sums: bool = True

    def __call__(self, case):
        output, swaps = case.model.output(case.rows), np.eye(case.rows.shape[1], dtype=bool)
        swapped = [np.where(swap, case.train[self.donor], case.rows) for swap in swaps]
        values = np.column_stack([output - case.model.output(rows) for rows in swapped])
        return [Attributions("occlusion", values, output - values.sum(axis=1), adds_up=self.sums)]


def test_a_new_method_gets_its_keys_its_figures_and_a_score(tmp_path):
    data = ["dataset=sim_drive", "dataset.simulation.rows=300", "split.folds=2"]
    method = [
        "explainer.methods=[occlusion]",
        f"+explainer.occlusion={{_target_:{__name__}.Occlusion,donor:3}}",
    ]
    run = quick_run(tmp_path, *data, *method, "model=linear", "report.figures=true")
    figures = {figure["name"] for figure in run.info["figures"]}
    assert {"occlusion_importance", "occlusion_beeswarm", "occlusion_waterfall"} < figures
    assert {"dependence", "map_dominant_feature", "angle_ring", "faithfulness"} < figures
    assert "figure_failed" not in {check.code for check in run.checks}


def test_attributions_that_do_not_add_up_get_every_figure_but_the_waterfall(tmp_path):
    method = ["explainer.methods=[occlusion]"]
    method.append(f"+explainer.occlusion={{_target_:{__name__}.Occlusion,sums:false}}")
    keys = ["dataset.target=y", "model=linear", "report.figures=true"]
    run = quick_run(tmp_path, *keys, *method, data=measurements())
    figures = {figure["name"] for figure in run.info["figures"] if "occlusion" in figure["name"]}
    assert figures == {"occlusion_importance", "occlusion_beeswarm"}


OWN_MODULE = """
from dataclasses import dataclass
import numpy as np
from fieldlens.explainers.method import Importance, Method

@dataclass(frozen=True, kw_only=True)
class Flat(Method):
    def __call__(self, case):
        return [Importance("flat", np.full(case.rows.shape[1], SIZE))]
"""


def test_an_edited_explainer_runs_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    data = ["dataset=sim_drive", "dataset.simulation.rows=300", "split.folds=2", "model=linear"]
    method = ["explainer.methods=[flat]", "+explainer.flat._target_=flat_method.Flat"]
    for size in (1, 25):
        (tmp_path / "flat_method.py").write_text(OWN_MODULE.replace("SIZE", str(size)))
        run = quick_run(tmp_path, *data, *method)
        assert set(run.importance["mean_abs"]) == {size}
        (drawn,) = importance(run)
        assert drawn.figure.axes[0].get_xlabel() == "Importance"
        assert run.config["explainer"]["flat"] == {"_target_": "flat_method.Flat"}


SHARING_A_MODULE = {
    "lab_step": "from lab_size import SIZE\nfrom fieldlens.features.step import Step\n"
    "class Own(Step):\n    size = SIZE",
    "lab_double": "from lab_size import SIZE\nDOUBLE = 2 * SIZE",
    "lab_model": "from lab_size import SIZE\nfrom lab_double import DOUBLE\n"
    "from sklearn.linear_model import Ridge\nclass Own(Ridge):\n    sizes = SIZE, DOUBLE",
}


def test_an_edit_reaches_every_module_that_imports_the_edited_one(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for name, source in SHARING_A_MODULE.items():
        (tmp_path / f"{name}.py").write_text(source)
    own = ["model=mean", "model.estimator._target_=lab_model.Own", "features._target_=lab_step.Own"]
    for size in (1, 25):
        (tmp_path / "lab_size.py").write_text(f"SIZE = {size}")
        settings = config_of(*own).settings
        assert settings.features.size == size
        assert settings.model.estimator.sizes == (size, 2 * size)


def test_an_optional_method_gets_the_runs_threshold():
    explainer = config_of("threshold=35", "explainer.optional=[counterfactual]").settings.explainer
    assert explainer.optional["counterfactual"].threshold == 35


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{_target_:sklearn.svm.SVR}", "explainer.own: sklearn.svm.SVR is not a"),
        ("{_target_:math.pi}", "explainer.own: math.pi is not a"),
        (f"{{_target_:{__name__}.Occlusion,donr:1}}", "no key 'explainer.own.donr'"),
    ],
)
def test_a_wrong_explainer_is_refused_by_its_key(tmp_path, node, message):
    with pytest.raises(UserError, match=message):
        quick_run(tmp_path, "explainer.methods=[own]", f"+explainer.own={node}")


@dataclass(frozen=True, kw_only=True)
class TooFew(Method):
    in_a_list: bool = True

    def __call__(self, case):
        result = Importance("few", np.ones(2))
        return [result] if self.in_a_list else result


@dataclass(frozen=True, kw_only=True)
class BareFrame(Step):
    def derive(self, dataset):
        return dataset.table.assign(square=dataset.table["a"] ** 2)


FEW = ["explainer.methods=[own]", f"+explainer.own._target_={__name__}.TooFew"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (FEW, "TooFew gave 2 values for 4 features"),
        ([*FEW, "+explainer.own.in_a_list=false"], "TooFew must return a list"),
        ([f"+features._target_={__name__}.BareFrame"], "must return dataset.with_features"),
    ],
)
def test_a_wrong_result_of_a_users_class_says_what_is_expected(tmp_path, keys, message):
    with pytest.raises((UserError, JobFailedError), match=message):
        quick_run(tmp_path, "dataset.target=y", "model=linear", *keys, data=measurements())
