"""How long reading takes, beside bare `pandas.read_csv`, and how it grows with the data."""

import resource
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from timing import measure_command, publish_table

import aqlib
from aqlib.data.download import locate_dataset
from aqlib.errors import DatasetUnavailableError


def measure_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    return min(timeit.repeat(job, "gc.enable()", number=1, repeat=repeats))


def measure_reading(files: list[Path], scratch: Path) -> list[tuple[str, float, float | None]]:
    pandas_seconds = measure_seconds(lambda: [pd.read_csv(file) for file in files])
    reader_seconds = measure_seconds(lambda: aqlib.read(*files))
    large = scratch / "large"
    large.mkdir()
    for file in files:
        text, name = file.read_text(), pd.read_csv(file, nrows=1)["station"][0]
        for copy in range(10):
            (large / f"{copy}_{file.name}").write_text(text.replace(name, f"{name} {copy}"))
    # In a process of its own, whose peak is the only one among the children so far.
    code = "import sys, aqlib; aqlib.read(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, large], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    large_seconds = measure_seconds(lambda: aqlib.read(large), repeats=3)
    small = scratch / "small.csv"
    small.write_text("".join(files[0].read_text().splitlines(keepends=True)[:1000]))
    return [
        ("pandas.read_csv, Beijing (s)", pandas_seconds, None),
        ("aqlib.read, Beijing (s)", reader_seconds, None),
        ("aqlib.read / pandas.read_csv", reader_seconds / pandas_seconds, 2),
        ("ten times the data / Beijing", large_seconds / reader_seconds, 12),
        (
            "ten times the data, peak memory (GB)",
            peak / (1e9 if sys.platform == "darwin" else 1e6),
            2,
        ),
        (
            "aq inspect, 1,000 rows (s)",
            measure_seconds(lambda: measure_command("inspect", small), repeats=3),
            2,
        ),
        ("aq --help (s)", measure_seconds(lambda: measure_command("--help"), repeats=3), 2),
    ]


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as scratch:
            rows = measure_reading(locate_dataset("beijing"), Path(scratch))
        publish_table("reading", pd.DataFrame(rows, columns=["measure", "value", "limit"]))
    except DatasetUnavailableError as reason:
        print(f"The reader was not timed. {reason}")
