"""What a run found: its scores, predictions, attributions and tables."""

from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from fieldlens.errors import UserError, suggestion
from fieldlens.store.folder import Folder, read_json
from fieldlens.store.table_names import CONCLUSIONS, TABLES, table_file
from fieldlens.tables.write import restored

KEYS = ["row", "group", "fold"]
_TEXT_COLUMNS = {"group": str, "feature": str, "method": str}


class Results(Folder):
    @cached_property
    def metrics(self) -> dict[str, float | None]:
        return self.read("metrics.json", read_json)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each group and fold."""
        return self._csv("scores.csv")

    @cached_property
    def group_scores(self) -> pd.DataFrame:
        """The scores whose mean is the headline, indexed by group."""
        return self.read("tables/group_scores.parquet", pd.read_parquet).set_index("group")

    @cached_property
    def importance(self) -> pd.DataFrame:
        return self._csv("importance.csv")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Held-out predictions. Under repeated splits a row can occur in several folds."""
        return self.read("predictions.parquet", pd.read_parquet)

    @cached_property
    def _attribution_files(self) -> dict[str, pd.DataFrame]:
        names = [name for name in self.files if name.startswith("attributions/")]
        return {
            Path(name).stem: self.read(name, pd.read_parquet).set_index(KEYS)
            for name in sorted(names)
        }

    @cached_property
    def attributions(self) -> dict[str, pd.DataFrame]:
        """For each method, a column for each feature, indexed by (`row`, `group`, `fold`).

        `attrs["output"]` names what is explained, with its scale.
        """
        return {
            method: stored[list(stored.attrs["features"])].rename(columns=stored.attrs["features"])
            for method, stored in self._attribution_files.items()
        }

    @cached_property
    def attribution_details(self) -> dict[str, pd.DataFrame]:
        """For each method, each row's `base`, and its `local_r2` or `standard_error` if any."""
        return {
            method: stored.drop(columns=list(stored.attrs["features"]))
            for method, stored in self._attribution_files.items()
        }

    @property
    def tables(self) -> list[str]:
        """The names of the tables that this run has."""
        return [Path(file).stem for file in self.files if file == table_file(Path(file).stem)]

    def table(self, name: str) -> pd.DataFrame | None:
        """A stored `Table`, or None for one that fieldlens makes only in other kinds of run."""
        if name in self.tables:
            return self.read(table_file(name), pd.read_parquet)
        if name not in TABLES:
            raise UserError(
                f"There is no table '{name}'. {suggestion(name, [*self.tables, *TABLES])}"
            )
        return None

    @property
    def conclusions(self) -> list[str]:
        """What the run's analysis found, in sentences."""
        table = self.table(CONCLUSIONS)
        return [] if table is None else list(table.iloc[:, 0].astype(str))

    def _csv(self, name: str) -> pd.DataFrame:
        parse = partial(pd.read_csv, dtype=_TEXT_COLUMNS, keep_default_na=False, na_values=[""])
        return restored(self.read(name, parse))
