"""The typed config, checked before any work starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from platformdirs import user_cache_path
from pydantic import PositiveFloat, PositiveInt

from fieldlens.config.analyses import AFTER_THE_FIT, ANALYSIS, Analyses, parse_analyses
from fieldlens.config.estimator import ModelSpec, candidate, code_of
from fieldlens.config.explainer import parse_explainer
from fieldlens.config.kinds import choose, choose_split
from fieldlens.config.settings import Settings
from fieldlens.core import digest, keys_of
from fieldlens.errors import UserError
from fieldlens.features.step import STEPS, Step
from fieldlens.store.run import PlainSettings
from fieldlens.tracking.options import Tracking
from fieldlens.validation import build, mapping, plain, refuse_unknown

# Keys that change where and how fast a run happens, and nothing in its results.
INCIDENTAL = ("paths", "threads", "cache", "tracking")


@dataclass(frozen=True)
class Paths:
    data: Path = field(default_factory=lambda: user_cache_path("fieldlens"))
    output: Path = Path("outputs")


@dataclass(frozen=True)
class CacheOptions:
    enabled: bool = True
    limit_gb: PositiveFloat = 5.0


@dataclass(frozen=True, kw_only=True)
class Common(PlainSettings):
    """The keys whose type does not depend on a choice."""

    model: ModelSpec
    threads: PositiveInt | None = None
    paths: Paths = field(default_factory=Paths)
    cache: CacheOptions = field(default_factory=CacheOptions)
    tracking: Tracking = field(default_factory=Tracking)


@dataclass(frozen=True)
class Config:
    common: Common
    settings: Settings
    analyses: Analyses
    resolved: dict[str, Any]  # with every default written out


def resolve(composed: DictConfig) -> dict[str, Any]:
    """The composed config as plain values, with absolute `paths`."""
    tree: Any = OmegaConf.to_container(composed)
    tree.pop("hydra", None)
    tree.pop("choices", None)
    try:
        given: Any = OmegaConf.to_container(OmegaConf.create(tree).paths, resolve=True)
        paths = build(Paths, {key: value for key, value in given.items() if value}, "paths")
        tree["paths"] = {key: str(path.expanduser().resolve()) for key, path in vars(paths).items()}
        tree = OmegaConf.to_container(OmegaConf.create(tree), resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    return tree


def parse(tree: Mapping[str, Any], choices: Mapping[str, str]) -> Config:
    chosen = ("features", "split", "explainer", *AFTER_THE_FIT)
    refuse_unknown(tree, [*chosen, *(each.name for each in fields(Common))], "")
    nodes = {key: node for key, node in tree.items() if key not in chosen}
    nodes["dataset"] = {"name": choices["dataset"]} | mapping(tree.get("dataset"), "dataset")
    common = build(Common, nodes, "")
    code_of(dict(tree))  # all classes at once, as they may share a module that was edited
    step = choose(tree.get("features"), "features", STEPS, Step)
    analyses = parse_analyses(tree, choices.get(ANALYSIS, "none"))
    if common.horizon and not analyses.by_key[ANALYSIS].options.suits_forecasts:
        raise UserError(
            f"analysis={analyses.choice} describes the past, and horizon={common.horizon} "
            "forecasts. Make one run for each."
        )
    explainer = parse_explainer(mapping(tree.get("explainer"), "explainer"), common.threshold)
    model, split = candidate(common.model), choose_split(tree.get("split"))
    if split.user_code:  # inner folds shape a fit, so an edited split must not reuse a cached one
        model = replace(model, identity=digest(model.identity, split.user_code))
    # After an edit to the user's code come a new run and new workers. The cache still has every
    # fit whose data is the same.
    user_code = model.user_code + split.user_code + explainer.user_code + step.user_code
    common.search.validate(model.estimator, model.grid)
    settings = Settings(
        **keys_of(common, PlainSettings),
        features=step.options,
        split=split.options,
        model=replace(model, user_code=user_code),
        explainer=explainer.options,
    )
    resolved = {"features": step.node, "split": split.node, "explainer": explainer.node}
    return Config(common, settings, analyses, plain(common) | resolved | analyses.nodes)
