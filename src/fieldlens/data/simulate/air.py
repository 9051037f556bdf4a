"""Simulated hourly air quality at a few stations, with gaps and known effects."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fieldlens.core import Floats

DIRECTIONS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
INERT = ("O3", "PRES", "DEWP")  # measured, but with no effect on the target
NOISE_SD = 6.0
GAP_SHARE = 0.02


def truth(frame: pd.DataFrame, **_: object) -> Floats:
    """PM2.5 without its noise: PM10 and CO raise it, as do cold and a south wind."""
    calm = np.exp(-frame["WSPM"] / 6)
    effect = (
        20
        + 0.7 * frame["PM10"] * calm
        + 40 * np.tanh(frame["CO"] / 1500)
        + 1.5 * (10 - frame["TEMP"]).clip(lower=0)
        + 12 * frame["wd"].isin(["SE", "S", "SW"])
    )
    return effect.to_numpy(dtype=float)


def simulate(seed: int, stations: int = 3, days: int = 180) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    time = pd.date_range("2020-01-01", periods=24 * days, freq="h")
    daylight = -np.cos(2 * np.pi * (time.hour.to_numpy() - 2) / 24)

    def drift(memory: float) -> Floats:
        """A series with unit variance and this correlation from hour to hour."""
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=len(time)))

    # Smog and weather are regional, so stations resemble each other.
    smog, warmth, pressure = drift(0.96), drift(0.97), drift(0.97)
    tables = []
    for station in range(stations):
        temperature = 10 + 6 * warmth + 4 * daylight + drift(0.8)
        table = pd.DataFrame(
            {
                "time": time,
                "station": f"sim_{station + 1}",
                "PM10": 80 * np.exp(0.5 * smog + 0.25 * drift(0.8)),
                "CO": 1000 * np.exp(0.35 * smog + 0.45 * drift(0.9)),
                "O3": 50 * np.exp(0.3 * daylight + 0.4 * drift(0.9)),
                "TEMP": temperature,
                "PRES": 1012 + 8 * pressure + drift(0.5),
                "DEWP": 0.5 * temperature - 4 + 4 * drift(0.95),
                "WSPM": 2 * np.exp(0.6 * drift(0.85)),
                "wd": np.take(DIRECTIONS, np.floor(3 * drift(0.9)).astype(int), mode="wrap"),
            }
        )
        table["PM2.5"] = np.maximum(truth(table) + rng.normal(0, NOISE_SD, len(time)), 1)
        for sensor in ("PM10", "CO", "O3", "PM2.5"):
            table.loc[drift(0.8) > np.quantile(drift(0), 1 - GAP_SHARE), sensor] = np.nan
        tables.append(table[rng.random(len(time)) > GAP_SHARE / 4])  # whole hours are lost, too
    return pd.concat(tables, ignore_index=True).round(dict.fromkeys(tables[0].columns[2:], 1))
