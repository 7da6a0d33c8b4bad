"""Run jobs in parallel, each after its prerequisites, on this machine or on Dask."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from typing import NamedTuple

import psutil

from aqlib.errors import InputError
from aqlib.pipeline.plan import Job
from aqlib.pipeline.store import Store

# A fork server imports TensorFlow once, which pays off from this many jobs that train.
MIN_FORKED_JOB_COUNT = 3
PROGRESS_INTERVAL_SECONDS = 30


class Workers(NamedTuple):
    executor: Executor
    get_capacity: Callable[[], int]
    can_fork: bool = False


@contextmanager
def start_local_workers(worker_count: int) -> Iterator[Workers]:
    # Threads suffice, as the work is in the kernels. They exit by themselves if this process
    # is killed.
    pool = ThreadPoolExecutor(worker_count, thread_name_prefix="job")
    try:
        yield Workers(pool, lambda: worker_count, can_fork=sys.platform == "linux")
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        # Repeated, since a thread may only now be starting its kernel.
        while any(thread.name.startswith("job") for thread in threading.enumerate()):
            for kernel in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    kernel.kill()
            time.sleep(0.1)
        raise
    pool.shutdown()


@contextmanager
def connect_dask_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", flush=True)
        executor = client.get_executor(pure=False)
        yield Workers(executor, lambda: max(sum(client.nthreads().values()), 1))


@contextmanager
def report_progress(describe: str | Callable[[], str]) -> Iterator[None]:
    """Print a description and the elapsed time on standard error, if the block runs for long."""
    start_time, is_finished = time.monotonic(), threading.Event()

    def print_periodically() -> None:
        while not is_finished.wait(PROGRESS_INTERVAL_SECONDS):
            text = describe if isinstance(describe, str) else describe()
            elapsed = format_duration(time.monotonic() - start_time)
            print(f"aq: {text} ({elapsed})", file=sys.stderr, flush=True)

    threading.Thread(target=print_periodically, daemon=True).start()
    try:
        yield
    finally:
        is_finished.set()


def map_tasks[T](
    tasks: Iterable[Callable[[], T]], count: int, description: str, scheduler: str | None
) -> list[T]:
    """Run `count` tasks on a Dask `scheduler`, or else in this thread. Return results in order.

    A task is taken from `tasks` only when a worker is free, since it holds its data.
    """
    results: dict[int, T] = {}
    running: dict[Future[T], int] = {}

    def collect_results() -> None:
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            results[running.pop(future)] = future.result()

    with (
        connect_dask_workers(scheduler) if scheduler else nullcontext() as workers,
        report_progress(lambda: f"{description}: {len(results)} of {count} done"),
    ):
        for index, task in enumerate(tasks):
            if not workers:
                results[index] = task()
                continue
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                running[workers.executor.submit(task)] = index
            while len(running) >= workers.get_capacity():
                collect_results()
        while running:
            collect_results()
    return [results[index] for index in range(count)]


def find_current_jobs(jobs: list[Job], store: Store) -> set[Job]:
    """Find the jobs that are current, and whose prerequisites all are."""
    current: set[Job] = set()
    for job in jobs:
        if current.issuperset(job.prerequisites) and store.is_current(job):
            current.add(job)
    return current


def run_jobs(jobs: list[Job], store: Store, workers: Workers) -> list[str]:
    """Run the jobs that are not current, and return a message for each failure."""
    finished = find_current_jobs(jobs, store)
    pending = _sort_by_critical_path([job for job in jobs if job not in finished])
    print(f"{len(jobs)} jobs: {len(finished)} up to date, {len(pending)} to run.", flush=True)
    fork = workers.can_fork and sum(job.step.trains for job in pending) >= MIN_FORKED_JOB_COUNT
    running: dict[Future[bool], tuple[Job, float]] = {}
    failures, count, total = [], 0, len(pending)
    estimated_seconds = elapsed_seconds = 10.0  # their ratio is this machine's speed
    while True:
        ready = [job for job in pending if finished.issuperset(job.prerequisites)]
        for job in ready[: max(workers.get_capacity() - len(running), 0)]:
            pending.remove(job)
            running[workers.executor.submit(_update_job, store, job, fork)] = job, time.monotonic()
        if not running:
            break
        for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
            job, start_time = running.pop(future)
            now, count = time.monotonic(), count + 1
            if error := future.exception():
                failures.append(status := f"{job} failed: {error}")
            elif not future.result():
                finished.add(job)
                status = f"{job} is up to date: its inputs did not change"
            else:
                finished.add(job)
                estimated_seconds += job.step.seconds
                elapsed_seconds += now - start_time
                ratio = elapsed_seconds / estimated_seconds
                remaining = [other.step.seconds * ratio for other in pending] + [
                    max(other.step.seconds * ratio - (now - since), 1)
                    for other, since in running.values()
                ]
                status = f"{job} took {format_duration(now - start_time)}"
                if remaining:
                    seconds = max(sum(remaining) / workers.get_capacity(), *remaining)
                    status += f"; about {format_duration(seconds)} left"
            print(f"[{count}/{total}] {status}", flush=True)
    if pending:
        print(f"Skipped because a dependency failed: {', '.join(map(str, pending))}")
    return failures


def format_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def _update_job(store: Store, job: Job, fork: bool) -> bool:
    """Run the job, unless its prerequisites reran with identical results. Return whether it ran."""
    if is_stale := not store.is_current(job):
        store.run_job(job, fork)
    return is_stale


def _sort_by_critical_path(jobs: list[Job]) -> list[Job]:
    """Sort by each job's duration plus the longest chain that waits for it, longest first."""
    waiting_seconds: dict[Job, float] = {}
    for job in reversed(jobs):
        chain = job.step.seconds + waiting_seconds.get(job, 0)
        for prerequisite in job.prerequisites:
            waiting_seconds[prerequisite] = max(waiting_seconds.get(prerequisite, 0), chain)
    return sorted(jobs, key=lambda job: -job.step.seconds - waiting_seconds.get(job, 0))
