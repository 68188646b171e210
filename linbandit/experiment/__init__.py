"""Running agents on environments, in parallel, and storing what happened."""
