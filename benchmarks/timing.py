"""Shared by the benchmarks: write a result table, and measure a command."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from aqlib.files import write_csv
from aqlib.paths import get_workspace


def publish_table(name: str, table: pd.DataFrame) -> None:
    write_csv(table, get_workspace() / "artifacts" / "bench" / f"{name}.csv")
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)


def measure_command(*arguments: object, working_directory: Path | None = None) -> dict[str, float]:
    """Run `aq`; return its wall-clock seconds and the peak total RSS of its process tree."""
    command = [str(Path(sys.executable).with_name("aq")), *map(str, arguments)]
    start_time, memory_samples = time.perf_counter(), [0]
    process = psutil.Popen(command, cwd=working_directory, stdout=subprocess.DEVNULL)

    def sample_memory() -> None:
        while process.returncode is None:
            with suppress(psutil.Error):
                processes = [process, *process.children(recursive=True)]
                memory_samples.append(sum(child.memory_info().rss for child in processes))
            time.sleep(0.1)

    threading.Thread(target=sample_memory, daemon=True).start()
    if process.wait():
        raise SystemExit(f"Failed: {' '.join(command)}")
    return {"seconds": time.perf_counter() - start_time, "peak_gb": max(memory_samples) / 1e9}
