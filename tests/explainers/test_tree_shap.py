"""Tree SHAP against the definition of Shapley values, and against shap."""

from itertools import combinations
from math import factorial

import lightgbm
import numpy as np
import pytest
import shap
from lightgbm import LGBMRegressor
from ngboost import NGBRegressor
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor, XGBRFRegressor

from fieldlens import threads
from fieldlens.explainers.shap.trees.ensemble import TreeEnsemble
from fieldlens.explainers.shap.trees.read import read
from fieldlens.models.tree_sum import LEAF, NODE, TreeSum, tree_of

COLUMNS = 5
EACH = (np.arange(COLUMNS), COLUMNS)
LEVELS = [-np.inf, 0.0, 1.0, 2.0, 3.0, np.inf, np.nan]


def random_tree(rng, depth):
    """Few columns and thresholds, so that paths repeat columns and rows sit on thresholds."""
    nodes = []

    def grow(level):
        position = len(nodes)
        nodes.append([LEAF, LEAF, 0, False, 0.0, rng.integers(1, 30), rng.normal()])
        if level < depth and rng.random() < 0.8:
            left, right = grow(level + 1), grow(level + 1)
            split = [rng.integers(COLUMNS), rng.random() < 0.5, rng.choice(LEVELS[1:-1])]
            nodes[position] = [left, right, *split, nodes[left][5] + nodes[right][5], 0.0]
        return position

    grow(0)
    return np.rec.array(list(map(tuple, nodes)), NODE)


def expected(tree, row, known, node=0):
    if tree.left[node] == LEAF:
        return tree.value[node]
    children = tree.left[node], tree.right[node]
    if tree.column[node] not in known:
        total = sum(tree.cover[child] * expected(tree, row, known, child) for child in children)
        return total / tree.cover[node]
    value = row[tree.column[node]]
    left = tree.gap_left[node] if np.isnan(value) else value <= tree.threshold[node]
    return expected(tree, row, known, children[0 if left else 1])


def subsets(players):
    return [frozenset(s) for size in range(len(players) + 1) for s in combinations(players, size)]


def by_definition(game):
    """Shapley values, and interaction values with main effects on the diagonal."""
    players, n = set(range(COLUMNS)), COLUMNS
    worth = {coalition: game(coalition) for coalition in subsets(players)}
    values, pairs = np.zeros(n), np.zeros((n, n))
    for i in players:
        for s in subsets(players - {i}):
            gain = worth[s | {i}] - worth[s]
            values[i] += factorial(len(s)) * factorial(n - len(s) - 1) / factorial(n) * gain
            for j in players - s - {i}:
                weight = factorial(len(s)) * factorial(n - len(s) - 2) / factorial(n - 1) / 2
                pairs[i, j] += weight * (worth[s | {i, j}] - worth[s | {j}] - gain)
    return values, pairs + np.diag(values - pairs.sum(axis=1))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("interventional", [False, True])
def test_random_trees_match_the_definition(seed, interventional):
    rng = np.random.default_rng(seed)
    trees = [random_tree(rng, depth) for depth in (seed % 8, 1, 0, 3)]
    rows, others = rng.choice(LEVELS, (2, 4, COLUMNS))
    summed, background = TreeSum.of(0, trees), others if interventional else None
    ensemble = TreeEnsemble.of(summed, np.float64)
    in_full = [sum(expected(tree, row, range(COLUMNS)) for tree in trees) for row in rows]
    np.testing.assert_allclose(summed.predict(rows), in_full)

    def worth(row, known):
        if not interventional:
            return sum(expected(tree, row, known) for tree in trees)
        mixed = np.where([column in known for column in range(COLUMNS)], row, others)
        return sum(expected(t, point, range(COLUMNS)) for t in trees for point in mixed) / 4

    truth = [by_definition(lambda known, row=row: worth(row, known)) for row in rows]
    values, pairs = map(np.array, zip(*truth, strict=True))
    np.testing.assert_allclose(ensemble.values(rows, *EACH, background), values, atol=1e-9)
    np.testing.assert_allclose(
        ensemble.values(rows, *EACH, background, pairs=True), pairs, atol=1e-9
    )
    assert ensemble.expected == pytest.approx(sum(expected(t, rows[0], ()) for t in trees))


