"""What `KEY=VALUE` arguments stand for: their values, and a sweep's combinations and targets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hydra import initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from fieldlens.config.composition import BUILT_IN, check_syntax, plain_errors
from fieldlens.errors import UserError
from fieldlens.store.literal import escaped, with_texts

TARGET_KEY = "dataset.target"
LITERAL_MISSING = "${oc.decode:'???'}"  # OmegaConf takes a bare ??? for a value that is not set


def set_literal(config: DictConfig, key: str, value: Any) -> None:
    """Set a dotted key to a value whose texts stay as they are."""
    literal = with_texts(escaped(value), lambda text: LITERAL_MISSING if text == "???" else text)
    try:
        OmegaConf.update(config, key, literal, merge=False, force_add=True)
    except (OmegaConfBaseException, TypeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{key} cannot be set ({cause}). Give a list whole, as [a,b].") from None


def combinations(overrides: Sequence[str]) -> list[list[str]]:
    """Each job's overrides, as `-m` expands them."""
    with plain_errors(), initialize_config_dir(str(BUILT_IN), version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()  # it lists a group's options for a glob
        parsed = OverridesParser.create(loader).parse_overrides(list(overrides))
        return BasicSweeper.split_arguments(parsed, None)[0]


def swept_keys(overrides: Sequence[str]) -> list[str]:
    """The keys to which these overrides give several values."""
    parsed = OverridesParser.create().parse_overrides(list(overrides))
    return [each.key_or_group for each in parsed if each.is_sweep_override()]


def swept_targets(overrides: Sequence[str]) -> list[str]:
    """The targets that the last override of the target sweeps over, if it does."""
    own = [each for each in overrides if each.lstrip("+").startswith(f"{TARGET_KEY}=")]
    last = OverridesParser.create().parse_override(own[-1]) if own else None
    if not (last and last.is_discrete_sweep()):
        return []
    return [it.text if isinstance(it, QuotedString) else str(it) for it in last.sweep_iterator()]


def without_other_targets(tree: Mapping[str, Any], targets: Iterable[object]) -> dict[str, Any]:
    """The job's config, in which the sweep's other targets are no features unless it lists them."""
    dataset = tree.get("dataset")
    if not isinstance(dataset, Mapping) or dataset.get("features") is not None:
        return dict(tree)
    others = sorted({str(each) for each in targets} - {str(dataset.get("target")), "None"})
    return {**tree, "dataset": {**dataset, "other_targets": others}} if others else dict(tree)


def key_values(arguments: Sequence[str], program: str, prefix: str = "") -> dict[str, Any]:
    """For a command that composes no config. Every key must start with `prefix`."""
    check_syntax(arguments, program)
    values = {}
    for argument in arguments:
        is_pair = "=" in argument and argument.startswith(prefix) and argument[0] != "~"
        with plain_errors():
            override = OverridesParser.create().parse_override(argument) if is_pair else None
        if override is None or override.is_sweep_override():
            raise UserError(
                f"'{argument}' is not understood. Write {prefix}KEY=VALUE, and a list as [a,b]."
            )
        values[override.key_or_group.removeprefix(prefix)] = override.value()
    return values
