"""Results on disk, and what decides whether they are reused."""
