"""SHAP and its interaction values as a run uses them, and how many rows that takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from fieldlens.core import Estimator, Floats, Table, sample_rows
from fieldlens.errors import Check, UserError
from fieldlens.explainers.importance import most_rows, shares, until_settled
from fieldlens.explainers.method import Attributions, Case, Method, Result
from fieldlens.explainers.shap import (
    attribute,
    bumps,
    checked_interactions,
    checked_shap,
    knn,
    linear,
    sampled,
)
from fieldlens.explainers.shap.columns import NotCoveredError
from fieldlens.explainers.shap.reference import Reference
from fieldlens.explainers.shap.trees import explain as trees
from fieldlens.learning.abilities import final_step, has_summands, has_tree_outputs, members_of
from fieldlens.learning.model import Model, Training

# Default numbers of rows, so that a group takes seconds. More follow until the shares settle.
MOST_ROWS, FEWEST_TREE_ROWS, SAMPLED_ROWS, KNN_ROWS = 20_000, 200, 100, 50
SUM_ROWS = 2000
KNN_FEATURES = 20
TREE_STEPS = 10**10
MOST_INTERACTION_ROWS, INTERACTION_COST = 2000, 4
SELECTION_FITS = 5  # each fold ranks anew, and the report shows the mean of about this many


def _outputs(estimator: Estimator) -> list[str]:
    final = final_step(estimator)
    return list(final.tree_outputs()) if has_tree_outputs(final) else ["mean"]


def _is_quick(estimator: Estimator) -> bool:
    """Whether an exact method covers it, and all that it is made of."""
    if hasattr(estimator, "summands"):
        return all(map(_is_quick, members_of(estimator)))
    return any(method.covers(estimator) for method in (trees, linear, bumps))


def _tree_rows(estimator: Estimator, n_features: int, cost: int, most: int) -> int:
    affordable = TREE_STEPS // (cost * trees.steps_per_row(estimator, n_features))
    return max(FEWEST_TREE_ROWS, min(affordable, most))


@dataclass(frozen=True, kw_only=True)
class Shap(Method):
    title, settles = "SHAP", True
    for_methods = (
        "Held-out predictions were attributed to the features by SHAP values [@lundberg2017]."
    )

    # Training rows to draw as the background. Setting it makes tree values interventional.
    background: PositiveInt | None = None
    budget: PositiveInt = sampled.BUDGET  # predictions for each row, where values are sampled

    def default_rows(self, estimator: Estimator, n_features: int) -> int:
        if trees.covers(estimator):
            return _tree_rows(estimator, n_features, 3 if self.background else 1, MOST_ROWS)
        if has_summands(estimator) or bumps.covers(estimator):
            return SUM_ROWS if _is_quick(estimator) else SAMPLED_ROWS
        if linear.covers(estimator):
            return MOST_ROWS
        if knn.covers(estimator):  # a row's cost grows with the square of its features
            return round(KNN_ROWS * min(max((KNN_FEATURES / n_features) ** 2, 0.2), 1))
        return SAMPLED_ROWS

    def __call__(self, case: Case) -> list[Result]:
        background = (
            sample_rows(case.train, self.background, case.seed) if self.background else None
        )
        reference = Reference(case.train, case.seed, background, budget=self.budget)
        checks: dict[str, Check] = {}

        def explain(output: str, rows: Floats) -> Attributions:
            found, doubts = checked_shap(case.model, output, rows, reference)
            checks.update({doubt.message: doubt for doubt in doubts})
            return found

        first, *others = _outputs(case.model.estimator)
        found = until_settled(partial(explain, first), case)
        rest = [explain(output, case.rows[: len(found.values)]) for output in others]
        return [found, *rest, *checks.values()]

    def against(self, case: Case, background: Floats) -> Floats:
        return attribute(case.model, case.rows, Reference(case.train, case.seed, background)).values


@dataclass(frozen=True, kw_only=True)
class ShapInteractions(Method):
    for_methods = "Pairs of features were examined by SHAP interaction values [@lundberg2020]."

    pairs: PositiveInt = 10  # the strongest pairs, whose value in each row is kept

    def validate(self, estimator: Estimator, features: Sequence[str]) -> None:
        if not trees.covers(estimator):
            raise UserError(
                "shap_interactions needs a model that is a sum of trees, and this "
                f"{type(final_step(estimator)).__name__} is not. Use model=xgb, lgbm, rf, dt or "
                "ngboost, or explainer=shap."
            )

    def default_rows(self, estimator: Estimator, n_features: int) -> int:
        return _tree_rows(estimator, n_features, INTERACTION_COST, MOST_INTERACTION_ROWS)

    def __call__(self, case: Case) -> list[Result]:
        try:
            tables = [self._tables(case, output) for output in _outputs(case.model.estimator)]
        except NotCoveredError as reason:
            return [Check("no_interactions", f"This model has no interaction values: {reason}.")]
        means, by_row = (pd.concat(part, ignore_index=True) for part in zip(*tables, strict=True))
        return [Table("interactions", means), Table("interaction_rows", by_row)]

    def _tables(self, case: Case, output: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        values, _ = checked_interactions(case.model, output, case.rows)
        names = np.array(case.model.layout.features, dtype=object)
        feature, other = np.indices(values.shape[1:]).reshape(2, -1)
        sizes = np.abs(values).mean(axis=0).ravel()
        means = pd.DataFrame(
            {"output": output, "feature": names[feature], "other": names[other], "mean_abs": sizes}
        )
        strongest = means[feature < other].nlargest(self.pairs, "mean_abs")
        by_row = strongest.drop(columns="mean_abs").merge(
            pd.DataFrame({"row": case.row_ids}), how="cross"
        )
        by_row["value"] = values.reshape(len(values), -1)[:, strongest.index].ravel(order="F")
        return means, by_row[["row", "output", "feature", "other", "value"]]


def training_shares(model: Model, training: Training, rows: int | None) -> Floats:
    """The shares that select features: on this many training rows, or until they settle."""
    values, seed = training.values, training.seed
    least = rows or Shap().default_rows(model.estimator, values.shape[1])
    order = np.random.default_rng(seed).permutation(len(values))
    offered = order[: rows or max(least, most_rows(least) // SELECTION_FITS)]
    case = Case(
        model,
        values,
        values[offered],
        training.target[offered],
        offered,
        seed,
        least,
        SELECTION_FITS,
    )
    found = until_settled(partial(attribute, model, reference=Reference(values, seed)), case)
    return shares(np.abs(found.values).mean(axis=0))
