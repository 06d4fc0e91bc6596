"""Running jobs on a Dask cluster. The data and the user's code travel with them, and the records come back."""

import logging
import pickle
import shutil
import threading
import time
import uuid
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from dararo_cli.errors import DararoError, InputError, import_extra
from dararo_cli.store.journal import Record
from dararo_cli.store.versions import versions
from dararo_cli.sweep.job import TrialJob
from dararo_cli.sweep.worker import Worker

CONNECT_SECONDS = 10
IN_FLIGHT = 2_000  # enough to fill a large cluster, and few enough for its scheduler
_POLL_SECONDS = 0.02

# On a Dask worker: each thread's process, and the sweep that used it last.
_processes: dict[int, tuple[Worker, str]] = {}


@contextmanager
def connect(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "cluster")
    for name in "distributed", "distributed.client", "tornado.application", "asyncio":
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they log tracebacks for faults that get one message here
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def run_on_cluster(
    jobs: Sequence[TrialJob], inputs: Mapping[str, Any], client: Any, threads: int = 1
) -> Generator[list[Record], None, None]:
    """Yield records as they come in. Dask gives a lost worker's trials to another."""
    from distributed import as_completed

    sweep, version, shared = uuid.uuid4().hex[:8], versions()["dararo"], {}
    with warnings.catch_warnings():
        # As a task's argument the data stays with the scheduler, so it outlives any worker. Scattered data would not.
        warnings.filterwarnings("ignore", "Sending large graph")
        for name in {name for job in jobs for name in job.inputs}:
            shared[name] = client.submit(pickle.loads, pickle.dumps(inputs[name]), key=f"data-{sweep}{name}")
    waiting, running = iter(jobs), {}
    arrivals = as_completed(with_results=True, raise_errors=False, loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            data = [shared[name] for name in job.inputs]
            future = client.submit(
                _run, sweep, version, threads, pickle.dumps(job), *data, key=f"trial-{sweep}{job.id}"
            )
            running[future] = job
            arrivals.add(future)

    try:
        submit(IN_FLIGHT)
        while running:
            # Never block: a result that is being fetched when the scheduler is lost never arrives.
            batch = arrivals.next_batch(block=False)
            records = [_record(running.pop(future), future.status, result) for future, result in batch]
            if batch:
                yield [record for record in records if record]
            else:
                time.sleep(_POLL_SECONDS)
            if not all(records) or client.status != "running":
                raise DararoError("lost the Dask scheduler. The finished trials are saved: run the same command again")
            submit(len(batch))
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel(list(running))
                client.run(_stop, sweep, on_error="ignore", callback_timeout=3)


def _record(job: TrialJob, status: str, result: Any) -> Record | None:
    if isinstance(result, dict):
        return result
    return job.failure(f"on the cluster: {result[0].__name__}: {result[1]}") if status == "error" else None


def _run(sweep: str, version: str, threads: int, packed: bytes, *data: Any) -> Record:
    """Each Dask thread keeps a process of its own, so that threads, crashes and time limits act as they do locally."""
    from distributed import get_worker

    if versions()["dararo"] != version:
        raise DararoError(f"a worker has dararo {versions()['dararo']}, and this machine {version}")
    job = replace(pickle.loads(packed), checkpoints=Path(get_worker().local_directory, "checkpoints"))
    worker, _ = _processes.get(threading.get_ident(), (Worker(threads), sweep))
    if worker.closed or worker.threads != threads:
        worker.close()
        worker = Worker(threads)
    _processes[threading.get_ident()] = worker, sweep
    record = worker.run(job, dict(zip(job.inputs, data, strict=True)))
    if record["status"] == "ok":
        shutil.rmtree(job.checkpoints / job.id, ignore_errors=True)
    return record | {"versions": versions()}


def _stop(sweep: str) -> None:
    for worker, owner in list(_processes.values()):
        if owner == sweep:
            worker.close()
