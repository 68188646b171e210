"""Figures. Each plot takes `ax` and returns it."""
