"""Runs that involve users' code are only taken from a folder, or from a worker, on evidence."""

import os
import re
import sys

import numpy as np
import pytest
from helpers import SPHERE, assert_same_runs

import linbandit as lb
from linbandit.analysis.text import number
from linbandit.runner.identity import without_prose

RADIUS = """
import json, os, typing
import numpy as np
import linbandit as lb
from linbandit.analysis.text import number
{setup}
class Mine(lb.RadiusProvider):
    def radius(self, ridge):
        {lookup}
        return scale * np.sqrt(ridge.log_det + 1)
lb.register_set("mine", Mine)
"""
# Where a radius may find its scale: the plug-in's set-up, its lookup, and the file that holds the value.
PLACES = {
    "a JSON file": ("", "scale = json.load(open('scale.json'))", "scale.json"),
    "a variable": ("", "scale = float(os.getenv('SCALE'))", None),
    "only in the last rounds": ("", "scale = float(os.getenv('SCALE')) if ridge.count > 290 else 1.0", None),
    "a NamedTuple": ("class T(typing.NamedTuple):\n    def get(self): return VALUE", "scale = T().get()", None),
    "an attribute": ("def f(): pass\nf.scale = VALUE", "scale = f.scale", None),
    "a late import": ("", "from reuse_helper import scale", "reuse_helper.py"),
    "a bare folder": ("", "from reuse_folder.inner import scale", "reuse_folder/inner.py"),
}
COMMAND = "compare --plugin mine.py --horizon 300 --runs 3 --agents losan mine".split()


@pytest.fixture
def set_scale(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def write(place, value):
        setup, lookup, file = PLACES[place]
        (tmp_path / "mine.py").write_text(RADIUS.format(setup=setup.replace("VALUE", value), lookup=lookup))
        monkeypatch.setenv("SCALE", value)
        if file:
            (tmp_path / file).parent.mkdir(exist_ok=True)
            (tmp_path / file).write_text("scale = " * file.endswith(".py") + value)
        for name in [name for name in sys.modules if name.startswith("reuse_")]:
            del sys.modules[name]  # as in a new process

    return write


def shown_regret(output):
    return re.search(r"mine †\s+(\S+)", output)[1]


def true_regret(**options):
    return number(lb.compare(SPHERE, ["mine"], horizon=300, runs=3, **options).regret["mine"][:, -1].mean())


@pytest.mark.parametrize("place", PLACES)
def test_a_change_is_never_served_from_a_folder_or_borrowed_from_one(place, cli, set_scale, computed):
    set_scale(place, "1.0")
    old = shown_regret(cli(*COMMAND)[1])
    assert cli(*COMMAND, "--out", "out")[0] == 0
    computed.clear()
    assert shown_regret(cli(*COMMAND)[1]) == old and computed == [range(1)]  # one run of `mine`, and none of `losan`
    set_scale(place, "9.0")
    new = [shown_regret(cli(*COMMAND, *more)[1]) for more in ([], ["uniform"])]
    assert new == [true_regret()] * 2 and old not in new
    status, _, errors = cli(*COMMAND, "--out", "out")
    assert status == 2 and "other settings" in errors


def test_a_sweep_replays_its_longest_run_whole_and_the_others_opening_rounds(cli, set_scale, tmp_path, computed):
    text = 'plugins = ["mine.py"]\nruns = 2\nagents = ["mine"]\n'
    text += f'[[environments]]\nid = "{SPHERE}"\ngrid.horizon = [200, 300, 250]'
    (tmp_path / "s.toml").write_text(text)
    set_scale("only in the last rounds", "1.0")
    lb.sweep("s.toml", out="out")
    computed.clear()
    lb.sweep("s.toml", out="out")
    assert computed == [range(1)]
    set_scale("only in the last rounds", "9.0")
    with pytest.raises(lb.InputError, match="comes out differently"):
        lb.sweep("s.toml", out="out")


class Drifting(lb.NoiseLaw):
    """Its size after the first thousand rounds is read from a variable."""

    def declared(self):
        return {"noise_bound": 1.0}

    def draw(self, rng, count):
        size = float(os.environ["SCALE"]) if rng.bit_generator.state["state"]["state"][3] > 500 else 0.1
        return rng.uniform(-size, size, count)


@pytest.mark.parametrize("agents", [["losan"], ["cmm"]])
def test_a_late_change_in_an_environment_is_seen_by_old_and_new_agents(agents, tmp_path, monkeypatch):
    options = {"env_kwargs": {"noise": Drifting()}, "horizon": 1100, "runs": 2, "out": tmp_path}
    monkeypatch.setenv("SCALE", "0.1")
    lb.compare(SPHERE, ["losan"], **options)
    monkeypatch.setenv("SCALE", "0.9")
    with pytest.raises(lb.InputError, match="differently"):
        lb.compare(SPHERE, agents, **options)
    monkeypatch.setenv("SCALE", "0.1")
    lb.compare(SPHERE, agents, **options)


def test_built_in_runs_resume_for_free(tmp_path, computed):
    for _ in range(2):
        lb.compare(
            SPHERE, {"a": "losan", "b": lb.OFUL(lb.Intersection(lb.CMM(), lb.Losan()))}, horizon=9, runs=2, out=tmp_path
        )
    assert computed == [range(2)] * 2


def test_workers_follow_the_working_folder_and_the_variables(tmp_path, monkeypatch, recwarn):
    class FromOutside(lb.RadiusProvider):
        def radius(self, ridge):
            return np.loadtxt("scale") * float(os.environ["SCALE"])

    for scale in ("0.1", "2"):
        (tmp_path / scale).mkdir()
        (tmp_path / scale / "scale").write_text(scale)
        monkeypatch.chdir(tmp_path / scale)
        monkeypatch.setenv("SCALE", scale)
        assert_same_runs(
            *(lb.compare(SPHERE, {"a": lb.OFUL(FromOutside())}, horizon=30, runs=4, jobs=jobs) for jobs in (1, 2))
        )
    assert not recwarn


def test_workers_that_cannot_know_this_processs_state_are_overruled(monkeypatch):
    class FromLibrary(lb.RadiusProvider):
        def radius(self, ridge):
            import json

            return getattr(json, "scale", 0.1) if ridge.count > 20 else 1.0

    monkeypatch.setattr("json.scale", 5.0, raising=False)
    with pytest.warns(UserWarning, match="computed here"):
        assert_same_runs(
            *(lb.compare(SPHERE, {"a": lb.OFUL(FromLibrary())}, horizon=30, runs=4, jobs=jobs) for jobs in (1, 2))
        )


def test_the_code_digest_ignores_prose_and_nothing_else():
    code = b'"""About."""\n\ndef f():\n    """Does "it"."""\n    return "#1", \'"""\', 2  # why\nX = """text"""\n'
    assert without_prose(code) == ["def f():", '    return "#1", \'"""\', 2', 'X = """text"""']
    assert without_prose(code.replace(b"why", b"because").replace(b"About", b"On\n")) == without_prose(code)
