"""What the command line can answer before it loads the libraries that a run needs."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from hydra._internal.utils import get_args_parser

from fieldlens.config.composition import (
    CHOSEN,
    check_syntax,
    compose_job,
    options_of,
    run_hydra,
    search_first,
)
from fieldlens.errors import UserError

COMPLETION_FLAGS = ("-sc", "--shell-completion")  # eval "$(fieldlens run -sc install=bash)"
HELP = """\
Fit, compare and explain regression models on field measurements.

  python run.py dataset=table dataset.path=FILE dataset.target=COLUMN
  python run.py -m model=xgb,knn dataset=beijing

Pick one option of each group with GROUP=OPTION, and set a key with KEY=VALUE.
With -m, every combination of comma-separated values is run.

{groups}

docs/config.md lists every key. --cfg job prints the composed config."""


def answer_early(arguments: list[str]) -> list[str] | None:
    """The arguments that are left for Hydra, or None if they asked only for help or completion."""
    folders = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    folders.add_argument("--config-dir", "-cd", type=Path)
    folders.add_argument("--config-path", "-cp", type=Path)
    given, rest = folders.parse_known_args(arguments)
    script = Path(sys.argv[0]).name
    program = f"python {script}" if script.endswith(".py") else "fieldlens run"
    check_syntax(arguments, program, set(arguments) - set(rest))
    named = [folder for folder in (given.config_path, given.config_dir) if folder]
    if absent := [folder for folder in named if not folder.is_dir()]:
        raise UserError(f"There is no folder {absent[0]}.")
    search_first([*named, Path("conf")])
    if set(rest) & set(COMPLETION_FLAGS):
        _complete(rest)
    elif get_args_parser().parse_intermixed_args(rest).help:  # it exits at a flag that it lacks
        print(HELP.format(groups="\n".join(f"{it}: {', '.join(options_of(it))}" for it in CHOSEN)))
    else:
        _check_options(rest)
        return rest
    return None


def _check_options(arguments: Sequence[str]) -> None:
    """Refuse an option that its group lacks, as in model=xbg."""
    if any(each.startswith(("-cn", "--config-n")) or "searchpath" in each for each in arguments):
        return  # these can bring options of their own
    for group, _, value in (each.partition("=") for each in arguments):
        if group in CHOSEN and re.fullmatch(r"[\w,-]+", value):
            for option in value.split(","):
                if option not in (*options_of(group), "null"):
                    compose_job([f"{group}={option}"])  # Hydra has the last word


def _complete(arguments: Sequence[str]) -> None:
    """Print the shell's script, or the words that can end the line in $COMP_LINE."""
    if line := os.environ.get("COMP_LINE"):
        # Hydra expects the overrides straight after the program's name.
        os.environ["COMP_LINE"] = re.sub(r"^(\s*\S+) +run ", r"\1 ", line)
    run_hydra(lambda config: None, arguments)
