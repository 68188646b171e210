"""A sweep's table of runs, summarised by cell and agent."""

import pandas as pd

from linbandit.analysis.results import summary_row

BY_RUN = ["run", "regret", "simple_regret", "escaped"]


def summarise_sweep(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of `Results.summary`, with ratios to each cell's first agent."""
    regret, escaped = table["regret"].to_numpy(), table["escaped"].to_numpy(float, na_value=-1)
    baselines: dict[str, int] = {}
    groups = sorted(table.groupby(["folder", "agent"]).indices.items(), key=lambda group: group[1][0])
    rows = []
    for (folder, _), runs in groups:
        baseline = baselines.setdefault(folder, runs)
        rows.append(summary_row(regret[runs], regret[baseline], None if escaped[runs[0]] < 0 else escaped[runs] > 0))
    heads = table.iloc[[runs[0] for _, runs in groups]].drop(columns=BY_RUN).reset_index(drop=True)
    return pd.concat([heads, pd.DataFrame(rows).astype({"escapes": "Int64"})], axis=1)
