"""Analyses of a run whose rows have coordinates."""
