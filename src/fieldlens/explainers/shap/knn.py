"""SHAP for nearest-neighbour regression: the walks of `sampled`, with no search at each step."""

from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from fieldlens import threads
from fieldlens.core import Estimator, Floats, Integers, sample_rows
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap.columns import (
    NotCoveredError,
    as_numbers,
    column_owners,
    keeps_features_apart,
)
from fieldlens.explainers.shap.drawn import Pool, drawn_shapley
from fieldlens.explainers.shap.knn_kernel import Points, Walks, walk_neighbours
from fieldlens.explainers.shap.walks import Walk, coalitions, shapley
from fieldlens.learning.abilities import final_step
from fieldlens.learning.model import Model
from fieldlens.models.knn import WEIGHTS, KnnRegressor

BUDGET = 120_000  # evaluations for a row whose standard error is slow to fall
MOST_FEATURES_ENUMERATED = 8
LARGEST_P = 16  # far beyond it, running sums overflow
POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
AGREEMENT = 1e-5  # of the largest prediction: scikit-learn's brute-force distances are rounded
PROBE_ROWS = 200  # of a pool, on which scikit-learn's model must agree with ours
BLOCK_WALKS = 16


def covers(estimator: Estimator) -> bool:
    """Whether it is a Minkowski kNN, behind steps that do not mix features. It may be unfitted."""
    final = final_step(estimator)
    return (
        type(final) in (KnnRegressor, KNeighborsRegressor)
        and final.weights in WEIGHTS
        and 0 < _power(final) <= LARGEST_P
        and keeps_features_apart(estimator)
    )


def knn_shap(model: Model, rows: Floats, background: Floats | Pool, seed: int) -> Attributions:
    """Interventional SHAP values. Over fixed rows they are exact for a few features."""
    if isinstance(background, Pool):
        walk = _walk_near(model, np.vstack([rows, sample_rows(background.rows, PROBE_ROWS, seed)]))
        return drawn_shapley(walk, model.output, rows, background, seed, BUDGET)
    walk = _walk_near(model, np.vstack([rows, background]))
    exact_budget = len(background) * 2**MOST_FEATURES_ENUMERATED
    return shapley(walk, rows, background, seed, BUDGET, exact_budget)


def _power(knn: Estimator) -> float:
    """The order of its Minkowski distance, or zero for any other distance."""
    if isinstance(knn, KnnRegressor):
        return knn.p
    if knn.metric_params:
        return 0
    return knn.p if knn.metric == "minkowski" else POWERS.get(knn.metric, 0)


def _own_form(model: Model, values: Floats) -> KnnRegressor:
    """The model's last step as a `KnnRegressor` that predicts the same for these values."""
    final = final_step(model.estimator)
    if isinstance(final, KnnRegressor):
        return final
    outputs = np.ravel(model.estimator.predict(model.layout.frame(values)))
    knn = KnnRegressor(final.n_neighbors, final.weights, _power(final), standardize=False)
    knn.fit(as_numbers(final._fit_X), final._y.ravel())  # scikit-learn has no public way to these
    differences = knn.predict(as_numbers(model.last_inputs(values))) - outputs
    if np.abs(differences).max() > AGREEMENT * np.abs(outputs).max():
        raise NotCoveredError("it breaks ties between neighbours in its own way")
    return knn


def _walk_near(model: Model, values: Floats) -> Walk:
    """The model's walk, once its predictions are known to be matched at these values."""
    knn = _own_form(model, values)
    return partial(_walk, model, knn, Points.of(knn.tree))


def _walk(
    model: Model, knn: KnnRegressor, points: Points, starts: Floats, ends: Floats, flips: Integers
) -> Floats:
    n_features, owners = starts.shape[1], column_owners(model)
    starts, ends = (np.array(as_numbers(model.last_inputs(it)), order="C") for it in (starts, ends))

    def predict(block: slice) -> Floats:
        members = coalitions(flips[block], n_features)
        joined = np.take_along_axis(members, flips[block, :, None], axis=2)[..., 0]
        signs = np.where(joined, 1.0, -1.0)
        walks = Walks(n_features, owners, starts[block], ends[block], flips[block], signs)
        landings = np.where(members.take(owners, axis=2), ends[block, None], starts[block, None])
        queries = landings.reshape(signs.size, -1)
        reduced, rows = walk_neighbours(knn.tree, points, walks, queries, knn.n_neighbors)
        return knn.predict_from(reduced ** (1 / knn.p), rows).reshape(signs.shape)

    return model.scale.restore(np.concatenate(threads.map_blocks(predict, len(flips), BLOCK_WALKS)))
