"""The ensemble behind `model=auto`, on simulated rows."""

import numpy as np
import pandas as pd
import pytest
from fits import candidate_of, fitted, predicted, rmse, shuffled_folds, training_of
from roundtrip import stored_and_loaded
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fieldlens import threads
from fieldlens.core import Fold
from fieldlens.errors import TooFewRowsError, UserError
from fieldlens.learning.model import fit
from fieldlens.models import ensemble
from fieldlens.models.column import Column
from fieldlens.models.ensemble import Boosted, Ensemble, Forest, boosted, forest, trials
from fieldlens.models.ensemble.weights import held_out_errors, weights_for
from fieldlens.models.linear import TunedRidge

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(600, 3)), columns=["a", "b", "c"])
NOISE = RNG.normal(size=600)
CURVED = (2 * ROWS.a + 2 * np.abs(ROWS.b) + 0.2 * NOISE).to_numpy()
FOLDS = np.arange(6000) % 3


@pytest.fixture(scope="module")
def auto():
    return candidate_of("auto")


def trials_of(model):
    return model.diagnostics()[0].frame.set_index("member")


def test_without_shrinkage_independent_errors_are_weighted_by_their_precision():
    errors = RNG.normal(size=(6000, 3)) * [1, 2, 30]
    assert weights_for(errors, FOLDS, 0, 3) == pytest.approx([0.8, 0.2, 0], abs=0.02)
    assert list(weights_for(errors, FOLDS, 0, 1)) == [1, 0, 0]


def test_weights_are_shrunk_only_as_far_as_the_folds_disagree():
    shared, own = RNG.normal(size=(2, 6000))
    steady = np.column_stack([shared, shared + 0.4 * own])
    in_one_fold = np.column_stack([shared, shared + 0.69 * own * (FOLDS == 0)])
    assert rmse(steady[:, 1]) == pytest.approx(rmse(in_one_fold[:, 1]), rel=0.02)
    assert weights_for(in_one_fold, FOLDS, 0, 2)[1] == 0  # it only ever adds error
    assert weights_for(steady, FOLDS, 10, 2)[1] < 0.1
    assert weights_for(in_one_fold, FOLDS, 10, 2)[1] > 0.3


def test_a_member_is_pulled_up_less_the_further_it_trails():
    shared, own = RNG.normal(size=(2, 6000))
    unsteady = shared + 0.69 * own * (FOLDS == 0)
    near, behind, far = (
        weights_for(np.column_stack([shared, by * unsteady]), FOLDS, 10, 2)[1] for by in (1, 1.1, 2)
    )
    assert near > behind > far == 0


def test_a_level_that_all_members_miss_counts_for_less_than_a_members_own_bias():
    errors = RNG.normal(size=(6000, 3)) + np.array([0, 0, 1])
    assert weights_for(errors, FOLDS, 0, 3) == pytest.approx([0.4, 0.4, 0.2], abs=0.03)
    # With all of them 2 lower, least squares would give the third everything. Half of that level
    # gives it 0.6.
    assert weights_for(errors - 2, FOLDS, 0, 3) == pytest.approx([0.2, 0.2, 0.6], abs=0.03)


def test_a_level_that_one_member_foresees_counts_in_full():
    errors = RNG.normal(size=(6000, 3)) + np.array([-3, -3, 0])
    # The least of (1 - w)² / 2 + 9 (1 - w)² + w².
    assert weights_for(errors, FOLDS, 0, 3)[2] == pytest.approx(19 / 21, abs=0.02)


def test_one_fold_with_large_errors_does_not_settle_the_weights_alone():
    # The first member wins two folds. The second wins the third, whose errors are 4 times as large.
    errors = RNG.normal(size=(6000, 2)) * np.array([[1, 2], [1, 2], [8, 4]])[FOLDS]
    # Least squares would give the first 24 / 90. With that fold's squares over 4, it gets 12 / 30.
    assert weights_for(errors, FOLDS, 0, 2)[0] == pytest.approx(0.4, abs=0.02)


def test_a_wild_member_does_not_change_the_others_weights():
    errors = RNG.normal(size=(6000, 4)) * [1, 1.3, 1.6, 2]
    wild = np.column_stack([errors, RNG.normal(size=6000) * np.array([2, 50, 5])[FOLDS]])
    alone = weights_for(errors, FOLDS, 3, 5)
    assert weights_for(wild, FOLDS, 3, 5) == pytest.approx([*alone, 0], abs=0.03)


