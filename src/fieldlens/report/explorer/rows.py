"""The rows that the explorer holds, as arrays whose names hold none of the user's text."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fieldlens.data.dataset import EASTING, PLACE, TIME, local_times
from fieldlens.report.figures.explained import comparable_attributions, fitted_scale, title
from fieldlens.report.style import label
from fieldlens.store.attributions import meaning
from fieldlens.store.run import Run

MOST_ROWS, MOST_CELLS = 20_000, 1_800_000  # these keep the page quick, and under 15 MB
MOST_FEATURES = 40  # the least important of more are summed
OTHERS = "all other features"
_PREDICTIONS = ("observed", "predicted", "baseline", "lower", "upper")


@dataclass(frozen=True)
class PageRows:
    """`columns` has `f<i>` for feature i, and `a<m>_<i>` and `base<m>` for method m."""

    columns: dict[str, np.ndarray]
    facts: dict[str, Any]  # the names behind the numbers, for the page's script
    n_held_out: int

    @classmethod
    def of(cls, run: Run) -> Self:
        found = comparable_attributions(run)
        methods = {name: found[name] for name in sorted(found, key=lambda name: -len(found[name]))}
        features = _features(run, methods)
        held_out = _one_line_for_each_row(run.predictions, methods)
        width = len(features) * (1 + len(methods)) + 15
        lines = held_out.head(min(MOST_ROWS, MOST_CELLS // width)).sort_values("row")
        rows, context = run.rows.loc[lines["row"]], run.context.loc[lines["row"]]
        codes, groups = pd.factorize(lines["group"], sort=True)
        columns = {name: lines[name] for name in _PREDICTIONS if name in lines}
        columns |= {"row": lines["row"], "group": codes}
        if TIME in context:
            columns["time"] = (local_times(context) - pd.Timestamp(0)) / pd.Timedelta("1ms")
        if EASTING in context and len(context[PLACE].drop_duplicates()) > 1:
            corner = context[PLACE].min()
            columns |= {name: context[name] - corner[name] for name in PLACE}
        levels: list[list[str] | None] = []
        for number, name in enumerate(features):
            values, names = _as_numbers(rows[name])
            columns[f"f{number}"] = values
            levels.append(names)
        keys = pd.MultiIndex.from_frame(lines[["row", "group", "fold"]])
        for number, (method, values) in enumerate(methods.items()):
            columns |= _attributions(values.reindex(keys), features, number)
            columns[f"base{number}"] = run.attribution_details[method]["base"].reindex(keys)
        has_others = any(values.shape[1] > len(features) for values in methods.values())
        facts = {
            "target": label(run, run.target),
            "scale": fitted_scale(run),
            "groups": list(groups),
            "features": [label(run, name) for name in features],
            "others": OTHERS if has_others else None,
            "levels": levels,
            "methods": [
                {"name": title(method), "adds_up": meaning(run, method).adds_up}
                for method in methods
            ],
        }
        arrays = {name: _compact(name, values) for name, values in columns.items()}
        return cls(arrays, facts, len(held_out))

    def __len__(self) -> int:
        return len(self.columns["row"])


def _features(run: Run, methods: dict[str, pd.DataFrame]) -> list[str]:
    """The most important first."""
    first = next(iter(methods.values()), None)
    names = run.features if first is None else first.abs().mean().sort_values(ascending=False).index
    return list(names[:MOST_FEATURES])


def _one_line_for_each_row(
    predictions: pd.DataFrame, methods: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """In random order, each row from the fold in which most methods explain it.

    The first lines are a fair sample, so that scores on them stand for all rows.
    """
    keys = pd.MultiIndex.from_frame(predictions[["row", "group", "fold"]])
    explained = sum((keys.isin(values.index) for values in methods.values()), np.zeros(len(keys)))
    best = predictions.iloc[np.argsort(-explained, stable=True)].drop_duplicates("row")
    return best.sample(frac=1, random_state=0)


def _as_numbers(values: pd.Series) -> tuple[Any, list[str] | None]:
    """A number as it is, and a category as its position among the levels."""
    if values.dtype.kind == "f":
        return values, None
    codes, levels = pd.factorize(values, sort=True)
    return np.where(codes < 0, np.nan, codes), list(map(str, levels))


def _attributions(values: pd.DataFrame, features: list[str], method: int) -> dict[str, pd.Series]:
    kept = [values[name] for name in features]
    if values.shape[1] > len(features):
        kept.append(values.drop(columns=features).sum(axis=1, min_count=1))
    return {f"a{method}_{number}": column for number, column in enumerate(kept)}


def _compact(name: str, values: Any) -> np.ndarray:
    """Single precision, where it keeps the differences between rows."""
    exact = np.asarray(values, dtype=float)
    finite = exact[np.isfinite(exact)]
    is_coarse = not len(finite) or np.ptp(finite) > 1e-3 * np.abs(finite).max()
    return exact.astype(np.float32) if is_coarse and name not in ("time", "row") else exact
