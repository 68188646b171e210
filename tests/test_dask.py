"""A real scheduler and two worker processes, on loopback."""

import shutil
import subprocess
import sys
import threading
import time

import gymnasium as gym
import pytest
from helpers import ROOT, SPHERE, assert_same_runs

import linbandit as lb
from linbandit.runner import shipping

distributed = pytest.importorskip("distributed")


def test_a_killed_worker_loses_nothing_and_errors_keep_their_traceback(tmp_path):
    gate = tmp_path / "gate"

    class Gated(lb.AbbasiYadkori):
        """Holds its worker midway until the test has killed one."""

        def radius(self, ridge):
            import os

            if ridge.count == 50 and not gate.exists():
                gate.with_name(f"busy-{os.getpid()}").touch()
                while not gate.exists():
                    time.sleep(0.02)
            return super().radius(ridge)

    class Broken(lb.RadiusProvider):
        def radius(self, ridge):
            return 1 / 0

    agents = {f"gated {delta}": lb.OFUL(Gated(delta)) for delta in (0.1, 0.2, 0.3, 0.4)}
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", processes=True, dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        homes = [tmp_path / name for name in "ab"]
        workers = [home.mkdir() or subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL) for home in homes]

        def kill_midway():
            while not (tmp_path / f"busy-{workers[0].pid}").exists() and not gate.exists():
                time.sleep(0.02)
            workers[0].kill()
            gate.touch()

        try:
            cluster.wait_for_workers(2, timeout=120)
            threading.Thread(target=kill_midway, daemon=True).start()
            results = lb.compare(SPHERE, agents, horizon=100, runs=4, scheduler=address, out=tmp_path / "out")
            assert workers[0].wait() == -9
            with pytest.raises(ZeroDivisionError) as caught:
                lb.compare(SPHERE, {"broken": lb.OFUL(Broken())}, horizon=5, runs=2, scheduler=address)
            assert caught.traceback[-1].name == "radius"
        finally:
            gate.touch()
            for worker in workers:
                worker.kill()
                worker.wait()
    assert_same_runs(lb.compare(SPHERE, agents, horizon=100, runs=4), results)
    assert not any(path for home in homes for path in home.rglob("*.npz"))


def test_a_client_runs_a_wrapped_table_without_its_file_and_stays_open(tmp_path, monkeypatch, recwarn):
    def make():
        return gym.Wrapper(gym.make("linbandit/Table-v0", path="only-here.csv", target="y"))

    with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None, set_as_default=False) as client:
        monkeypatch.chdir(tmp_path)
        shutil.copy(ROOT / "tests/data/tables/plain.csv", "only-here.csv")
        assert_same_runs(*(lb.compare(make, ["losan"], horizon=20, runs=3, scheduler=each) for each in (None, client)))
        assert client.status == "running" and not any("computed here" in str(each.message) for each in recwarn)


def test_a_worker_on_another_python_refuses_before_it_reads_the_task():
    with pytest.raises(lb.InputError, match=r"this process has 2\.7"):
        shipping.work(0, ("2.7", shipping.versions()[1]), b"not a pickle")
