"""Build the New York tables from three public Git repositories: `python -m aqlib.weather.new_york`.

One repository has the readings, one has past weather, and one commits Open-Meteo's forecast
several times a day. The commit time of a forecast is its `issued`, since it was public by then.
"""

import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from aqlib.constants import HOUR
from aqlib.data.download import is_offline, list_data_directories
from aqlib.errors import InputError
from aqlib.files import write_atomically, write_csv
from aqlib.param_files import load_param_file

DATASET = "nyc"
START = pd.Timestamp("2023-10-08 05:00", tz="UTC")
END = pd.Timestamp("2026-01-01 05:00", tz="UTC")
SELECTION_YEAR, MIN_READING_COUNT = 2024, 2500  # a station needs more readings in that year
ISSUE_INTERVAL, MAX_LEAD = 6 * HOUR, 120 * HOUR
# A forecast starts at the local midnight before its commit. An older one was committed late.
MAX_COMMIT_DELAY = 27 * HOUR
MM_PER_INCH, METRES_PER_SECOND_PER_MPH = 25.4, 0.44704


class Repository:
    """The files and the history of one revision of a local clone."""

    def __init__(self, directory: Path, revision: str) -> None:
        self.directory, self.revision = directory, revision

    def read_files(self, pattern: str) -> Iterator[bytes]:
        """Yield the content of each file whose path matches `pattern`, in path order."""
        entries = self._run_git("ls-tree", "-r", "--format=%(objectname) %(path)", self.revision)
        for entry in entries.decode().splitlines():
            object_id, path = entry.split(" ", 1)
            if fnmatch(path, pattern):
                yield self.read_object(object_id)

    def list_versions(self, pattern: str) -> Iterator[tuple[pd.Timestamp, str]]:
        """Yield the commit time and object id of each matching file version, oldest first."""
        options = "--reverse", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=AM"
        log = self._run_git("log", *options, "--format=%x00%ct", self.revision, "--", pattern)
        for commit in log.decode().split("\0")[1:]:
            seconds, *changes = filter(None, commit.splitlines())
            for change in changes:
                yield pd.Timestamp(int(seconds), unit="s", tz="UTC"), change.split()[3]

    def read_object(self, object_id: str) -> bytes:
        return self._run_git("cat-file", "blob", object_id)

    def _run_git(self, *arguments: str) -> bytes:
        return _run_git("-C", str(self.directory), *arguments)


def build_tables(*, out: Path | None = None, clones: Path | None = None) -> None:
    """Build the New York readings, past weather and archive of weather forecasts.

    Parameters
    ----------
    out
        the directory to write (default: nyc in the data directory)
    clones
        a directory that keeps the Git clones for later runs (default: a temporary one)
    """
    output_directory = out or list_data_directories()[0] / DATASET
    sources = load_param_file("sources", as_text=True)["datasets"][DATASET]["repositories"]
    with tempfile.TemporaryDirectory() as temporary_directory:
        repositories = {
            name: _clone_repository(clones or Path(temporary_directory), **source)
            for name, source in sources.items()
        }
        readings, stations = _extract_readings(repositories["readings"])
        tables = {
            "readings": readings,
            "weather": _extract_past_weather(repositories["weather"]),
            "weather_forecasts": _extract_forecasts(repositories["forecasts"]),
        }
    write_csv(stations, output_directory / "stations.csv")
    for name, table in tables.items():
        with write_atomically(output_directory / f"{name}.parquet") as draft:
            table.to_parquet(draft, index=False, compression="zstd")
    print(
        f"Wrote {len(readings):,} readings and "
        f"{tables['weather_forecasts']['issued'].nunique():,} issues to {output_directory}"
    )


def _run_git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise InputError("Building the New York tables needs git, which is not on PATH.") from None
    except subprocess.CalledProcessError as error:
        message = error.stderr.decode(errors="replace").strip()
        raise InputError(f"git {' '.join(arguments)} failed: {message}") from None


