"""Functions from rows to folds."""
