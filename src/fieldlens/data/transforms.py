"""The scales on which a target can be fitted."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fieldlens.core import Floats

Transform = Literal["none", "log", "log1p"]
Function = Callable[[Floats], Floats]

FORWARD: dict[str, Function] = {"none": np.asarray, "log": np.log, "log1p": np.log1p}
INVERSE: dict[str, Function] = {"none": np.asarray, "log": np.exp, "log1p": np.expm1}
LOWER_BOUNDS = {"log": 0, "log1p": -1}  # a target must lie above these
