"""What docs/architecture.md promises and import-linter cannot check."""

import re
from graphlib import TopologicalSorter
from pkgutil import resolve_name

import grimp
import pytest
from support import ROOT

from fieldlens.store.table_names import TABLES

PACKAGE = ROOT / "src/fieldlens"
SOURCES = {file.relative_to(PACKAGE): file.read_text("utf-8") for file in PACKAGE.rglob("*.py")}
# As the manual, the changelog and the config files of 0.2 show them.
DOCUMENTED = """
    run load_run explain Run Run.predict UserError
    features.impute.KnnImputer models.column.Column models.ebm.EBM models.knn.KnnRegressor
    models.kriging.Kriging models.log_distance.LogDistance models.ngboost.NGBoost
    models.stacking.EBM2NGB models.stacking.second_stage models.tree_sum.TreeSum.of_scikit_learn
    report.comparison.compare store.find.find_runs
"""


@pytest.mark.parametrize("path", DOCUMENTED.split())
def test_a_documented_import_path_still_works(path):
    assert callable(resolve_name(f"fieldlens.{path}"))


def test_no_module_imports_itself_by_way_of_others():
    """The contract covers siblings. This also covers a package and its own modules."""
    graph = grimp.build_graph("fieldlens", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_only_the_store_indexes_run_json_and_the_stored_config():
    raw = re.compile(r"\.(info|config)\[")
    outside = [file for file in SOURCES if file.parts[0] != "store"]
    assert [file for file in outside if raw.search(SOURCES[file])] == []


def test_lime_is_named_only_by_its_own_code_and_in_lists():
    """Other code asks what attributions mean. `versions` names the library."""
    naming = {file.as_posix() for file in SOURCES if re.search(r"(?i)\blime", SOURCES[file])}
    lists = {"explainers/api.py", "explainers/method.py", "report/sections.py", "store/versions.py"}
    assert {file for file in naming if "lime" not in file} == lists


def test_figures_and_analyses_read_files_through_the_run():
    """A file that an analysis has just made is not yet at its path."""
    readers = [file for file in SOURCES if {"figures", "analyses"} & set(file.parts)]
    assert [file for file in readers if "run.path /" in SOURCES[file]] == []


def test_every_stored_table_is_listed():
    names = set(re.findall(r'\bTable\(\s*"(\w+)"', "".join(SOURCES.values())))
    assert len(names) > 20 and names <= set(TABLES)
