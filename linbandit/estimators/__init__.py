"""The least-squares state that the sets share."""
