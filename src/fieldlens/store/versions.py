"""The versions of the code and the libraries that a result depends on."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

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


@cache
def code_hash() -> str:
    """Of fieldlens's own source, so that an edit counts even when the version stays."""
    digest = hashlib.sha256(repr(package_versions()).encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
