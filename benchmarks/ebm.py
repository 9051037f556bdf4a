"""`model=ebm` against the library's default settings, on one route of the Covenant drive test."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingRegressor
from pyproj import Geod
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from timing import Comparison, data_folder, show, timed

from fieldlens.models.ebm import EBM

TRANSMITTER = (3.162861, 6.67503)


def route() -> tuple[pd.DataFrame, pd.Series]:
    """The paper's five features and the path loss, on route X."""
    rows = pd.read_excel(data_folder() / "covenant" / "mmc2.xlsx", engine="calamine")
    mast = np.tile(TRANSMITTER, (len(rows), 1)).T
    rows["angle"], _, _ = Geod(ellps="WGS84").inv(
        *mast, rows.pop("Longitude"), rows.pop("Latitude")
    )
    target = rows.pop("Path Loss (dB)")
    return rows, target


def comparisons() -> Iterator[Comparison]:
    X, X_test, y, y_test = train_test_split(*route(), test_size=0.2, random_state=0)
    models = ExplainableBoostingRegressor(n_jobs=1, random_state=0), EBM(n_jobs=1, random_state=0)
    seconds = [timed(lambda model=model: model.fit(X, y))[0] for model in models]
    theirs, ours = (root_mean_squared_error(y_test, model.predict(X_test)) for model in models)
    note = f"one thread each; test RMSE {ours:.2f} dB against {theirs:.2f}"
    yield Comparison(
        f"EBM fit, Covenant route X, {len(X)} rows", "library defaults", *seconds, note
    )


if __name__ == "__main__":
    show(comparisons())
