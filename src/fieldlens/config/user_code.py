"""A hash of the code behind an estimator, so that editing it never reuses an old result."""

import ast
import hashlib
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from fieldlens.store.versions import LIBRARIES

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())

_as_loaded: dict[str, bytes] = {}


def fingerprint(module_names: Iterable[str]) -> str:
    """Of these modules and of the user's modules that they import. Empty for libraries alone.

    The versions of the libraries that fieldlens depends on are part of every hash already.
    """
    known = {"sklearn", *LIBRARIES}
    modules: dict[str, ModuleType] = {}
    for name in module_names:
        if name.split(".")[0] not in known:
            _collect(sys.modules[name], modules)
    sources = {name: _source(module) for name, module in modules.items()}
    if any(_as_loaded.setdefault(name, source) != source for name, source in sources.items()):
        for name, module in reversed(modules.items()):  # edited since this process imported it
            if name != "__main__":
                importlib.reload(module)
        _as_loaded.update(sources)
    return hashlib.sha256(b"\0".join(sources.values())).hexdigest() if sources else ""


def _source(module: ModuleType) -> bytes:
    if file := getattr(module, "__file__", None):
        package = sys.modules[module.__name__.split(".")[0]]
        return Path(file).read_bytes() + f"\n# {getattr(package, '__version__', '')}".encode()
    # A notebook's classes have no file. Each new definition is a new object.
    classes = [id(value) for value in vars(module).values() if isinstance(value, type)]
    return f"# {classes}".encode()


def _collect(module: ModuleType, found: dict[str, ModuleType]) -> None:
    found[module.__name__] = module
    if not _is_users(module):
        return
    for name in _imports(module):
        if (imported := sys.modules.get(name)) and name not in found and _is_users(imported):
            _collect(imported, found)


def _is_users(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None) or ""
    is_ours = module.__name__.split(".")[0] == "fieldlens"
    return file.endswith(".py") and not file.startswith(_INSTALLED) and not is_ours


def _imports(module: ModuleType) -> Iterator[str]:
    for node in ast.walk(ast.parse(_source(module))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
