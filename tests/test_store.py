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

import linbandit as lb

AGENTS = ["abbasi-yadkori", "losan", "weighted-bernstein"]
STALL = """
import os, pathlib, time
import linbandit as lb

class Stall(lb.Losan):
    def update(self, actions, rewards):
        while os.path.exists("stall"):
            pathlib.Path("stalled").touch()
            time.sleep(0.02)
        super().update(actions, rewards)

lb.register_set("stall", Stall)
"""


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
    assert settings["format"] == 2 and settings["seed"] == 0 and "numpy" in settings["versions"]
    assert {path.suffix for path in contents(tmp_path)} == {".json", ".npz", ".csv", ".png", ""}  # and the lock
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert {"agent", "runs", "regret_mean", "regret_low", "regret_high", "escapes"} <= set(summary)
    assert summary["regret_mean"][1] == pytest.approx(results.regret["losan"][:, -1].mean())


@pytest.mark.parametrize("number", [1, 2])
def test_a_folder_of_each_format_loads_whole(number):
    folder = ROOT / f"tests/data/format-{number}"
    results, stored = lb.load(folder), pd.read_csv(folder / "summary.csv", index_col="agent")
    pd.testing.assert_frame_equal(results.curves(), pd.read_csv(folder / "curves.csv"), check_dtype=False)
    numbers = stored.select_dtypes("number").columns.drop("assumes", errors="ignore")
    pd.testing.assert_frame_equal(results.summary()[numbers].astype(float), stored[numbers].astype(float))
    assert results.escaped["uniform"] is None and results.escaped["losan"].tolist() == [False, False]
    assert (results.reward["losan"] is None) == (number == 1) and "losan" in repr(results) + results.to_latex()


@pytest.mark.parametrize("number", [1, 2])
def test_a_sweep_of_each_format_loads_whole(number):
    folder = ROOT / f"tests/data/sweep-format-{number}"
    stored = pd.read_csv(folder / "summary.csv")
    pd.testing.assert_frame_equal(
        lb.load_sweep(folder).summary()[stored.columns].drop(columns="assumes"),
        stored.drop(columns="assumes"),
        check_dtype=False,
    )


def test_the_last_request_decides_the_order_and_the_baseline(tmp_path):
    lb.compare(SPHERE, AGENTS, horizon=50, runs=2, out=tmp_path)
    lb.compare(SPHERE, AGENTS[:0:-1], horizon=50, runs=2, out=tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["agent"].tolist() == list(lb.load(tmp_path).regret) == AGENTS[::-1] and summary["ratio"][0] == 1


def test_two_commands_on_one_folder_never_mix(tmp_path):
    """The first holds the folder, having stored nothing yet, until the second is seen to wait."""
    (tmp_path / "stall.py").write_text(STALL)
    (tmp_path / "stall").touch()
    flags = "-m linbandit compare --horizon 50 --runs 2 --quiet --out out".split()
    first = subprocess.Popen([sys.executable, *flags, "--plugin", "stall.py", "--agents", "stall"], cwd=tmp_path)
    while not (tmp_path / "stalled").exists() and first.poll() is None:
        time.sleep(0.05)
    second = subprocess.Popen(
        [sys.executable, *flags, "--seed", "1", "--agents", "losan"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    assert "Waiting" in second.stderr.readline()
    (tmp_path / "stall").unlink()
    assert (first.wait(), second.wait()) == (0, 2) and "seed 0, not 1" in second.communicate()[1]
    assert list(lb.load(tmp_path / "out").regret) == ["stall"]


def test_a_home_folder_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert_same_runs(lb.compare(SPHERE, ["losan"], horizon=5, runs=2, out="~/x"), lb.load("~/x"))
    assert [path.name for path in tmp_path.iterdir()] == ["x"]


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
    command = ["compare", "--horizon", 100, "--runs", 3, "--agents", *AGENTS, "--out", "out", "--jobs", 1]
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
    (tmp_path / "stall.py").write_text(STALL)
    (tmp_path / "stall").touch()
    flags = "--plugin stall.py --agents losan stall --horizon 100 --runs 3 --quiet --jobs 1 --out out".split()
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
    assert cli("compare", *flags)[0] == 0 and computed == [range(3)]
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
