"""The transmitters of a coverage map: those that were measured, and those that are planned."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fieldlens.analyses.masts import NEW_MAST, MastKeys
from fieldlens.data.dataset import GROUP, LATITUDE, LONGITUDE, PLACE, TRANSMITTER, TX_POWER, Dataset
from fieldlens.features.link import KEYS
from fieldlens.features.polar import Polar
from fieldlens.features.transmitters import Site, site_places


@dataclass(frozen=True)
class Server:
    name: str
    step: Polar
    rows: Dataset  # its measurements or, if it has none, everyone's
    is_new: bool = False

    def claimed(self, rows: Dataset) -> Dataset:
        """These rows under the group by which the step finds this transmitter."""
        if self.is_new and isinstance(self.step.transmitter, list):
            return replace(rows, context=rows.context.assign(**{GROUP: self.name}))
        return rows

    @property
    def cell_step(self) -> Polar:
        return replace(self.step, distance=None, max_distance=np.inf)

    @cached_property
    def given(self) -> dict[str, Any]:
        """The inputs that are the same at every cell."""
        own = self.claimed(self.rows if not self.is_new else self.rows.take([0]))
        link = self.cell_step.derive(own).context.filter(KEYS).median()
        given = {**link, TRANSMITTER: self.name}
        if (group := self.rows.group_feature) and self.is_new and self._is_a_group:
            given[group] = self.name
        return given

    @property
    def _is_a_group(self) -> bool:
        """Whether the run's groups stand for transmitters, and not for routes or days."""
        context = self.rows.context
        return context[TRANSMITTER].nunique() >= context[GROUP].nunique()

    @property
    def power(self) -> float:
        return self.given.get(TX_POWER, np.nan)

    @cached_property
    def place(self) -> pd.DataFrame:
        """One line, with its longitude and latitude or its local metres."""
        return self.step.sites(self.claimed(self.rows.take([0])))


def servers_of(step: Polar, keys: MastKeys, rows: Dataset) -> Iterator[Server]:
    """With `keys.transmitter` the other keys describe the planned masts, and without it all."""
    own_keys, listed = keys, step.transmitter if isinstance(step.transmitter, list) else []
    if keys.transmitter is not None:
        lacking = {key: value for key, value in keys.given.items() if getattr(step, key) is None}
        own_keys = MastKeys(
            **lacking, transmitter=keys.transmitter if keys.files_read and listed else None
        )
    # Without a file of the run's own to follow, a file's first column names its masts.
    layout = rows if listed else replace(rows, recipe=replace(rows.recipe, group=[]))
    own: Polar = own_keys.applied(step, rows)
    planned: Polar = keys.applied(step, layout)
    measured = rows.context.groupby(TRANSMITTER, observed=True).indices
    for name, positions in measured.items():
        yield Server(str(name), own, rows.take(positions))
    if isinstance(planned.transmitter, list):
        # The run's own file may list the masts of a whole country.
        passed_over = {*measured, *_beyond_rows(listed, rows)}
        for site in planned.transmitter:
            if site.group not in passed_over:
                yield Server(site.group, planned, rows, is_new=True)
    elif keys.transmitter is not None:
        yield Server(NEW_MAST, planned, rows, is_new=True)


def _beyond_rows(sites: list[Site], rows: Dataset) -> pd.Series:
    """The names of the sites outside the rectangle around the rows."""
    axes, located = [LONGITUDE, LATITUDE] if rows.crs else PLACE, site_places(sites, rows)
    own, places = located[axes], rows.context[axes]
    return located[TRANSMITTER][(own.lt(places.min()) | own.gt(places.max())).any(axis=1)]
