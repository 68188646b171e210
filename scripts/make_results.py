"""Remake the measured tables and figures of the README and docs/results.md. Finished runs are kept under results/."""

import argparse
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pages import ROOT, fill, markdown

import linbandit as lb
from linbandit.analysis.audit_report import shrinking
from linbandit.analysis.estimates import sign_test
from linbandit.analysis.sweep_table import marks_by
from linbandit.analysis.text import number
from linbandit.confidence.names import SETS
from linbandit.confidence.printed_theorem import PrintedTheorem
from linbandit.defaults import DELTA, SUITE_PROBLEMS, SUITE_RUNS, SUITE_TRACKS
from linbandit.experiment.suite import run_suite
from linbandit.experiment.sweep_file import read_sweep
from linbandit.experiment.sweeps import run_sweep
from linbandit.plots.curves import regret_figure
from linbandit.plots.suite import suite_figure
from linbandit.runner.parallel import Workers

PAGE, STORE = "docs/results.md", ROOT / "results"
PAIRS = [
    ("bernstein", "abbasi-yadkori"),
    ("bernstein", "abbasi-yadkori-sharp"),
    ("weighted-bernstein", "likelihood-ratio-sharp"),
    ("weighted-bernstein", "losan-sharp:stake=0.5"),
    ("empirical-bernstein", "likelihood-ratio"),
]
COUNTS = [100, 1000, 10_000]
# Mean widths of the hedged sequence of the confseq package at those counts, with δ = 0.05.
HEDGED = {"Beta(10, 30)": [0.0787, 0.0142, 0.0050], "Bernoulli(0.01)": [0.0727, 0.0186, 0.0075]}


@functools.cache
def swept(name: str) -> pd.DataFrame:
    return run_sweep(read_sweep(ROOT / "sweeps" / f"{name}.toml"), Workers(-1, progress=True), None, STORE / name)[0]


def regret_table(table: pd.DataFrame, columns: Sequence[str], key: str = "environment") -> str:
    cells = table.groupby([key, "agent"]).agg(mean=("regret", "mean"), escapes=("escaped", "sum"))
    least = table[table["guarantee"]].groupby([key, "agent"])["regret"].mean().groupby(key).min()
    marks = marks_by(table, "agent")

    def cell(column: str, agent: str) -> str:
        if (column, agent) not in cells.index:
            return "-"
        mean, escapes = cells.loc[(column, agent)]
        text = f"**{number(mean)}**" if "†" not in marks[agent] and mean == least[column] else number(mean)
        return text + f" ({escapes:.0f})" * bool(escapes)

    agents = table["agent"].unique()
    rows = ([f"`{agent}` {marks[agent]}".strip(), *(cell(column, agent) for column in columns)] for agent in agents)
    return markdown(["agent", *columns], *rows)


def default() -> None:
    results = lb.compare(jobs=-1, progress=True)
    regret_figure(results).savefig(ROOT / "docs/figures/regret.png", dpi=130)
    fill("README.md", "default", results.to_markdown(["mean", "median", "escapes"]))


def suite() -> None:
    agents = ["weighted-bernstein", "directional-bernstein", "bernstein"]
    sizes = SUITE_PROBLEMS, SUITE_RUNS, 0, DELTA, SUITE_TRACKS
    report = run_suite(agents, Workers(-1, progress=True), None, STORE, *sizes, None)[0]
    suite_figure(report).savefig(ROOT / "docs/figures/suite.png", dpi=130)
    fill(PAGE, "suite", report.to_markdown())
    summary = report.summary()
    rows = []
    for track, told in (("variance", "the variance and the bound"), ("bound", "the bound alone")):
        row = summary.loc[(track, "weighted-bernstein")]
        rows.append([told, number(row["geometric_mean"]), number(row["worst"]), f"{row['lost']:.0%}"])
    fill("README.md", "suite", markdown(["all sets are told", "geometric mean", "worst", "problems lost"], *rows))


def environments() -> None:
    table = swept("results")
    names = list(table["environment"].unique())
    fill(PAGE, "regret", "\n\n".join(regret_table(table, part) for part in (names[:7], names[7:])))
    rows = []
    for environment, runs in table.groupby("environment", sort=False):
        finals = {agent: regret.to_numpy() for agent, regret in runs.groupby("agent")["regret"]}
        ratios = [number(finals[a].mean() / finals[b].mean()) for a, b in PAIRS]
        tests = [sign_test(finals[a], finals[b]) for a, b in PAIRS]
        rows.append([environment, *(f"{r} ({t.wins}:{t.losses})" for r, t in zip(ratios, tests, strict=True))])
    fill(PAGE, "ratios", markdown(["environment", *(f"`{a}` / `{b}`" for a, b in PAIRS)], *rows))


def ridges() -> None:
    defaults, names = swept("results").groupby(["environment", "agent"])["regret"].mean(), ("zhou", "zhao", "faury")
    rows = []
    for environment, runs in swept("ridges").groupby("environment", sort=False):
        means, row = runs.groupby("agent")["regret"].mean(), [environment]
        for name in names:
            best, usual = means.filter(like=name).idxmin(), defaults[environment, name]
            better = f" → {number(means[best])} (λ={best.partition('=')[2]})"
            row.append(number(usual) + better * bool(means[best] < usual))
        rows.append(row)
    fill(PAGE, "ridges", markdown(["environment", *(f"`{name}`" for name in names)], *rows))


def other_settings() -> None:
    for name, key in (("jun_kim", "environment"), ("changing_noise", "noise")):
        fill(PAGE, name.replace("_", " "), regret_table(swept(name), list(swept(name)[key].unique()), key))


def one_mean() -> None:
    rng, known = np.random.default_rng(0), lb.Assumptions(1, 1.0, 1.0, reward_range=(0, 1))
    shape, ones = (400, COUNTS[-1]), np.ones((COUNTS[-1], 1))
    rows = []
    for (law, best), samples in zip(HEDGED.items(), (rng.beta(10, 30, shape), rng.random(shape) < 0.01), strict=True):
        ends = [lb.intervals("empirical-bernstein", ones, rewards, known, sequence=COUNTS) for rewards in samples]
        widths = np.diff(ends, axis=1).mean(axis=0).ravel()
        rows.append(
            [law, *(f"{own:.3g} / {other} = {own / other:.2f}" for own, other in zip(widths, best, strict=True))]
        )
    fill(PAGE, "one mean", markdown(["law", *(f"{count:,} samples" for count in COUNTS)], *rows))


def audit() -> None:
    rows = []
    guaranteed = [name for name in SETS if lb.confidence_set(name).guarantee]
    for name in [*guaranteed, "plug-in-variance", "Theorem 1 as printed"]:
        report = lb.audit({name: name if name in SETS else PrintedTheorem}, jobs=-1, progress=True)
        label = (f"`{name}`" if name in SETS else name) + " †" * (name not in guaranteed)
        slacks = (next(map(shrinking, report.slack(inside)["slack"]), "-") for inside in (False, True))
        rows.append([label, f"{report.table['failed'].sum()} of {len(report.table)}", *slacks])
    fill(PAGE, "audit", markdown(["set", "tests failed", "slack", "slack with θ\\* well inside its bound"], *rows))


PARTS = {part.__name__: part for part in (default, suite, environments, ridges, other_settings, one_mean, audit)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parser.parse_args().parts:
        PARTS[part]()
