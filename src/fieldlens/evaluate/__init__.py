"""Scores, intervals, significance, checks and agreement."""
