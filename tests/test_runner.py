"""The runner, on notebooks that only write a file."""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from pipeline_helpers import replace_text, write_notebook, write_pipeline

from aqlib.cli import main
from aqlib.pipeline.definition import Step
from aqlib.pipeline.plan import Job

BIN = Path(sys.executable).parent
WRITE = """
import os, time
from pathlib import Path
root = Path(os.environ["AQ_WORKSPACE"])
with open(root / "log", "a") as log:
    print(station, os.getpid(), file=log)
while (root / f"hold-{station}").exists():
    time.sleep(0.05)
assert not (root / f"fail-{station}").exists(), "told to fail"
(Path(out) / "result").write_text(station)
(Path(out) / "tables").mkdir()
(Path(out) / "tables/a.csv").write_text("a")
"""
SCRIPT = """
import sys
from aqlib.cli import main
from aqlib.pipeline import pages

pages.build_study_site = lambda *_: None
sys.exit(main(["reproduce", "--params", "simulated.yml", *sys.argv[1:]]))
"""


@pytest.fixture
def toy(small_project):
    """Jobs A and B, and a job C that depends on A."""
    for name in "toy", "toy2", "toy3":
        write_notebook(small_project, name, WRITE)
    write_pipeline(
        small_project,
        toy={"parameters": {"station": "A"}, "outputs": ["tables/a.csv"], "seconds": 3},
        toy2={"parameters": {"station": "B"}, "outputs": ["result"], "seconds": 2},
        toy3={"tables": ["a"], "seconds": 1},
    )
    replace_text(small_project / "notebooks/toy3.ipynb", "'default'", "'C'")
    (small_project / "log").touch()
    return small_project


def start_run(*arguments, max_file_size=resource.RLIM_INFINITY):
    def configure_child():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    command = [sys.executable, "-c", SCRIPT, *arguments]
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=configure_child,
    )


def wait_for_exit(process):
    output = process.communicate(timeout=120)[0]
    assert "Traceback" not in output
    return process.returncode, output


def read_log(toy):
    return [line.split() for line in (toy / "log").read_text().splitlines()]


def get_start_order(toy):
    return "".join(name for name, _ in read_log(toy))


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_results(toy):
    return "".join(
        path.read_text() for path in sorted(toy.glob("artifacts/own/simulated/jobs/*/result"))
    )


def test_failed_job_is_reported_and_independent_jobs_finish(toy):
    (toy / "fail-A").touch()
    status, output = wait_for_exit(start_run())
    assert status == 1
    assert re.search(r"toy A failed: .*cell 4: AssertionError: told to fail", output)
    assert "told to fail" in (toy / "artifacts/own/simulated/failed/toy-A.ipynb").read_text()
    assert read_results(toy) == "B"


def test_forked_kernels_share_imports_but_no_state(toy):
    source = """
import sys, numpy, pandas, pathlib
assert "keras" in sys.modules and not hasattr(pandas, "marker")
pandas.marker = 1
pathlib.Path(out, "result").write_text(f"{numpy.random.random()} ")
"""
    write_notebook(toy, "toy", source)
    write_pipeline(toy, toy={"for_each": "station", "trains": True})
    status, output = wait_for_exit(start_run())
    assert status == 0 and "kernel" not in output.replace(str(toy), "")
    assert len(set(read_results(toy).split())) == 3


