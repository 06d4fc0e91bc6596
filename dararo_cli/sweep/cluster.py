"""Running jobs on a Dask cluster. The data and the user's code travel with them, and the records come back."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from dararo_cli.errors import DararoError, InputError, import_extra
from dararo_cli.store.journal import Record
from dararo_cli.sweep.job import TrialJob
from dararo_cli.sweep.worker import Worker

CONNECT_SECONDS = 10
IN_FLIGHT = 2_000  # enough to fill a large cluster, and few enough for its scheduler

_thread = threading.local()


@contextmanager
def connect(address: str) -> Iterator[Any]:
    distributed = import_extra("distributed", "cluster")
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

    run = uuid.uuid4().hex[:8]
    needed = {name for job in jobs for name in job.inputs}
    with warnings.catch_warnings():
        # As a task's argument the data stays with the scheduler, so it outlives any worker. Scattered data would not.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = {
            name: client.submit(pickle.loads, pickle.dumps(inputs[name]), key=f"data-{run}-{name}") for name in needed
        }
    waiting, running = iter(jobs), {}
    arrivals = as_completed(with_results=True, raise_errors=False, loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            data = [shared[name] for name in job.inputs]
            future = client.submit(_run, pickle.dumps(job), threads, *data, key=f"trial-{run}{job.id}")
            running[future] = job
            arrivals.add(future)

    submit(IN_FLIGHT)
    for batch in arrivals.batches():
        records = [_record(running.pop(future), future.status, result) for future, result in batch]
        yield [record for record in records if record]
        if not all(records):
            raise DararoError("lost the Dask scheduler. The finished trials are saved: run the same command again")
        submit(len(batch))


def _record(job: TrialJob, status: str, result: Any) -> Record | None:
    if isinstance(result, dict):
        return result
    return job.failure(f"on the cluster: {result[0].__name__}: {result[1]}") if status == "error" else None


def _run(packed: bytes, threads: int, *data: Any) -> Record:
    """Each Dask thread keeps a process of its own, so that threads, crashes and time limits act as they do locally."""
    from distributed import get_worker

    job = replace(pickle.loads(packed), checkpoints=Path(get_worker().local_directory, "checkpoints"))
    worker = getattr(_thread, "worker", None)
    if worker is None or worker.threads != threads:
        if worker:
            worker.close()
        worker = _thread.worker = Worker(threads)
    return worker.run(job, dict(zip(job.inputs, data, strict=True)))
