import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from dararo_cli.store.results import load_results
from dararo_cli.sweep import cluster

pytest.importorskip("distributed")

ONE_PROCESS = ["--no-nanny", "--nthreads=1"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
HIDE_THE_FILES_THEN_CONNECT = """
from pathlib import Path
from dararo_cli.cli.main import main
from dararo_cli.sweep import cluster

def connect(address, real=cluster.connect):
    for name in "rows.csv", "probe.py":
        Path({folder!r}, name).unlink()
    return real(address)

cluster.connect = connect
main()
"""
KILL_THE_SCHEDULER_WHILE_FETCHING = """
import os, signal, distributed
from dararo_cli.cli.main import main

async def fetch(future, raiseit):
    os.kill({scheduler}, signal.SIGKILL)
    raise distributed.comm.CommClosedError("Stream is closed")

distributed.Future._result = fetch
main()
"""


@pytest.fixture
def address(lab, tmp_path_factory):
    """A real scheduler and two worker processes, started in a folder of their own."""
    home = tmp_path_factory.mktemp("cluster")
    dask, options = [sys.executable, "-m", "dask"], {"cwd": home, "stderr": subprocess.DEVNULL}
    lab.spawn([*dask, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", "found.json"], **options)
    found = home / "found.json"
    lab.wait_until(lambda: found.exists() and found.read_text().endswith("}"))
    address = json.loads(found.read_text())["address"]
    for _ in range(2):
        lab.spawn([*dask, "worker", address, *LOOPBACK, *ONE_PROCESS, f"--local-directory={home}"], **options)
    return address


def test_a_cluster_needs_no_shared_disk_and_survives_a_lost_worker(lab, address, undisturbed):
    lab.order("a", "while not (self.folder / 'go').exists(): time.sleep(0.01)")
    (lab.path / "order-b").write_text((lab.path / "order-a").read_text())
    script = HIDE_THE_FILES_THEN_CONNECT.format(folder=str(lab.path))
    sweep = lab.spawn([sys.executable, "-c", script, "sweep", lab.spec, "--out", lab.out, "--scheduler", address])
    lab.wait_until(lambda: len({parent for *_, parent in lab.log()}) == 2)
    *_, child, worker = lab.log()[0]
    assert int(worker) in [process.pid for process in lab.started]
    os.kill(int(worker), signal.SIGKILL)
    lab.wait_until(lambda: not lab.is_running(child))
    (lab.path / "go").touch()

    assert sweep.wait(120) == 0, sweep.stderr.read()
    fits = lab.fits()
    assert len(fits) == 13 and sorted(set(fits)) == undisturbed[1]
    assert lab.table() == undisturbed[0]
    assert "numpy" in load_results(lab.out)["versions"][0]


def test_a_lost_scheduler_is_a_clear_error_and_the_sweep_resumes_locally(lab, address, undisturbed):
    lab.order("b", "time.sleep(600)")
    sweep = lab.start("--scheduler", address)
    lab.wait_until(lambda: any(tag == "b" for tag, *_ in lab.log()))
    lab.started[0].kill()
    message = sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 1
    assert "lost the Dask scheduler" in message and "Traceback" not in message
    for worker in lab.started[1:3]:
        worker.kill()
    lab.wait_until(lambda: not any(lab.is_running(pid) for *_, pid, _ in lab.log()))
    lab.finishes_as(undisturbed, "--jobs", "1")


def test_a_scheduler_lost_while_a_result_is_fetched_neither_hangs_nor_logs(lab, address):
    script = KILL_THE_SCHEDULER_WHILE_FETCHING.format(scheduler=lab.started[0].pid)
    sweep = lab.spawn([sys.executable, "-c", script, "sweep", lab.spec, "--out", lab.out, "--scheduler", address])
    message = sweep.communicate(timeout=90)[1]
    assert sweep.returncode == 1
    assert "lost the Dask scheduler" in message and "Traceback" not in message


def test_an_address_where_nothing_listens_is_bad_input(lab, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        code, _, err = lab.sweep("--scheduler", f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
    assert code == 2 and "no Dask scheduler answers" in err
