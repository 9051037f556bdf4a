"""Seeded simulators with known effects."""
