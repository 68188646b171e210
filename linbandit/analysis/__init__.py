"""Statistics and plots."""
