"""What the latest command asked of W&B for a run. It is kept in the run's folder, for `sync`."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from fieldlens.errors import UserError
from fieldlens.files import write_json
from fieldlens.store.folder import read_json, typed
from fieldlens.store.run import Run
from fieldlens.store.writer import TRACKING
from fieldlens.tracking.options import Tracking

VARIABLES = ("WANDB_MODE", "WANDB_PROJECT", "WANDB_ENTITY", "WANDB_RUN_GROUP", "WANDB_TAGS")


@dataclass(frozen=True)
class Compared:
    """The runs that a sweep compared."""

    id: str  # of the comparison in W&B
    sweep: str
    launched: str  # of two with one id, the later one counts
    run_ids: list[str]


@dataclass(frozen=True)
class Request:
    options: Tracking
    environment: dict[str, str] = field(default_factory=dict)  # W&B's variables at the time
    sweep: str | None = None
    comparisons: dict[str, Compared] = field(default_factory=dict)  # by id

    @classmethod
    def of(cls, run: Run) -> Self:
        """For a folder that holds none, the run's config says it."""
        if (run.path / TRACKING).exists():
            return run.read(TRACKING, lambda file: typed(cls, read_json(file)))
        return cls(run.options("tracking", Tracking), sweep=run.manifest.sweep)

    @classmethod
    def note(cls, run: Run, options: Tracking, sweep: str | None) -> Self:
        """Store this command's request in place of the earlier one."""
        environment = {name: os.environ[name] for name in VARIABLES if name in os.environ}
        request = cls(options, environment, sweep)
        with suppress(UserError):  # the earlier one is damaged
            earlier = cls.of(run)
            request = replace(
                request, sweep=sweep or earlier.sweep, comparisons=earlier.comparisons
            )
            if request == earlier:
                return request
        request.save(run)
        return request

    def save(self, run: Run) -> None:
        write_json(run.path / TRACKING, self)

    def completed(self) -> Tracking:
        """The options, with what they leave open taken from W&B's variables and the sweep."""
        options, variables = self.options, self.environment
        is_offline = options.mode == "auto" and variables.get("WANDB_MODE") in ("offline", "dryrun")
        tags = [tag.strip() for tag in variables.get("WANDB_TAGS", "").split(",")]
        return replace(
            options,
            mode="offline" if is_offline else options.mode,
            project=options.project or variables.get("WANDB_PROJECT") or "fieldlens",
            entity=options.entity or variables.get("WANDB_ENTITY") or None,
            group=options.group or variables.get("WANDB_RUN_GROUP") or self.sweep,
            tags=[*options.tags, *filter(None, tags)],
        )

    @property
    def is_disabled(self) -> bool:
        by_variable = self.options.mode == "auto" and self.environment.get("WANDB_MODE")
        return "disabled" in (self.options.mode, by_variable)
