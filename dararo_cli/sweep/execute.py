"""Running a plan's missing trials into a folder, saving each as it ends."""

import errno
import shutil
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeAlias

from filelock import FileLock, Timeout

from dararo_cli.errors import DararoError
from dararo_cli.store.folder import Folder
from dararo_cli.store.journal import Journal, Record
from dararo_cli.store.versions import versions
from dararo_cli.sweep.job import TrialJob
from dararo_cli.sweep.plan import Shard, Work

Runner: TypeAlias = Callable[[Sequence[TrialJob], Mapping[str, Any]], Generator[list[Record], None, None]]


@contextmanager
def claim(folder: Folder, shard: Shard, on_wait: Callable[[], None]) -> Iterator[None]:
    """Wait for any sweep of this folder that could run the same trials. Other shards of the same count go ahead."""
    folder.locks.mkdir(parents=True, exist_ok=True)

    def acquire(lock: FileLock) -> None:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            on_wait()
            lock.acquire()

    gate, own = FileLock(folder.locks / "gate"), FileLock(folder.locks / f"{shard.number}-of-{shard.count}")
    acquire(gate)
    try:
        for path in folder.locks.glob("*-of-*"):
            if not path.name.endswith(f"-of-{shard.count}"):
                acquire(other := FileLock(path))
                other.release()
        acquire(own)
    finally:
        gate.release()
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DararoError(
            f"cannot write to {folder.path}: {error.strerror}. "
            "The trials saved so far are safe: make room, and run the same command again"
        ) from error
    finally:
        own.release()


def execute(
    work: Work, folder: Folder, jobs: list[TrialJob], runner: Runner
) -> Generator[tuple[TrialJob, Record], None, None]:
    """Yield each trial once its record is safely on disk."""
    folder.save_plan(work.plan)
    if not jobs:
        return
    by_id = {job.id: job for job in jobs}
    wanted = {identity.rpartition("-")[0] for identity in by_id}
    trials = {cell.id: cell.trial for cell in work.plan.cells if cell.id in wanted}
    header = {"started": work.plan.made, "versions": versions(), "spec": work.plan.spec, "data": work.plan.data}
    journal = Journal(folder.journals, header | {"cells": trials})
    with closing(runner(jobs, work.inputs)) as batches:
        for batch in batches:
            journal.append(batch)
            for record in batch:
                if record["status"] == "ok":
                    shutil.rmtree(folder.checkpoints / record["id"], ignore_errors=True)
                yield by_id[record["id"]], record
