"""A simulated drive test around one transmitter, whose path loss is known.

    path loss = 40 dB + 10 n log10(distance / 1 m) + antenna pattern + obstacle + shadowing + noise

The obstacle is a belt of tall buildings that shows in `clutter_height`. It crosses several
streets, so a model can learn its effect even when a whole block of the map is held out.
Elevation and ordinary clutter have no effect.
"""

import numpy as np
import pandas as pd
from pyproj import Geod

from fieldlens.core import Floats
from fieldlens.errors import UserError

TRANSMITTER = (10.0, 50.0)  # longitude, latitude; as in conf/dataset/sim_drive.yaml
LOSS_AT_ONE_METRE = 40.0  # dB
EXPONENT = 3.2
BORESIGHT, FRONT_TO_BACK = 40.0, 12.0  # degrees clockwise from north; dB
OBSTACLE_LOSS, OBSTACLE_HEIGHT = 15.0, 25.0  # dB; metres
SHADOWING, DECORRELATION = 4.0, 50.0  # dB; metres

STREETS = np.arange(-440.0, 521.0, 160.0)  # metres east, and north, of the transmitter
GPS_ERROR = 1.5  # metres
WAVES = 300


def simulate(
    seed: int,
    rows: int = 3000,
    *,
    exponent: float = EXPONENT,
    noise: float = 2.0,
    shadowing: bool = True,
    pattern: bool = True,
    obstacle: bool = True,
) -> pd.DataFrame:
    """Measurements in the order driven. `noise` is the independent error's SD, in dB."""
    if rows < 2 or noise < 0:
        raise UserError("dataset.simulation needs rows of at least 2 and noise of at least 0.")
    rng = np.random.default_rng(seed)
    places = _drive(rows) + rng.normal(0, GPS_ERROR, (rows, 2))
    distance, angle = np.hypot(*places.T), np.degrees(np.arctan2(*places.T))
    mast_longitude, mast_latitude = np.tile(TRANSMITTER, (rows, 1)).T
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(mast_longitude, mast_latitude, angle, distance)
    clutter = np.clip(6 + 2 * _correlated_field(rng, places, 40), 0, 12)
    frame = pd.DataFrame(
        {
            "longitude": longitude,
            "latitude": latitude,
            "distance": distance,
            "angle": angle,
            "elevation": (200 + 5 * _correlated_field(rng, places, 400)).round(1),
            "clutter_height": np.where(
                obstacle & _in_belt(places), OBSTACLE_HEIGHT, clutter
            ).round(),
        }
    )
    error = rng.normal(0, noise, rows)
    if shadowing:
        error += SHADOWING * _correlated_field(rng, places, DECORRELATION)
    expected = truth(frame, exponent=exponent, pattern=pattern, obstacle=obstacle)
    return frame.assign(path_loss=expected + error)


def truth(
    frame: pd.DataFrame,
    *,
    exponent: float = EXPONENT,
    pattern: bool = True,
    obstacle: bool = True,
    **size_and_noise: object,
) -> Floats:
    """The path loss without shadowing or noise, from the features. Takes `simulate`'s options."""
    loss = LOSS_AT_ONE_METRE + 10 * exponent * np.log10(frame["distance"])
    if pattern:
        loss += FRONT_TO_BACK * np.sin(np.radians(frame["angle"] - BORESIGHT) / 2) ** 2
    if obstacle:
        loss += OBSTACLE_LOSS * (frame["clutter_height"] > 0.75 * OBSTACLE_HEIGHT)
    return loss.to_numpy(dtype=float)


def _drive(rows: int) -> Floats:
    """Evenly spaced places (east, north) on a grid of streets, with none to the south."""
    along, street = np.meshgrid(np.linspace(STREETS[0], STREETS[-1], rows), STREETS)
    east, north = np.append(along, street), np.append(street, along)
    places = np.column_stack([east, north])[np.abs(np.arctan2(east, north)) < np.radians(150)]
    return places[np.linspace(0, len(places) - 1, rows).astype(int)]


def _in_belt(places: Floats) -> np.ndarray:
    """The belt runs obliquely, so that neither distance nor angle alone can stand in for it."""
    east, north = places.T
    return (np.abs(east - 60) < 330) & (np.abs(north - 270 - 0.15 * east) < 28)


def _correlated_field(rng: np.random.Generator, places: Floats, length: float) -> Floats:
    """Unit variance, and a correlation of exp(-separation / length): Gudmundson's model.

    It is a sum of plane waves drawn from that correlation's spectrum, a bivariate Cauchy.
    """
    wave_vectors = rng.normal(size=(WAVES, 2)) / np.abs(rng.normal(size=(WAVES, 1))) / length
    phases = rng.uniform(0, 2 * np.pi, WAVES)
    field = np.zeros(len(places))
    for vector, phase in zip(wave_vectors, phases, strict=True):
        field += np.cos(places @ vector + phase)
    return field * np.sqrt(2 / WAVES)
