"""A real Dask scheduler with worker processes, on loopback."""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from advisor.api.explaining import analyse_files
from advisor.core.errors import AdvisorError
from advisor.execute.run import open_run
from advisor.knowledge.files import built_in_knowledge
from tests.programs import absent
from tests.traces import EXAMPLE, ROOT, default_settings, explained, unpacked


@pytest.fixture
def cluster():
    try:
        from distributed import LocalCluster
    except ImportError:
        absent("distributed is not installed")
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}
    ) as cluster:
        yield cluster


@pytest.fixture
def workers(cluster, tmp_path):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--no-nanny"]
    command += ["--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    workers = [subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]
    try:
        with cluster.get_client() as client:
            client.wait_for_workers(2, timeout=120)
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


@dataclass
class KillsItsWorkerOnce:
    marker: Path

    def __call__(self, timelines):
        if 3 in (timeline.peers.rank for timeline in timelines) and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return [timeline.peers.rank for timeline in timelines]


def test_a_dask_cluster(cluster, workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scheduler, paths = cluster.scheduler_address, unpacked("mpi_straggler.slow")
    assert analyse_files(paths, default_settings(), scheduler=scheduler) == explained("mpi_straggler.slow")

    damaged = tmp_path / "rank7.sqlite"
    damaged.write_bytes(paths[7].read_bytes()[:9000])
    with pytest.raises(AdvisorError, match=r"rank7\.sqlite: the export is truncated"):
        analyse_files([*paths[:7], damaged], default_settings(), scheduler=scheduler)

    with open_run(paths, "auto", built_in_knowledge(), scheduler=scheduler) as run:
        assert run.map("Killing", KillsItsWorkerOnce(tmp_path / "killed")) == list(range(8))
    assert (tmp_path / "killed").exists()
    assert analyse_files(paths, default_settings(), scheduler=scheduler) == explained("mpi_straggler.slow")


def test_the_wait_for_a_worker_ends(cluster, workers, monkeypatch):
    monkeypatch.setattr("advisor.execute.cluster.WITHOUT_WORKERS_S", 1)
    with open_run([EXAMPLE], "auto", built_in_knowledge(), scheduler=cluster.scheduler_address) as run:
        for worker in workers:
            worker.kill()
        with pytest.raises(AdvisorError, match="has had no worker for 1 s"):
            run.map("Counting", len)
    with pytest.raises(AdvisorError, match="has had no worker for 1 s"):
        analyse_files([EXAMPLE], default_settings(), scheduler=cluster.scheduler_address)


def test_a_lost_scheduler_is_named(cluster, workers, monkeypatch):
    monkeypatch.setattr("advisor.execute.cluster._CONNECT_S", 2)  # Dask tries to connect again for as long.
    address = cluster.scheduler_address
    with open_run([EXAMPLE], "auto", built_in_knowledge(), scheduler=address) as run:
        cluster.close()
        with pytest.raises(AdvisorError, match=f"scheduler at {address} was lost"):
            run.map("Counting", len)
