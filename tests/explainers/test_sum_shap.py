"""SHAP for an ensemble, against Shapley values by brute force."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from fits import candidate_of, fitted, training_of
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR

import fieldlens
from fieldlens.data.dataset import ANGLE, DISTANCE, TRANSMITTER
from fieldlens.explainers.shap import checked_shap, sampled
from fieldlens.explainers.shap.reference import Reference
from fieldlens.learning.model import fit
from fieldlens.models import ensemble
from fieldlens.models.column import Column
from fieldlens.models.ensemble import Boosted, Ensemble, trials
from fieldlens.models.gaussian_process import GaussianProcess
from fieldlens.models.knn import KnnRegressor
from fieldlens.models.log_distance.line import LeastSquaresLogDistance

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "a": RNG.normal(size=200),
        "kind": RNG.choice(["p", "q"], 200),
        "wind": RNG.uniform(0, 360, 200),
        "easting": RNG.uniform(0, 1000, 200),
        "northing": RNG.uniform(0, 1000, 200),
    }
)
FIELD = 2 * np.sin((ROWS.easting + ROWS.northing) / 300)
Y = 50 + ROWS.a * (1 + (ROWS.northing > 500)) + np.cos(np.radians(ROWS.wind)) + FIELD
Y += RNG.normal(size=200) / 3


def brute_force(model, row, background, players):
    values, orders = np.zeros(len(players)), list(permutations(range(len(players))))
    points = np.tile(background, (len(orders), len(players) + 1, 1, 1))
    for own, order in zip(points, orders, strict=True):
        for step, player in enumerate(order, start=1):
            own[step:, :, players[player]] = row[players[player]]
    worth = model.output(points.reshape(-1, len(row))).reshape(points.shape[:3]).mean(axis=2)
    np.add.at(values, np.array(orders), np.diff(worth))
    return values / len(orders)


def with_every_member(rows, **keys):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ensemble, "weights_for", lambda errors, *_: np.full(errors.shape[1], 1 / 7))
        patch.setattr(trials, "HOPELESS", np.inf)
        model = fitted(candidate_of("auto"), rows, Y, **keys)
    assert len(model.estimator.members_) == 7
    return model, model.layout.values(rows)


@pytest.fixture(scope="module")
def auto():
    rows = ROWS.drop(columns="kind").assign(a=ROWS.a.mask(ROWS.index % 10 == 0))
    return with_every_member(rows, circular=["wind"])


def test_the_law_and_the_angle_of_a_radio_survey_are_explained_exactly():
    rows = ROWS[["a", "easting", "northing"]].assign(
        **{ANGLE: ROWS.wind, DISTANCE: np.exp(3 - FIELD)}
    )
    model, values = with_every_member(rows)
    row, background = values[0] + 1, values[5:15]
    found, checks = checked_shap(model, "mean", row[None], Reference(values, 0, background))
    assert not checks and not found.details
    expected = brute_force(model, row, background, [[0], [1, 2], [3], [4]])
    np.testing.assert_allclose(np.add.reduceat(found.values[0], [0, 1, 3, 4]), expected, atol=1e-9)


@pytest.mark.parametrize("masts", [1, 3])
def test_a_path_loss_law_is_explained_over_all_training_rows_without_sampling(masts, monkeypatch):
    monkeypatch.delattr(sampled, "sampled_shap")
    mast = ROWS.index.to_numpy() % masts
    rows = pd.DataFrame({DISTANCE: 1 + ROWS.easting, TRANSMITTER: mast.astype(float)})
    loss = 40 + (20 + 5 * mast) * np.log10(rows[DISTANCE])
    model = fit(Ensemble({"law": LeastSquaresLogDistance()}), training_of(rows, loss, list(rows)))
    values = model.layout.values(rows)
    found, checks = checked_shap(model, "mean", values[:4], Reference(values, 0))
    expected = [brute_force(model, row, values, [[0], [1]]) for row in values[:4]]
    assert not checks
    np.testing.assert_allclose(found.values, expected, atol=1e-9)


def test_with_a_background_they_are_shapley_values_with_the_place_as_one_player(auto, monkeypatch):
    monkeypatch.delattr(sampled, "sampled_shap")
    model, values = auto
    rows, background = values[:3] + 1, values[5:15]
    found, checks = checked_shap(model, "mean", rows, Reference(values, 0, background))
    assert not checks and not found.details
    ours = np.column_stack([found.values[:, :2], found.values[:, 2:].sum(axis=1)])
    expected = [brute_force(model, row, background, [[0], [1], [2, 3]]) for row in rows]
    np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_without_one_they_add_up_and_nothing_is_sampled(auto, monkeypatch):
    monkeypatch.delattr(sampled, "sampled_shap")
    model, values = auto
    found, checks = checked_shap(model, "mean", values, Reference(values, 0))
    assert not checks and np.ptp(found.base) == 0
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), model.output(values))
    assert np.corrcoef(found.values[:, 2:].sum(axis=1), FIELD)[0, 1] > 0.9


@pytest.mark.parametrize(
    "member",
    [
        SVR(),
        KnnRegressor(),
        RandomForestRegressor(5),
        GaussianProcess(),
        Boosted(trend=Column("a"), rounds=20),
        Ensemble({"inner": SVR()}),
    ],
    ids=lambda member: type(member).__name__,
)
def test_a_member_of_any_kind_is_explained(member):
    rows, estimator = (
        ROWS[["a", "kind", "wind"]].assign(kind=ROWS.kind == "p"),
        Ensemble({"own": member}),
    )
    raw = [name for name in estimator.required_columns() if name in rows]
    training = training_of(rows, 1e-6 * Y if not raw else Y, raw, circular=["wind"])
    model, values = fit(estimator, training), training.values
    found, checks = checked_shap(model, "mean", values[:2], Reference(values, 0, values[5:9]))
    expected = [brute_force(model, row, values[5:9], [[0], [1], [2]]) for row in values[:2]]
    assert not checks
    np.testing.assert_allclose(found.values, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # importing shap warns
def test_an_ensemble_fitted_by_hand_is_explained_too():
    rows = ROWS[["a", "wind"]].rename(columns={"wind": "wind, m/s"})
    for given in (rows, rows.to_numpy()):
        model = Ensemble({"trees": Boosted(rounds=20)}).fit(given, Y)
        found = fieldlens.explain(model, given[:5])
        np.testing.assert_allclose(
            found.base_values + found.values.sum(axis=1), model.predict(given[:5])
        )


def test_a_gaussian_processs_default_values_are_near_those_over_all_training_rows():
    rows = pd.DataFrame({"a": ROWS.a, "like_a": ROWS.a + ROWS.wind / 500, "b": ROWS.easting})
    training = training_of(rows, Y + 3 * ROWS.a * rows.like_a * (rows.b > 500))
    model, values = fit(GaussianProcess(), training), training.values
    found, checks = checked_shap(model, "mean", values[:8], Reference(values, 0))
    expected = np.array([brute_force(model, row, values, [[0], [1], [2]]) for row in values[:8]])
    assert not checks
    assert np.abs(found.values - expected).sum() < 0.05 * np.abs(expected).sum()
    assert found.base[0] == pytest.approx(model.output(values).mean(), abs=0.1)
