"""SHAP for nearest-neighbour regression."""

from fieldlens.core import Estimator, Floats
from fieldlens.explainers.method import Attributions
from fieldlens.explainers.sampled import sampled_shap
from fieldlens.models.knn import KnnRegressor
from fieldlens.models.model import Model

BACKGROUND_ROWS = 50


def covers(estimator: Estimator) -> bool:
    return isinstance(estimator, KnnRegressor)


def knn_shap(model: Model, rows: Floats, background: Floats, seed: int) -> Attributions:
    return sampled_shap(model.output, rows, background, seed)
