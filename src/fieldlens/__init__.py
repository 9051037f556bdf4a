"""Fit, compare and explain regression models on field measurements."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fieldlens.errors import UserError

if TYPE_CHECKING:
    from fieldlens.api.running import load_run, run, sweep
    from fieldlens.api.stored_run import Run
    from fieldlens.explainers.api import explain

__all__ = ["Run", "UserError", "explain", "load_run", "run", "sweep"]

# GNU OpenMP reads this as it loads. By default its threads spin 300 times as long while they wait
# for each other, and a fit then takes many times as long if another program keeps a core busy.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

_HOMES = {
    **dict.fromkeys(["run", "sweep", "load_run"], "api.running"),
    "Run": "api.stored_run",
    "explain": "explainers.api",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """The libraries behind a name load when it is first used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fieldlens' has no attribute '{name}'")
    return getattr(import_module(f"fieldlens.{_HOMES[name]}"), name)