def test_the_held_out_predictions_are_those_of_fits_without_the_fold():
    folds = shuffled_folds(ROWS, 3)
    members = {"line": LinearRegression(), "line_again": LinearRegression()}
    held = Ensemble(members).fit(ROWS, CURVED, folds).held_out_
    expected = [
        LinearRegression()
        .fit(ROWS.iloc[fold.train], CURVED[fold.train])
        .predict(ROWS.iloc[fold.test])
        for fold in folds
    ]
    np.testing.assert_allclose(held.mean, np.concatenate(expected))
    np.testing.assert_array_equal(held.rows, np.concatenate([fold.test for fold in folds]))


def test_held_out_errors_are_not_flattered_by_weights_fitted_to_them():
    rng, folds = np.random.default_rng(0), np.arange(30) % 3
    squares = [held_out_errors(rng.normal(size=(30, 12)), folds, 0, 12) ** 2 for _ in range(40)]
    assert np.mean(squares) > 1 / 12  # the least that any weights can give new rows


def test_trees_stop_early_on_noise_and_go_on_while_they_gain():
    folds = shuffled_folds(ROWS, 3)
    assert Boosted().tuned(ROWS, NOISE, folds, 600)[0].rounds < 10
    tuned, held = Boosted().tuned(ROWS, CURVED, folds, 600)
    assert tuned.rounds > 50
    assert 0.2 < rmse(held - CURVED[np.concatenate([fold.test for fold in folds])]) < 0.7


def test_a_shift_of_level_between_folds_does_not_stop_the_trees_before_they_learn():
    """The inner test rows have a high `a` but the usual level, so the mean suits them best."""
    rows = ROWS.assign(a=ROWS.a + 3 * ROWS.index.isin(range(300, 400)))
    target = ROWS.a.to_numpy()
    fold = Fold(np.arange(300), np.arange(300, 400))

    def error(**keys):
        tuned = Boosted(**keys).tuned(rows[:400], target[:400], [fold], 400)[0]
        return rmse(tuned.fit(rows[:300], target[:300]).predict(rows[400:]) - target[400:])

    assert error(fewest_rounds=60) < 0.6 * error()


def test_the_fewest_rounds_hold_for_the_inner_predictions_and_yield_to_the_most():
    folds = shuffled_folds(ROWS, 3)
    floored, held = Boosted(fewest_rounds=30).tuned(ROWS, NOISE, folds, 600)
    capped, same = Boosted(fewest_rounds=500, rounds=30).tuned(ROWS, NOISE, folds, 600)
    assert 60 <= floored.rounds == capped.rounds < 80
    np.testing.assert_allclose(held, same)


def test_folds_that_are_short_of_work_take_long_steps_but_the_final_fit_does_not(monkeypatch):
    folds, trees = shuffled_folds(ROWS, 3), Boosted(fewest_rounds=300)
    ample, _ = trees.tuned(ROWS, CURVED, folds, 600)
    monkeypatch.setattr(boosted, "TRIAL_WORK", 100 * 1200 * 3)  # 100 rounds
    short, _ = trees.tuned(ROWS, CURVED, folds, 600)
    assert short.learning_rate == trees.learning_rate
    assert short.rounds == pytest.approx(ample.rounds, abs=1)
    assert short.rounds > 2 * trees.rounds


def test_only_trees_without_a_trend_get_the_forests_larger_leaves(monkeypatch):
    monkeypatch.setattr(forest, "SMALL_TABLE", 200)
    both = Boosted(leaves=5, rounds=3), Boosted(leaves=5, rounds=3, trend=TunedRidge())
    tuned = [each.tuned(ROWS, CURVED, shuffled_folds(ROWS, 3), 600)[0] for each in both]
    assert [each.leaves for each in tuned] == [15, 5]


def test_the_deep_trees_learn_a_condition_that_few_rows_have(auto):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(6, size=(4000, 4)), columns=list("abcd"), dtype=float)
    is_rare = (rows == 5).all(axis=1)
    target = rows.a + 20 * is_rare + 0.1 * rng.normal(size=4000)
    assert 2 <= is_rare.sum() < 8

    def at_rare_rows(name):
        member = clone(auto.estimator.members[name])
        return member.fit(rows, target).predict(rows[is_rare]).mean()

    assert at_rare_rows("deep_trees") == pytest.approx(25, abs=1)
    assert at_rare_rows("trees") < 20


def test_the_forest_is_scikit_learns_extra_trees_in_any_unit():
    reference = ExtraTreesRegressor(30, min_samples_leaf=2, max_leaf_nodes=128, random_state=0)
    expected = reference.fit(ROWS[:400], CURVED[:400]).predict(ROWS[400:])
    found = Forest().fit(1e-9 * ROWS[:400], 1e-9 * CURVED[:400]).predict(1e-9 * ROWS[400:])
    assert rmse(1e9 * found - expected) < 0.3 * rmse(expected - CURVED[400:])


