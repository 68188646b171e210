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

AUDIT_DELTAS = (0.2, 0.05, 0.001)  # where escapes are counted
TILTED_DELTAS = (0.2, 0.05, 1e-3, 1e-6, 1e-9)  # where they are weighted
AUDIT_HORIZON = 1000
AUDIT_RUNS = 2000
AUDIT_POLICIES = ("oful", "random", "adversary", "tilted")

SUITE_AGENTS = ("weighted-bernstein",)
SUITE_PROBLEMS = 40
SUITE_RUNS = 16
SUITE_TRACKS = ("variance", "bound")