def _clone_repository(parent_directory: Path, url: str, revision: str) -> Repository:
    directory = parent_directory / Path(url).name
    if not directory.exists():
        if is_offline():
            raise InputError(f"AQ_OFFLINE is set, and --clones has no clone of {url}.")
        print(f"Cloning {url}", file=sys.stderr)
        with write_atomically(directory) as draft:
            _run_git("clone", "--bare", "--", url, str(draft))
    return Repository(directory, revision)


def _extract_readings(repository: Repository) -> tuple[pd.DataFrame, pd.DataFrame]:
    def read_tables(pattern: str) -> pd.DataFrame:
        contents = repository.read_files(pattern)
        return pd.concat(pd.read_csv(io.BytesIO(data), dtype={"SiteID": str}) for data in contents)

    # A site that has moved has a row for each position.
    sites = read_tables("hist/csv/location.csv").sort_values("StartTime")
    sites = sites.drop_duplicates("SiteID", keep="last")
    sites = sites.rename(columns=str.lower).rename(columns={"location": "station"})
    rows = read_tables("hist/csv/2*.csv").merge(sites, left_on="SiteID", right_on="siteid")
    rows["time"] = pd.to_datetime(rows["ObservationTimeUTC"], utc=True)
    rows = rows.rename(columns={"Value": "PM2.5"})[["station", "time", "PM2.5"]].dropna()
    rows = rows[rows["time"].between(START, END, "left")].drop_duplicates(["station", "time"])
    counts = rows.loc[rows["time"].dt.year == SELECTION_YEAR, "station"].value_counts()
    names = counts.index[counts > MIN_READING_COUNT]
    return (
        rows[rows["station"].isin(names)].sort_values(["station", "time"]),
        sites.loc[sites["station"].isin(names), ["station", "latitude", "longitude"]],
    )


def _extract_past_weather(repository: Repository) -> pd.DataFrame:
    table = pd.concat(map(_parse_response, repository.read_files("*.json")))
    return table[table["time"] < END].drop_duplicates("time").sort_values("time")


def _extract_forecasts(repository: Repository) -> pd.DataFrame:
    """Extract the first valid forecast of each `ISSUE_INTERVAL`."""
    issues: dict[pd.Timestamp, pd.DataFrame] = {}
    for issued, object_id in repository.list_versions("*.json"):
        interval = issued.floor(ISSUE_INTERVAL)
        if interval in issues or issued >= END:
            continue
        table = _parse_response(repository.read_object(object_id))
        if table is not None and 0 * HOUR <= issued - table["time"].min() < MAX_COMMIT_DELAY:
            table.insert(0, "issued", issued.as_unit("us"))
            issues[interval] = table[(table["time"] - issued).between(-HOUR, MAX_LEAD)]
    return pd.concat(issues.values())


def _parse_response(content: bytes) -> pd.DataFrame | None:
    """Convert a stored response from US units and local time; None for a stored error."""
    try:
        document = json.loads(content)
        hourly = pd.DataFrame(document["hourly"]).set_index("time").astype(float)
        offset = pd.Timedelta(seconds=document["utc_offset_seconds"])
        columns = {
            "temperature": (hourly["temperature_2m"] - 32) / 1.8,
            "dew_point": (hourly["dewpoint_2m"] - 32) / 1.8,
            "pressure": hourly["surface_pressure"],
            "humidity": hourly["relativehumidity_2m"],
            # Open-Meteo totals the preceding hour.
            "rain": (hourly["rain"] + hourly["showers"]).shift(-1) * MM_PER_INCH,
            "wind_direction": hourly["winddirection_10m"],
            "wind_speed": hourly["windspeed_10m"] * METRES_PER_SECOND_PER_MPH,
            "cloud_cover": hourly["cloudcover"],
        }
        times = pd.to_datetime(hourly.index, utc=True) - offset
    except ValueError, KeyError, TypeError:
        return None
    return pd.DataFrame(columns).round(1).set_axis(times).reset_index()


if __name__ == "__main__":
    import cyclopts

    try:
        cyclopts.run(build_tables)
    except (InputError, OSError) as error:
        sys.exit(str(error))
