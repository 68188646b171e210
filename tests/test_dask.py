"""A real scheduler and two worker processes, on loopback."""

import subprocess
import sys
import threading
import time

import pytest
from helpers import SPHERE, assert_same_runs

import linbandit as lb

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
