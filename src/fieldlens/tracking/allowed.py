"""What W&B may get of a run. Whatever is not listed here stays on the user's machine."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from fieldlens.data.dataset import GROUP
from fieldlens.explainers.method import METHODS
from fieldlens.store.manifest import ListedFigure
from fieldlens.store.run import Run
from fieldlens.tables.axes import axis_of

# Keys that hold options, counts or the names of columns: never a path, cell, date or place.
CONFIG_KEYS = {
    "dataset": "name simulator target features exclude other_targets categorical units time "
    "calendar coordinates weather group per_group lagged aggregate transform censored circular "
    "resample bounds known",
    "features": "kind impute neighbors columns lags windows tolerance products epoch cell "
    "frequency tx_height rx_height tx_power tx_features",
    "split": "kind test_fraction gap repeats folds size buffer max_share",
    "model": "standardize",
    "explainer": "methods optional rows folds",
    "selection": "kind share rows curve",
    "search": "kind folds factor",
    "intervals": "kind level folds",
}
# Parameters of models, explainers and simulators. Their numbers are sent, under any name.
PARAMETERS = {
    "dataset": "simulation",
    "model": "estimator grid",
    "explainer": " ".join(METHODS),
}
# The parameters whose text picks an option. Any other text could be a path or a cell.
OPTIONS = re.compile(
    r"(\w+__)?(_target_|activation|booster|boosting_type|criterion|grow_policy|kernel"
    r"|learning_rate|loss|max_features|metric|objective|solver|strategy|tree_method|weights"
    r"|environment|scenario|quantity)"
)
OPTION = re.compile(r"[\w:]+")
ERROR = "The job failed. Its run folder's error.log gives the cause."
SAME_ORDER = 0.98  # a rank correlation from which a feature stands for a time or a coordinate
ORDER_ROWS = 2000
_WITHHELD = object()


@dataclass(frozen=True)
class SharedRun(Run):
    """A run whose config and `run.json` have lost what W&B may not get."""

    @cached_property
    def config(self) -> dict[str, Any]:
        return allowed_config(Run(self.path).config)

    @cached_property
    def info(self) -> dict[str, Any]:
        info = Run(self.path).info
        return info | {"error": info["error"] and ERROR, "overrides": []}


def allowed_config(config: Mapping[str, Any]) -> dict[str, Any]:
    allowed: dict[str, Any] = {
        key: config[key] for key in ("seed", "horizon", "threshold") if key in config
    }
    for section, keys in CONFIG_KEYS.items():
        if isinstance(node := config.get(section), Mapping):  # a refused job's may be anything
            given = [key for key in PARAMETERS.get(section, "").split() if key in node]
            allowed[section] = {key: node[key] for key in keys.split() if key in node}
            allowed[section] |= _parameters({key: node[key] for key in given}, section)
    return allowed


def _parameters(value: Any, name: str) -> Any:
    """Numbers, and the words that pick options, however deeply estimators are nested."""
    if isinstance(value, Mapping):
        # A key that is not a Python name is the user's text, such as a category.
        named = {key: _parameters(value[key], key) for key in value if str(key).isidentifier()}
        return {key: item for key, item in named.items() if item is not _WITHHELD}
    if isinstance(value, list):
        items = [_parameters(item, name) for item in value]
        return _WITHHELD if any(item is _WITHHELD for item in items) else items
    if isinstance(value, str) and OPTIONS.fullmatch(name):
        return value if name == "_target_" or OPTION.fullmatch(value) else _WITHHELD
    return value if value is None or isinstance(value, int | float) else _WITHHELD


def allowed_figures(run: Run) -> list[ListedFigure]:
    """The figures that draw the values of measured numbers alone: no time, place or text."""
    known = [each for each in run.manifest.figures if each.columns is not None]
    if not known or _groups_are_times_or_places(run):  # many figures name the groups
        return []
    drawn = {name for figure in known for name in figure.columns or ()}
    numbers = run.rows[run.rows.columns.intersection(list(drawn))].select_dtypes("number")
    private = {*_times_and_places(run), *run.context, run.context.index.name} - {run.target}
    private |= {name for name, source in run.manifest.data.sources.items() if source in private}
    private |= _in_the_order_of(run.context, numbers.drop(columns=run.target, errors="ignore"))
    allowed = set(numbers) - private
    return [figure for figure in known if allowed.issuperset(figure.columns or ())]


def _times_and_places(run: Run) -> set[str]:
    """The source's columns that hold them, whether or not the run used them as such."""
    columns = _source_columns(run)
    is_time = columns["type"].isin(["date", "time of day"])
    found = set(columns["name"][is_time | columns["role"].str.contains("time|coordinate")])
    axes = {name: axis for name in columns["name"] if (axis := axis_of(name))}
    # A name as short as E or x counts only beside its other half.
    halves = {replace(axis, is_north=not axis.is_north) for axis in axes.values()}
    return found | {name for name, axis in axes.items() if axis.frame != "any" or axis in halves}


def _source_columns(run: Run) -> pd.DataFrame:
    return run.read("tables/columns.parquet", pd.read_parquet)


def _in_the_order_of(context: pd.DataFrame, features: pd.DataFrame) -> set[str]:
    """Features that repeat a time or a coordinate under another name, such as elapsed seconds."""
    context = context.select_dtypes(["number", "datetime"]).iloc[:: len(context) // ORDER_ROWS + 1]
    ranks = features.loc[context.index].rank()
    both = pd.concat([ranks, context.rank()], axis=1, ignore_index=True).corr().to_numpy()
    is_alike = abs(both[: ranks.shape[1], ranks.shape[1] :]) >= SAME_ORDER
    return set(ranks.columns[is_alike.any(axis=1)])


def _groups_are_times_or_places(run: Run) -> bool:
    """As with a group for each day, whose name is its date."""
    columns = _source_columns(run)
    return bool(_times_and_places(run) & set(columns["name"][columns["role"].str.contains(GROUP)]))


def with_allowed_groups(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """The table, with numbers for groups whose names are times or places."""
    if not _groups_are_times_or_places(run):
        return table
    names = pd.Index(run.context[GROUP].unique())
    return table.assign(group=names.get_indexer(table[GROUP]) + 1)