@pytest.mark.parametrize("fork", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.parametrize("target", ["Ctrl-C", "runner", "kernel"])
def test_interrupted_run_resumes_and_leaves_no_kernel(toy, target, fork):
    if fork:
        replace_text(toy / "params/pipeline.yml", "    seconds:", "    trains: true\n    seconds:")
    (toy / "hold-B").touch()
    process = start_run("--jobs", "1")
    wait_until(lambda: get_start_order(toy) == "AB")
    kernel = int(read_log(toy)[-1][1])
    os.kill(
        kernel if target == "kernel" else process.pid,
        signal.SIGINT if target == "Ctrl-C" else signal.SIGKILL,
    )
    status, output = wait_for_exit(process)
    assert status != 0
    assert {"Ctrl-C": "interrupted", "runner": "toy A took", "kernel": "was killed"}[
        target
    ] in output
    wait_until(lambda: not is_running(kernel))
    assert "B" not in read_results(toy)

    (toy / "hold-B").unlink()
    assert wait_for_exit(start_run())[0] == 0
    assert (sorted(get_start_order(toy)), read_results(toy)) == (list("ABBC"), "ABC")
    assert not list(toy.rglob(".partial-*"))


def test_concurrent_runs_share_jobs_and_corrupt_output_reruns(toy):
    assert [wait_for_exit(process)[0] for process in [start_run(), start_run()]] == [0, 0]
    assert sorted(get_start_order(toy)) == list("ABC")
    (toy / "artifacts/own/simulated/jobs/toy2-B/result").write_text("damaged")
    assert wait_for_exit(start_run())[0] == 0
    assert (get_start_order(toy)[3:], read_results(toy)) == ("B", "ABC")


@pytest.mark.parametrize("max_file_size", [50_000, 2_000_000], ids=["for the data", "for a result"])
def test_disk_full_leaves_no_partial_output(toy, max_file_size):
    for path in toy.glob("notebooks/toy*.ipynb"):
        replace_text(path, "root = ", "(Path(out) / 'big').write_bytes(bytes(3 << 20)); root = ")
    status, output = wait_for_exit(start_run(max_file_size=max_file_size))
    assert status == 1 and "File too large" in output
    assert not list(toy.glob("artifacts/own/simulated/jobs/*")) and not list(
        toy.rglob(".partial-*")
    )
    assert (wait_for_exit(start_run())[0], read_results(toy)) == (0, "ABC")


def test_dask_reruns_job_of_killed_worker(toy):
    address_file = toy / "scheduler.json"
    common = [
        "--scheduler-file",
        address_file,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    cluster = [
        subprocess.Popen([BIN / "dask", *arguments, *common], stderr=subprocess.DEVNULL)
        for arguments in commands
    ]
    try:
        wait_until(lambda: address_file.exists() and "}" in address_file.read_text())
        (toy / "hold-A").touch()
        process = start_run("--scheduler", re.search(r"tcp://[\d.:]+", address_file.read_text())[0])
        wait_until(lambda: "A" in get_start_order(toy))
        kernel = int(dict(read_log(toy))["A"])
        worker = psutil.Process(kernel).parent()
        assert worker.pid in [member.pid for member in cluster]
        worker.kill()
        wait_until(lambda: not is_running(kernel))
        (toy / "hold-A").unlink()
        assert wait_for_exit(process)[0] == 0
        assert (sorted(get_start_order(toy)), read_results(toy)) == (list("AABC"), "ABC")
    finally:
        for member in cluster:
            member.kill()
            member.wait()


def test_long_tmpdir_does_not_break_kernel_sockets(toy, monkeypatch):
    (directory := toy / ("t" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    write_pipeline(toy, toy={"parameters": {"station": "A"}})
    assert (wait_for_exit(start_run())[0], read_results(toy)) == (0, "A")


def test_unknown_station_is_rejected_before_any_job(project, capsys):
    assert main(["reproduce", "--stations", "Dongsy"]) == 1
    assert "Did you mean 'Dongsi'?" in capsys.readouterr().err
    assert not (project / "artifacts").exists()


def test_station_name_split_by_make_gets_hint(toy, capsys):
    assert main(["reproduce", "--params", "simulated.yml", "--stations", "Simulated", "1"]) == 1
    assert '--stations "A B"' in capsys.readouterr().err


def test_job_name_cannot_escape_jobs_directory():
    assert re.fullmatch(r"[\w-]+", Job("11_dnn", Step(), {"station": "../x"}).name)
