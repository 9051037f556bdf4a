"""Exact SHAP for a Gaussian process's surface: curves of single columns, plus Gaussian bumps.

A bump is a product with one factor for each feature. Let `own` be the row's factors and `usual`
those that stand in for an unknown feature. A coalition is then worth the product of `own` inside
it and of `usual` outside, and feature j's Shapley value is

    (own_j − usual_j) × ∫₀¹ Π_{k ≠ j} (t own_k + (1 − t) usual_k) dt.

The integrand is a polynomial, so Gauss-Legendre quadrature with half as many nodes as features is
exact. With a background, each of its rows gives `usual` in turn. Without one, each of a few
clusters of training rows does, by its mean factors. That treats the features as independent only
within a cluster, and costs far less than every row would.
"""

from functools import lru_cache, partial

import numpy as np
from scipy.special import roots_sh_legendre
from sklearn.cluster import KMeans
from sklearn.utils import gen_batches

from fieldlens import threads
from fieldlens.core import Estimator, Floats, Integers, sample_rows
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.shap import columns
from fieldlens.kernels import kernel
from fieldlens.learning.abilities import final_step
from fieldlens.learning.model import Model
from fieldlens.learning.variables import is_axis
from fieldlens.models.gaussian_process import GaussianProcess
from fieldlens.models.gaussian_process.surface import SHARES, SHARPNESS, Surface

USUAL_ROWS, CLUSTERS, BLOCK_ROWS = 1000, 16, 8
LEAST_FACTOR = 4e-18  # keeps every factor above 0, so that it can be divided by


def covers(estimator: Estimator) -> bool:
    is_process = isinstance(final_step(estimator), GaussianProcess)
    return is_process and columns.keeps_features_apart(estimator)


def bump_shap(model: Model, rows: Floats, train: Floats, background: Floats | None) -> Attributions:
    surface: Surface = final_step(model.estimator).surface_
    owners, axes = columns.column_owners(model)[surface.columns], is_axis(model.layout)
    owners = np.where(axes[owners], axes.argmax(), owners)  # the first axis plays for both
    players, player_of = np.unique(owners, return_inverse=True)
    reference = sample_rows(train, USUAL_ROWS, 0) if background is None else background
    given, usual = (columns.as_numbers(model.last_inputs(own)) for own in (rows, reference))
    points, usual_points = surface.points(given), surface.points(usual)
    heights, quadrature = np.kron(SHARES, surface.heights), roots_sh_legendre(-(-len(players) // 2))

    centres = np.ascontiguousarray(surface.centres.T)

    def factors(points: Floats) -> Floats:
        return _factors(points, centres, player_of, SHARPNESS[0])

    def mean_factors(points: Floats) -> Floats:
        blocks = gen_batches(len(points), BLOCK_ROWS)
        return np.sum([factors(points[block]).sum(axis=0) for block in blocks], 0) / len(points)

    def of_block(stand_ins: Floats, heights: Floats, block: slice) -> Floats:
        return _shapley(factors(points[block]), stand_ins, heights, *quadrature)

    usual_terms = surface.terms(usual).mean(axis=0)
    values = columns.per_feature(surface.terms(given) - usual_terms, owners, rows.shape[1])
    base = surface.intercept + usual_terms.sum()
    if background is None:
        groups = _clusters(usual_points.tobytes(), len(usual))
    else:
        groups = np.arange(len(usual))
    distinct = np.unique(groups)
    for some in gen_batches(len(distinct), CLUSTERS):
        members = [usual_points[groups == group] for group in distinct[some]]
        stand_ins = np.array([mean_factors(own) for own in members])
        weighted = np.outer([len(own) / len(usual) for own in members], heights)
        base += np.vdot(stand_ins.prod(axis=1), weighted)
        shapley = partial(of_block, stand_ins, weighted)
        values[:, players] += np.concatenate(threads.map_blocks(shapley, len(points), BLOCK_ROWS))
    return Attributions(
        "shap", model.scale.unit * values, model.scale.restore(np.full(len(rows), base))
    )


@lru_cache(maxsize=16)  # a model's rows are explained in several calls, against the same points
def _clusters(content: bytes, n_points: int) -> Integers:
    points = np.frombuffer(content).reshape(n_points, -1)
    distinct, of_row, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) <= CLUSTERS:
        return of_row
    with threads.limited(1):
        return KMeans(CLUSTERS, random_state=0).fit_predict(distinct, sample_weight=counts)[of_row]


@kernel(fastmath=True)
def _factors(points: Floats, centres: Floats, player_of: Integers, widest: float) -> Floats:
    """Rows × players × bumps of each width. As in `surface.bumps`, two are powers of the widest."""
    n_bumps = centres.shape[1]
    found = np.zeros((len(points), player_of.max() + 1, 3 * n_bumps))
    for row in range(len(points)):
        for column, player in enumerate(player_of):
            for bump in range(n_bumps):
                found[row, player, bump] += (points[row, column] - centres[column, bump]) ** 2
        for own in found[row]:
            for bump in range(n_bumps):
                own[bump] = max(np.exp(-widest * own[bump]), LEAST_FACTOR)
            for bump in range(n_bumps):
                own[n_bumps + bump] = middle = max(own[bump] ** 4, LEAST_FACTOR)
                own[2 * n_bumps + bump] = max(middle**8, LEAST_FACTOR)
    return found


@kernel(fastmath=True, error_model="numpy")
def _shapley(own: Floats, usual: Floats, heights: Floats, nodes: Floats, weights: Floats) -> Floats:
    """Rows × players, summed over `usual`. It and `own` are rows × players × bumps.

    `heights` has a row for each of `usual`, which includes that one's weight.
    """
    n_rows, n_players, n_bumps = own.shape
    values, product = np.zeros((n_rows, n_players)), np.empty(n_bumps)
    for row in range(n_rows):
        for other in range(len(usual)):
            ours, theirs = own[row], usual[other]
            for node in range(len(nodes)):
                t = nodes[node]
                for bump in range(n_bumps):
                    product[bump] = weights[node] * heights[other, bump]
                for player in range(n_players):
                    for bump in range(n_bumps):
                        product[bump] *= t * ours[player, bump] + (1 - t) * theirs[player, bump]
                for player in range(n_players):
                    total = 0.0
                    for bump in range(n_bumps):
                        step = ours[player, bump] - theirs[player, bump]
                        total += step * product[bump] / (theirs[player, bump] + t * step)
                    values[row, player] += total
    return values
