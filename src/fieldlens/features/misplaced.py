"""Signs that a transmitter's position is wrong."""

import numpy as np
import pandas as pd

from fieldlens.data.dataset import DISTANCE, NO_GROUP, PLACE, TRANSMITTER
from fieldlens.errors import UserError
from fieldlens.features.transmitters import KEY

# A survey of this many rows is taken to come within NEAR, or a few of its own widths, of its mast.
SURVEY_ROWS, NEAR, WIDTHS = 10, 5000.0, 3


def refuse_remote_surveys(polar: pd.DataFrame, context: pd.DataFrame) -> None:
    """A wrong digit moves a transmitter by less than the radio horizon, but away from its rows."""
    surveys = polar.join(context[PLACE]).groupby(TRANSMITTER)
    width = np.hypot(*(surveys[axis].max() - surveys[axis].min() for axis in PLACE))
    nearest = surveys[DISTANCE].min()
    remote = (surveys.size() >= SURVEY_ROWS) & (nearest > np.maximum(NEAR, WIDTHS * width))
    if remote.any():
        name = remote.idxmax()
        which = "The transmitter" if name == NO_GROUP else f"The transmitter '{name}'"
        raise UserError(
            f"{which} is {nearest[name] / 1000:,.1f} km from the nearest of its rows, which span "
            f"only {width[name] / 1000:,.1f} km. Is {KEY} right, with the longitude first? "
            "If so, set features.max_distance to the largest true distance, in metres."
        )


def refuse_disagreement(given: pd.Series, geodesic: pd.Series) -> None:
    # The margin allows for GPS errors, and for a slant range that includes the mast's height.
    if (difference := (given - geodesic).abs().median()) > max(100, 0.25 * given.median()):
        raise UserError(
            f"dataset.distance and the distance from {KEY} typically differ by "
            f"{difference:,.0f} m. Correct {KEY} or dataset.distance_unit, or set one of the two "
            "to null."
        )
