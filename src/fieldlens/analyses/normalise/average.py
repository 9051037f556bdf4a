"""A model's output with the weather averaged out: exact for trees, lines, bumps and their sums."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fieldlens.analyses.normalise.pools import Pools
from fieldlens.analyses.normalise.trees import Steps
from fieldlens.core import Floats, sample_rows
from fieldlens.explainers.shap import TOLERANCE, bumps, columns, linear, sums
from fieldlens.explainers.shap.columns import NotCoveredError
from fieldlens.explainers.shap.trees import explain as trees
from fieldlens.explainers.shap.trees.read import read
from fieldlens.learning import abilities
from fieldlens.learning.model import Model
from fieldlens.models.gaussian_process.surface import SHARES, SHARPNESS, Surface, squared_distances

PROBE_ROWS = 200
SAMPLED_PREDICTIONS, FEWEST_DRAWS, MOST_DRAWS = 1_000_000, 10, 300


@dataclass(frozen=True)
class Averaged:
    output: Floats  # for each row, on the scale of `Model.output`
    draws: int = 0  # for each row, if any part of the model had to be sampled


@dataclass(frozen=True)
class Averager:
    drawn: Collection[str]  # the features to average out
    pools: Pools
    draws: int | None = None  # by default, fewer for more rows
    seed: int = 0

    def __call__(self, model: Model, values: Floats) -> Averaged:
        """Each row's mean output with the drawn features of each row of its pool in turn."""
        is_drawn = np.isin(model.layout.features, list(self.drawn))
        if not is_drawn.any():
            return Averaged(model.output(values))
        if abilities.has_summands(model.estimator) or abilities.has_field(model.estimator):
            return self._of_sum(model, values)
        with suppress(NotCoveredError):
            if trees.covers(model.estimator):
                return Averaged(self._of_trees(model, values, is_drawn))
            if linear.covers(model.estimator):
                return Averaged(self._of_line(model, values, is_drawn))
            if bumps.covers(model.estimator):
                return Averaged(self._of_surface(model, values, is_drawn))
        return self._sampled(model, values, is_drawn)

    def _of_sum(self, model: Model, values: Floats) -> Averaged:
        """What the parts leave of the output is a constant, or belongs to the place."""
        rows = values if abilities.has_field(model.estimator) else values[:1]
        rest, total, draws = model.output(rows), np.zeros(len(values)), 0
        for weight, part, own in sums.parts_of(model, values[0]):
            averaged = self(part, values[:, own])
            rest = rest - weight * part.output(rows[:, own])
            total += weight * averaged.output
            draws = max(draws, averaged.draws)
        return Averaged(total + rest, draws)

    def _of_trees(self, model: Model, values: Floats, is_drawn: np.ndarray) -> Floats:
        ensemble = read(abilities.final_step(model.estimator))
        inputs = ensemble.as_compared(trees.tree_inputs(model, values))
        steps, unit = Steps(ensemble.splits), model.scale.unit
        probe = sample_rows(np.arange(len(values)), PROBE_ROWS, 0)
        constant = _constant_rest(model, values[probe], unit * steps.sums(inputs[probe]))
        by_column = is_drawn[columns.column_owners(model)]
        return constant + unit * steps.means(inputs, by_column, self.pools)

    def _of_line(self, model: Model, values: Floats, is_drawn: np.ndarray) -> Floats:
        terms = linear.linear_shap(model, values, values).values
        constant = _constant_rest(model, values, terms.sum(axis=1))
        drawn = terms[:, is_drawn].sum(axis=1)
        return constant + terms[:, ~is_drawn].sum(axis=1) + self.pools.mean(drawn)

    def _of_surface(self, model: Model, values: Floats, is_drawn: np.ndarray) -> Floats:
        """Each bump is the product of a factor for the drawn columns and one for the others."""
        surface: Surface = abilities.final_step(model.estimator).surface_
        inputs = columns.as_numbers(model.last_inputs(values))
        drawn = is_drawn[columns.column_owners(model)[surface.columns]]
        terms, points = surface.terms(inputs), surface.points(inputs)
        means = surface.intercept + terms @ ~drawn + self.pools.mean(terms @ drawn)
        for rows, starts in self.pools.strata:
            of_drawn, of_kept = (
                squared_distances(points[rows][:, side], surface.centres[:, side])
                for side in (drawn, ~drawn)
            )
            weeks = self.pools.week[rows]
            averaging = self.pools.averaging(starts)[:, weeks]
            for share, sharpness in zip(SHARES, SHARPNESS, strict=True):
                pooled = (averaging @ np.exp(-sharpness * of_drawn))[weeks]
                means[rows] += share * (pooled * np.exp(-sharpness * of_kept)) @ surface.heights
        return model.scale.restore(means)

    def _sampled(self, model: Model, values: Floats, is_drawn: np.ndarray) -> Averaged:
        affordable = int(np.clip(SAMPLED_PREDICTIONS // len(values), FEWEST_DRAWS, MOST_DRAWS))
        count, total = self.draws or affordable, np.zeros(len(values))
        output, previous = np.empty(len(values)), np.full(len(values), -1)
        for drawn in self.pools.draws(count, self.seed):
            # A pool with fewer rows than draws gives each of its rows several times running.
            if (new := drawn != previous).any():
                output[new] = model.output(np.where(is_drawn, values[drawn[new]], values[new]))
            total, previous = total + output, drawn
        return Averaged(total / count, count)


def _constant_rest(model: Model, values: Floats, summed: Floats) -> float:
    """What the model adds to `summed`. If that varies, the model is not the sum that it seemed."""
    output = model.output(values)
    rest = output - summed
    if not np.ptp(rest) <= TOLERANCE * np.abs([output - model.scale.origin, summed]).max():
        raise NotCoveredError("its parts do not add up to its predictions")
    return float(rest.mean())
