"""Measure the share of real readings that quality control holds back, and of faults it catches.

    python benchmarks/quality_control.py [--since TIME] DATASET...

Each DATASET is an export or a directory of exports. docs/quality-control.md explains the figures.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import aqlib
from aqlib.constants import HOUR

FAULT_SPACING = 240 * HOUR  # longer than any fault, so that each is judged alone


class Fault(NamedTuple):
    hour_range: tuple[int, int]
    corrupt: Callable[[np.ndarray], np.ndarray | float]
    pollutants: tuple[str, ...] = ("PM2.5",)
    min_true_value: float = 0


FAULTS = {
    "985 for 1 h": Fault((1, 1), lambda values: 985),
    "985 for 2-23 h": Fault((2, 23), lambda values: 985),
    "985 at every pollutant": Fault((1, 1), lambda values: 985, aqlib.POLLUTANTS),
    "10 times the value": Fault((1, 1), lambda values: 10 * values),
    "0 in place of 50 or more": Fault((1, 1), lambda values: 0, min_true_value=50),
    "last value for 30 h": Fault((30, 30), lambda values: values[0]),
    "0 for 80 h": Fault((80, 80), lambda values: 0),
}


def measure_held_shares(grid: pd.DataFrame, start: pd.Timestamp) -> dict[str, float]:
    """The valid readings from `start`, and the percentages held at any origin and at the last."""
    held = aqlib.data.screen_readings(grid).held_back
    held = held[held["time"] >= start].drop_duplicates(
        ["station", "pollutant", "time"], keep="last"
    )
    valid_count = grid[grid["time"] >= start].filter(aqlib.POLLUTANTS).count().sum()
    return {
        "valid readings": valid_count,
        "ever held, %": 100 * len(held) / valid_count,
        "still held, %": 100 * held["held_until"].isna().sum() / valid_count,
        "of which stuck, %": 100 * (held["reason"] == "stuck").sum() / valid_count,
    }


def measure_detection(grid: pd.DataFrame, fault: Fault, start: pd.Timestamp) -> str:
    """Inject `fault` repeatedly, and count those whose last PM2.5 value is hidden in its hour."""
    generator = np.random.default_rng(0)
    hour_counts = generator.integers(*fault.hour_range, size=len(grid), endpoint=True)
    last_rows = np.arange(len(grid)) + hour_counts - 1
    last = grid[["station", "PM2.5"]].reindex(last_rows).reset_index(drop=True)
    is_eligible = (
        (grid["time"] >= start)
        & (grid["PM2.5"] >= fault.min_true_value)
        & (last["station"] == grid["station"])
        & last["PM2.5"].notna()
    )
    candidates = grid.loc[is_eligible, "time"].sample(frac=1, random_state=0)
    period, offset = divmod(candidates - start, FAULT_SPACING)
    first_rows = period[offset < FAULT_SPACING / 2].drop_duplicates().index
    corrupted = grid.copy()
    for pollutant in grid.filter(fault.pollutants):
        values = grid[pollutant].to_numpy(float, copy=True)
        for row in first_rows:
            span = values[row : last_rows[row] + 1]
            span[:] = np.where(np.isnan(span), np.nan, fault.corrupt(span))
        corrupted[pollutant] = values
    screened = aqlib.data.screen_readings(corrupted).causal_readings["PM2.5"]
    return f"{screened.reindex(last_rows[first_rows]).isna().sum()}/{len(first_rows)}"


def measure_dataset(grid: pd.DataFrame, since: pd.Timestamp | None) -> dict[str, str]:
    start = since or grid["time"].min()
    shares = measure_held_shares(grid, start)
    figures = {"valid readings": f"{shares.pop('valid readings'):,}"}
    figures |= {name: f"{share:.3f}" for name, share in shares.items()}
    if "PM2.5" in grid:
        figures |= {name: measure_detection(grid, fault, start) for name, fault in FAULTS.items()}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--since", type=pd.Timestamp, help="count readings from this time only")
    arguments = parser.parse_args()
    figures = {}
    for path in arguments.datasets:
        readings = aqlib.read(*(sorted(path.iterdir()) if path.is_dir() else [path]))
        figures[path.stem] = measure_dataset(aqlib.hourly(readings), arguments.since)
    print(pd.DataFrame(figures).fillna("").to_string())


if __name__ == "__main__":
    main()
