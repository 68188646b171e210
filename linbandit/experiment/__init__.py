"""Comparisons, sweeps and the suite."""
