"""The code in the README, the manual and the notebooks runs, and the links lead somewhere."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys

import nbclient
import nbformat
import pytest
from helpers import ROOT

import linbandit as lb

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout, done.stderr


def test_command_and_sweep_examples(cli, tmp_path):
    (tmp_path / "sweeps").symlink_to(ROOT / "sweeps")
    (tmp_path / "log.csv").write_text("x,group,y\n1,drug,0.9\n0,placebo,0.5\n-1,drug,0.1\n")
    (tmp_path / "ab.csv").write_text("variant,converted\nA,0\nB,1\nB,0\nA,1\n")
    lines = [line for page in PAGES for block in blocks(page, "bash") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("linbandit ")]
    assert len(commands) >= 3
    for command in commands:
        shorter = {"intervals": [], "suite": ["--runs", 1, "--jobs", 1]}.get(command[0], ["--horizon", 50, "--runs", 2])
        assert cli(*command, *shorter)[0] == 0, command
    (tmp_path / "s.toml").write_text(blocks(ROOT / "docs/experiments.md", "toml")[0], "utf-8")
    assert len(lb.sweep("s.toml")) == 8 * 2 * 8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in lb.__all__ if name[0].isupper() and name not in manual] == []
    assert [name for name in lb.__all__ if callable(getattr(lb, name)) and name not in manual] == []


@pytest.mark.parametrize("name", [name for name in lb.__all__ if callable(getattr(lb, name))])
def test_help_names_every_parameter_and_its_examples_run(name):
    public = getattr(lb, name)
    assert len(public.__doc__.strip().splitlines()) > 1
    methods = [value for key, value in vars(public).items() if inspect.isfunction(value) and not key.startswith("_")]
    for each in [public, *methods] if not name.endswith("Error") else ():
        parameters = inspect.signature(each).parameters.keys() - {"self"}
        assert parameters <= set(re.findall(r"\w+", inspect.getdoc(each))), each
    example = doctest.DocTestParser().get_doctest(public.__doc__, dict(vars(inspect.getmodule(public))), name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
    assert example.examples or name not in ("compare", "sweep", "suite", "audit", "intervals")


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks(path, tmp_path):
    notebook = nbformat.read(path, 4)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    (tmp_path / "notebooks").mkdir()
    for folder in ("scripts", "sweeps"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    nbclient.execute(notebook, cwd=tmp_path / "notebooks")
