"""Time this package beside its alternatives. It needs the `bench` extra, Linux, and an otherwise idle machine.

Each part prints its table, and writes it into docs/performance.md.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

# Before NumPy or JAX starts a thread.
CORES = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, CORES[:1])
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import benchmark_peers as peers  # noqa: E402
import gymnasium as gym  # noqa: E402
import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from pages import fill, markdown  # noqa: E402
from sklearn import datasets  # noqa: E402

import linbandit as lb  # noqa: E402
from linbandit.analysis.text import align, number  # noqa: E402

SPHERE = "linbandit/Sphere-v0"
SIZES = [(5, 30), (20, 100)]
RUNS, HORIZON = 32, 20_000
Task = Callable[[], object]


class FiveLines(lb.RadiusProvider):
    def radius(self, ridge: lb.Ridge) -> Any:
        known = self.assumptions
        return known.bound * np.sqrt(ridge.log_det + 2 * self.u) + ridge.lam**0.5 * known.theta_norm


class CompiledFiveLines(lb.RadiusProvider):
    @lb.compiled
    def radius(self, ridge: lb.Ridge) -> Any:
        known = self.assumptions
        return known.bound * np.sqrt(ridge.log_det + 2 * self.u) + ridge.lam**0.5 * known.theta_norm


class OwnSphere(lb.LinearBandit):
    def __init__(self, dimension: int, arms: int, fresh_arms: bool) -> None:
        super().__init__(dimension=dimension, arms=arms, noise=lb.noise_law(), fresh_arms=fresh_arms)

    def draw_theta(self, rng: np.random.Generator) -> Any:
        return lb.unit_vectors(rng, self.dimension)

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Any:
        return lb.unit_vectors(rng, shape)


def race(tasks: Mapping[Any, Task], repeats: int = 3) -> dict[Any, float]:
    """Each task's least seconds. Tasks take turns, so that a slow spell of the machine hits them alike."""
    best = dict.fromkeys(tasks, np.inf)
    for _ in range(repeats):
        for name, task in tasks.items():
            started = time.perf_counter()
            task()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def ours(agent: Any, dimension: int, arms: int, fresh: bool = False, env: Any = SPHERE, **options: Any) -> Task:
    keywords = {"dimension": dimension, "arms": arms, "fresh_arms": fresh}
    usual = partial(lb.compare, env, {"agent": agent}, horizon=HORIZON, runs=RUNS, coverage=False, env_kwargs=keywords)
    task = partial(usual, **options)
    task(horizon=3)  # compile, as JAX does, before the clock starts
    return task


def own_loop(dimension: int, arms: int, rounds: int) -> Task:
    rng, features, means = peers.problem(dimension, arms)

    def play() -> None:
        agent = lb.agent("abbasi-yadkori")
        agent.reset(lb.Assumptions(dimension, 1.0, 1.0, noise_bound=1.0), 0)
        for _ in range(rounds):
            action = agent.act(features)
            agent.update(features[action], means[action] + peers.spike(rng))

    return play


