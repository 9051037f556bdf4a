"""Any splitter with scikit-learn's interface, as a split."""

import inspect
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from fieldlens.core import Fold
from fieldlens.data.dataset import EASTING, GROUP, PLACE, TIME
from fieldlens.errors import TooFewRowsError, UserError
from fieldlens.splits.split import TARGET, Design, Split, leaders, not_overlapping


@dataclass(frozen=True, kw_only=True)
class ScikitSplit(Split):
    """The splitter sees the rows in the order of time, with easting and northing as X if known."""

    kind = "scikit_learn"

    splitter: str  # the import path of its class
    parameters: dict[str, Any] = field(default_factory=dict)
    # Found by `pinned`, from the folds that it makes.
    found_design: Design = "blocks"
    holds_out_groups: bool = False

    @property
    def design(self) -> Design:  # type: ignore[override]
        return self.found_design

    @property
    def pools_groups(self) -> bool:  # type: ignore[override]
        return self.holds_out_groups

    @property
    def is_random(self) -> bool:
        shuffles = self.design == "repeats" or self.parameters.get("shuffle", False)
        return shuffles and not self.holds_out_groups

    def pinned(self, rows: pd.DataFrame) -> "ScikitSplit":
        folds, groups = self(rows, 0), pd.factorize(rows[GROUP])[0]
        tested = np.concatenate([fold.test for fold in folds])
        is_partition = len(folds) > 1 and len(np.unique(tested)) == len(tested)
        design: Design = "blocks" if is_partition else "repeats"
        if TIME in rows:
            time = rows[TIME].to_numpy()
            if all(time[fold.train].max() <= time[fold.test].min() for fold in folds):
                design = "time"
        apart = not any(np.isin(groups[fold.test], groups[fold.train]).any() for fold in folds)
        return replace(self, found_design=design, holds_out_groups=apart)

    def __call__(self, rows: pd.DataFrame, seed: int) -> list[Fold]:
        return self._folds(rows, seed, self.parameters)

    def inner(self, rows: pd.DataFrame, count: int, seed: int) -> list[Fold]:
        parameters = dict(self.parameters)
        if "n_splits" in inspect.signature(resolve_name(self.splitter)).parameters:
            most = rows[GROUP].nunique() if self.holds_out_groups else len(rows)
            parameters["n_splits"] = min(count, most)
        return not_overlapping(self._folds(rows, seed, parameters))[-count:]

    def _folds(self, rows: pd.DataFrame, seed: int, parameters: dict[str, Any]) -> list[Fold]:
        signature = inspect.signature(resolve_name(self.splitter)).parameters
        by_default = signature["shuffle"].default if "shuffle" in signature else True
        shuffles = parameters.get("shuffle", by_default)
        if "random_state" in signature and shuffles and parameters.get("random_state") is None:
            parameters = parameters | {"random_state": seed}
        order = np.argsort(np.asarray(rows.get(TIME, range(len(rows)))), kind="stable")
        rows = rows.iloc[order]
        X = rows[PLACE].to_numpy() if EASTING in rows else order[:, None]
        try:
            splitter = resolve_name(self.splitter)(**parameters)
            groups = {"groups": _groups(rows)} if _takes_groups(splitter) else {}
            parts = list(splitter.split(X, rows[TARGET].to_numpy(), **groups))
        except TypeError as error:
            raise UserError(f"split: {self.splitter} cannot be used: {error}") from None
        except ValueError as error:
            raise TooFewRowsError(
                f"split: {self.splitter} cannot split these rows: {error}"
            ) from None
        return [Fold(np.sort(order[train]), np.sort(order[test])) for train, test in parts]

    def in_words(self, rows: pd.DataFrame, folds: list[Fold]) -> str:
        keys = ", ".join(f"{key}={value}" for key, value in self.parameters.items())
        return f"{self.splitter.rpartition('.')[2]}({keys}) makes {len(folds)} folds."


def _takes_groups(splitter: Any) -> bool:
    """All of scikit-learn's splitters have the argument, but warn if they have no use for it."""
    if type(splitter).split.__module__.startswith("sklearn."):
        return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
    return "groups" in inspect.signature(splitter.split).parameters


def _groups(rows: pd.DataFrame) -> np.ndarray | None:
    """The data's groups; without any, its sets of replicates."""
    if rows[GROUP].nunique() > 1:
        return rows[GROUP].to_numpy(dtype=object)
    samples = leaders(rows)
    return samples if len(np.unique(samples)) < len(rows) else None
