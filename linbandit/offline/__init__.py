"""Intervals from logged data."""
