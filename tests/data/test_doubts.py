"""A file with several open questions stops once, with a line of keys that settles them all."""

import subprocess

import pandas as pd
import pytest
from omegaconf import OmegaConf
from support import config_of, quick_run
from surveys import loaded, survey

from fieldlens.data import load
from fieldlens.data.doubts import without_doubts
from fieldlens.data.spec import DatasetSpec
from fieldlens.errors import Doubt, UnclearFileError, UserError, as_arguments
from fieldlens.scaffold import init

DOUBTS = ("dataset.decimal", "-999")


def pasted(line):
    """The arguments that a shell makes of the line."""
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True)
    return printed.splitlines()


@pytest.fixture
def unclear_file(tmp_path):
    table = survey().drop(columns=["T [°C]", "Pressure"])
    table["NO2"] = table["NO2"].round().astype(int).mask(table.index % 9 == 0, -999)
    table["traffic, cars"] = table["traffic, cars"].map("{:,}".format)
    table.to_csv(file := tmp_path / "unclear.csv", index=False)
    return file


def test_the_line_of_keys_settles_every_doubt(unclear_file, tmp_path):
    keys = ["dataset=table", f"dataset.path={unclear_file}", "dataset.target=NO2"]
    keys += ["model=linear", "explainer=none"]
    with pytest.raises(UnclearFileError) as stop:
        quick_run(tmp_path, *keys)
    assert all(doubt in str(stop.value) for doubt in DOUBTS)
    run = quick_run(tmp_path, *keys, *pasted(str(stop.value).splitlines()[-1]))
    assert run.predictions["observed"].min() > 0


def test_the_file_is_read_once(unclear_file, monkeypatch):
    reads, read_path = [], load.read_path
    monkeypatch.setattr(load, "read_path", lambda *given: reads.append(1) or read_path(*given))
    with pytest.raises(UnclearFileError):
        loaded(unclear_file)
    assert len(reads) == 1


def test_init_drafts_the_keys(unclear_file, tmp_path):
    drafted, *_ = init(tmp_path / "conf", unclear_file, "NO2")
    config = OmegaConf.load(drafted)
    assert (config.decimal, config.missing) == ("point", [-999])
    assert "traffic, cars" in config.features


def test_any_name_survives_the_shell_and_hydra():
    names = ["NO2", "T [°C]", "a, b", "it's", '5" pipe', "${seed}", "$HOME `x`!", "null", "1.50"]
    names += ["2015_01", "back\\slash", "end\\", "\\'", "a=b", " padded ", "风速", "*", "Inf"]
    keys = {"dataset.exclude": names, "dataset.missing": [-999.0, 2147483647.0, 1e20, "ERR"]}
    spec = config_of("dataset=table", *pasted(as_arguments(keys))).common.dataset
    assert [spec.exclude, spec.missing] == list(keys.values())


def test_keys_that_settle_nothing_end_the_search():
    def read(spec):
        raise UnclearFileError(Doubt("Unclear.", {"dataset.decimal": "comma"}))

    with pytest.raises(UnclearFileError) as stop:
        without_doubts(read, DatasetSpec())
    assert len(stop.value.doubts) == 1


def test_a_mistake_behind_a_doubt_is_named_with_it():
    def read(spec):
        if spec.decimal is None:
            raise UnclearFileError(Doubt("Which mark?", {"dataset.decimal": "comma"}))
        raise UserError("No such column.")

    with pytest.raises(UnclearFileError, match=r"(?s)Which mark.*No such column.*decimal=comma"):
        without_doubts(read, DatasetSpec())


def test_a_doubt_about_sheets_does_not_hide_those_about_cells(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "days.xlsx") as book:
        survey().to_excel(book, sheet_name="Monday", index=False)
        survey().assign(Pressure=-9999).to_excel(book, sheet_name="Friday", index=False)
    with pytest.raises(UnclearFileError) as stop:
        loaded(file)
    assert stop.value.keys == {"dataset.sheet": "all", "dataset.missing": [-9999]}
