"""Tree SHAP against shap, shapiq and woodelf-explainer, on one Beijing station.

Both sides start from the fitted model. Ours also checks its values against `predict`. The deep
ensembles have few trees so that the peers finish: every side's time is proportional to the trees.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import shap
import shapiq
from lightgbm import LGBMRegressor
from ngboost import NGBRegressor
from sklearn.ensemble import RandomForestRegressor
from timing import Comparison, data_folder, show, timed
from woodelf import WoodelfExplainer
from xgboost import XGBRegressor

from fieldlens.explainers.api import explain

STATION_ROWS, ROWS, BACKGROUND_ROWS = 28_000, 2000, 500
AGREEMENT = 1e-5  # of the largest prediction
TRIAL_ROWS = (2, 60)


@dataclass(frozen=True)
class Work:
    name: str
    model: Any
    rows: pd.DataFrame
    pairs: bool = False
    background: pd.DataFrame | None = None


Explain = Callable[[pd.DataFrame], Any]


def by_shap(work: Work) -> Explain:
    # Without the masker, shap would keep 100 of the background rows.
    masker = work.background
    if masker is not None:
        masker = shap.maskers.Independent(masker, max_samples=len(masker))
    output = 0 if isinstance(work.model, NGBRegressor) else "raw"
    explainer = shap.TreeExplainer(work.model, masker, model_output=output)
    return explainer.shap_interaction_values if work.pairs else explainer.shap_values


def by_shapiq(work: Work) -> Explain:
    options = {"index": "SII", "max_order": 2} if work.pairs else {"index": "SV", "max_order": 1}
    if work.background is not None:
        # Left to choose, it hands this work to woodelf, which is timed on its own.
        reference = work.background.to_numpy()
        options |= {"mode": "interventional", "reference_dataset": reference, "backend": "shapiq"}
    explainer = shapiq.TreeExplainer(work.model, **options)
    return lambda rows: explainer.explain_X(rows.to_numpy())


def by_woodelf(work: Work) -> Explain:
    explainer = WoodelfExplainer(work.model, work.background)
    method = explainer.shap_interaction_values if work.pairs else explainer.shap_values
    return lambda rows: method(rows, verbose=False)


PEERS = {"woodelf": by_woodelf, "shapiq": by_shapiq, "shap": by_shap}


def could_beat(seconds: float, peer: str, work: Work) -> bool:
    """A trial on a few rows spares a peer that goes row by row a full run that it would lose."""
    if peer == "woodelf" or seconds == np.inf:
        return True
    set_up, run = timed(lambda: PEERS[peer](work))
    set_up += timed(lambda: run(work.rows[:1]))[0]  # some of it is put off until first use
    for count, margin in zip(TRIAL_ROWS, (30, 2), strict=True):
        trial, _ = timed(lambda count=count: run(work.rows[:count]))
        if set_up + trial / count * len(work.rows) > margin * seconds:
            return False
    return True


def fastest(work: Work, peers: list[str]) -> tuple[float, str, Any, list[str]]:
    """The best time, its peer and its answer, and the peers that cannot do the work."""
    best, unable = (np.inf, "", None), []
    for peer in peers:
        try:
            if could_beat(best[0], peer, work):
                seconds, answer = timed(lambda peer=peer: PEERS[peer](work)(work.rows))
                best = min(best, (seconds, peer, answer))
        except Exception:  # each refuses some model, and in its own way
            unable.append(peer)
    return *best, unable


def difference(ours: np.ndarray, theirs: Any) -> float:
    if not isinstance(theirs, np.ndarray):  # shapiq's, whose interactions are not halved
        theirs = np.array([row.get_n_order_values(ours.ndim - 1) for row in theirs])
        if ours.ndim == 3:
            ours, theirs = np.triu(ours, 1), np.triu(theirs, 1) / 2
    return float(np.abs(ours - theirs).max())


def compare(work: Work, peers: list[str]) -> Comparison:
    method = "shap_interactions" if work.pairs else "shap"
    explain(work.model, work.rows[:2], method, work.background)
    seconds, ours = timed(lambda: explain(work.model, work.rows, method, work.background))
    with warnings.catch_warnings(action="ignore"):
        peer_seconds, peer, theirs, unable = fastest(work, peers)
    error = difference(ours.values, theirs) / np.abs(work.model.predict(work.rows)).max()
    if not error <= AGREEMENT:
        raise SystemExit(f"{work.name}: we differ from {peer} by {error:.1e} of the scale.")
    note = "; ".join([f"differs by {error:.0e}", *(f"{name} cannot run it" for name in unable)])
    return Comparison(f"{work.name}, {len(work.rows):,} rows", peer, peer_seconds, seconds, note)


def station() -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(min(data_folder().glob("beijing/**/PRSA_*.csv")))
    table = table.drop(columns=["No", "station"]).dropna().sample(STATION_ROWS, random_state=0)
    target = table.pop("PM2.5")
    # Sixty-fourths and their midpoints are exact in float32. Otherwise shapiq, which does not
    # round rows, and shap, which rounds thresholds, send some rows down a forest's wrong branch.
    return (pd.get_dummies(table).astype(float) * 64).round() / 64, target


def comparisons() -> Iterator[Comparison]:
    table, target = station()
    rows, background = table[:ROWS], table[-BACKGROUND_ROWS:]

    def fitted(name: str, model: Any, training_rows: int = STATION_ROWS) -> Work:
        return Work(name, model.fit(table[:training_rows], target[:training_rows]), rows)

    xgboost = fitted("XGBoost", XGBRegressor())
    lightgbm = fitted("LightGBM", LGBMRegressor(verbose=-1))
    deep = fitted("XGBoost, 8 trees of depth 20", XGBRegressor(n_estimators=8, max_depth=20), 7000)
    forest = fitted("a forest, 3 unbounded trees", RandomForestRegressor(3, random_state=0), 7000)
    ngboost = fitted("NGBoost", NGBRegressor(verbose=False, random_state=0), ROWS)

    yield compare(replace(xgboost, name="Tree SHAP, XGBoost", rows=table), ["shap"])
    for work in lightgbm, forest, ngboost, deep:
        yield compare(replace(work, name=f"Tree SHAP, {work.name}"), list(PEERS))
    for work in xgboost, ngboost:
        yield compare(replace(work, name=f"Interactions, {work.name}", pairs=True), list(PEERS))
    for work in xgboost, lightgbm, forest:
        name = f"Interventional SHAP, {BACKGROUND_ROWS} background rows, {work.name}"
        yield compare(replace(work, name=name, background=background), list(PEERS))


if __name__ == "__main__":
    show(comparisons())
