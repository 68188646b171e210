"""Tests of sets and of environments."""
