"""Who runs a study's tasks: this machine's threads, or a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from node_sim import __version__
from node_sim.errors import InputError, NodeSimError
from node_sim.recording import Recording
from node_sim.running import thread_count
from node_sim.studies.tasks import Piece, Task

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60  # a cluster may still be starting
_LEAST_CLUSTER_THREADS = 16  # more workers may join


class Workers(NamedTuple):
    start: Callable[[Task], Callable[[], Piece]]  # gives a function that waits for the piece
    threads: int


@contextmanager
def local_threads(jobs: int | None) -> Iterator[Workers]:
    threads = thread_count(jobs)
    unfinished: dict[int, Task] = {}

    def start(task: Task) -> Callable[[], Piece]:
        unfinished[id(task)] = task
        future = pool.submit(task.run)
        future.add_done_callback(lambda _: unfinished.pop(id(task), None))
        return future.result

    pool = ThreadPoolExecutor(threads)
    try:
        yield Workers(start, threads)
    finally:
        for task in unfinished.copy().values():
            task.cancel()
        pool.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(address: str) -> Iterator[Workers]:
    """The scheduler gives a dead worker's tasks to another. Workers need none of our files."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'node-sim[dask]'") from None
    try:
        get_address_host_port(address)  # a client with a bad address hangs as it closes
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{address!r} is not like tcp://HOST:8786 ({error})") from None
    except OSError:
        raise NodeSimError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`"
        ) from None
    sent: dict[Recording, Any] = {}

    def start(task: Task) -> Callable[[], Piece]:
        recording = task.jobs[0].plan.recording
        if recording and recording not in sent:
            sent.clear()
            # A task's result can be made again after a worker's death, and scattered data cannot.
            sent[recording] = client.submit(_same, recording, pure=False)
        rows = sent[recording] if recording else None
        bare = _with_recording(task, None)
        future = client.submit(_run_remotely, bare, rows, __version__, pure=False)
        return future.result  # type: ignore[no-any-return]

    with client:
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise NodeSimError(
                f"the scheduler at {address} has no workers; start some with `dask worker`"
            ) from None
        try:
            yield Workers(start, max(sum(client.nthreads().values()), _LEAST_CLUSTER_THREADS))
        except (KilledWorker, CancelledError, ImportError, RuntimeError, OSError) as error:
            raise NodeSimError(
                f"the cluster at {address} failed: {error!r}. The scheduler "
                f"and its workers need node-sim {__version__}. With --out, a study resumes."
            ) from error


def _same(recording: Recording) -> Recording:
    return recording


def _with_recording(task: Task, recording: Recording | None) -> Task:
    jobs = [job._replace(plan=replace(job.plan, recording=recording)) for job in task.jobs]
    return replace(task, jobs=jobs)


def _run_remotely(task: Task, recording: Recording | None, version: str) -> Piece:
    if version != __version__:
        raise NodeSimError(f"a worker has node-sim {__version__}; install {version} there")
    return _with_recording(task, recording).run()
