"""The columns that a pipeline's last step sees, and the feature that each one comes from.

An exact method for the last step explains the whole pipeline if no earlier step mixes features.
"""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.utils import _safe_indexing  # public, despite its name

from fieldlens.core import Estimator, Floats, Integers
from fieldlens.learning.abilities import leading_steps, steps_of
from fieldlens.learning.model import Model
from fieldlens.models.linear import RangeLimiter

ONE_TO_ONE = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
    preprocessing.TargetEncoder,
    RangeLimiter,
    SimpleImputer,
)


class NotCoveredError(Exception):
    """An exact method does not apply to this model. The message says why."""


def keeps_features_apart(estimator: Estimator) -> bool:
    """Whether each column before the last step depends on one feature. It need not be fitted."""
    return all(map(_keeps_apart, leading_steps(estimator)))


def column_owners(model: Model) -> Integers:
    """For each column of `model.last_inputs`, the position of its feature."""
    return reduce(_owners_after, leading_steps(model.estimator), model.layout.owners)


def as_numbers(inputs: Any, absent: float = 0.0) -> Floats:
    """A dense matrix, with `absent` in the cells that a sparse one leaves out."""
    if sparse.issparse(inputs):
        cells, dense = inputs.tocoo(), np.full(inputs.shape, absent)
        dense[cells.row, cells.col] = cells.data
        return dense
    frame = pd.DataFrame(inputs, copy=False).infer_objects()
    if not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        raise NotCoveredError("it takes categories as they are")
    return frame.to_numpy(dtype=float, na_value=np.nan)


def _keeps_apart(step: Any) -> bool:
    if isinstance(step, ColumnTransformer):
        parts = [*(part for _, part, _ in step.transformers), step.remainder]
        return all(_keeps_apart(inner) for part in parts for inner in steps_of(part))
    if isinstance(step, preprocessing.FunctionTransformer):
        return step.func is None or isinstance(step.func, np.ufunc)
    known = (*ONE_TO_ONE, preprocessing.OneHotEncoder, SelectorMixin)
    return isinstance(step, known) and not getattr(step, "add_indicator", False)


def _owners_after(owners: Integers, step: Any) -> Integers:
    if isinstance(step, ColumnTransformer):
        named = pd.DataFrame([owners], columns=getattr(step, "feature_names_in_", None))
        parts = [
            reduce(_owners_after, steps_of(inner), np.ravel(_safe_indexing(named, columns, axis=1)))
            for name, inner, columns in step.transformers_
            if step.output_indices_[name].stop
        ]
        return np.concatenate(parts)
    if isinstance(step, preprocessing.FunctionTransformer):
        return owners
    if isinstance(step, SelectorMixin):
        return owners[step.get_support()]
    if isinstance(step, preprocessing.OneHotEncoder):
        dropped = [None] * len(owners) if step.drop_idx_ is None else step.drop_idx_
        levels = zip(step.categories_, dropped, strict=True)
        owners = np.repeat(owners, [len(own) - (drop is not None) for own, drop in levels])
    if len(step.get_feature_names_out()) != len(owners):
        raise NotCoveredError(f"its {type(step).__name__} drops or merges columns")
    return owners


def per_feature(per_column: Floats, owners: Integers, features: int) -> Floats:
    """Sum the last axis over each feature's columns."""
    return per_column @ np.eye(features)[owners]
