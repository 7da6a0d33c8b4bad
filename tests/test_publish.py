import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from filelock import Timeout

from aqlib.bulletin.publish import SIGNATURES, WORK_DIRECTORY, publish_draft
from aqlib.errors import InputError


def write_edition(directory, edition):
    (directory / "model").mkdir()
    for name, signature in {"model/forecaster.npz": b"", **SIGNATURES}.items():
        (directory / name).write_bytes(signature + edition)


def publish_edition(output_directory, edition):
    with publish_draft(output_directory, 0) as draft:
        write_edition(draft, edition)


def read_files(output_directory):
    files = (
        path
        for path in output_directory.rglob("*")
        if path.is_file() and WORK_DIRECTORY not in path.parts
    )
    return {path.relative_to(output_directory).as_posix(): path.read_bytes() for path in files}


def list_editions(output_directory):
    return {content[-1:] for content in read_files(output_directory).values()}


def test_the_users_own_files_survive(tmp_path):
    (tmp_path / "model").mkdir()
    own = {"notes.txt": b"mine", "model/weights.h5": b"mine too"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    publish_edition(tmp_path, b"1")
    publish_edition(tmp_path, b"2")
    assert read_files(tmp_path).items() >= own.items()
    assert len(read_files(tmp_path)) == 6
    assert (tmp_path / "bulletin.html").read_bytes().endswith(b"2")


@pytest.mark.parametrize("name", [*SIGNATURES, "model"])
def test_publish_refuses_to_overwrite_unrelated_file(tmp_path, name):
    (tmp_path / name).write_text("station,time,PM2.5\n")
    with pytest.raises(InputError, match="not from an earlier bulletin"):
        publish_edition(tmp_path, b"1")
    assert read_files(tmp_path) == {name: b"station,time,PM2.5\n"}
    assert not (tmp_path / WORK_DIRECTORY).exists()


def test_a_refused_run_removes_only_the_directories_it_created(tmp_path):
    with pytest.raises(InputError), publish_draft(tmp_path / "new" / "air", 0):
        (tmp_path / "new" / "air" / WORK_DIRECTORY / "failed.ipynb").touch()
        raise InputError("Too little history")
    assert list(tmp_path.iterdir()) == []


def test_a_run_that_waits_for_a_refused_one_still_publishes(tmp_path):
    output_directory, locked = tmp_path / "new", threading.Event()

    def run_refused():
        with pytest.raises(InputError), publish_draft(output_directory, 0):
            locked.set()
            time.sleep(0.2)
            raise InputError("Too little history")

    first = threading.Thread(target=run_refused)
    first.start()
    locked.wait()
    with publish_draft(output_directory, 30) as draft:
        write_edition(draft, b"1")
    first.join()
    assert list_editions(output_directory) == {b"1"}


def test_a_failed_run_changes_nothing(tmp_path):
    publish_edition(tmp_path, b"1")
    with pytest.raises(OSError, match="full"), publish_draft(tmp_path, 0) as draft:
        write_edition(draft, b"2")
        raise OSError("The disk is full")
    assert list_editions(tmp_path) == {b"1"}
    assert not draft.exists()


def test_a_killed_run_changes_nothing_and_releases_the_lock(tmp_path):
    publish_edition(tmp_path, b"1")
    script = f"""
import os, pathlib
from aqlib.bulletin.publish import publish_draft
with publish_draft(pathlib.Path({str(tmp_path)!r}), 0) as draft:
    (draft / "bulletin.html").write_text("half")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert list_editions(tmp_path) == {b"1"}
    publish_edition(tmp_path, b"2")
    assert list_editions(tmp_path) == {b"2"}
    assert not list((tmp_path / WORK_DIRECTORY).glob("*/"))


def test_a_run_stopped_between_renames_is_finished_by_the_next(tmp_path, monkeypatch):
    publish_edition(tmp_path, b"1")
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(
            Path,
            "replace",
            lambda old, new: sys.exit() if old.name == "daily.csv" else replace(old, new),
        )
        publish_edition(tmp_path, b"2")
    assert len(read_files(tmp_path)) == 4
    with publish_draft(tmp_path, 0):
        assert list_editions(tmp_path) == {b"2"}


def test_one_run_at_a_time(tmp_path):
    with publish_draft(tmp_path, 0) as draft:
        write_edition(draft, b"1")
        with pytest.raises(Timeout):
            publish_edition(tmp_path, b"2")
    assert list_editions(tmp_path) == {b"1"}
