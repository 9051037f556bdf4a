"""The versions of the code and the libraries that a result depends on."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Literal

from fieldlens.core import digest

LIBRARIES = (
    *("fieldlens", "numpy", "scipy", "pandas", "numba", "scikit-learn", "xgboost", "xgboost-cpu"),
    *("lightgbm", "ngboost", "interpret-core", "pymc", "nutpie", "shap", "lime", "treelite"),
    *("skops", "pyproj", "rasterio"),
)


@cache
def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # xgboost comes under one of two names
            versions[name.removesuffix("-cpu")] = metadata.version(name)
    return versions


# The code that only reads a stored run, and so cannot change the results of these stages.
_ABOVE_ANALYSES = ("report", "tracking", "cli", "api", "scaffold.py", "job/analyse.py")
_NO_PART_OF = {"fit": ("analyses", *_ABOVE_ANALYSES), "analyses": _ABOVE_ANALYSES, "report": ()}


@cache
def code_hash(stage: Literal["fit", "analyses", "report"] = "fit") -> str:
    """A hash of the source and libraries behind a stage. An edit counts if the version stays."""
    package = Path(__file__).parents[1]
    files = [
        file
        for file in sorted([*package.rglob("*.py"), *package.glob("report/templates/*")])
        if not any(file.is_relative_to(package / part) for part in _NO_PART_OF[stage])
    ]
    return digest(package_versions(), [file.read_bytes() for file in files])
