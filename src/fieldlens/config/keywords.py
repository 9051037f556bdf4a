"""A Python call's keywords as a config. Values never pass through Hydra's parser."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any, Self

from pandas.api.types import is_list_like

from fieldlens.config.analyses import AFTER_THE_FIT
from fieldlens.config.composition import CHOSEN, choices_of, compose_job, options_of
from fieldlens.config.objects import CLASS_KEY, as_setting, class_name, is_buildable
from fieldlens.config.overrides import TARGET_KEY, combinations, set_literal
from fieldlens.config.schema import Common, resolve
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import UserError, suggestion
from fieldlens.report.options import ReportOptions

SECTIONS = (*CHOSEN, *AFTER_THE_FIT, *(each.name for each in fields(Common)))
# A keyword that names no section is a key of this one.
IMPLIED = {"dataset": DatasetSpec, "report": ReportOptions}
# Where a group takes an object, and an option that sets nothing outside the group's own node.
OBJECT_KEYS = {"model.estimator": ("model", "mean"), "split": ("split", "auto")}
PAIRS = ("dataset.units", "report.labels")  # lists of [name, text], which a dict may give


@dataclass(frozen=True)
class Composed:
    """One job's config, not yet checked."""

    tree: dict[str, Any]
    choices: dict[str, str]
    overrides: list[str]  # for the record
    has_objects: bool  # whether the caller handed over an estimator or a splitter


@dataclass(frozen=True)
class Keywords:
    options: dict[str, str] = field(default_factory=dict)  # by config group
    values: dict[str, Any] = field(default_factory=dict)  # by dotted key
    written: dict[str, str] = field(default_factory=dict)  # each value as a reader would write it

    @classmethod
    def of(cls, given: Mapping[str, Any], implied: str = "dataset") -> Self:
        found = cls()
        for keyword, value in given.items():
            key = dotted(keyword, implied)
            _refuse_misplaced(key, value)
            if key == "features" and _is_sequence(value):
                key = "dataset.features"
            elif key == "model" and not isinstance(value, str | Mapping | None):
                key = "model.estimator"
            elif key in CHOSEN and isinstance(value, str | None):
                found.options[key] = value or ("null" if key == "experiment" else "none")
                continue
            elif _names_option(key, value):
                found.options[key] = value["kind"]
                value = {name: item for name, item in value.items() if name != "kind"}
            for name, leaf in _leaves(key, value):
                found.values[name] = as_setting(leaf, name)
                # Under a group's own name, the text would be taken for an option.
                label = f"{name}.{CLASS_KEY}" if name in CHOSEN else name
                found.written[label] = " ".join(str(leaf).split())
        return found

    @property
    def _objects(self) -> dict[str, tuple[str, str]]:
        """For each group that is given an object: an option to start from, and its class's name."""
        return {
            group: (option, class_name(self.values[key]))
            for key, (group, option) in OBJECT_KEYS.items()
            if _names_class(self.values.get(key)) and group not in self.options
        }

    def arguments(self, overrides: Sequence[str]) -> list[str]:
        """The overrides, then the options that the keywords pick."""
        options = {group: option for group, (option, _) in self._objects.items()} | self.options
        return [*overrides, *(f"{group}={option}" for group, option in options.items())]

    def compose(self, overrides: Sequence[str]) -> Composed:
        config = compose_job(self.arguments(overrides))
        # An object replaces its whole node, so it goes in before the keys that change it.
        for key in sorted(self.values, key=lambda key: key.count(".")):
            set_literal(config, key, self.values[key])
        choices = choices_of(config, config.hydra.runtime.choices)
        choices |= {group: name for group, (_, name) in self._objects.items()}
        record = [f"{key}={text}" for key, text in (self.options | self.written).items()]
        has_objects = any(map(_names_class, self.values.values()))
        return Composed(resolve(config), choices, [*overrides, *record], has_objects)

    def swept_by_experiment(self, overrides: Sequence[str]) -> list[str]:
        """What the experiment's file sweeps over, and neither overrides nor keywords set."""
        parameters = compose_job(self.arguments(overrides)).hydra.sweeper.params or {}
        given = {each.lstrip("+").partition("=")[0] for each in self.arguments(overrides)}
        given.update(self.values)
        return [f"{key!s}={values}" for key, values in parameters.items() if key not in given]


def dotted(keyword: str, implied: str = "dataset") -> str:
    """The config key that a keyword means: `split__size` is split.size, `target` dataset.target."""
    key = keyword if "." in keyword else keyword.replace("__", ".")
    first, own = key.partition(".")[0], [each.name for each in fields(IMPLIED[implied])]
    if first in SECTIONS:
        return key
    if first in own:
        return f"{implied}.{key}"
    raise UserError(f"There is no keyword '{first}'. {suggestion(first, [*SECTIONS, *own])}")


def every_job(overrides: Sequence[str], given: Mapping[str, Any]) -> list[Composed]:
    """Each combination of the overrides' commas, the keywords' lists and an experiment's sweep."""
    lists = {name: list(value) if _is_sequence(value) else [value] for name, value in given.items()}
    if empty := [name for name, values in lists.items() if not values]:
        raise UserError(f"{empty[0]} has no values to sweep over. For an empty list, write [[]].")
    each_call = [
        Keywords.of(dict(zip(lists, one, strict=True))) for one in product(*lists.values())
    ]
    return [
        keywords.compose([*own, *added])
        for own in combinations(overrides)
        for keywords in each_call
        for added in combinations(keywords.swept_by_experiment(own))
    ]


def _refuse_misplaced(key: str, value: object) -> None:
    is_several = "," in value if isinstance(value, str) else _is_sequence(value)
    if key in CHOSEN and key != "features" and is_several:
        raise UserError(f"One run takes one {key}. For several, give `fieldlens.sweep` a list.")
    if key == TARGET_KEY and _is_sequence(value):
        raise UserError(
            f"{key} takes the name of a column of `data`. For several, use `fieldlens.sweep`."
        )


def _is_sequence(value: object) -> bool:
    return is_list_like(value) and not isinstance(value, Mapping) and not is_buildable(value)


def _names_option(key: str, node: object) -> bool:
    return key in CHOSEN and isinstance(node, Mapping) and node.get("kind") in options_of(key)


def _names_class(node: object) -> bool:
    return isinstance(node, Mapping) and CLASS_KEY in node


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A dict sets its keys one by one, and leaves the other keys of its section as they are."""
    if key in PAIRS and isinstance(value, Mapping):
        yield key, list(value.items())
    elif isinstance(value, Mapping) and not _names_class(value) and _are_names(value):
        for name, item in value.items():
            yield from _leaves(f"{key}.{name}", item)
    else:
        yield key, value


def _are_names(keys: Collection[object]) -> bool:
    return all(part.isidentifier() for key in keys for part in str(key).split("."))