def test_each_tree_of_the_forest_takes_few_rows_of_a_large_table():
    def error(**keys):
        return rmse(Forest(**keys).fit(ROWS, CURVED).predict(ROWS) - CURVED)

    assert 2 * error() < error(tree_rows=30) < 0.7 * CURVED.std()


def test_the_forest_grows_with_the_table_up_to_a_limit(monkeypatch):
    def leaves_and_rows(small_table):
        monkeypatch.setattr(forest, "SMALL_TABLE", small_table)
        nodes = Forest(trees=1, leaves=4, tree_rows=30).fit(ROWS, CURVED).trees_.trees.nodes
        return (nodes["left"] < 0).sum(), nodes["cover"][0]

    assert [leaves_and_rows(rows) for rows in (600, 300, 10)] == [(4, 30), (8, 120), (16, 480)]


@pytest.mark.parametrize(("trees", "share"), [(Boosted(rounds=80), 0.6), (Forest(), 0.7)])
def test_turned_axes_follow_a_slanted_border(trees, share):
    places = pd.DataFrame(RNG.uniform(-500, 500, (1300, 2)), columns=["easting", "northing"])
    side = np.sign(places.easting * np.cos(np.pi / 6) + places.northing * np.sin(np.pi / 6))

    def error(rotations):
        model = trees.set_params(rotations=rotations).fit(places[:300], side[:300])
        return rmse(model.predict(places[300:]) - side[300:])

    assert error(3) < share * error(1)


def test_a_hopeless_member_is_tried_on_one_fold_and_never_fitted(monkeypatch):
    sizes, plain = [], DummyRegressor.fit
    monkeypatch.setattr(
        DummyRegressor, "fit", lambda *call: sizes.append(len(call[2])) or plain(*call)
    )
    model = Ensemble({"trees": Boosted(), "mean": DummyRegressor()}).fit(ROWS, CURVED)
    assert sizes == [400] and list(model.members_) == ["trees"]
    assert "one fold" in trials_of(model).note["mean"]


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_any_unit_gives_the_same_result(auto, factor, offset):
    def error(factor, offset):
        rows = ROWS * factor + offset
        model = fitted(auto, rows[:200], CURVED[:200] * factor + offset)
        return rmse((predicted(model, rows[200:]) - offset) / factor - CURVED[200:])

    # LightGBM always has a bin edge at 0, so shifted columns are compared with shifted ones.
    assert error(factor, offset) == pytest.approx(error(1, min(offset, 10)), rel=0.05)


def test_twenty_rows_of_a_line_give_that_line_beyond_their_range(auto):
    line = 3 * ROWS.a - 2 * ROWS.b
    model = fitted(auto, ROWS[:20], line[:20])
    beyond = ROWS[:20] * 1.2
    assert rmse(predicted(model, beyond) - 1.2 * line[:20]) < 0.05


def test_many_columns_that_are_alike_are_fitted_as_well_as_by_a_tuned_ridge(auto):
    rng = np.random.default_rng(1)
    amounts, bands = rng.normal(size=(260, 4)), np.linspace(0, 1, 80)
    shapes = np.exp(-(((bands - np.array([[0.3], [0.4], [0.5], [0.6]])) / 0.3) ** 2))
    spectra = pd.DataFrame(amounts @ shapes + rng.normal(size=(260, 80)) / 300).add_prefix("band")
    target = amounts[:, 1] + rng.normal(size=260) / 5
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 4, 13)))
    best = rmse(ridge.fit(spectra[:60], target[:60]).predict(spectra[60:]) - target[60:])
    model = fitted(auto, spectra[:60], target[:60])
    assert rmse(predicted(model, spectra[60:]) - target[60:]) < 1.1 * best


def test_a_constant_target_is_predicted(auto):
    assert predicted(fitted(auto, ROWS[:30], np.full(30, 7.0)), ROWS) == pytest.approx(7)


def test_members_that_take_no_gaps_or_need_a_positive_target_are_served():
    gappy, counts = ROWS.mask(RNG.random(ROWS.shape) < 0.05), np.exp(ROWS.a / 2 + 1)
    members = {"near": KNeighborsRegressor(), "counts": PoissonRegressor(alpha=0)}
    model = Ensemble(members).fit(gappy * [1, 1e6, 1], counts)
    assert trials_of(model).inner_rmse.max() < 0.5 * counts.std()


def test_a_member_gets_its_own_column_as_measured_and_trees_can_correct_it():
    rows = ROWS.assign(guess=100 + 20 * ROWS.a)
    model = Ensemble({"corrected": Boosted(trend=Column("guess"))})
    assert "guess" in model.required_columns()
    model.fit(rows, rows.guess + (ROWS.b > 0))
    far = rows.assign(guess=rows.guess + 500)
    assert rmse(model.predict(far) - far.guess - (ROWS.b > 0)) < 0.2


