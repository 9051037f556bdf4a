"""The `tracking` config key."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import PositiveFloat


@dataclass(frozen=True)
class Tracking:
    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str | None = None  # by default $WANDB_PROJECT, else "fieldlens"
    entity: str | None = None
    group: str | None = None  # by default, the sweep
    tags: list[str] = field(default_factory=list)
    rows: bool = False  # also send predictions, and figures that show single rows or places
    timeout: PositiveFloat = 10.0  # seconds without progress, after which a server counts as down
