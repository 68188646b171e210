"""The site is built from the project's root: sphinx-build -W -c docs . site"""

import importlib.metadata
import inspect
import re
import shutil

project, author = "linbandit", "The linbandit developers"
copyright = f"{author}, under the MIT licence"
release = importlib.metadata.version(project)
extensions = ["myst_nb", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "notebooks/*.ipynb", "sweeps/data/README.md"]
html_theme, html_title = "furo", project
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 3
nb_execution_mode = "off"  # the tests run the notebooks
default_role, autodoc_typehints, autodoc_member_order = "code", "none", "bysource"
autodoc_inherit_docstrings, autodoc_preserve_defaults = False, True

CONTENTS = {
    "Manual": "sets environments experiments suite audit extending logged-data figures api reference format",
    "Evidence": "results performance proofs/*",
    "Notebooks": "/notebooks/*",
    "Project": "architecture /CHANGELOG /sweeps/data/README",
}


def add_contents(app, name, source):
    """The sidebar lives here, so that the README stays plain Markdown."""
    for caption, pages in CONTENTS.items() if name == root_doc else ():
        paths = "\n".join(page if page.startswith("/") else f"docs/{page}" for page in pages.split())
        source[0] += f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n\n{paths}\n```\n"


def mark_up(app, what, name, thing, options, lines):
    """Docstrings are plain text for `help`. Lines such as "delta: …" become fields, and formulas stay literal."""
    parameters = set(inspect.signature(thing).parameters) if inspect.isfunction(thing) or what == "class" else ()
    for index, line in enumerate(lines):
        if line.startswith(">>>"):
            break
        parts = re.split(r"(`[^`]*`)", line)
        line = "".join(part if part.startswith("`") else re.sub(r"[*|_]", r"\\\g<0>", part) for part in parts)
        key = lines[index].partition(": ")[0]
        lines[index] = f":param {key}: {line.partition(': ')[2]}" if key in parameters else line


def add_index(app, exception):
    if exception is None:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", mark_up)
    app.connect("build-finished", add_index)
