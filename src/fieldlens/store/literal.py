"""Text in a stored config.yaml that Hydra would take for an interpolation, such as `${x}`."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import yaml

OPENING = re.compile(r"(\\*)\$\{")  # with the backslashes before it, which OmegaConf halves


def escaped(tree: Any) -> Any:
    """The config as it must be written for Hydra to read every text as it is."""
    return _with_backslashes(tree, lambda count: 2 * count + 1)


def as_yaml(config: Mapping[str, Any]) -> bytes:
    return yaml.safe_dump(escaped(dict(config)), sort_keys=False, allow_unicode=True).encode()


def unescaped(tree: Any) -> Any:
    return _with_backslashes(tree, lambda count: count // 2)


def _with_backslashes(tree: Any, change: Callable[[int], int]) -> Any:
    return with_texts(tree, partial(OPENING.sub, lambda match: "\\" * change(len(match[1])) + "${"))


def with_texts(tree: Any, change: Callable[[str], str]) -> Any:
    """The config with every text changed, however deep it lies."""
    if isinstance(tree, dict):
        return {key: with_texts(node, change) for key, node in tree.items()}
    if isinstance(tree, list):
        return [with_texts(node, change) for node in tree]
    return change(tree) if isinstance(tree, str) else tree