def data(gaps=0.0, rows=400):
    """Tenths are not float32 numbers, and their copies land on the thresholds."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, COLUMNS)).round(1)
    y = 3 * X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 3] + rng.normal(size=rows)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y


def lgbm(**settings):
    return LGBMRegressor(**{"n_estimators": 15, "verbose": -1, "n_jobs": 1, **settings})


def xgb(**settings):
    return XGBRegressor(**{"n_estimators": 15, "n_jobs": 1, **settings})


def assert_close(ours, theirs, predictions):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(predictions).max())


def assert_adds_up(model, X):
    ensemble, predictions = read(model), model.predict(X)
    each = (np.arange(X.shape[1]), X.shape[1])
    assert_close(ensemble.values(X, *each).sum(1) + ensemble.expected, predictions, predictions)
    against = ensemble.values(X, *each, X[:9]).sum(1) + predictions[:9].mean()
    assert_close(against, predictions, predictions)


@pytest.mark.parametrize(
    ("model", "gaps"),
    [
        (xgb(), 0.1),
        (xgb(max_depth=1), 0.0),
        (xgb(max_depth=20, n_estimators=4), 0.1),
        (xgb(tree_method="exact", gamma=30), 0.1),  # pruning leaves dead nodes
        (xgb(booster="dart", rate_drop=0.3), 0.0),
        (xgb(missing=0.5), 0.0),
        (XGBRFRegressor(n_estimators=5, n_jobs=1), 0.0),
        (lgbm(), 0.1),
        (lgbm(boosting_type="dart"), 0.0),
        (DecisionTreeRegressor(random_state=0), 0.1),
        (RandomForestRegressor(4, random_state=0), 0.1),
        (ExtraTreesRegressor(3, random_state=0), 0.0),
        (GradientBoostingRegressor(n_estimators=15, subsample=0.7, random_state=0), 0.0),
        (HistGradientBoostingRegressor(max_iter=15), 0.1),
    ],
    ids=lambda case: type(case).__name__,
)
def test_values_match_shap(model, gaps):
    X, y = data(gaps)
    predictions = model.fit(X, y).predict(X)
    assert_adds_up(model, X)
    theirs = shap.TreeExplainer(model).shap_values(X[:150], check_additivity=False)
    assert_close(read(model).values(X[:150], *EACH), theirs, predictions)


@pytest.mark.parametrize(
    "model", [xgb(), lgbm(), RandomForestRegressor(3, max_depth=9, random_state=0)]
)
def test_interactions_and_interventional_values_match_shap(model):
    X, y = data(rows=500)
    # With a background, shap rounds thresholds to float32, so keep the rows clear of them.
    X += np.random.default_rng(1).normal(scale=0.03, size=X.shape)
    predictions, ensemble, rows = model.fit(X, y).predict(X), read(model), X[:20]
    theirs = shap.TreeExplainer(model).shap_interaction_values(rows)
    assert_close(ensemble.values(rows, *EACH, pairs=True), theirs, predictions)
    whole = shap.TreeExplainer(model, shap.maskers.Independent(X, max_samples=len(X)))
    assert_close(ensemble.values(rows, *EACH, X), whole.shap_values(rows), predictions)


@pytest.mark.parametrize(
    "model",
    [
        lgbm(),
        lgbm(min_child_samples=1000),  # a lone leaf
        lgbm(boosting_type="rf", subsample=0.6, subsample_freq=1),
        xgb(gamma=1e9),
        HistGradientBoostingRegressor(max_iter=5, loss="absolute_error"),
        RandomForestRegressor(3, random_state=0),
        NGBRegressor(n_estimators=15, col_sample=0.8, verbose=False, random_state=0),
    ],
)
def test_gaps_that_training_never_saw(model):
    assert_adds_up(model.fit(*data()), data(gaps=0.2)[0])


def test_models_that_stopped_early():
    X, y = data()
    stop = {"eval_set": [(X[300:], y[300:])]}
    boosted = xgb(n_estimators=200, early_stopping_rounds=3)
    boosted.fit(X[:300], y[:300], verbose=False, **stop)
    light = lgbm(n_estimators=200, learning_rate=0.8)
    stopping = [lightgbm.early_stopping(3, verbose=False)]
    light.fit(X[:300], y[:300], eval_X=X[300:], eval_y=y[300:], callbacks=stopping)
    plain = GradientBoostingRegressor(n_estimators=500, n_iter_no_change=1, random_state=0)
    assert max(boosted.best_iteration, light.best_iteration_, plain.fit(X, y).n_estimators_) < 190
    for model in boosted, light, plain:
        assert_adds_up(model, X)


@pytest.mark.parametrize("columns", [40, 150])
def test_an_unbounded_forest_on_columns_that_are_mostly_zero(columns):
    rng = np.random.default_rng(0)
    X = rng.random((700, columns)) * (rng.random((700, columns)) < 2 / columns)
    forest = RandomForestRegressor(2, random_state=0).fit(X, X.sum(axis=1))
    assert read(forest).splits["distinct"].max() > 0.5 * columns
    assert_adds_up(forest, X[:60])


def test_a_branch_without_cover():
    shape = {"left": [1, 3, -1, -1, -1], "right": [2, 4, -1, -1, -1], "column": [0, 1, 0, 0, 0]}
    tree = tree_of(**shape, threshold=0, gap_left=0, cover=[4, 0, 4, 0, 0], value=[0, 0, 1, 5, 7])
    ensemble = TreeEnsemble.of(TreeSum.of(0, [tree]), np.float64)
    rows = np.array([[-1.0, -1.0], [1.0, 1.0]])
    pairs = ensemble.values(rows, np.arange(2), 2, pairs=True)
    np.testing.assert_allclose(pairs.sum(axis=(1, 2)) + ensemble.expected, [5, 1])


@pytest.mark.parametrize("background", [None, data()[0][:30]])
def test_a_row_does_not_depend_on_threads_or_other_rows(background):
    X, y = data()
    ensemble = read(xgb().fit(X, y))
    with threads.limited(3):
        together = ensemble.values(X, *EACH, background)
    with threads.limited(1):
        np.testing.assert_array_equal(ensemble.values(X[::-3], *EACH, background), together[::-3])
