"""`aq simulate`."""

from pathlib import Path

import aqlib
from aqlib.text_formatting import format_count

MAX_STATION_COUNT, MAX_DAY_COUNT, MAX_STATION_DAYS = 1000, 20_000, 500_000


def run_command(file: Path, /, *, stations: int = 3, days: int = 400) -> None:
    """Write a simulated monitoring export, to try the other subcommands on.

    Parameters
    ----------
    file
        the CSV file to create
    stations
        1 to 1000 (default: 3)
    days
        1 to 20000 (default: 400)
    """
    if not (1 <= stations <= MAX_STATION_COUNT and 1 <= days <= MAX_DAY_COUNT):
        raise aqlib.InputError(
            f"--stations must be 1 to {MAX_STATION_COUNT} and --days 1 to {MAX_DAY_COUNT}; "
            f"got {stations} and {days}."
        )
    if stations * days > MAX_STATION_DAYS:
        raise aqlib.InputError(f"--stations times --days must not exceed {MAX_STATION_DAYS:,}.")
    if file.exists():
        raise aqlib.InputError(f"{file} exists. Remove it, or choose another name.")
    aqlib.write_csv(aqlib.simulate(stations, days), file)
    size = f"{format_count(days, 'simulated day')} for {format_count(stations, 'station')}"
    print(f"Wrote {size} to {file}")
