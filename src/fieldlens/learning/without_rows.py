"""A predictor in which summaries take the place of training rows, so that it can be handed over."""

from copy import copy
from dataclasses import replace

import numpy as np

from fieldlens.core import Floats
from fieldlens.features.gaps import GapFiller
from fieldlens.learning.applicability import Applicability, TrainingRange
from fieldlens.learning.predictor import Predictor

MOST_MADE_UP_ROWS = 200
LEAST_AVERAGED_ROWS = 4


def without_rows(predictor: Predictor) -> Predictor:
    """The estimator stays as it is, with any rows that it holds itself."""
    area, layout = predictor.applicability, predictor.model.layout
    if isinstance(area, Applicability):
        area = TrainingRange.of(np.vstack([area.reference, predictor.sample]), layout)
    has_no_mean = layout.categorical | layout.is_direction
    return replace(
        predictor,
        imputation=predictor.imputation and _filling_with_means(predictor.imputation),
        applicability=area,
        sample=_made_up(predictor.sample, has_no_mean),
        n_train=0,
        earlier=predictor.earlier and without_rows(predictor.earlier),
    )


def _filling_with_means(filler: GapFiller) -> GapFiller:
    imputer = copy(filler.imputer)
    imputer.n_neighbors = 1
    imputer.donors_ = np.zeros_like(imputer.donors_[:1])  # standardised, so this row is the mean
    return replace(filler, imputer=imputer)


def _made_up(sample: Floats, has_no_mean: np.ndarray) -> Floats:
    """Rows in which each feature has its usual values, and no two features belong together.

    Each value is the mean of several neighbouring ones, or for a category or a direction the
    middle one.
    """
    count = int(np.clip(len(sample) // LEAST_AVERAGED_ROWS, 1, MOST_MADE_UP_ROWS))
    runs = np.array_split(np.sort(sample, axis=0), count)
    rows = np.array([np.where(has_no_mean, run[len(run) // 2], run.mean(axis=0)) for run in runs])
    return np.random.default_rng(0).permuted(rows, axis=0)
