import argparse
from pathlib import Path
from typing import Any, NoReturn

from linbandit import defaults


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"linbandit: error: {message}\n")

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, extra = self.parse_known_args(args, namespace)
        if extra:
            from linbandit_envs.foundation.errors import unknown

            if "=" in extra[0] and not extra[0].startswith("-"):
                self.error(f"{extra[0]!r} follows no option: repeat --set or --assume before each KEY=VALUE")
            self.error(str(unknown("option", extra[0], arguments.options, brief=True)))
        return arguments


class Extend(argparse.Action):
    """A list option that may be repeated. Unlike argparse's own, it replaces the default."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, values if earlier is self.default else [*earlier, *values])


def count(text: str) -> int:
    """A whole number, also as 1e6."""
    if not text.lstrip("-").isdecimal() and float(text).is_integer():
        return int(float(text))
    return int(text)


def path(text: str) -> Path:
    """A shell leaves the ~ in --out=~/x as it is."""
    return Path(text).expanduser()


def build_parser() -> Parser:
    parser = Parser(prog="linbandit", description="Compare confidence sets in linear bandits.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> Any:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        options: list[str] = []
        sub.set_defaults(options=options)

        def add(flag: str, help: str, **details: Any) -> None:
            shown = details.get("default")
            if shown not in (None, [], False) or type(shown) is int:
                help += f" (default: {' '.join(map(str, shown)) if isinstance(shown, tuple) else shown})"
            if details.get("nargs") == "+":
                details["action"] = Extend
            options.extend(sub.add_argument(flag, help=help, **details).option_strings)

        add("--plugin", "a file that registers environments, sets or agents", metavar="FILE.py", type=path, **_REPEATED)
        return add

    add = command("compare", "Compare agents' regret on one environment.")
    _add_environment(add, defaults.ENV, defaults.HORIZON, defaults.RUNS)
    those = f"by default those of {', '.join(defaults.AGENTS)} that can run"
    add("--agents", f"names, each with optional :key=value,...; {those}", metavar="NAME", nargs="+")
    add("--delta", "each set's failure probability", metavar="P", type=float, default=defaults.DELTA)
    add("--no-coverage", "skip the escape check", action="store_true")
    add("--out", _OUT, metavar="DIR", type=path)
    _add_workers(add)

    add = command("audit", "Test that intervals cover. Exits with status 1 if an escape rate is significantly above δ.")
    _add_environment(add, None, defaults.AUDIT_HORIZON, defaults.AUDIT_RUNS)
    add("--sets", "names; by default the plug-ins' sets, or else all with a guarantee", metavar="NAME", nargs="+")
    add("--delta", "failure probabilities; by default five, from 0.2 down to 1e-9", metavar="P", type=float, nargs="+")
    add("--policies", "who chooses the arms", metavar="NAME", nargs="+", default=defaults.AUDIT_POLICIES)
    add("--all", "print every case, not only each set's worst", action="store_true")
    add("--csv", "write every case to this new file", metavar="FILE", type=path)
    _add_workers(add, jobs=-1)

    add = command("sweep", "Run the comparisons that a TOML file describes.")
    add("file", "the sweep", metavar="FILE.toml", type=path)
    add("--out", _OUT, metavar="DIR", type=path)
    _add_workers(add)

    add = command("suite", "Compare agents with the best published set on each of many random problems.")
    add(
        "--agents", "names, each with optional :key=value,...", metavar="NAME", nargs="+", default=defaults.SUITE_AGENTS
    )
    add("--problems", "how many to draw", metavar="N", type=count, default=defaults.SUITE_PROBLEMS)
    add("--runs", "independent runs of each", metavar="N", type=count, default=defaults.SUITE_RUNS)
    add("--seed", "draws the problems; 0 is for reporting, so tune on others", metavar="N", type=count, default=0)
    add("--delta", "each set's failure probability", metavar="P", type=float, default=defaults.DELTA)
    add("--tracks", "what agents are told", metavar="NAME", nargs="+", default=defaults.SUITE_TRACKS)
    add("--extra", "a sweep's file, whose cells are added as problems", metavar="FILE.toml", type=path)
    add("--out", _OUT, metavar="DIR", type=path)
    _add_workers(add, jobs=-1)

    add = command("intervals", "Intervals for the coefficients of a logged table, whose rows are in time order.")
    add("file", "the table", metavar="FILE.csv", type=path)
    add("--target", "the column of rewards", metavar="NAME", required=True)
    add("--features", "the columns to use; by default all others", metavar="NAME", nargs="+")
    add("--categorical", "columns of numbers that stand for categories", metavar="NAME", nargs="+", default=[])
    add("--intercept", "add a constant feature", action="store_true")
    add("--contrast", "such as 'group=drug - group=placebo'; repeatable", metavar="SUM", **_REPEATED)
    add("--method", "the confidence set", metavar="NAME", default="weighted-bernstein")
    add("--delta", "the failure probability", metavar="P", type=float, default=defaults.DELTA)
    add("--theta-norm", "a bound on the norm of the coefficients", metavar="M", type=float, required=True)
    add("--arm-norm", "a bound on the norm of a row of features", metavar="L", type=float, required=True)
    add("--noise-bound", "a bound on the size of the noise", metavar="B", type=float)
    add("--sub-gaussian", "a sub-Gaussian constant of the noise", metavar="R", type=float)
    add("--variance", "a bound on the variance of the noise", metavar="V", type=float)
    add("--variance-column", "a column of bounds on each row's variance", metavar="NAME")
    add("--constant-variance", "the variance is the same in every row", action="store_true")
    add("--reward-range", "bounds on the rewards", metavar=("LO", "HI"), type=float, nargs=2)
    add("--horizon", "the planned rows, for the few sets that need them; by default all", metavar="N", type=count)
    add("--sequence", "write the intervals after every row to this new file", metavar="FILE", type=path)

    command("list", "List the sets, agents and environments.")
    return parser


_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_THREADS = "; by default only compiled work uses more than one core"
_OUT = f"where to store and resume; by default a folder of its own under {defaults.RESULTS_ROOT}/"


def _add_environment(add: Any, env: str | None, horizon: int, runs: int) -> None:
    add("--env", "an environment's id" + ("" if env else "; by default the hard cases"), metavar="ID", default=env)
    add("--set", "a keyword of the environment; repeatable", metavar="KEY=VALUE", **_REPEATED)
    add("--assume", "tell agents this in place of what is declared; repeatable", metavar="KEY=VALUE", **_REPEATED)
    add("--horizon", "rounds in a run", metavar="N", type=count, default=horizon)
    add("--runs", "independent runs", metavar="N", type=count, default=runs)
    add("--seed", "decides every draw", metavar="N", type=count, default=0)


def _add_workers(add: Any, jobs: int | None = None) -> None:
    add(
        "--jobs",
        "processes or threads, or -1 for one on each core" + _THREADS * (jobs is None),
        metavar="N",
        type=count,
        default=jobs,
    )
    add("--scheduler", "run on this Dask scheduler's workers", metavar="ADDRESS")
    add("--quiet", "show no progress bar", action="store_true")
