"""A split, step, model, explainer or analysis in words, from its class and its stored keys.

A class describes itself in `for_methods`: a noun phrase for a model, and a sentence for the rest.
It may cite `[@key]`s of references.bib. A class with none is named, which is always true.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from inspect import Parameter, signature
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any

from fieldlens.errors import UserError, listing
from fieldlens.store.run import Run
from fieldlens.store.trust import require_trust

TARGET = "_target_"
# Classes of other libraries cannot describe themselves. A module -> how to credit its classes.
LIBRARIES = {
    "xgboost": "XGBoost [@chen2016]",
    "lightgbm": "LightGBM [@ke2017]",
    "ngboost": "NGBoost [@duan2020]",
    "interpret": "InterpretML [@nori2019]",
    "sklearn": "scikit-learn [@pedregosa2011]",
}
# Keys that do not shape the result, or that the run sets itself.
NO_SETTINGS = (
    "kind",
    TARGET,
    "verbose",
    "n_jobs",
    "copy_X",
    "url",
    "folder",
    "enabled",
    "target_transform",
    "random_state",
)
MOST_ITEMS = 12  # of a list


def class_at(run: Run, path: str) -> Any:
    """One of fieldlens, or one that the user trusts. A stored run cannot have any other loaded."""
    with suppress(UserError, ImportError, AttributeError, ValueError):
        if not path.startswith("fieldlens."):
            require_trust([path], run.trust, "")
        elif path.startswith("fieldlens.__"):
            return None
        return resolve_name(path)
    return None


def described(run: Run, node: Mapping[str, Any], kinds: Mapping[str, str], otherwise: str) -> str:
    """The part's own sentence, or `otherwise` with its class in place of {}; then its settings."""
    path = node.get(TARGET) or kinds.get(node.get("kind", ""), node.get("kind", ""))
    return with_settings(run, words_of(class_at(run, path), otherwise.format(path)), node)


def words_of(cls: Any, otherwise: str) -> str:
    """The class's own `for_methods`. An inherited one may be untrue of a subclass."""
    return getattr(cls, "__dict__", {}).get("for_methods", otherwise)


def with_settings(run: Run, sentence: str, node: Mapping[str, Any]) -> str:
    keys = settings(run, node)
    return f"{sentence.removesuffix('.')} (settings: {keys})." if sentence and keys else sentence


def _own_defaults(cls: Any) -> dict[str, Any]:
    """Not those of a library: they are many, and its version says what they are."""
    module = str(getattr(cls.__init__, "__module__", ""))
    if not isinstance(cls, type) or module.partition(".")[0] in LIBRARIES:
        return {}
    given = signature(cls).parameters.items()
    return {key: it.default for key, it in given if it.default is not Parameter.empty}


def model(run: Run, node: Mapping[str, Any], without: Collection[str] = ()) -> str:
    """A noun phrase for an estimator and those inside it. `without` are parameters to leave out."""
    path = node[TARGET]
    library = LIBRARIES.get(path.partition(".")[0])
    cls = None if library else class_at(run, path)
    name = f"the {path.rpartition('.')[2]} of {library}" if library else f"the estimator {path}"
    name = words_of(cls, name)
    keys = settings(run, {**_own_defaults(cls), **node}, without)
    if library:
        keys = f"{keys}; otherwise its defaults" if keys else "default settings"
    return f"{name} ({keys})" if keys else name


def settings(run: Run, node: Mapping[str, Any], without: Collection[str] = ()) -> str:
    """`without` are keys to leave out. One of an estimator inside is written `outer__inner`."""
    shown = []
    for key, value in node.items():
        if key not in (*NO_SETTINGS, *without) and value not in (None, [], {}, ()):
            shown.append(f"{key} = {written(run, value, within(key, without))}")
    return "; ".join(shown)


def within(outer: str, keys: Collection[str]) -> list[str]:
    """Those of the form `outer__inner`, as the estimator inside knows them."""
    return [key.removeprefix(f"{outer}__") for key in keys if key.startswith(f"{outer}__")]


def written(run: Run, value: Any, without: Collection[str] = ()) -> str:
    """A config value as text. A file is given without its folders."""
    if isinstance(value, Mapping):
        return model(run, value, without) if TARGET in value else f"({settings(run, value)})"
    if isinstance(value, list | tuple):
        items = (
            f"({written(run, it)})" if isinstance(it, list) else written(run, it) for it in value
        )
        return listing(items, MOST_ITEMS)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.10g}"
    return PurePath(value).name if PurePath(str(value)).is_absolute() else str(value)
