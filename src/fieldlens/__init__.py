"""Fit, compare and explain regression models on field measurements."""
