"""Run an experiment or a sweep: python run.py -m model=xgb,knn dataset=beijing"""

import sys

from fieldlens.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
