import os

import matplotlib
import pytest

matplotlib.use("Agg")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for subprocesses: the tests already fill the cores


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder, and return its status, output and errors."""
    from linbandit.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def computed(monkeypatch):
    """The runs of each job that this process plays to the horizon."""
    from linbandit.runner.job import Job

    played, run = [], Job.run
    monkeypatch.setattr(
        Job, "run", lambda job, *rest: (job.marks is None and played.append(job.runs)) or run(job, *rest)
    )
    return played
