"""Why the two clusters of a sub-area differ.

Over the rows that a method explains, and on the scale that the model was fitted on:

    higher cluster's mean - lower cluster's mean = Σ differences in mean attribution + unexplained

What is unexplained is the model's error there, plus any difference between the base values of
the folds' models.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fieldlens.analyses.subareas.clusters import OBSERVED
from fieldlens.analyses.subareas.squares import EXPLAINED
from fieldlens.core import Table
from fieldlens.data.dataset import GROUP, LATITUDE, LONGITUDE, PLACE, TRANSMITTER
from fieldlens.data.transforms import FORWARD
from fieldlens.store.attributions import meaning, on_one_scale
from fieldlens.store.run import Run

CLUSTER = "cluster"
LOWER, HIGHER = SIDES = ("lower", "higher")


@dataclass(frozen=True)
class Contrast:
    """Compares the two clusters of a sub-area, whose rows have a `cluster` from `SIDES`."""

    run: Run

    @cached_property
    def attributions(self) -> dict[str, pd.DataFrame]:
        """Each method's attributions by row, averaged over the folds that explain the row."""
        stored = on_one_scale(self.run)
        return {method: values.groupby("row").mean() for method, values in stored.items()}

    @cached_property
    def _predictions(self) -> pd.DataFrame:
        return self.run.predictions.filter(["row", "predicted", "std"]).groupby("row").mean()

    def tables(self, area: pd.DataFrame) -> Iterator[Table]:
        yield Table("subareas", _extent(area))
        yield Table("subarea_rows", area[[CLUSTER, EXPLAINED]].reset_index())
        yield Table("subarea_profiles", self._profile(area))
        for method, attributions in self.attributions.items():
            rows = area[area.index.isin(attributions.index)]
            if rows[CLUSTER].nunique() < len(SIDES):
                continue
            parts = _compare(attributions.loc[rows.index], rows[CLUSTER])
            contributions = parts.rename_axis("feature").reset_index()
            yield Table("subarea_contributions", contributions.assign(method=method))
            if meaning(self.run, method).output == "mean":
                balance = self._balance(rows, parts["difference"])
                yield Table("subarea_differences", balance.assign(method=method))

    def _profile(self, area: pd.DataFrame) -> pd.DataFrame:
        """Means are over the explained rows, so that they agree with the contributions."""
        rows = area[area[EXPLAINED]]
        sides = rows[CLUSTER]
        features = self.run.rows.loc[rows.index, self.run.features]
        numeric = features.select_dtypes("number")
        categorical = features.drop(columns=numeric.columns).astype(str)
        columns = [
            area.groupby(CLUSTER)[EXPLAINED].agg(rows="size", explained_rows="sum"),
            rows[[OBSERVED]].join(self._predictions).groupby(sides).mean(),
            numeric.groupby(sides).mean().add_prefix("mean "),
            *(
                categorical[name].groupby(sides).agg(_usual).rename(f"usual {name}")
                for name in categorical
            ),
        ]
        return pd.concat(columns, axis=1).reindex(pd.Index(SIDES, name=CLUSTER)).reset_index()

    def _balance(self, rows: pd.DataFrame, differences: pd.Series) -> pd.DataFrame:
        target = FORWARD[self.run.settings.dataset.transform](rows[OBSERVED].to_numpy())
        observed = _compare(pd.DataFrame(target, rows.index), rows[CLUSTER])["difference"].item()
        balance = {
            OBSERVED: observed,
            "explained": differences.sum(),
            "unexplained": observed - differences.sum(),
            "feature": differences.idxmax() if differences.max() > 0 else None,
            "feature_part": max(differences.max(), 0.0),
        }
        return pd.DataFrame([balance])


def _compare(values: pd.DataFrame, sides: pd.Series) -> pd.DataFrame:
    """For each column of `values`, its mean in each cluster and the difference."""
    means = values.groupby(sides).mean().T[list(SIDES)].rename_axis(columns=None)
    return means.assign(difference=means[HIGHER] - means[LOWER])


def _usual(levels: pd.Series) -> str:
    return levels.mode(dropna=False).iloc[0]


def _extent(area: pd.DataFrame) -> pd.DataFrame:
    x, y = (LONGITUDE, LATITUDE) if LONGITUDE in area else PLACE
    extent = {
        TRANSMITTER: area[TRANSMITTER].iloc[0],
        GROUP: area[GROUP].iloc[0],
        "west": area[x].min(),
        "south": area[y].min(),
        "east": area[x].max(),
        "north": area[y].max(),
    }
    return pd.DataFrame([extent])
