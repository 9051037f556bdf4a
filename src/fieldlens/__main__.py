"""`python -m fieldlens`: the `fieldlens` command."""

import sys

from fieldlens.cli import main

sys.exit(main())