def jax_cell(d: int, arms: int, fresh: bool, runs: int) -> str:
    """The default horizon, or a shorter one that still takes JAX about a second or more."""
    horizon = min(100_000, max(2000, (10**7 if d == 5 else 3 * 10**6) // runs // (20 if fresh else 1)))
    variants = {(min(batch, runs), last, fused) for batch, last, fused in peers.JAX_VARIANTS}
    seconds = race({variant: peers.jax_oful(d, arms, fresh, runs, horizon // 10, variant) for variant in variants}, 2)
    jax = peers.jax_oful(d, arms, fresh, runs, horizon, min(seconds, key=seconds.__getitem__))
    own: Any = ours("abbasi-yadkori", d, arms, fresh, runs=runs, horizon=horizon)
    if runs >= 256:  # enough to show that both do the same job
        assert 0.8 < own().regret["agent"][:, -1].mean() / jax().mean() < 1.25
    theirs, mine = (least / runs / horizon * 1e6 for least in race({0: jax, 1: own}).values())
    return f"**{theirs / mine:.1f}** ({number(theirs)} / {number(mine)})"


def against_jax() -> list[list[str]]:
    counts = 1, 8, 32, 256
    rows = [["runs", *map(str, counts)]]
    for fresh in (False, True):
        for d, arms in SIZES:
            name = f"d={d}, {arms} {'fresh' if fresh else 'fixed'} arms"
            rows.append([name, *(jax_cell(d, arms, fresh, runs) for runs in counts)])
    return rows


def against_libraries() -> list[list[str]]:
    makers = {
        "coba's LinUCB": (peers.coba_linucb, 500),
        "contextualbandits' linreg": (peers.contextualbandits_linreg, HORIZON),
        "textbook NumPy loop": (peers.numpy_loop, HORIZON),
        "linbandit, act and update": (own_loop, HORIZON),
        "linbandit, 32 runs": (lambda d, arms, rounds: ours("abbasi-yadkori", d, arms), RUNS * HORIZON),
    }
    columns = [race({name: make(*size, rounds) for name, (make, rounds) in makers.items()}) for size in SIZES]
    micros = {name: [seconds[name] / rounds * 1e6 for seconds in columns] for name, (_, rounds) in makers.items()}
    header = ["µs per round per run", *(f"d={d}, {arms} arms" for d, arms in SIZES)]
    return [header, *([name, *map(number, values)] for name, values in micros.items())]


def between_sets() -> list[list[str]]:
    names = "weighted-bernstein empirical-bernstein adaptive-bernstein bernstein directional-bernstein losan cmm"
    names += " likelihood-ratio mixed-bennett weighted-mixture lofav thompson rarely-switching set-membership"
    columns = []
    for d, arms, fresh, horizon in [(*SIZES[0], False, 50_000), (*SIZES[1], False, 10_000), (*SIZES[0], True, 5000)]:
        make = partial(ours, dimension=d, arms=arms, fresh=fresh, horizon=horizon)
        tasks = {
            "abbasi-yadkori": make("abbasi-yadkori"),
            "with the escape check": make("abbasi-yadkori", coverage=True),
            "a user's radius": make(lb.OFUL(FiveLines())),
            "the same, compiled": make(lb.OFUL(CompiledFiveLines())),
            "a user's environment": make("abbasi-yadkori", env=OwnSphere),
        }
        columns.append(race(tasks | {name: make(name) for name in names.split()[: -1 if fresh else None]}))
    rows = [[name, *(number(own.get(name, np.nan) / own["abbasi-yadkori"]) for own in columns)] for name in columns[0]]
    return [["time, relative", "d=5, fixed", "d=20, fixed", "d=5, fresh"], *rows]


# A child's peak memory counts its parent's, so a small process in between does the measuring.
MEASURE = f"""
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, {CORES})
started = time.perf_counter()
subprocess.run([sys.executable, "-m", "linbandit", *sys.argv[1:]], capture_output=True, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(line: str, **variables: str) -> list[str]:
    """Seconds and peak megabytes of a command, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = [sys.executable, "-c", MEASURE, *line.split()]
        output = subprocess.check_output(arguments, cwd=folder, env=os.environ | variables)
    return [number(float(value)) for value in output.split()]


def commands() -> list[list[str]]:
    rows = [["linbandit …", "seconds", "peak MB"]]
    with tempfile.TemporaryDirectory() as cache:
        rows.append(["`compare`, the very first time", *command("compare", NUMBA_CACHE_DIR=cache)])
    one, wide = "compare --agents abbasi-yadkori", "--set dimension=20 --set arms=100"
    for warm_up in ("compare --horizon 10", "suite --problems 2 --seed 1", "audit --sets losan --runs 9 --horizon 9"):
        command(warm_up)
    for line in [
        "--help",
        "compare",
        "compare --jobs 1",
        "compare --horizon 3000",
        f"compare {wide} --runs 256 --horizon 50000",
        f"{one} --runs 256 --horizon 1e6",
        f"{one} --set dimension=100 --set arms=1000 --runs 1000 --horizon 200",
        *(f"audit --sets {name}" for name in ("weighted-bernstein", "likelihood-ratio", "lofav")),
        "suite",
    ]:
        rows.append([f"`{line}`", *command(line)])
    return rows


def features() -> list[list[str]]:
    rng = np.random.default_rng(0)
    x = np.ascontiguousarray(lb.unit_vectors(rng, (10**6, 10)))
    y = x[:, 0] / 2 + lb.noise_law().draw(rng, len(x))
    known = lb.Assumptions(10, 1.0, 1.0, noise_bound=1.0, variance=0.0025)
    tasks: dict[str, Task] = {
        f"intervals, {name}, 10⁶ rows, d=10": partial(lb.intervals, name, x, y, known)
        for name in ("abbasi-yadkori", "bernstein", "cmm", "lofav", "set-membership", "weighted-bernstein")
    }
    tasks["the same for weighted-bernstein, 10⁵ rows, sequence=True"] = partial(
        lb.intervals, "weighted-bernstein", x[: 10**5], y[: 10**5], known, sequence=True
    )
    tasks["a wrapped Env, 32 runs of 10⁴ rounds"] = partial(
        lb.compare, lambda: gym.Wrapper(gym.make(SPHERE)), ["weighted-bernstein"], horizon=10**4
    )
    digits = {"path": datasets.load_digits(as_frame=True).frame, "target": "target"}
    tasks["Classification-v0 on the digits (d=650), weighted-bernstein, 8 runs of 3,000 rounds"] = partial(
        lb.compare, "linbandit/Classification-v0", ["weighted-bernstein"], horizon=3000, runs=8, env_kwargs=digits
    )
    tasks["Function-v0, weighted-bernstein, 32 runs of 1,000 rounds"] = partial(
        lb.compare, "linbandit/Function-v0", ["weighted-bernstein"], horizon=1000
    )
    with tempfile.TemporaryDirectory() as name:
        table, sweep, out = Path(name, "table.csv"), Path(name, "sweep.toml"), Path(name, "out")
        pd.DataFrame(x[: 10**5]).assign(y=y[: 10**5]).to_csv(table, index=False)
        keywords = {"path": table, "target": "y"}
        tasks["Table-v0, reading 10⁵ rows"] = lambda: gym.make("linbandit/Table-v0", path=table, target="y")
        tasks["Table-v0, that and 32 runs of 10⁴ rounds"] = partial(
            lb.compare, "linbandit/Table-v0", ["weighted-bernstein"], horizon=10**4, env_kwargs=keywords
        )
        grid = f"sigma = {np.linspace(0.05, 0.5, 10).tolist()}, dimension = {list(range(2, 12))}"
        sweep.write_text(f'horizon = 400\n[[environments]]\nid = "{SPHERE}"\ngrid = {{ {grid} }}')
        lb.sweep(sweep, out=out)
        tasks["a sweep of 100 cells × 6 agents × 32 runs: load"] = partial(lb.load_sweep, out)
        tasks["load, draw and save its heat map"] = lambda: lb.plot_winner(
            lb.load_sweep(out), "sigma", "dimension"
        ).figure.savefig(Path(name, "map.png"))  # type: ignore[union-attr]
        return [["task", "seconds"], *([task, number(seconds)] for task, seconds in race(tasks, 2).items())]


PARTS = {
    "jax": against_jax,
    "libraries": against_libraries,
    "sets": between_sets,
    "commands": commands,
    "features": features,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parser.parse_args().parts:
        rows = PARTS[part]()
        print(align(rows), end="\n\n", flush=True)
        fill("docs/performance.md", part, markdown(*rows))
