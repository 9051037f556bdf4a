"""Hydra's side: the search path, overrides, and its errors in plain words."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import hydra
from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ValueType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from fieldlens.errors import UserError, shell_quoted, suggestion

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside src/ in a checkout.
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
GROUPS = (
    "dataset",
    "features",
    "split",
    "model",
    "explainer",
    "selection",
    "search",
    "intervals",
    "analysis",
)
CHOSEN = (*GROUPS, "experiment")  # the keys whose value is the name of a file


class UsersFirst(SearchPathPlugin):
    """Hydra puts --config-dir last, where a user's `model/xgb.yaml` would lose to ours."""

    folders: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(self.folders):
            search_path.prepend("user", f"file://{folder}")


def search_first(folders: Sequence[Path]) -> None:
    UsersFirst.folders = [folder.resolve() for folder in folders if folder.is_dir()]
    Plugins.instance().register(UsersFirst)


def run_hydra(task: Callable[[DictConfig], object], arguments: Sequence[str]) -> None:
    """What a script with `@hydra.main` does with these command-line arguments."""
    search_first(UsersFirst.folders)  # a launcher may have reset Hydra's plugins
    sys.argv[1:] = arguments
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that we can word the error
    with plain_errors():
        hydra.main(str(BUILT_IN), "config", version_base="1.3")(task)()


def lenient(override: str) -> str:
    """The override, allowed to set a key that no YAML file mentions: the schema checks keys."""
    key = override.partition("=")[0]
    is_value = "=" in override and re.fullmatch(r"\w[\w.]*", key) and not key.startswith("hydra.")
    is_group = any((folder / key).is_dir() for folder in (BUILT_IN, *UsersFirst.folders))
    return f"++{override}" if is_value and not is_group else override


def check_syntax(arguments: Sequence[str], program: str, not_hydras: Collection[str] = ()) -> None:
    """Answer an override that Hydra cannot parse with the command as it must be quoted."""
    fixed = [
        each if "=" not in each or each in not_hydras or _parses(each) else _quoted(each)
        for each in arguments
    ]
    if fixed != list(arguments):
        command = " ".join(map(shell_quoted, fixed))
        raise UserError(
            "Hydra needs inner quotes around a value with accents, brackets, commas or other "
            f"signs. Run:\n  {program} {command}"
        )


def _parses(override: str) -> bool:
    if override.startswith("-"):
        return True
    try:
        parsed = OverridesParser.create().parse_override(override)
    except HydraException:
        return False
    return not (parsed.is_sweep_override() and ", " in override)  # one name: "distance, km"


def _quoted(override: str) -> str:
    key, _, value = override.partition("=")

    def quote(text: str) -> str:
        return "'" + text.strip().strip("'").replace("'", "\\'") + "'"

    if not (value.startswith("[") and value.endswith("]")):
        return f"{key}={quote(value)}"
    # An item runs to the next comma that no space follows, and may hold brackets of its own.
    item = r"[^\[\],](?:[^\[\],]|, |\[[^\[\]]*\])*"
    return f"{key}={re.sub(item, lambda match: quote(match[0]), value)}"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, option = (error.missing_cfg_file or "").rpartition("/")
        hint = suggestion(option, error.options) if error.options else str(error).splitlines()[0]
        raise UserError(f"There is no {group or 'config'} '{option}'. {hint}") from None
    except UserError:
        raise
    # Hydra answers flags that it cannot use with a ValueError.
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        cause = f" {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        message = str(error).split("Config search path")[0].strip()
        if "Ambiguous value" in message:
            message = message.splitlines()[0] + ". Add -m to sweep, or write a list as [a,b]."
        raise UserError(message + cause) from None


def by_experiment(overrides: Sequence[str]) -> list[list[str]]:
    """The overrides, once for each experiment that they list.

    Hydra reads the launcher and the sweeper's parameters before it expands a sweep, so it would
    ignore those that a swept experiment sets.
    """
    for index, override in enumerate(overrides):
        if override.startswith("experiment="):
            parsed = OverridesParser.create().parse_override(override)
            if parsed.is_choice_sweep() and parsed.value_type != ValueType.GLOB_CHOICE_SWEEP:
                before, after = overrides[:index], overrides[index + 1 :]
                chosen = [f"experiment={name}" for name in parsed.sweep_string_iterator()]
                for each in chosen:
                    compose_job([each])  # a wrong name stops the sweep before its first job
                return [[*before, each, *after] for each in chosen]
    return [list(overrides)]


def compose_job(overrides: Sequence[str]) -> DictConfig:
    """One job's config, with its `hydra` node."""
    with plain_errors(), initialize_config_dir(str(BUILT_IN), version_base="1.3"):
        return compose("config", [lenient(each) for each in overrides], return_hydra_config=True)


def options_of(group: str) -> list[str]:
    """The names of the group's files, the user's among them. Hydra takes far longer to say."""
    folders = (BUILT_IN, *UsersFirst.folders)
    return sorted({file.stem for folder in folders for file in folder.glob(f"{group}/*.yaml")})


def choices_of(composed: DictConfig, runtime: Mapping[str, str | None]) -> dict[str, str]:
    """Group -> option. A stored config.yaml carries its own."""
    chosen = composed.get("choices") or runtime
    return {group: str(chosen.get(group, "none")) for group in GROUPS}
