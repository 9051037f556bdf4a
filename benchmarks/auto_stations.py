"""`model=auto` beside XGBoost at each of Beijing's twelve stations, of which auto.py takes one."""

import numpy as np
import pandas as pd
from auto import scored
from auto_tasks import pieces, planned

from fieldlens import threads


def rmse_by_station(model: str) -> pd.Series:
    plan = planned("dataset=beijing", f"model={model}")
    found = {piece.rows.group: scored(piece, plan.settings) for piece in pieces(plan, 1, 10**9)}
    return pd.Series({name: np.sqrt(one["squares"] / one["rows"]) for name, one in found.items()})


if __name__ == "__main__":
    with threads.limited(1):
        rmse = pd.DataFrame({model: rmse_by_station(model) for model in ("auto", "xgb")})
    ratios = rmse["auto"] / rmse["xgb"]
    print(rmse.assign(ratio=ratios).to_string(float_format="{:.4g}".format))
    print(f"auto / xgb: RMSE {np.exp(np.log(ratios).mean()):.3f} in geometric mean")
