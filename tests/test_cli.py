import io
import subprocess
import sys

import pytest
from helpers import ROOT

import linbandit as lb
from linbandit.agents.names import BUILT_IN


def test_compare_prints_a_table_and_writes_its_files(cli, tmp_path):
    flags = (
        "--set sigma=0.2 --agents losan bernstein:epsilon=0.5,nu=0.5 --agents greedy --horizon 1e2 --runs 32 --out out"
    )
    status, output, progress = cli("compare", *flags.split())
    assert status == 0 and "100%" in progress
    assert "bernstein:epsilon=0.5,nu=0.5" in output and "greedy †" in output
    assert "0/32" in output and "≤ 0.090" in output  # 1 − 0.05^(1/32), rounded up
    assert all((tmp_path / "out" / name).stat().st_size for name in ("regret.png", "curves.csv", "summary.csv"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--horizn 5", "'--horizon'"),
        ("--horizon many", "many"),
        ("--set sigma", "KEY=VALUE"),
        ("--set sigma=0.1 arms=3", "repeat --set"),
        ("--set sigma=0,1", "sigma must be a finite number"),
        ("--delta nan", "delta"),
        ("--jobs 0", "jobs"),
        ("--plugin missing.py", "missing.py"),
        ("--env linbandit/Table-v0", "needs path and target"),
        ("--out /proc/nowhere", "cannot write"),
    ],
)
def test_bad_input_exits_with_one_line(cli, tmp_path, flags, message):
    status, output, errors = cli("compare", *flags.split())
    assert (status, output, errors.count("\n")) == (2, "", 1) and message in errors
    assert not list(tmp_path.iterdir())


def test_list_shows_every_name(cli):
    output = cli("list")[1]
    assert all(name in output for name in (*BUILT_IN, "the paper, repaired", "linbandit/Clicks-v0", "sigma=0.05"))


@pytest.mark.parametrize("script", ["compare_regret.py", "check_coverage.py"])
def test_help_loads_nothing_heavy(script):
    command = [sys.executable, "-X", "importtime", ROOT / "scripts" / script, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--horizon" in done.stdout and "gymnasium" in done.stderr
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("numba", "pandas", "scipy", "matplotlib"))


@pytest.mark.parametrize(
    ("source", "message"), [("x = (\n", "SyntaxError"), ("\nimport no_such_module", "line 2: ModuleNotFoundError")]
)
def test_a_broken_plug_in_gives_one_line(cli, tmp_path, source, message):
    (tmp_path / "p.py").write_text(source)
    status, _, errors = cli("list", "--plugin", "p.py")
    assert (status, errors.count("\n")) == (2, 1) and message in errors and "p.py" in errors


def test_an_unwritable_output_is_refused_before_the_work(cli, tmp_path):
    (tmp_path / "file").touch()
    status, _, errors = cli("audit", "--horizon", 10**9, "--csv", "file/table.csv")
    assert status == 2 and "cannot write" in errors


def test_a_closed_pipe_is_silent():
    process = subprocess.Popen(
        [sys.executable, "-m", "linbandit", "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b"" and process.wait() == 141
    process.stderr.close()


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_reports_print_on_any_console(encoding, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", console)
    print(
        lb.compare(agents={"名": "greedy", "b": "losan"}, horizon=5, runs=2),
        lb.audit("losan", runs=5, horizon=2),
        flush=True,
    )
    assert b"delta = 0.05" in console.buffer.getvalue() and rb"\u540d" in console.buffer.getvalue()


@pytest.mark.parametrize("flags", ["list --plugin p.py", "sweep s.toml"])
def test_a_plug_ins_objects_are_finalised_at_exit(flags, tmp_path):
    (tmp_path / "p.py").write_text(
        "import os\nclass Log:\n    def __del__(self, write=os.write):\n        write(1, b'closed')\n"
        "log = Log()\nlog.cycle = log\n"
    )
    (tmp_path / "s.toml").write_text('plugins = ["p.py"]\nhorizon = 5\n[[environments]]\nid = "linbandit/Sphere-v0"')
    done = subprocess.run([sys.executable, "-m", "linbandit", *flags.split()], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and done.stdout.endswith(b"closed")
