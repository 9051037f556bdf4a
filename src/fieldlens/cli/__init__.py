"""The `fieldlens` command: its errors and exit codes, and the quick start of `run`."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from fieldlens.cli.commands import USAGE_ERROR, parse
from fieldlens.errors import UserError, cause_of, missing_openmp, quiet_libraries
from fieldlens.job.characters import print_any_character
from fieldlens.job.interrupts import interruptible

INTERRUPTED = 130
ALONE = re.compile("threads=1$|hydra/launcher|--")  # with these, this process may need no worker


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    quiet_libraries()
    print_any_character()
    sys.path.append(str(Path.cwd()))  # for an estimator class of the user's own
    try:
        with interruptible():
            if arguments[:1] == ["run"]:
                return _run(arguments[1:])
            if arguments[:1] == ["-sc"]:  # as the shell calls it for tab completion
                return _run(arguments)
            options = parse(arguments)
            return options.command(options) or 0
    except UserError as error:
        print(f"Error: {cause_of(error)}", file=sys.stderr)
        return USAGE_ERROR
    except OSError as error:
        print(f"Error: {missing_openmp(error) or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from the last finished fold.", file=sys.stderr)
        return INTERRUPTED


def _run(arguments: list[str]) -> int:
    with interruptible():
        from fieldlens.config.early import answer_early

    if (left := answer_early(arguments)) is None:
        return 0
    with interruptible():
        from fieldlens.job.workers import WORKERS, importing
        from fieldlens.threads import available

    try:
        if available() > 1 and not any(map(ALONE.match, left)):
            WORKERS.start(1)  # it imports the libraries while this process does
        with interruptible(), importing():
            from fieldlens.job.launch import launch

        return launch(left)
    finally:
        WORKERS.stop()  # or exit would wait for one that is still importing
