"""LIME for tables (Ribeiro, Singh and Guestrin, 2016), with the lime package's defaults.

A row is explained by a ridge regression of the model's output on "is this feature in the row's
bin?", over samples weighted by their closeness to the row. The samples do not depend on the row,
so they are predicted once, and a row costs one Gram matrix. They come from a scrambled Sobol'
sequence: the same distribution as lime's, covered more evenly, so the weights are less noisy.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.stats import qmc

from fieldlens.core import Estimator, Floats, Integers, Predict, Table, seed_for
from fieldlens.explainers.importance import until_settled
from fieldlens.explainers.lime.bins import Bins, learn_bins
from fieldlens.explainers.method import Attributions, Case, Method, Result
from fieldlens.threads import map_threads

NEIGHBOURHOODS = 4  # rows that share samples share their noise, so there are several sets
KERNEL_WIDTH = 0.75  # times the square root of the number of features
RIDGE = 1.0
SAMPLES, FEWEST_SAMPLES = 5000, 100
ROWS_AT_ONCE = 128  # bounds the memory of their Gram matrices


@dataclass(frozen=True, kw_only=True)
class Lime(Method):
    title, settles, adds_up = "LIME", True, False
    for_methods = "Held-out predictions were explained by LIME [@ribeiro2016]."

    samples: Annotated[int, Field(ge=FEWEST_SAMPLES)] = SAMPLES

    def default_rows(self, estimator: Estimator, n_features: int) -> int:
        return 300

    def __call__(self, case: Case) -> list[Result]:
        bins = learn_bins(case.train, case.model.layout.categorical)
        explain = partial(
            lime_weights, case.model.output, bins=bins, seed=case.seed, samples=self.samples
        )
        weights = until_settled(explain, case)
        conditions = _conditions(case.first(len(weights.values)), bins)
        return [weights, Table("lime_conditions", conditions)]


def shap_scale(frequency: Floats) -> Floats:
    """A weight contrasts a bin with the other bins. Times this, it contrasts it with all rows."""
    return 1 - frequency


@dataclass(frozen=True)
class _Neighbourhood:
    bins: Integers  # features × samples
    outputs: Floats

    @classmethod
    def draw(cls, predict: Predict, bins: list[Bins], count: int, seed: int) -> Self:
        uniform = qmc.Sobol(len(bins), seed=seed).random_base2(count.bit_length())[:count]
        drawn, values = zip(*map(Bins.draw, bins, uniform.T), strict=True)
        compact = np.min_scalar_type(-max(len(own.frequency) for own in bins))
        return cls(np.array(drawn, dtype=compact), predict(np.column_stack(values)))

    def grams(self, row_bins: Integers, centre: float, scale: float) -> Floats:
        """For each row, Σ weight × v vᵀ over the samples, with v = (1, differs…, output).

        `differs` is 1 where the sample's bin is not the row's. Single precision is twice as fast,
        and its rounding is a thousandth of the sampling noise.
        """
        n_features, count = self.bins.shape
        squared_distances = np.arange(n_features + 1)
        kernel = np.exp(-squared_distances / (2 * KERNEL_WIDTH**2 * n_features))
        root_kernel = np.sqrt(kernel).astype(np.float32)
        outputs = ((self.outputs - centre) / scale).astype(np.float32)
        design = np.empty((n_features + 2, count), dtype=np.float32)
        grams = np.empty((len(row_bins), len(design), len(design)))
        counter = np.min_scalar_type(n_features)
        for gram, own in zip(grams, row_bins.astype(self.bins.dtype), strict=True):
            differs = (self.bins != own[:, None]).view(np.uint8)
            root_kernel.take(differs.sum(axis=0, dtype=counter), out=design[0], mode="clip")
            np.multiply(differs, design[0], out=design[1:-1])
            np.multiply(outputs, design[0], out=design[-1])
            gram[:] = design @ design.T
        return grams

    def fit(self, row_bins: Integers, row_outputs: Floats, seen: np.ndarray) -> Floats:
        """For each row: its weights, then its intercept and its local R²."""
        centre, scale = self.outputs.mean(), self.outputs.std() or 1.0
        grams = self.grams(row_bins, centre, scale)
        # As in lime, the row itself is a sample, with weight 1.
        itself = np.zeros(grams.shape[:2])
        itself[:, 0], itself[:, -1] = 1, (row_outputs - centre) / scale
        slopes, at_row, r2 = _ridge(grams + itself[:, :, None] * itself[:, None, :], seen)
        weights = -slopes * scale
        return np.column_stack([weights, centre + at_row * scale - weights.sum(axis=1), r2])


def _ridge(grams: Floats, seen: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """Slopes, intercepts and weighted R², from Gram matrices of (1, inputs…, output).

    A condition that no training row meets gets no slope: only the row itself would speak for it.
    """
    means = grams[:, 0, 1:] / grams[:, 0, :1]
    centred = grams[:, 1:, 1:] - grams[:, 1:, :1] * means[:, None, :]
    inputs = centred[:, :-1, :-1] * (seen[:, :, None] & seen[:, None, :])
    cross, total = centred[:, :-1, -1] * seen, centred[:, -1, -1]
    slopes = np.linalg.solve(inputs + RIDGE * np.eye(seen.shape[1]), cross[..., None])[..., 0]
    explained = (slopes * (cross + RIDGE * slopes)).sum(axis=1)
    r2 = np.divide(explained, total, out=np.ones_like(total), where=total > 0)
    return slopes, means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), r2


def lime_weights(
    predict: Predict, rows: Floats, bins: list[Bins], seed: int, samples: int = SAMPLES
) -> Attributions:
    """Each row's weights. `base` is the intercept: base + sum is the local fit at the row."""
    row_bins = np.column_stack([own.locate(rows[:, at]) for at, own in enumerate(bins)])
    frequency = np.column_stack([own.frequency_of(rows[:, at]) for at, own in enumerate(bins)])
    row_outputs, seen = predict(rows), frequency > 0
    # The row's own bins pick its samples, so the other rows and their order cannot matter.
    picks = np.array([seed_for(seed, own) % NEIGHBOURHOODS for own in row_bins.tolist()])
    blocks = []
    for pick in np.unique(picks):
        around = _Neighbourhood.draw(predict, bins, samples - 1, seed_for(seed, "lime", pick))
        members = np.flatnonzero(picks == pick)
        parts = np.array_split(members, len(members) // ROWS_AT_ONCE + 1)
        blocks += [(around, part) for part in parts]
    fits = np.empty((len(rows), len(bins) + 2))

    def fit(block: tuple[_Neighbourhood, Integers]) -> None:
        around, part = block
        fits[part] = around.fit(row_bins[part], row_outputs[part], seen[part])

    map_threads(fit, blocks)  # BLAS's own threads would lose time on matrices this small
    weights, base, details = fits[:, :-2], fits[:, -2], {"local_r2": fits[:, -1]}
    scale = shap_scale(frequency)
    return Attributions("lime", weights, base, details=details, adds_up=False, scale=scale)


def _conditions(case: Case, bins: list[Bins]) -> pd.DataFrame:
    """What each weight is about: `low < feature ≤ high` (its `quartile`), or `feature = level`."""
    layout, parts = case.model.layout, []
    for feature, own, values in zip(layout.features, bins, case.rows.T, strict=True):
        found = own.locate(values)
        is_range = ~np.isnan(values) & (not own.categorical)
        level = np.full(len(values), "", dtype=object)
        level[~is_range] = [layout.label(feature, value) for value in values[~is_range]]
        parts.append(
            {
                "row": case.row_ids,
                "feature": np.full(len(values), feature),
                "quartile": np.where(is_range, found + 1, 0),
                "low": np.where(is_range & (found > 0), own.low[found], -np.inf),
                "high": np.where(is_range & (found < len(own.high) - 2), own.high[found], np.inf),
                "level": level,
                "frequency": own.frequency_of(values),
            }
        )
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
