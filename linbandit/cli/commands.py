"""What each command calls and prints. Each imports only what it needs."""

import contextlib
from argparse import Namespace
from pathlib import Path

from linbandit.analysis.text import align, describe_data, printable
from linbandit.defaults import RESULTS_ROOT
from linbandit.experiment.plugins import load_plugins
from linbandit.parameters import parse_pairs
from linbandit.runner.parallel import Workers
from linbandit.storage.files import check_writable
from linbandit_envs.foundation.errors import InputError


def run(arguments: Namespace) -> int:
    arguments.plugins = load_plugins(arguments.plugin)
    commands = {
        "compare": _compare,
        "audit": _audit,
        "sweep": _sweep,
        "suite": _suite,
        "intervals": _intervals,
        "list": _list,
    }
    return commands[arguments.command](arguments)


def _compare(a: Namespace) -> int:
    from linbandit.experiment.comparison import run_stored
    from linbandit.experiment.request import Comparison
    from linbandit.runner.setting import make_setting

    workers = _workers(a)
    setting = make_setting(a.env, parse_pairs(a.set), parse_pairs(a.assume), a.seed, a.horizon, not a.no_coverage)
    with contextlib.closing(setting.source):
        comparison = Comparison(setting, a.agents, a.runs, a.delta, plugins=a.plugins)
        folder = run_stored(comparison, workers, a.out, Path(RESULTS_ROOT))
    _show(f"{comparison.results()}\nStored in {folder}: regret.png, summary.csv, curves.csv and every run.")
    return 0


def _audit(a: Namespace) -> int:
    from linbandit.agents.names import BUILT_IN
    from linbandit.auditing.audit import audit
    from linbandit.confidence.names import SETS, confidence_set
    from linbandit.runner.setting import make_setting
    from linbandit.storage.report import write_csv

    _check_new(a.csv)
    keywords, told = parse_pairs(a.set), parse_pairs(a.assume)
    sets = a.sets or [name for name in SETS if name not in BUILT_IN]
    if not sets:
        sets = [name for name in SETS if confidence_set(name).guarantee]
        if a.env is not None:
            declared = make_setting(a.env, keywords, told, a.seed, a.horizon).told
            sets = [name for name in sets if not confidence_set(name).lacks(declared)]
    shared = {name: getattr(a, name) for name in ("delta", "runs", "horizon", "policies", "seed", "jobs", "scheduler")}
    report = audit(sets, a.env, env_kwargs=keywords, assumptions=told, progress=not a.quiet, **shared)
    if a.csv:
        write_csv(report.table, a.csv)
    _show(report.text(every_row=a.all))
    return int(not report.passed)


def _sweep(a: Namespace) -> int:
    from linbandit.experiment.sweep_file import read_sweep
    from linbandit.experiment.sweeps import run_sweep

    cells = read_sweep(a.file, a.plugins)
    _, folder = run_sweep(cells, _workers(a), a.out, Path(RESULTS_ROOT) / a.file.stem)
    for cell in cells:
        swept = ", ".join(f"{key}={value}" for key, value in cell.columns.items() if key.startswith("agent_"))
        _show(f"{swept}; " * bool(swept) + f"{cell.comparison.results()}\n")
    _show(f"Stored in {folder}: summary.csv and every run.")
    return 0


def _suite(a: Namespace) -> int:
    from linbandit.experiment.suite import run_suite

    options = {name: getattr(a, name) for name in ("problems", "runs", "seed", "delta", "tracks", "extra", "plugins")}
    report, folder = run_suite(a.agents, _workers(a), a.out, Path(RESULTS_ROOT), **options)
    _show(report.text([f"--plugin={path}" for path in a.plugin]))
    _show(f"Stored in {folder}: profile.png, suite.csv, summary.csv and every run.")
    return 0


def _intervals(a: Namespace) -> int:
    import pandas as pd

    from linbandit.confidence.names import confidence_set
    from linbandit.offline.logged_table import table_intervals
    from linbandit.storage.report import write_csv
    from linbandit_envs.tables.regression import read_regression

    _check_new(a.sequence)
    keys = ("theta_norm", "arm_norm", "noise_bound", "sub_gaussian", "variance", "constant_variance", "reward_range")
    chosen = confidence_set(a.method, delta=a.delta)
    table = read_regression(a.file, a.target, a.features, a.categorical, extra=a.variance_column, intercept=a.intercept)
    bounds = {key: getattr(a, key) for key in keys}
    coefficients, contrasts = table_intervals(
        chosen, table, bounds, a.intercept, a.contrast, bool(a.sequence), a.horizon
    )
    if a.sequence:
        frames = [ends.to_frame() for ends in (coefficients, contrasts) if ends is not None]
        write_csv(pd.concat(frames).sort_values("samples", kind="stable"), a.sequence)
    _show(f"{a.method}; δ = {chosen.delta:g}" + "; no coverage guarantee" * (not chosen.guarantee))
    _show(describe_data(table.report()) + "\n")
    for heading, ends in (("coefficient", coefficients), ("contrast", contrasts)):
        if ends is not None:
            last = zip(ends.names, ends.lower[-1], ends.upper[-1], strict=True)
            rows = [
                [heading, "lower", "upper"],
                *([name, f"{lower:.8g}", f"{upper:.8g}"] for name, lower, upper in last),
            ]
            if ends is contrasts:
                firsts = (
                    f"at row {table.rows[n - 1]} (sample {n})" if n else "never" for n in ends.first_without_zero()
                )
                rows = [[*row, first] for row, first in zip(rows, ["first excluded zero", *firsts], strict=True)]
            _show("\n" * (ends is contrasts) + align(rows))
    return 0


def _list(a: Namespace) -> int:
    from linbandit.cli.listing import listing

    _show(listing())
    return 0


def _workers(a: Namespace) -> Workers:
    return Workers(a.jobs, a.scheduler, not a.quiet)


def _show(text: str) -> None:
    print(printable(text))


def _check_new(path: Path | None) -> None:
    if path is not None:
        check_writable(path.parent)
        if path.exists():
            raise InputError(f"{path} already exists; choose a new file")
