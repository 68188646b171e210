"""Kernels where there is no cache to write, and no wide vector unit."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
from helpers import ROOT

import linbandit as lb

CALL = "lb.compare(agents=['abbasi-yadkori'], horizon=200, runs=11).regret['abbasi-yadkori'][:, -1].tolist()"


def copy_packages(folder):
    for package in (ROOT / "linbandit", ROOT / "envs/linbandit_envs"):
        shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("__pycache__"))


def test_compiled_code_and_the_code_digest_follow_an_edit_to_a_helper(tmp_path):
    copy_packages(tmp_path)
    script = (
        "import linbandit as lb; from linbandit.runner.identity import code_digest;"
        "ridge = lb.Ridge(1, 1, 1.0); ridge.observe([[1.0]], [1.0]); print(ridge.theta.item(), code_digest())"
    )

    def run(file=None, old="", new=""):
        if file:
            (tmp_path / file).write_text((tmp_path / file).read_text("utf-8").replace(old, new, 1), "utf-8")
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()

    theta, digest = run()
    assert theta == "0.5" and list(tmp_path.rglob("*.nbi"))
    assert run("linbandit/runner/source.py", "\nimport", "\n# A comment.\nimport") == [theta, digest]
    edited, changed = run("linbandit_envs/foundation/simd.py", '"sub": "fsub"', '"sub": "fsub", "add": "fsub"')
    assert edited != theta and changed != digest


def test_a_read_only_install_on_a_plain_processor_gives_the_same_regret(tmp_path):
    copy_packages(tmp_path)
    # Files where the caches would go, since permissions do not stop root.
    for blocked in [tmp_path / "home", *(path.with_name("__pycache__") for path in tmp_path.rglob("__init__.py"))]:
        blocked.touch()
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home")) | {"NUMBA_CPU_NAME": "generic"}
    script = f"import linbandit as lb; assert lb.__file__.startswith({str(tmp_path)!r}); print({CALL})"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=variables)
    np.testing.assert_allclose(json.loads(output), eval(CALL, {"lb": lb}))
    assert not list(tmp_path.rglob("*.nbi"))
