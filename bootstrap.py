"""Build .venv if it is missing or out of date, then run the demo or the tests.

python bootstrap.py demo
python bootstrap.py test [PYTEST ARGUMENTS]
python bootstrap.py install
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "demo": ["run.py", "-m", "model=xgb,linear"],
    "test": ["-m", "pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"],
    "install": ["-c", "import fieldlens"],
}


def install() -> None:
    sources = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted, stamp = hashlib.sha256(sources + bytes(ROOT)).hexdigest(), VENV / "installed"
    if stamp.is_file() and stamp.read_text() == wanted:
        return
    print(f"Installing fieldlens into {VENV}. This takes a few minutes, once.", flush=True)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", ".[dev]"]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed: see pip's message above.")
    stamp.write_text(wanted)


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(f"fieldlens needs Python 3.11 to 3.13, and this is {sys.version.split()[0]}.")
    install()
    return subprocess.call([PYTHON, *COMMANDS[sys.argv[1]], *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
