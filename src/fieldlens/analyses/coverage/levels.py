"""Each transmitter's predicted signal at the cells of one area."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fieldlens.analyses.coverage.servers import Server
from fieldlens.analyses.maps import survey_keys
from fieldlens.analyses.maps.choice import Choice, choices_for
from fieldlens.analyses.maps.extent import Area
from fieldlens.analyses.maps.inputs import Panel
from fieldlens.analyses.masts import for_masts, held_out_rmse, known_masts
from fieldlens.data.dataset import DISTANCE, GROUP, PLACE, TRANSMITTER
from fieldlens.errors import UserError
from fieldlens.evaluate.formulas import Errors
from fieldlens.store.run import Run

# A reach is the greatest distance among the training rows. A cell needs a mast within one, and
# masts up to this many away compete for it.
MOST_REACHES = 2


@dataclass(frozen=True)
class SignalModels:
    """The models are chosen as for any other map, so none fixes an important feature."""

    run: Run
    area: Area
    servers: Sequence[Server]
    held: Mapping[str, Any]  # maps.hold
    wants_own: bool

    def of(self, server: Server) -> pd.DataFrame:
        """`predicted`, `rmse` and `in_reach`, by cell. The nearest row's model answers."""
        groups, cells = self._groups(server), self.area.cells
        owners = pd.Series(groups.iloc[0], cells.index)
        if groups.nunique() > 1:
            nearest = KDTree(self.run.context.loc[groups.index, PLACE]).query(cells[PLACE])[1]
            owners[:] = groups.to_numpy()[nearest]
        parts = [self._of_model(server, group, own) for group, own in cells.groupby(owners)]
        return pd.concat(parts)

    def _of_model(self, server: Server, group: str, cells: pd.DataFrame) -> pd.DataFrame:
        if (model := self.choices[group].chosen) is None:
            raise UserError("The model's inputs are unknown between the few measured places.")
        known = known_masts(self.run, group)
        assert known is not None
        panel = self._panel(server, group)
        reaches = panel.at(cells, [DISTANCE])[DISTANCE] / known.table["reach"].max()
        cells = cells.loc[reaches.index[reaches <= MOST_REACHES]]
        parts = [pd.Series(dtype=float)]
        for block in model.inputs_at(panel, cells) if len(cells) else ():
            context = pd.DataFrame(server.given, block.index)
            for predictor, rows in for_masts(known, model.predictor, block, context):
                predicted = predictor.model.predict(predictor.values(rows))
                parts.append(pd.Series(predictor.bounds.clip(predicted), rows.index))
        rmse = Errors(model.held_out()).rmse()
        if server.is_new:
            rmse = np.fmax(rmse, held_out_rmse(known.table))
        return pd.concat(parts).to_frame("predicted").assign(rmse=rmse, in_reach=reaches <= 1)

    @cached_property
    def choices(self) -> dict[str, Choice]:
        panels = [
            self._panel(server, group)
            for server in self.servers
            if not server.is_new
            for group in self._groups(server).unique()
        ]
        return choices_for(self.run, panels, self.wants_own, is_asked=True)

    @cached_property
    def _keys(self) -> pd.DataFrame:
        return survey_keys(self.run)

    def _groups(self, server: Server) -> pd.Series:
        """For each of the server's rows, the group of its model."""
        return self._keys[GROUP][server.is_new | (self._keys[TRANSMITTER] == server.name)]

    def _panel(self, server: Server, group: str) -> Panel:
        groups = self._groups(server)
        rows = server.rows.take(server.rows.table.index.isin(groups.index[groups == group]))
        area = replace(self.area, rows=server.claimed(rows))
        return Panel(group, server.name, area, server.cell_step, {**self.held, **server.given})
