"""Remake the tables of docs/results.md and the README's figure. Finished work is kept under results/."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import linbandit as lb
from linbandit.analysis.estimates import ratio_estimate
from linbandit.analysis.results import footnote_marks
from linbandit.analysis.text import interval, number
from linbandit.experiment.sweep_file import read_sweep
from linbandit.experiment.sweeps import own_folder, run_sweep
from linbandit.plots.curves import regret_figure
from linbandit.runner.parallel import Workers

ROOT = Path(__file__).parent.parent
PAIRS = [
    ("bernstein", "abbasi-yadkori"),
    ("bernstein", "abbasi-yadkori-sharp"),
    ("directional-bernstein", "abbasi-yadkori-sharp"),
    ("directional-bernstein", "martingale-mixture-sharp"),
    ("adaptive-bernstein", "losan"),
    ("adaptive-bernstein", "lofav"),
    ("weighted-bernstein", "losan-sharp"),
]


def run(name: str) -> pd.DataFrame:
    file, root = ROOT / "sweeps" / f"{name}.toml", ROOT / "results"
    cells = read_sweep(file)
    return run_sweep(cells, own_folder(file, cells, root), Workers(-1, progress=True), lender=root)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def regret_table(table: pd.DataFrame, environments: Sequence[str]) -> str:
    means = table.groupby(["environment", "agent"])["regret"].mean()
    least = table[table["guarantee"]].groupby(["environment", "agent"])["regret"].mean().groupby("environment").min()
    escapes = table.groupby(["environment", "agent"])["escaped"].sum()

    def cell(environment: str, agent: str, sure: bool) -> str:
        if (environment, agent) not in means:
            return "-"
        mean, count = means[environment, agent], escapes[environment, agent]
        text = f"**{number(mean)}**" if sure and mean == least[environment] else number(mean)
        return text + f" ({count})" * bool(count)

    rows = []
    for agent, runs in table.groupby("agent", sort=False):
        sure = runs["guarantee"].all()
        name = f"`{agent}` {footnote_marks(sure, ' '.join(runs['assumes']))}".strip()
        rows.append([name, *(cell(environment, agent, sure) for environment in environments)])
    return markdown(["set", *environments], rows)


def ratio_table(table: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> str:
    rows = []
    for environment, runs in table.groupby("environment", sort=False):
        finals = {agent: regret.to_numpy() for agent, regret in runs.groupby("agent")["regret"]}
        cells = [interval(*ratio_estimate(finals[a], finals[b])) if a in finals else "-" for a, b in pairs]
        rows.append([environment, *cells])
    return markdown(["environment", *(f"`{a}` / `{b}`" for a, b in pairs)], rows)


def ridge_table(grid: pd.DataFrame, table: pd.DataFrame) -> str:
    defaults, names = table.groupby(["environment", "agent"])["regret"].mean(), ("zhou", "zhao", "faury")
    rows = []
    for environment, runs in grid.groupby("environment", sort=False):
        means, row = runs.groupby("agent")["regret"].mean(), [environment]
        for name in names:
            best = means.filter(like=name).idxmin()
            row.append(f"{number(defaults[environment, name])} → {number(means[best])} (λ={best.partition('=')[2]})")
        rows.append([*row, number(defaults[environment, "weighted-bernstein"])])
    return markdown(["environment", *(f"`{name}`" for name in (*names, "weighted-bernstein"))], rows)


def fill(page: Path, blocks: dict[str, str]) -> None:
    text = page.read_text("utf-8")
    for name, block in blocks.items():
        before, _, after = re.split(f"(?s)(<!-- {name} -->.*?<!-- end -->)", text)
        text = f"{before}<!-- {name} -->\n{block}\n<!-- end -->{after}"
    page.write_text(text, "utf-8")


def main() -> None:
    default = lb.compare(jobs=-1, progress=True)
    regret_figure(default).savefig(ROOT / "docs/figures/regret.png", dpi=130)
    fill(ROOT / "README.md", {"default": f"```text\n{default}\n```"})
    table, jun_kim = run("results"), run("jun_kim")
    environments = list(table["environment"].unique())
    blocks = {
        "regret": "\n\n".join(regret_table(table, part) for part in (environments[:6], environments[6:])),
        "ratios": "\n\n".join(ratio_table(table, part) for part in (PAIRS[:4], PAIRS[4:])),
        "ridges": ridge_table(run("ridges"), table),
        "jun and kim": regret_table(jun_kim, list(jun_kim["environment"].unique())),
    }
    fill(ROOT / "docs/results.md", blocks)


if __name__ == "__main__":
    main()