def test_rows_that_the_split_cannot_divide_get_folds_of_their_own(auto):
    def refuse(positions, count):
        raise TooFewRowsError("one block")

    model = fit(auto.estimator, training_of(ROWS[:200], CURVED[:200], splitter=refuse))
    assert rmse(predicted(model, ROWS[200:]) - CURVED[200:]) < 0.7


def test_a_large_table_is_tried_on_a_sample_and_keeps_few_members(monkeypatch):
    monkeypatch.setattr(ensemble, "TRIAL_ROWS", 150)
    monkeypatch.setattr(ensemble, "FEWEST_TRIAL_ROWS", 150)
    monkeypatch.setattr(ensemble, "MEMBER_CELLS", 1000)
    monkeypatch.setattr(boosted, "FIT_WORK", 50 * ROWS.size)
    others = (
        f"model.estimator.members.{name}=null" for name in ("gaussian_process", "random_trees")
    )
    auto = candidate_of("auto", *others)  # so that boosted trees win
    model = fitted(auto, ROWS, CURVED).estimator
    assert len(model.held_out_.rows) == 150 and len(model.members_) <= 2
    assert rmse(model.held_out_.mean - CURVED[model.held_out_.rows]) == pytest.approx(
        model.inner_rmse_
    )
    trees = [member.estimator.trees_.booster_ for member in model.members_.values()]
    assert max(each.num_trees() for each in trees) <= 50
    assert rmse(model.predict(ROWS) - CURVED) < 0.4


def test_effort_sets_the_rounds():
    def trees(effort):
        model = Ensemble({"trees": Boosted(rounds=20)}, effort=effort).fit(ROWS, CURVED)
        return model.members_["trees"].estimator.trees_.booster_.num_trees()

    assert trees(2) == 2 * trees(1)


def test_the_seed_fixes_it_on_any_threads_and_it_is_stored_plainly(auto, monkeypatch):
    monkeypatch.setattr(boosted, "CELLS_PER_THREAD", 1)
    rows = ROWS[:120].assign(easting=1e3 * NOISE[:120], northing=1e3 * NOISE[120:240])
    found = []
    for count in (1, 2):
        with threads.limited(count):
            model = fitted(auto, rows, CURVED[:120] + 5 * np.sin(NOISE[:120] + NOISE[120:240]))
            found.append(predicted(model, rows + 0.1))
    np.testing.assert_allclose(*found, rtol=1e-9)
    assert "ridge_and_kriging" in model.estimator.members_
    np.testing.assert_allclose(predicted(stored_and_loaded(model), rows + 0.1), found[0], 1e-9)


@pytest.mark.parametrize(("cells", "in_turn"), [(ROWS.size, False), (ROWS.size - 1, True)])
def test_only_a_large_tables_members_take_turns(monkeypatch, cells, in_turn):
    monkeypatch.setattr(trials, "SIDE_BY_SIDE_CELLS", cells)
    monkeypatch.setattr(ensemble, "weights_for", lambda *_: np.full(2, 0.5))
    budgets, plain = [], Boosted.fit
    monkeypatch.setattr(
        Boosted, "fit", lambda *call: budgets.append(threads.available()) or plain(*call)
    )
    with threads.limited(2):
        Ensemble({name: Boosted(rounds=5) for name in "ab"}).fit(ROWS, CURVED)
    assert budgets == [2 if in_turn else 1] * 2


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"members": {"off": None}}, "one regressor or more"),
        ({"members": {"line": TunedRidge(), "rf": "rf"}}, "members.rf is no regressor"),
        ({"members": {"classes": LogisticRegression()}}, "members.classes is no regressor"),
        ({"effort": 0}, "effort must be a number of 0.01 or more"),
        ({"folds": 2.5}, "folds must be a whole number"),
        ({"members": {"trees": Boosted(leaves=1)}}, "leaves must be"),
    ],
)
def test_bad_parameters_are_named(keys, words):
    with pytest.raises(UserError, match=words):
        Ensemble(**{"members": {"line": TunedRidge()}} | keys).fit(ROWS, CURVED)


@pytest.mark.parametrize(
    "model",
    [Boosted(rounds=30), Forest(), Ensemble({"line": TunedRidge(), "trees": Boosted(rounds=5)})],
)
def test_scikit_learns_conventions(model):
    by_design = {"check_sample_weight_equivalence_on_dense_data": "leaves count rows, not weights"}
    check_estimator(model, on_skip=None, expected_failed_checks=by_design)
