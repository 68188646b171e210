"""Agents: intervals in, choices out."""
