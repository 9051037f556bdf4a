"""Terminals, folders, flags and key presses that the command must survive."""

import io
import signal
import subprocess
import sys

import pytest
from omegaconf import OmegaConf

from fieldlens.cli import main
from fieldlens.job import terminal
from fieldlens.job.interrupts import held_back, interruptible
from fieldlens.store.literal import escaped, unescaped


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["fieldlens"])


@pytest.mark.parametrize("text", ["${a}", r"\${a}", r"C:\\${", "a\\b $ {", "${${a}}"])
def test_escaped_text_is_read_as_it_was(text):
    tree = {"names": [text]}
    assert OmegaConf.to_container(OmegaConf.create(escaped(tree)), resolve=True) == tree
    assert unescaped(escaped(tree)) == tree


@pytest.mark.parametrize("flags", [["-sc", "install=dos"], ["--resolve"], ["-m", "--cfg", "job"]])
def test_flags_that_hydra_refuses_give_a_plain_error(flags, capsys):
    assert main(["run", *flags, "threads=1"]) == 2
    assert capsys.readouterr().err.startswith("Error: ")


def test_ctrl_c_that_a_library_turns_into_its_own_error_still_stops():
    with pytest.raises(KeyboardInterrupt), interruptible():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt as interrupt:
            raise ImportError("the extension could not be loaded") from interrupt


def test_ctrl_c_does_not_reach_a_worker_that_is_starting():
    code = "import signal; signal.raise_signal(signal.SIGINT)"
    with held_back():
        worker = subprocess.Popen([sys.executable, "-c", code])
    assert worker.wait() == 0


def test_python_prints_what_a_narrow_encoding_lacks_in_other_characters(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    terminal.say("R² of 湿")
    assert written.getvalue() == b"R2 of \\u6e7f\n"


@pytest.mark.parametrize(("threads", "started"), [(1, []), (16, [1])])
def test_a_worker_starts_early_unless_one_thread_is_asked_for(monkeypatch, threads, started):
    counts = []
    monkeypatch.setattr("fieldlens.threads.available", lambda: 16)
    monkeypatch.setattr("fieldlens.job.workers.WORKERS.start", counts.append)
    monkeypatch.setattr("fieldlens.job.launch.launch", lambda arguments: 0)
    assert main(["run", f"threads={threads}"]) == 0
    assert counts == started
