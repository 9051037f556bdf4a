"""The `explainer` node: built-in methods by name, and a user's own by `_target_`."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from pydantic import PositiveInt

from fieldlens.config.estimator import CLASS_KEY
from fieldlens.config.kinds import Chosen, built, users_own
from fieldlens.config.settings import Explainer
from fieldlens.errors import UserError, suggestion
from fieldlens.explainers.method import METHODS, Method, built_in
from fieldlens.validation import build, mapping, plain, refuse_unknown


@dataclass(frozen=True)
class ExplainerSpec:
    methods: list[str] = field(default_factory=list)
    optional: list[str] = field(default_factory=list)
    rows: PositiveInt | None = None
    folds: PositiveInt = 5


def parse_explainer(node: dict[str, Any], threshold: float | None) -> Chosen:
    """The run's `threshold` goes to each method that has that key and leaves it unset."""
    common = [each.name for each in fields(ExplainerSpec)]
    own = [name for name, one in node.items() if isinstance(one, dict) and CLASS_KEY in one]
    known = [*METHODS, *own]
    refuse_unknown(node, [*common, *known], "explainer")
    spec = build(ExplainerSpec, {key: node[key] for key in common if key in node}, "explainer")
    used = [*spec.methods, *spec.optional]
    for name in used:
        if name not in known:
            raise UserError(f"explainer.methods cannot be '{name}'. {suggestion(name, known)}")
    chosen = {name: _method(name, node.get(name)) for name in [*used, *node] if name in known}

    def method(name: str) -> Method:
        options = chosen[name].options
        is_unset = getattr(options, "threshold", 0) is None
        return replace(options, threshold=threshold) if is_unset else options

    methods = {name: method(name) for name in spec.methods}
    optional = {name: method(name) for name in spec.optional}
    code = "".join(chosen[name].user_code for name in own)
    explainer = Explainer(methods, optional, spec.rows, spec.folds, code)
    return Chosen(explainer, plain(spec) | {name: chosen[name].node for name in used}, code)


def _method(name: str, given: object) -> Chosen:
    key = f"explainer.{name}"
    if CLASS_KEY in (node := mapping(given, key)):
        return users_own(node, key, Method)
    return built(built_in(name), node, key)
