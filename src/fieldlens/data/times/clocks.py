"""The clock that a column of times is on, so that new times are read on the same one."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from fieldlens.errors import UserError
from fieldlens.tables.cells import examples, is_text
from fieldlens.tables.values.numeric_times import add_hours
from fieldlens.tables.values.zones import to_utc, written_offsets

HOUR = pd.Timedelta("1h")
_MOMENTS = 50  # spread over the times, at which a zone must give their offsets


@dataclass(frozen=True)
class Clock:
    """The clock of a column of times. Both lists are empty for times that give no zone."""

    offsets: list[float] = field(default_factory=list)  # hours ahead of UTC that the times show
    zones: list[str] = field(default_factory=list)  # every zone that shows them when they do

    def read(self, stamps: pd.Series, cells: pd.Series) -> tuple[pd.Series, pd.Series | None]:
        """The times in UTC, and how many hours this clock is ahead of each, if that is known."""
        if stamps.dt.tz is None:
            if not self.zones:
                return stamps, None
            utc = to_utc(stamps, self.zones[0], ~stamps.duplicated().to_numpy())
            # An hour that this zone skips may exist in another of the zones.
            utc = utc.fillna(stamps - self.offsets[0] * HOUR)
            return utc.dt.tz_localize("UTC"), (stamps - utc) / HOUR
        written = _own_offsets(stamps, cells)
        if written.isna().all() or (self.offsets and self._shows(stamps, written)):
            return stamps, written
        hours = stamps.dt.floor("15min")
        moments = pd.Series(hours.dropna().unique())
        answers = (_hours_ahead(moments.dt.tz_convert(zone)) for zone in self.zones)
        if (first := next(answers, None)) is not None and all(map(first.equals, answers)):
            return stamps, hours.map(first.set_axis(moments))
        known = " or ".join(f"UTC{offset:+g}" for offset in self.offsets) or "times without a zone"
        raise UserError(
            f"Column '{cells.name}': the model was fitted on {known}, and cannot tell what that "
            f"clock shows at {examples(cells)}. Write the new times on the clock of the fitted "
            "rows, or fit again with its zone, as in dataset.timezone=Europe/Paris."
        )

    def _shows(self, stamps: pd.Series, written: pd.Series) -> bool:
        """Whether the times are written on this clock already."""
        if not written.any():  # UTC says nothing of the local time
            return self.offsets == [0]
        if not self.zones:
            return bool(written.dropna().isin(self.offsets).all())
        return bool(_zones_showing(stamps, written, self.zones))


def clock_of(stamps: pd.Series, cells: pd.Series) -> Clock:
    if stamps.dt.tz is None:
        return Clock()
    written = _own_offsets(stamps, cells)
    offsets = sorted(map(float, written.dropna().unique()))
    zones = available_timezones() if any(offsets) else {"UTC"}
    if (own := str(getattr(cells.dtype, "tz", ""))) in zones:
        return Clock(offsets, [own])
    return Clock(offsets, _zones_showing(stamps, written, sorted(zones)))


def _hours_ahead(zoned: pd.Series) -> pd.Series:
    """How far ahead of UTC each time's own zone is."""
    return (zoned.dt.tz_localize(None) - zoned.dt.tz_convert(None)) / HOUR


def on_clock(stamps: pd.Series, offsets: pd.Series | None, timezone: str | None) -> pd.Series:
    """What the clock on the wall shows."""
    if stamps.dt.tz is None:
        return stamps
    if offsets is not None:
        return add_hours(stamps.dt.tz_convert(None), offsets)
    return stamps.dt.tz_convert(timezone or "UTC").dt.tz_localize(None)


def _own_offsets(stamps: pd.Series, cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return _hours_ahead(cells)
    is_unix = not is_text(cells) or cells.dropna().head(1).str.fullmatch(r"[\d.,eE+]+").all()
    return pd.Series(0.0 if is_unix else written_offsets(cells), cells.index).where(stamps.notna())


def _zones_showing(stamps: pd.Series, offsets: pd.Series, zones: list[str]) -> list[str]:
    """Judged at moments all over the times, and on both sides of their first changes of offset."""
    shown = offsets.set_axis(stamps.dt.tz_convert(None)).dropna().sort_index()
    if shown.empty:
        return []
    changes = np.flatnonzero(np.diff(shown))[:_MOMENTS]
    spread = np.linspace(0, len(shown) - 1, _MOMENTS).astype(int)
    judged = shown.iloc[np.r_[changes, changes + 1, spread]]
    moments: list[datetime] = list(judged.index.tz_localize(UTC).to_pydatetime())
    expected = [offset * HOUR for offset in judged]
    return [
        zone
        for zone in zones
        if all(
            moment.astimezone(ZoneInfo(zone)).utcoffset() == offset
            for moment, offset in zip(moments, expected, strict=True)
        )
    ]
