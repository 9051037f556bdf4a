"""A sparse Gaussian process over the features, for relations that are smooth."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fieldlens import threads
from fieldlens.core import Floats
from fieldlens.features.scale import Scale
from fieldlens.models.gaussian_process.axes import Axes, Axis, most_telling
from fieldlens.models.gaussian_process.likelihood import Covariance
from fieldlens.models.gaussian_process.surface import Surface, bumps, squared_distances
from fieldlens.models.parameters import require_at_least

LIKELIHOOD_ROWS, SAMPLE_ROWS, FITTED_BLOCK = 250, 2000, 512
AVERAGED_ROWS = 4  # in each centre, so that the model holds no training row


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianProcess(RegressorMixin, BaseEstimator):
    """A line and a curve for each column, plus `centres` smooth bumps that let columns interact.

    The covariance, with a length for each column, is learned on a sample. The weights are then
    a ridge regression on at most `most_rows` rows. A wide table keeps `most_columns` columns.
    """

    for_methods = (
        "a sparse Gaussian process with linear, additive and interacting parts, and with a length "
        "scale for each feature chosen by marginal likelihood"
    )

    centres: int = 250
    most_columns: int = 32
    most_rows: int = 100_000
    random_state: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        require_at_least(self, centres=1, most_columns=1, most_rows=1)
        values, target = validate_data(self, X, y, dtype=float, y_numeric=True)
        rows = np.random.default_rng(self.random_state or 0).permutation(len(target))
        with threads.limited(1):  # its matrices are small, and the result is the same anywhere
            self.surface_ = self._surface(values, target.astype(float), rows[: self.most_rows])
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.surface_(validate_data(self, X, dtype=float, reset=False))

    def _surface(self, values: Floats, target: Floats, rows: np.ndarray) -> Surface:
        """`rows` are in random order, so the first few are a sample."""
        sample, scale = rows[:SAMPLE_ROWS], Scale.standard(target)
        columns = most_telling(values[sample], target[sample], self.most_columns)
        values, target = values[np.ix_(rows, columns)], scale.apply(target[rows])
        axes = Axes([Axis.of(column) for column in values.T])
        few, points = values[:LIKELIHOOD_ROWS], axes.points(values)
        lines, ramps = (axes.expanded(few, axes.bases(*sizes)) for sizes in np.eye(2))
        covariance = Covariance.learn(points[: len(few)], lines, ramps, target[: len(few)])
        points *= covariance.stretch
        centres = _local_means(points[:SAMPLE_ROWS], self.centres)
        bases = axes.bases(covariance.lines, covariance.ramps)

        def products_from(start: int) -> Floats:
            block = slice(start, start + FITTED_BLOCK)
            near = bumps(squared_distances(points[block], centres))
            curves = axes.expanded(values[block], bases)
            design = np.column_stack([np.ones(len(near)), near, curves, target[block]])
            return design.T @ design

        products = reduce(np.add, map(products_from, range(0, len(target), FITTED_BLOCK)))
        # Neighbouring rows share their errors, so many rows tell less than their number suggests.
        noise = covariance.noise * np.sqrt(len(target) / len(few))
        weights = scale.unit * _weights(products, centres, covariance.bumps, noise)
        ends = np.cumsum([1, len(centres), *(basis.shape[1] for basis in bases)])
        intercept, heights, *of_curves = np.split(weights, ends[:-1])
        return Surface(
            columns,
            axes.knots,
            list(map(np.matmul, bases, of_curves)),
            [axis.position * by for axis, by in zip(axes.each, covariance.stretch, strict=True)],
            centres,
            heights,
            scale.origin + intercept.item(),
        )


def _local_means(points: Floats, most: int) -> Floats:
    """The means of the few points nearest to each of the first ones."""
    squares = squared_distances(points[: min(most, (len(points) + 1) // 2)], points)
    count = min(AVERAGED_ROWS, len(points))
    return points[np.argpartition(squares, count - 1)[:, :count]].mean(axis=1)


def _weights(products: Floats, centres: Floats, bump_variance: float, noise: float) -> Floats:
    """Of the intercept, the bumps and the curves. The last row of `products` is the target's."""
    among_centres = bumps(squared_distances(centres, centres)) + 1e-6 * np.eye(len(centres))
    of_curves = np.eye(len(products) - len(centres) - 2)
    system = products[:-1, :-1] + noise * block_diag(1, among_centres / bump_variance, of_curves)
    system[np.diag_indices(len(system))] *= 1 + 1e-10  # rounding must not make it singular
    return cho_solve(cho_factor(system), products[-1, :-1])
