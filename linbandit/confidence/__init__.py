"""Confidence sets: assumptions and data in, intervals out."""
