"""Missing-value codes are found by their shape, and numbers that name things are categories."""

import numpy as np
import pandas as pd
import pytest
from surveys import codes, column, loaded

from fieldlens.data.columns.code_shapes import Tally, find_codes
from fieldlens.data.new_rows import load_new
from fieldlens.data.spec import Quality
from fieldlens.errors import UnclearFileError, UserError

REAL = {
    "rain": lambda rng, n: (rng.gamma(0.5, 4, n) * (rng.random(n) < 0.15) * 5).round() / 5,
    "humidity": lambda rng, n: rng.normal(85, 15, n).clip(5, 100).round(),
    "visibility": lambda rng, n: rng.lognormal(10, 1, n).round(-2).clip(max=9999),
    "saturated": lambda rng, n: rng.lognormal(7, 1, n).round().clip(max=4095),
    "heavy tail": lambda rng, n: rng.lognormal(2, 1.5, n).round(),
    "pareto": lambda rng, n: (rng.pareto(1.2, n) + 1).round(1),
    "replicated tail": lambda rng, n: np.repeat(rng.lognormal(2, 2, n // 4).round(2), 4),
    "bands": lambda rng, n: rng.choice([700.0, 800, 900, 1800, 2100, 3500, 28000], n),
    "site heights": lambda rng, n: rng.choice([*rng.uniform(0, 90, 14).round(), 1540], n),
    "engine": lambda rng, n: rng.normal(1500, 200, n).round() * (rng.random(n) < 0.6),
    "signal": lambda rng, n: rng.normal(-85, 8, n).round(),
    "noisy amount": lambda rng, n: (rng.gamma(2, 4, n) + rng.normal(0, 2, n)).round(),
    "two regimes": lambda rng, n: (rng.normal(20, 3, n) + 400 * (rng.random(n) < 0.05)).round(1),
}


@pytest.mark.parametrize("kind", REAL)
def test_real_values_are_seldom_taken_for_codes(kind):
    rng = np.random.default_rng(0)
    found = [find_codes(Tally.of(REAL[kind](rng, n))) for n in (60, 400, 4000) * 40]
    assert sum(map(bool, found)) <= 2


@pytest.mark.parametrize(
    ("kind", "written", "beside"),
    [
        ("humidity", {-888: 40, -887: 1}, []),
        ("humidity", {255: 5}, []),
        ("humidity", {-6999: 1, 6999: 2}, []),
        ("humidity", {640: 3000}, []),
        ("humidity", {640: 30, 720: 9, -50: 12}, [410, 9000]),
        ("rain", {-1: 20}, []),
        ("rain", {99.99: 300}, []),
        ("heavy tail", {-200: 20}, [-0.4]),
        ("signal", {2**31 - 1: 3, -32768: 1}, []),
        ("signal", {0: 20}, []),
        ("bands", {-9999: 7}, []),
    ],
)
def test_codes_are_found_whatever_lies_beside_them(kind, written, beside):
    real = REAL[kind](np.random.default_rng(1), 400)
    values = np.concatenate([real, beside, np.repeat(list(written), list(written.values()))])
    assert find_codes(Tally.of(values)) == sorted(written)


HEAPED_SIZES = {64: 1, 96: 1, 256: 13, 384: 2, 512: 22, 768: 10, 1000: 38, 1310: 2, 1500: 1}
HEAPED_SIZES |= {2000: 54, 2300: 1, 2620: 2, 3000: 1, 3100: 2, 4000: 22, 5240: 2, 8000: 20}
TOWN_RATES = {rate: 1 + rate % 7 for rate in range(190, 440, 6)}


@pytest.mark.parametrize(
    "rows", [HEAPED_SIZES | {24_000: 7}, TOWN_RATES | {666: 132, 711: 3}], ids=["heaps", "level"]
)
@pytest.mark.parametrize("written", [[], [-999], [99_999]])
def test_a_repeated_value_among_other_heaps_or_levels_is_real(rows, written):
    values = np.concatenate([np.repeat(list(rows), list(rows.values())), written * 4])
    assert find_codes(Tally.of(values)) == written


@pytest.fixture
def buoy():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(
        {"wet": REAL["humidity"](rng, 300), "NO2": rng.gamma(4, 0.5, 300).round(2)}
    )
    table.loc[:9, "wet"] = 99
    table.loc[100:, "NO2"] = 99
    return table


def test_a_code_in_one_column_spares_the_same_number_in_another(buoy):
    with pytest.raises(UnclearFileError, match=r"99 in 'NO2' \(200 rows\)") as stop:
        loaded(buoy)
    assert stop.value.keys == {"dataset.missing": [["NO2", 99]]}
    dataset = loaded(buoy, missing=[["no2", 99]])
    assert dataset.table[["wet", "NO2"]].count().tolist() == [300, 100]
    assert load_new(buoy, dataset.recipe)[0].table["wet"].notna().all()
    assert "missing_among_values" not in codes(dataset)
    assert "missing_among_values" in codes(loaded(buoy, missing=[99]))
    with pytest.raises(UserError, match="Did you mean 'NO2'"):
        loaded(buoy, missing=[["N02", 99]])


def test_a_range_settles_a_code(buoy):
    assert loaded(buoy, quality=Quality(ranges=[("NO2", 0, 20)])).target == "NO2"


@pytest.mark.parametrize(
    ("new", "blank"),
    [
        ([50, -7999, 2**31 - 1, 130], [1, 2]),
        ([50, 640, 640, 640], [1, 2, 3]),
        ([-999], [0]),
        ([-200], [0]),
        ([640, 640, 640], []),
        ([50, 640, 0], []),
    ],
)
def test_new_rows_lose_codes_that_training_never_showed(new, blank):
    recipe = column(np.random.default_rng(3).uniform(20, 100, 200)).recipe
    dataset, _ = load_new(pd.DataFrame({"x": new}), recipe)
    assert np.flatnonzero(dataset.table["x"].isna()).tolist() == blank


@pytest.mark.parametrize(
    ("name", "levels", "is_category"),
    [
        ("v1", [37, 512, 9041], True),
        ("TAC", [5200, 6100], True),
        ("gauge", ["02231000", "02246500"], True),
        ("Well No.", [1, 2, 3], True),
        ("v2", [800, 1800, 2600], False),
        ("lanes", [1, 2, 3, 4], False),
        ("site elevation", [37, 512, 941], False),
        ("v3 (m)", [37, 512, 941], False),
        ("hh", ["00", "06", "12", "18"], False),
        ("Roadside NO", [1, 2, 3], False),
    ],
)
def test_numbers_that_name_things_are_categories(name, levels, is_category):
    rng = np.random.default_rng(4)
    table = pd.DataFrame({name: rng.choice(levels, 90), "NO2": rng.normal(size=90)})
    assert (loaded(table).table[name].dtype.kind != "f") == is_category
    assert loaded(table, units=[(name, "-")]).table[name].dtype.kind == "f"


def test_a_damp_day_after_dry_training_days_is_no_code():
    recipe = column(np.linspace(20, 55, 200)).recipe
    assert load_new(pd.DataFrame({"x": [99]}), recipe)[0].table["x"][0] == 99


def test_a_filler_in_many_columns_is_offered_for_the_whole_file():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(20, 3, (200, 8))).add_prefix("c")
    rows.iloc[::20] = -9999
    rows = rows.assign(wide=rng.normal(0, 9000, 200), NO2=rng.normal(size=200))
    with pytest.raises(UnclearFileError) as stop:
        loaded(rows)
    assert stop.value.keys["dataset.missing"] == [-9999]
