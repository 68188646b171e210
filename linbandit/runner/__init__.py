"""Playing runs: the loop, the environments behind it, batching and workers."""
