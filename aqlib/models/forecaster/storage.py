"""A fitted model on disk: one NumPy archive, read without pickle. See docs/forecaster.md."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from aqlib.errors import InputError
from aqlib.files import write_atomically

FILE_NAME = "forecaster.npz"
VERSION = 2
# The last component of each key that format 2 renamed.
VERSION_1_KEYS = {
    "sites": {
        "usual": "mean_roots",
        "constant": "constant_values",
        "weights": "neighbour_weights",
        "years": "year_count",
    },
    "members": {"centre": "state_mean", "spread": "state_std"},
    "calibration": {"trust": "blend_weight", "stretch": "interval_scale", "ranks": "path_ranks"},
}


def write_archive(directory: Path, metadata: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Write nested `arrays` atomically, so that an interrupted run leaves the earlier model."""
    directory.mkdir(parents=True, exist_ok=True)
    about = np.array(json.dumps({"version": VERSION, **metadata}))
    with write_atomically(directory / FILE_NAME) as temporary, open(temporary, "wb") as file:
        np.savez(file, allow_pickle=False, **_flatten_arrays(arrays), about=about)


def read_archive(directory: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the metadata and the nested arrays, with the keys of the current format."""
    path = directory / FILE_NAME
    if not path.is_file():
        raise InputError(f"{directory} holds no saved model: it has no {FILE_NAME}.")
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            entries = dict(archive)
        metadata = json.loads(str(entries.pop("about")))
        version = metadata.pop("version")
    except Exception as error:
        # A changed byte can surface from zipfile, json or NumPy as almost any exception.
        raise make_damaged_error(directory) from error
    if version not in (1, VERSION):
        raise InputError(
            f"{path} is in model format {version}, and this aqlib reads formats 1 and {VERSION}. "
            "Upgrade aqlib, or fit the model again."
        )
    arrays: dict[str, Any] = {}
    for key, array in entries.items():
        *parents, leaf = key.split("/")
        if version == 1 and parents:
            leaf = VERSION_1_KEYS.get(parents[0], {}).get(leaf, leaf)
        node = arrays
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = array
    return metadata, arrays


def make_damaged_error(directory: Path) -> InputError:
    return InputError(
        f"{directory / FILE_NAME} is damaged. Restore it from a copy, or fit the model again."
    )


def _flatten_arrays(node: Any, key: str = "") -> dict[str, Any]:
    if node is None:
        return {}
    if isinstance(node, list):
        node = dict(enumerate(node))
    if not isinstance(node, dict):
        return {key.removeprefix("/"): node}
    children = (_flatten_arrays(child, f"{key}/{name}") for name, child in node.items())
    return {name: array for child in children for name, array in child.items()}
