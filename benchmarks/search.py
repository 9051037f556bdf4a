"""`search=grid` and `search=halving` against GridSearchCV, on the EMF study's six grids.

python benchmarks/search.py [ROWS] [MODEL ...]

The study has 19,322 rows and 50 splits. To take minutes, this has fewer simulated rows and five
folds. Both sides get the same folds and all cores, and neither refits its winner.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import pandas as pd
import yaml
from hydra.utils import instantiate
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from timing import Comparison, show, timed

from fieldlens import threads
from fieldlens.core import Estimator, Fold, Integers
from fieldlens.data.simulate import emf
from fieldlens.features.layout import Layout
from fieldlens.models.knn import KnnRegressor
from fieldlens.models.model import Training, fresh
from fieldlens.models.search import Grid, Search

CONF = Path(__file__).parents[1] / "conf"
MODELS = ("knn", "xgb", "lgbm", "rf", "dt", "mlp")
SHARING = MODELS[:4]
ROWS = 1500


def k_fold(positions: Integers, count: int) -> list[Fold]:
    return [Fold(*rows) for rows in KFold(count, shuffle=True, random_state=0).split(positions)]


def simulated(rows: int) -> Training:
    spec = yaml.safe_load((CONF / "dataset/sim_emf.yaml").read_bytes())
    table = emf.simulate(0, rows)
    layout = Layout.learn(table[spec["features"]])
    target = table[spec["target"]].to_numpy()
    return Training(layout, layout.values(table), target, "none", 0, np.arange(rows), k_fold)


def grid_search_cv(estimator: Estimator, grid: Grid, training: Training) -> pd.Series:
    """The mean RMSE of each candidate, by the text of its values."""
    with threads.limited(1):
        estimator = fresh(estimator, training.seed)
    if isinstance(estimator, KnnRegressor):
        estimator = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())])
        grid = {f"knn__{name}": values for name, values in grid.items()}
    search = GridSearchCV(
        estimator,
        grid,
        scoring="neg_root_mean_squared_error",
        cv=[(fold.train, fold.test) for fold in training.inner_folds()],
        n_jobs=threads.available(),
        refit=False,
    )
    with catch_warnings(action="ignore"):
        results = search.fit(training.layout.frame(training.values), training.target).cv_results_
    names = [str([candidate[name] for name in grid]) for candidate in results["params"]]
    return pd.Series(-results["mean_test_score"], names)


def against(
    kind: str, model: str, estimator: Estimator, grid: Grid, training: Training, rmse: pd.Series
) -> Comparison:
    """Our side of a comparison. The winner is judged by the peer's scores."""
    seconds, (winner, _) = timed(partial(Search(kind=kind), estimator, grid, training))
    excess = rmse[str([winner.get_params()[name] for name in grid])] / rmse.min() - 1
    work = f"search={kind}, {model}, {len(rmse)} candidates"
    return Comparison(work, "GridSearchCV", np.nan, seconds, f"RMSE {excess:.2%} above its best")


def comparisons(rows: int = ROWS, models: Sequence[str] = MODELS) -> Iterator[Comparison]:
    training, size = simulated(rows), f"{rows:,} simulated rows, 5 folds"
    warm_up = (KnnRegressor(), {"p": [1, 1.5]}, training)  # compiles, and starts the peer's workers
    grid_search_cv(*warm_up)
    Search(kind="grid")(*warm_up)
    halvings = []
    for model in models:
        config = yaml.safe_load((CONF / f"model/{model}.yaml").read_bytes())
        task = (instantiate(config["estimator"], _convert_="all"), config["grid"], training)
        peer_seconds, rmse = timed(partial(grid_search_cv, *task))
        for kind in ("grid", "halving") if model in SHARING else ("halving",):
            ours = against(kind, model, *task, rmse)
            row = replace(ours, peer_seconds=peer_seconds, note=f"{size}; {ours.note}")
            yield row
        halvings.append(row)
    yield Comparison(
        f"search=halving, all {len(models)} grids",
        "GridSearchCV",
        sum(row.peer_seconds for row in halvings),
        sum(row.our_seconds for row in halvings),
        size,
    )


if __name__ == "__main__":
    show(comparisons(int(sys.argv[1]) if sys.argv[1:] else ROWS, sys.argv[2:] or MODELS))
