"""Stored results: resuming, adding, refusing."""

import errno
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SPHERE, assert_same_runs
from linbandit.runner.loop import Job

import linbandit as lb

AGENTS = ["abbasi-yadkori", "losan", "weighted-bernstein"]


@pytest.fixture
def computed(monkeypatch):
    """The runs of each job that is played."""
    played, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda job, *rest: played.append(job.runs) or run(job, *rest))
    return played


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_describes_itself_and_loads_whole(tmp_path):
    record = {"estimate": lambda agent: agent.estimates()[:, 0]}
    results = lb.compare(SPHERE, [*AGENTS, "greedy"], horizon=100, runs=3, record=record, out=tmp_path)
    loaded = lb.load(tmp_path)
    assert_same_runs(results, loaded)
    assert repr(loaded) == repr(results) and loaded.seconds == results.seconds
    pd.testing.assert_frame_equal(loaded.to_frame(), results.to_frame())
    settings = json.loads((tmp_path / "settings.json").read_text())
    assert settings["format"] == 1 and settings["seed"] == 0 and "numpy" in settings["versions"]
    assert {path.suffix for path in contents(tmp_path)} == {".json", ".npz", ".csv", ".png"}
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert {"agent", "runs", "regret_mean", "regret_low", "regret_high", "escapes"} <= set(summary)
    assert summary["regret_mean"][1] == pytest.approx(results.regret["losan"][:, -1].mean())


def test_a_folder_of_format_1_loads_whole():
    folder = ROOT / "tests/data/format-1"
    results = lb.load(folder)
    pd.testing.assert_frame_equal(results.curves(), pd.read_csv(folder / "curves.csv"), check_dtype=False)
    assert results.escaped["uniform"] is None and results.escaped["losan"].tolist() == [False, False]


def test_adding_agents_or_runs_computes_only_what_is_new(tmp_path, computed):
    lb.compare(SPHERE, AGENTS[:2], horizon=100, runs=3, out=tmp_path)
    computed.clear()
    grown = lb.compare(SPHERE, AGENTS, horizon=100, runs=5, out=tmp_path)
    assert computed == [range(3, 5), range(3, 5), range(5)]
    lb.compare(SPHERE, AGENTS[:1], horizon=100, runs=2, out=tmp_path)
    assert len(computed) == 3
    assert_same_runs(grown, lb.load(tmp_path))
    assert_same_runs(lb.compare(SPHERE, AGENTS, horizon=100, runs=5), grown)


def test_other_settings_are_refused_and_change_nothing(tmp_path):
    base = {"agents": {"a": "losan"}, "horizon": 50, "runs": 2, "out": tmp_path}
    lb.compare(**base)
    before = contents(tmp_path)
    for change in [
        {"horizon": 60},
        {"seed": 1},
        {"delta": 0.1},
        {"env_kwargs": {"sigma": 0.1}},
        {"assumptions": {"theta_norm": 2}},
        {"coverage": False},
        {"agents": {"a": "bernstein"}},
    ]:
        with pytest.raises(lb.InputError, match="other settings"):
            lb.compare(**base | change)
    assert contents(tmp_path) == before


def test_the_default_command_gives_each_setting_its_own_folder(cli, tmp_path, computed):
    command = ["compare", "--horizon", 50, "--runs", 2, "--agents", "losan"]
    assert [cli(*command, *more)[0] for more in ([], ["--seed", 1], ["bernstein"], [])] == [0] * 4
    assert len(list((tmp_path / "results").iterdir())) == 3 and len(computed) == 3


def test_a_full_disk_keeps_what_is_finished(cli, tmp_path, monkeypatch, computed):
    command = ["compare", "--horizon", 100, "--runs", 3, "--agents", *AGENTS, "--out", "out"]
    save = np.savez

    def fill_up(file, **arrays):
        if len(computed) == 2:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(file, **arrays)

    monkeypatch.setattr(np, "savez", fill_up)
    status, _, errors = cli(*command)
    assert status == 1 and "resume" in errors
    assert cli(*command)[0] == 0 and len(computed) == 4
    assert_same_runs(lb.compare(SPHERE, AGENTS, horizon=100, runs=3), lb.load(tmp_path / "out"))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_interrupted_command_resumes(stop, status, cli, tmp_path, computed):
    (tmp_path / "stall.py").write_text(
        "import os, pathlib, time\nimport linbandit as lb\n"
        "class Stall(lb.Losan):\n"
        "    def update(self, actions, rewards):\n"
        "        if os.path.exists('stall'):\n"
        "            pathlib.Path('stalled').touch()\n"
        "            time.sleep(600)\n"
        "        super().update(actions, rewards)\n"
        "lb.register_set('stall', Stall)\n"
    )
    (tmp_path / "stall").touch()
    flags = "--plugin stall.py --agents losan stall --horizon 100 --runs 3 --quiet --out out".split()
    process = subprocess.Popen(
        [sys.executable, ROOT / "scripts/compare_regret.py", *flags],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )
    while not (tmp_path / "stalled").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(stop)
    assert process.wait() == status
    with pytest.raises(lb.InputError, match="unfinished"):
        lb.load("out")
    (tmp_path / "stall").unlink()
    assert cli("compare", *flags)[0] == 0 and len(computed) == 1
    assert_same_runs(lb.compare(SPHERE, ["losan", "stall"], horizon=100, runs=3), lb.load("out"))


def test_damage_and_future_formats_are_named(tmp_path):
    lb.compare(SPHERE, ["losan"], horizon=20, runs=2, out=tmp_path)
    piece = next(tmp_path.rglob("*.npz"))
    piece.write_bytes(piece.read_bytes()[:200])
    with pytest.raises(lb.InputError, match="damaged"):
        lb.load(tmp_path)
    (tmp_path / "settings.json").write_text('{"format": 99}')
    with pytest.raises(lb.InputError, match="format 99"):
        lb.load(tmp_path)


def test_labels_stay_text(tmp_path):
    labels = ["=1+1", "../../up", "$x^{", "_hidden", 'a,"b"\nc', "NA", "Na"]
    lb.compare(SPHERE, dict.fromkeys(labels, "losan"), horizon=20, runs=2, out=tmp_path / "out")
    assert list(lb.load(tmp_path / "out").regret) == labels
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    written = pd.read_csv(tmp_path / "out/summary.csv", keep_default_na=False)["agent"].tolist()
    assert written == ["'=1+1", *labels[1:]]
