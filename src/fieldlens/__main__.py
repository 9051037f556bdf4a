"""`python -m fieldlens`: the `fieldlens` command."""

import sys

from fieldlens.cli import main

if __name__ == "__main__":
    sys.exit(main())
