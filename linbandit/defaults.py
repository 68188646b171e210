"""Defaults that the Python calls and the command line share. Nothing heavy is imported here."""

ENV = "linbandit/Sphere-v0"
AGENTS = (
    "abbasi-yadkori",
    "abbasi-yadkori-sharp",
    "bernstein",
    "directional-bernstein",
    "losan-sharp",
    "weighted-bernstein",
)
HORIZON = 100_000
RUNS = 32
DELTA = 0.05
RESULTS_ROOT = "results"

AUDIT_DELTAS = (0.2, 0.05, 0.001)
AUDIT_HORIZON = 1000
AUDIT_RUNS = 2000
AUDIT_POLICIES = ("oful", "random", "adversary")
