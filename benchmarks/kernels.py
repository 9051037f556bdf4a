"""Every hot step against its fastest public peer, side by side, as one table."""

import argparse
from importlib import import_module

from timing import show

PARTS = ("trees", "lime_speed", "neighbours", "fits", "search")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of: {', '.join(PARTS)}")
    show(row for part in parser.parse_args().parts for row in import_module(part).comparisons())
