"""The keys that shape what is made of a stored run. Changing them fits nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from omegaconf import OmegaConf

from fieldlens.analyses.analysis import ANALYSES, Analysis
from fieldlens.analyses.coverage import Coverage
from fieldlens.analyses.maps import Maps
from fieldlens.analyses.subareas import SubAreas
from fieldlens.config.composition import compose_job, plain_errors
from fieldlens.config.estimator import CLASS_KEY
from fieldlens.config.kinds import Chosen, built, choose
from fieldlens.config.overrides import key_values, set_literal
from fieldlens.errors import UserError, suggestion
from fieldlens.report.options import FigureOptions, ReportOptions
from fieldlens.store.literal import escaped
from fieldlens.store.run import Run
from fieldlens.store.trust import require_trust
from fieldlens.validation import build, mapping

# Each decides whether it applies to a run.
ALWAYS = {"maps": Maps, "coverage": Coverage, "subareas": SubAreas}
ANALYSIS, REPORT = "analysis", "report"
AFTER_THE_FIT = (*ALWAYS, ANALYSIS, REPORT)


@dataclass(frozen=True)
class Analyses:
    by_key: dict[str, Chosen]  # in the order in which they run
    report: Chosen
    choice: str  # the option of the config group `analysis`

    @property
    def nodes(self) -> dict[str, Any]:
        return {key: each.node for key, each in (self.by_key | {REPORT: self.report}).items()}

    @property
    def user_code(self) -> str:
        return self.by_key[ANALYSIS].user_code

    @property
    def users_own(self) -> Analysis | None:
        chosen = self.by_key[ANALYSIS]
        return chosen.options if CLASS_KEY in chosen.node else None


def parse_analyses(tree: Mapping[str, Any], choice: str) -> Analyses:
    by_key = {key: built(cls, tree.get(key), key) for key, cls in ALWAYS.items()}
    node = {"kind": "none"} | mapping(tree.get(ANALYSIS), ANALYSIS)
    by_key[ANALYSIS] = choose(node, ANALYSIS, ANALYSES, Analysis)
    return Analyses(by_key, built(ReportOptions, tree.get(REPORT), REPORT), choice)


def changed_analyses(run: Run, keys: Mapping[str, Any]) -> Analyses:
    """A stored run's analyses, with these dotted keys changed."""
    values = dict(keys)
    for key in values:
        if (group := key.partition(".")[0]) not in AFTER_THE_FIT:
            raise UserError(
                f"`fieldlens report` fits nothing, so it cannot change '{key}': use `fieldlens "
                f"run` for that. {suggestion(group, AFTER_THE_FIT)}"
            )
    config, choice = OmegaConf.create(escaped(run.config)), run.choices.get(ANALYSIS, "none")
    own = OmegaConf.select(config, f"{ANALYSIS}.{CLASS_KEY}")
    if ANALYSIS in values:
        choice = str(values.pop(ANALYSIS))
        config[ANALYSIS] = _option(run, choice)
    elif own and f"{ANALYSIS}.{CLASS_KEY}" not in values:
        require_trust([own], run.trust, "The run's analysis")
    for key, value in values.items():
        set_literal(config, key, value)
    with plain_errors():  # a file of the group takes its interpolations from the run
        tree: Any = OmegaConf.to_container(config, resolve=True)
    return parse_analyses(tree, choice)


def figure_keys(arguments: Sequence[str], program: str) -> dict[str, Any]:
    """The checked values of the `report.KEY=VALUE` arguments of a command that draws."""
    values = key_values(arguments, program, f"{REPORT}.")
    options = build(FigureOptions, values, REPORT)
    return {key: getattr(options, key) for key in values}


def _option(run: Run, name: str) -> Any:
    """The `analysis` node of a file of that group, if the file sets nothing else."""
    chosen, plain = (_composed(each) for each in (name, "none"))
    node = chosen.pop(ANALYSIS)
    del plain[ANALYSIS]
    if chosen != plain and name != run.choices.get(ANALYSIS):
        raise UserError(
            f"analysis={name} also sets keys of the fit, and this run was fitted without them. "
            f"Add analysis={name} to the `fieldlens run` command that made it."
        )
    return node


def _composed(analysis: str) -> Any:
    composed: Any = OmegaConf.to_container(compose_job([f"{ANALYSIS}={analysis}"]))
    return {key: node for key, node in composed.items() if key != "hydra"}
