"""Move a finished bulletin into the user's directory, completely or not at all.

A run writes a draft, which is renamed to `ready` once it is complete. After that only renames
remain, and if the run is killed between two of them, the next run completes them.
"""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from aqlib.errors import InputError
from aqlib.files import write_atomically

WORK_DIRECTORY = ".aq-forecast"
MODEL_DIRECTORY = "model"
# The bytes that identify an earlier bulletin's files, in the order of publishing: the page last.
SIGNATURES = {
    "forecast.csv": b"station,pollutant,model,origin,time,horizon",
    "daily.csv": b"station,date,origin,standard",
    "bulletin.html": b'<meta name="generator" content="aqlib">',
}


@contextmanager
def publish_draft(output_directory: Path, timeout_seconds: float) -> Iterator[Path]:
    """Yield a draft directory, and publish its files unless the block raises.

    One run at a time holds the lock. Another raises `filelock.Timeout` after `timeout_seconds`.
    """
    if output_directory.exists() and not output_directory.is_dir():
        raise InputError(f"{output_directory} is a file. Give a directory for the bulletin.")
    work_directory = output_directory / WORK_DIRECTORY
    ready = work_directory / "ready"
    with _acquire_lock(work_directory, timeout_seconds):
        _move_files(ready, output_directory)
        _check_overwrite_allowed(output_directory)
        for abandoned_draft in work_directory.glob("*/"):
            shutil.rmtree(abandoned_draft, ignore_errors=True)
        with write_atomically(ready) as draft:
            draft.mkdir()
            yield draft
            _check_overwrite_allowed(output_directory)
            for file in _list_files(draft):
                with (draft / file).open("r+b") as stream:
                    os.fsync(stream.fileno())
        with _ignore_signals():
            _move_files(ready, output_directory)


@contextmanager
def _acquire_lock(work_directory: Path, timeout_seconds: float) -> Iterator[None]:
    """Hold the lock. If the input is refused, remove the directories that this run created."""
    created = [path for path in (work_directory, *work_directory.parents) if not path.exists()]
    lock = FileLock(work_directory / "lock", timeout=timeout_seconds)
    while not lock.is_locked:
        work_directory.mkdir(parents=True, exist_ok=True)
        # The run that holds the lock may be refused, and remove the directory.
        with suppress(FileNotFoundError):
            lock.acquire()
    try:
        yield
    except InputError as error:
        # A subclass reports a crash, whose notebook is kept for diagnosis.
        if created and type(error) is InputError:
            with suppress(OSError):
                for file in (*work_directory.glob("*.ipynb"), work_directory / "lock"):
                    file.unlink()
                for directory in created:
                    directory.rmdir()
        raise
    finally:
        lock.release()


def _check_overwrite_allowed(output_directory: Path) -> None:
    """Raise `InputError` if publishing would overwrite a file that is not from a bulletin."""
    for name in (MODEL_DIRECTORY, *SIGNATURES):
        path = output_directory / name
        # The model's files have distinctive names, so they can share an existing directory.
        is_model = name == MODEL_DIRECTORY
        is_replaceable = path.is_dir() if is_model else _has_signature(path, SIGNATURES[name])
        if os.path.lexists(path) and not is_replaceable:
            raise InputError(
                f"{path} is not from an earlier bulletin, and would be overwritten. "
                "Move it, or choose another --out."
            )


def _has_signature(path: Path, signature: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return not start or signature in start


def _list_files(directory: Path) -> list[Path]:
    model_files = sorted(directory.glob(f"{MODEL_DIRECTORY}/*"))
    paths = [*model_files, *(directory / name for name in SIGNATURES)]
    return [path.relative_to(directory) for path in paths if path.is_file()]


def _move_files(ready: Path, output_directory: Path) -> None:
    for file in _list_files(ready):
        (output_directory / file).parent.mkdir(exist_ok=True)
        (ready / file).replace(output_directory / file)
    shutil.rmtree(ready, ignore_errors=True)


@contextmanager
def _ignore_signals() -> Iterator[None]:
    """Ignore SIGINT and SIGTERM within the block."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
