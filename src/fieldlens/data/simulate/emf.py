"""Simulated field strength in towns, with the EMF study's seven settlement features.

The mean field is a sum of known effects, one for each feature. Each place also has a factor of its
own, shared by all its measurements and unrelated to its features: a model can only memorise it,
which a random split rewards and a spatial split does not.
"""

from typing import Any

import numpy as np
import pandas as pd

from fieldlens.core import Floats
from fieldlens.errors import UserError

TARGET = "field_strength"
BACKGROUND = 0.15  # V/m, in open country
PLACE_NOISE, MEASUREMENT_NOISE = 0.25, 0.2  # SD of the logarithm
PLACES_PER_TOWN = 75
SOUTH_WEST, NORTH_EAST = (0.6, 41.3), (2.8, 42.3)  # longitude and latitude, in Catalonia
KM_PER_DEGREE = (83.0, 111.0)
CELL_M2 = 10_000

URBANISATION = {"rural": 0.0, "suburban": 0.12, "dense cluster": 0.28, "urban centre": 0.45}
ZONES = {"vegetation": 0.0, "road": 0.12, "low-rise": 0.03, "high-rise": 0.03}


def effects(frame: pd.DataFrame) -> pd.DataFrame:
    """Each feature's part of the mean field in V/m, from the strongest to those with none."""
    return pd.DataFrame(
        {
            "Built_H": 2.4 * np.tanh(frame["Built_H"] / 25) ** 2,
            "POP": 1.2 * frame["POP"] / (frame["POP"] + 120),
            "SMOD": frame["SMOD"].astype(str).map(URBANISATION),
            "Built_V": 0.3 * np.tanh(frame["Built_V"] / 60_000),
            "Built_C_MSZ": frame["Built_C_MSZ"].astype(str).map(ZONES),
            "Built_S": 0.0,
            "Built_C_FUN": 0.0,
        }
    )


def truth(frame: pd.DataFrame, **options: Any) -> Floats:
    """The target without noise. No option of `simulate` changes it."""
    return BACKGROUND + effects(frame).sum(axis=1).to_numpy()


def simulate(seed: int, rows: int = 19_322, places: int | None = None) -> pd.DataFrame:
    """`rows` measurements at `places` places: by default 4.2 at each, as in the study."""
    places = max(1, round(rows * 4598 / 19_322)) if places is None else places
    if not 1 <= places <= rows:
        raise UserError(
            f"dataset.simulation: places ({places}) must be between 1 and rows ({rows})."
        )
    random = np.random.default_rng(seed)
    position, urbanity = _towns(places, random)
    sites = pd.concat([position, _settlement(urbanity, random)], axis=1)
    level = truth(sites) * _factors(PLACE_NOISE, places, random)
    visits = np.sort(np.r_[np.arange(places), random.integers(places, size=rows - places)])
    measured = level[visits] * _factors(MEASUREMENT_NOISE, rows, random)
    return sites.iloc[visits].reset_index(drop=True).assign(**{TARGET: measured.round(3)})


def _factors(sigma: float, count: int, random: np.random.Generator) -> Floats:
    """Log-normal noise with a mean of 1."""
    return random.lognormal(-(sigma**2) / 2, sigma, count)


def _towns(places: int, random: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """Positions, and how urban each is: 1 at the centre of the largest town, 0 far from any."""
    towns = max(places // PLACES_PER_TOWN, 8)
    centres = random.uniform(SOUTH_WEST, NORTH_EAST, (towns, 2))
    sizes = np.arange(1, towns + 1) ** -0.7
    town = random.choice(towns, places, p=sizes / sizes.sum())
    offsets = random.normal(size=(places, 2))
    degrees = centres[town] + offsets * 6 * np.sqrt(sizes[town, None]) / KM_PER_DEGREE
    urbanity = sizes[town] ** 0.15 * np.exp(-(offsets**2).sum(axis=1) / 4)
    return pd.DataFrame(degrees.round(6), columns=["longitude", "latitude"]), urbanity


def _settlement(urbanity: Floats, random: np.random.Generator) -> pd.DataFrame:
    """Features of 100 m cells, correlated through `urbanity` as real ones are."""
    count = len(urbanity)
    surface = (CELL_M2 * random.beta(1 + 3 * urbanity, 5)).round()
    height = ((4 + 14 * urbanity) * _factors(0.45, count, random)).round(1)
    is_open = random.random(count) > 0.35 + surface / CELL_M2
    is_residential = random.random(count) < 0.75
    open_zone = random.choice(["vegetation", "road"], count)
    use = np.where(is_residential, "residential", "non-residential")
    people = (15 + 220 * urbanity) * np.where(is_residential, 1, 0.3) * _factors(0.8, count, random)
    degree = np.digitize(urbanity + random.normal(0, 0.15, count), [0.22, 0.42, 0.62])
    return pd.DataFrame(
        {
            "Built_S": surface,
            "Built_H": height,
            "Built_V": (surface * height).round(),
            "Built_C_MSZ": np.where(
                is_open, open_zone, np.where(height > 15, "high-rise", "low-rise")
            ),
            "Built_C_FUN": np.where(surface < 800, "unbuilt", use),
            "POP": people.round(1),
            "SMOD": np.array(list(URBANISATION))[degree],
        }
    )
