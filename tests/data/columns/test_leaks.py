"""A target that a few columns determine stops the run; an honest strong relation does not."""

import numpy as np
import pandas as pd
import pytest

from fieldlens.data.columns.leaks import refuse_leaks
from fieldlens.data.load import load
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import UnclearFileError


def leaks(features, target):
    try:
        refuse_leaks(features, pd.Series(target, name="y"), [])
    except UnclearFileError as stop:
        return set(stop.keys["dataset.exclude"])
    return set()


def amounts(rows=300, columns=25, seed=0):
    rng = np.random.default_rng(seed)
    shared = rng.normal(0, 0.3, (rows, 1))
    return pd.DataFrame(rng.lognormal(3 + shared, 0.5, (rows, columns))).add_prefix("c")


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize(
    "formula", ["c3 + c7", "c1 + c2 + c3 + c4 + c5", "c3 * c9", "40 * c3 / c9", "c2 * c4 / c6"]
)
def test_sums_products_and_ratios_are_found_through_rounding(formula, decimals):
    table = amounts()
    parts = {word for word in formula.split() if word.startswith("c")}
    assert leaks(table.round(decimals), table.eval(formula).round(decimals)) == parts


def test_a_small_part_of_a_total_is_found_among_gaps_and_typing_errors():
    table, target = amounts(), amounts(seed=1)["c0"]
    table["c0"] *= 20
    table["total"] = 1.5 * table["c0"] + target
    table.loc[::37, "total"] += 30
    gaps = np.random.default_rng(2).random(table.shape) < 0.15
    assert leaks(table.round(1).mask(gaps), target.round(1)) == {"c0", "total"}


@pytest.mark.parametrize("formula", ["c3 + c7", "c3 * c9"])
def test_a_strong_relation_with_noise_of_its_own_is_honest(formula):
    table = amounts()
    noise = np.random.default_rng(3).normal(1, 0.02, len(table))
    assert not leaks(table.round(1), (table.eval(formula) * noise).round(1))


@pytest.mark.parametrize(("rows", "columns"), [(6, 5), (20, 19), (24, 200), (60, 60)])
def test_many_columns_do_not_determine_few_rows_by_chance(rows, columns):
    for seed in range(3):
        table = amounts(rows, columns + 1, seed).round()
        assert not leaks(table.drop(columns="c0"), table["c0"])


def test_shared_zeros_are_no_formula():
    table = amounts(1000, 4)
    table.loc[50:, ["c0", "c1", "c2"]] = 0
    assert not leaks(table.drop(columns="c0").assign(c1=table.c1[::-1].to_numpy(), c2=1), table.c0)


def test_a_feature_is_left_to_fit():
    table = amounts(columns=2)
    assert len(leaks(table, table.c0 + table.c1)) == 1


@pytest.mark.parametrize("key", ["features", "known"])
@pytest.mark.parametrize(
    ("names", "evidence"),
    [(["c0", "c2"], None), (["c0", "C1"], "as a weighted sum"), (["twin"], "'twin' is almost")],
)
def test_a_leak_among_listed_columns_is_named_and_the_run_goes_on(key, names, evidence):
    table = amounts(columns=3).eval("y = c0 + c1").eval("twin = log(y)")
    spec = DatasetSpec(name="table", target="y", **{key: names})
    checks = load(spec, None, 0, table, forecasts=key == "known").checks
    found = [check.message for check in checks if check.code == "listed_leak"]
    assert [evidence in each and f"dataset.{key}" in each for each in found] == [True] * bool(
        evidence
    )


def test_a_gap_filled_version_is_a_copy_and_yesterdays_value_is_none():
    table = amounts(columns=2)
    filled = table.c0.mask(table.index % 4 == 0, table.c1)
    assert leaks(pd.DataFrame({"filled": filled}), table.c0) == {"filled"}
    steps = table.c0.repeat(4).reset_index(drop=True)
    assert leaks(pd.DataFrame({"before": steps.shift()}), steps) == set()
