"""What each command calls and prints."""

import errno
from argparse import Namespace
from pathlib import Path

from linbandit.agents.names import parse_pairs, split_name
from linbandit.analysis.text import align
from linbandit.confidence.names import BUILT_IN, SETS, confidence_set
from linbandit.defaults import RESULTS_ROOT
from linbandit.experiment.comparison import Comparison, make_setting, run_all
from linbandit.experiment.plugins import load_plugin
from linbandit.runner.parallel import Workers
from linbandit_envs.foundation.errors import InputError

DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


def run(arguments: Namespace) -> int:
    for plugin in arguments.plugin:
        load_plugin(plugin)
    commands = {"compare": _compare, "audit": _audit, "sweep": _sweep, "intervals": _intervals, "list": _list}
    return commands[arguments.command](arguments)


def _compare(a: Namespace) -> int:
    setting = make_setting(a.env, parse_pairs(a.set), parse_pairs(a.assume), a.seed, a.horizon, not a.no_coverage)
    comparison = Comparison(setting, a.agents, a.runs, a.delta)
    root = None if a.out else Path(RESULTS_ROOT)
    folder = a.out or comparison.own_folder(Path(RESULTS_ROOT))
    comparison.store_in(folder)
    run_all([comparison], Workers(a.jobs, a.scheduler, not a.quiet), lender=root)
    print(f"{comparison.results()}\nStored in {folder}: regret.png, summary.csv, curves.csv and every run.")
    return 0


def _audit(a: Namespace) -> int:
    from linbandit.auditing.audit import audit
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
    print(report.text(every_row=a.all))
    if a.csv:
        write_csv(report.table, a.csv)
    return int(not report.passed)


def _sweep(a: Namespace) -> int:
    from linbandit.experiment.sweep_file import read_sweep
    from linbandit.experiment.sweeps import own_folder, run_sweep

    cells = read_sweep(a.file)
    root = None if a.out else Path(RESULTS_ROOT)
    folder = a.out or own_folder(a.file, cells, Path(RESULTS_ROOT))
    run_sweep(cells, folder, Workers(a.jobs, a.scheduler, not a.quiet), lender=root)
    for cell in cells:
        print(f"{cell.comparison.results()}\n")
    print(f"Stored in {folder}: summary.csv and every run.")
    return 0


def _intervals(a: Namespace) -> int:
    from linbandit.offline.logged_table import coefficient_intervals
    from linbandit.storage.report import write_csv
    from linbandit_envs.tables.regression import read_regression

    _check_new(a.sequence)
    bounds = ("theta_norm", "arm_norm", "noise_bound", "sub_gaussian", "variance", "constant_variance", "reward_range")
    name, parameters = split_name(a.method)
    chosen = confidence_set(name, **{"delta": a.delta} | parameters)
    table = read_regression(a.file, a.target, a.features, a.categorical)
    found = coefficient_intervals(
        chosen, table, {key: getattr(a, key) for key in bounds}, a.intercept, bool(a.sequence)
    )
    if a.sequence:
        write_csv(found, a.sequence)
    last = found[found["samples"] == len(table.target)]
    print(
        f"{a.method}; δ = {chosen.delta:g}; {len(table.target):,} rows"
        + "; no coverage guarantee" * (not chosen.guarantee)
    )
    rows = [[row.coefficient, f"{row.lower:.8g}", f"{row.upper:.8g}"] for row in last.itertuples()]
    print(align([["coefficient", "lower", "upper"], *rows]))
    return 0


def _list(a: Namespace) -> int:
    from linbandit.cli.listing import listing

    print(listing())
    return 0


def _check_new(path: Path | None) -> None:
    if path is not None and path.exists():
        raise InputError(f"{path} already exists; choose a new file")
