"""A stored run applied to masts that it was not fitted on, or to its own at other settings."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fieldlens.data.dataset import GROUP, PLACE, TRANSMITTER, TX_POWER, Dataset
from fieldlens.errors import Check, UserError, folded, listing
from fieldlens.features.link import KEYS, Setting
from fieldlens.features.masts import KnownMasts
from fieldlens.features.polar import Polar
from fieldlens.features.step import Step
from fieldlens.features.transmitters import KEY, Site, SiteFile
from fieldlens.learning import abilities
from fieldlens.learning.predictor import Predictor
from fieldlens.store.run import Run

NEW_MAST = "new mast"  # the name of one that is given as a point
MOST_NAMES = 5
AnyStep = TypeVar("AnyStep", bound=Step)


@dataclass(frozen=True, kw_only=True)
class MastKeys:
    """Each key that is set replaces the run's. A file's masts are added to the run's."""

    transmitter: tuple[float, float] | tuple[str, str] | SiteFile | str | None = None
    azimuth: Setting = None
    frequency: Setting = None
    tx_height: Setting = None
    rx_height: Setting = None
    tx_power: Setting = None

    @property
    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(MastKeys)}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def files_read(self) -> list[str]:
        file = self.transmitter.path if isinstance(self.transmitter, SiteFile) else self.transmitter
        return [file] if isinstance(file, str) else []

    def applied(self, step: AnyStep, dataset: Dataset) -> AnyStep:
        if not self.given:
            return step
        if not isinstance(step, Polar) or step.transmitter is None:
            raise UserError(f"{next(iter(self.given))} applies only to a run that had {KEY}.")
        if self.azimuth is not None and step.azimuth is None:
            raise UserError("This run's angles are taken from north, so it can take no azimuth.")
        changed = replace(step, **self.given)
        if isinstance(self.transmitter, SiteFile | str):
            own = step.transmitter if isinstance(step.transmitter, list) else []
            sites = _with_added(own, changed.read_sites(self.transmitter, dataset.recipe))
            changed = replace(changed, transmitter=sites)
        # A column of distances is about the mast that was measured.
        return changed if self.transmitter is None else replace(changed, distance=None)

    def checks(self, run: Run) -> Iterator[Check]:
        unused = [
            key.name
            for column, key in KEYS.items()
            if key.name in self.given and column not in (*run.features, TX_POWER)
        ]
        if unused:
            yield Check(
                "link_key_unused",
                f"Setting {' or '.join(unused)} changes no prediction of this model. The standard "
                "models take it; others see only the columns that are their features.",
            )

    def named(self, step: Step, derived: Dataset) -> Dataset:
        """The derived rows, with a name for a point that is not the run's own."""
        if not isinstance(step, Polar) or not isinstance(self.transmitter, tuple):
            return derived
        if self.transmitter == step.transmitter or isinstance(self.transmitter[0], str):
            return derived
        return replace(derived, context=derived.context.assign(**{TRANSMITTER: NEW_MAST}))


def _with_added(own: list[Site], added: list[Site]) -> list[Site]:
    sites = {folded(site.group): site for site in own}
    for site in added:
        old = sites.get(folded(site.group), site)
        if not np.allclose([old.x, old.y], [site.x, site.y], rtol=0, atol=1e-4):
            raise UserError(
                f"The mast '{site.group}' stood elsewhere when the model was fitted. What the "
                "model learned of it does not move with it: give it a new name."
            )
        sites[folded(site.group)] = replace(site, group=old.group, values=old.values | site.values)
    return list(sites.values())


def known_masts(run: Run, model: str) -> KnownMasts | None:
    """None for a run without transmitters, or one from before version 0.3."""
    if (table := run.table("masts")) is None or not isinstance(run.step, Polar):
        return None
    table = table[table[GROUP] == model].set_index(TRANSMITTER)
    return KnownMasts(table, (table["quantity"] == "received_level").all(), run.step.tx_power)


def held_out_rmse(masts: pd.DataFrame) -> float:
    """Over all rows of the masts that were held out; NaN if none was."""
    scored = masts.dropna(subset="rmse_held_out")
    if scored.empty:
        return np.nan
    return float(np.sqrt(np.average(scored["rmse_held_out"] ** 2, weights=scored["rows"])))


def for_masts(
    known: KnownMasts | None, predictor: Predictor, inputs: pd.DataFrame, context: pd.DataFrame
) -> Iterator[tuple[Predictor, pd.DataFrame]]:
    """The rows in parts, each with the predictor that is right for their masts' power."""
    model = predictor.model
    tells_masts_apart = TRANSMITTER in abilities.required_columns(model.estimator)
    if known and tells_masts_apart and TRANSMITTER not in inputs:
        # It saw one mast, so it would lend that one's local shadows to any other.
        is_own = ~known.are_new(context)
        inputs = inputs.assign(**inputs.filter(PLACE).where(is_own, axis=0))
    if known is None or model.transform != "none":
        yield predictor, inputs
        return
    inputs, gains = known.at_known_power(inputs, context)
    for gain, rows in inputs.groupby(gains):
        scale = replace(model.scale, origin=model.scale.origin + gain)
        yield replace(predictor, model=replace(model, scale=scale)) if gain else predictor, rows


def on_new_masts(run: Run, known: KnownMasts | None, context: pd.DataFrame) -> Iterator[Check]:
    if known is None or not (names := context[TRANSMITTER][known.are_new(context)].unique()).size:
        return
    listed = listing((f"'{name}'" for name in names), MOST_NAMES)
    yield Check(
        "new_mast", f"The model was not fitted on {listed}. {what_to_expect(run, known.table)}"
    )


def what_to_expect(run: Run, masts: pd.DataFrame) -> str:
    own = f"the run's RMSE of {run.metrics['rmse']:.3g} and its intervals are for measured masts."
    if np.isnan(rmse := held_out_rmse(masts)):
        return f"No mast could be held out, so the error at a new one is unknown: {own}"
    return f"With whole masts held out the RMSE is {rmse:.3g}; {own}"


def with_received_level(run: Run, predictions: pd.DataFrame, context: pd.DataFrame) -> pd.DataFrame:
    """A predicted path loss gains the level in dBm, where the transmit power is known."""
    masts = run.table("masts")
    if masts is None or TX_POWER not in context or (masts["quantity"] != "path_loss").any():
        return predictions
    return predictions.assign(received_level=context[TX_POWER] - predictions["predicted"])
