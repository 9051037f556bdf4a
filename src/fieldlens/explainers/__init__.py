"""Explanation methods, one module each."""
