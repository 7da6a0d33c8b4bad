"""The track record's file, which is saved beside the model. docs/bulletin.md has its columns."""

from pathlib import Path

import numpy as np
import pandas as pd

from aqlib.errors import InputError
from aqlib.files import write_atomically

FILE_NAME = "forecaster-record.parquet"
VERSION = 2
COLUMNS = {
    "station": "str",
    "origin": "datetime64[us]",
    "day_ahead": "int64",
    "standard": "str",
    "threshold": "str",
    "measure": "str",
    "probability": "float",
    "happened": "float",
    "persisted": "float",
    "base_rate": "float",
    "forecast": "float",
    "observed": "float",
    "last_day": "float",
    "persistence": "float",
    "used_weather": "bool",
}


def make_empty_record() -> pd.DataFrame:
    """Make a track record with no rows."""
    return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)


def save_track_record(record: pd.DataFrame, directory: Path) -> None:
    """Save `record` in a model's directory."""
    stored = record.copy()
    stored.attrs = {"version": VERSION}
    with write_atomically(directory / FILE_NAME) as path:
        stored.to_parquet(path, index=False, write_page_checksum=True)


def load_track_record(directory: Path | str) -> pd.DataFrame:
    """Load the record in a model's directory, in the current format.

    Parameters
    ----------
    directory
        The model's directory.

    Returns
    -------
    pandas.DataFrame
        As from `replay_warnings`; empty if there is no record.
    """
    path = Path(directory) / FILE_NAME
    if not path.exists():
        return make_empty_record()
    try:
        stored = pd.read_parquet(path, page_checksum_verification=True)
        version = stored.attrs["version"]
        if version == 1:
            # Version 1 has the next day only, replayed without weather forecasts.
            stored = stored.assign(day_ahead=1, persistence=np.nan, used_weather=False)
        if version in (1, VERSION):
            return stored[list(COLUMNS)].astype(COLUMNS)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged. Delete it, or fit a new model.") from error
    raise InputError(
        f"{path} has format version {version}, and this aqlib reads up to {VERSION}. "
        "Upgrade aqlib, or fit a new model."
    )
