"""Digests of what a job depends on: code, settings, data and library versions, but no prose."""

import ast
import hashlib
import json
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distributions, packages_distributions
from pathlib import Path
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from aqlib.errors import InputError
from aqlib.files import compute_sha256
from aqlib.param_files import load_yaml
from aqlib.paths import PACKAGE

type Dependency = tuple[str, str]  # kind and key

SYSTEM_DIRECTORIES = ("/proc", "/sys", "/dev", "/etc", "/usr", "/System", "/Library", "/run")
# The runner is not part of any result.
RUNNER_PATHS = (PACKAGE / "pipeline", PACKAGE / "cli", PACKAGE / "startup.py")


@dataclass(frozen=True)
class DigestCalculator:
    """Computes the current digest of each kind of dependency."""

    workspace: Path
    settings: Mapping[str, Any]
    dataset_digests: Mapping[str, Mapping[str, str]]  # by data set and station
    _cache: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def digest_dependency(self, kind: str, key: str) -> str:
        path = self.workspace / key if kind in ("file", "model_cells") else None
        cache_key = (kind, key, path and get_change_time(path))
        if cache_key not in self._cache:
            self._cache[cache_key] = compute_digest(self._get_value(kind, key))
        return self._cache[cache_key]

    def resolve_trace(
        self, trace: Iterable[Dependency], ignored: Iterable[Path]
    ) -> set[Dependency]:
        """Keep the observations that can affect a result, with paths relative to the workspace."""
        dependencies: set[Dependency] = set()
        for kind, key in trace:
            if kind == "package":
                dependencies |= {("library", name) for name in _map_packages().get(key, [])}
            elif kind in ("file", "model_cells"):
                if self._is_input(path := Path(key)) and not any(map(path.is_relative_to, ignored)):
                    dependencies.add((kind, self.format_path(path)))
            elif (kind, key) != ("setting", "prepared"):
                dependencies.add((kind, key))
        return dependencies

    def format_path(self, path: Path) -> str:
        is_inside = path.is_relative_to(self.workspace)
        return (path.relative_to(self.workspace) if is_inside else path).as_posix()

    def is_presentation(self, kind: str, key: str) -> bool:
        """Whether a dependency can change only how results are drawn."""
        return kind == "file" and (self.workspace / key).is_relative_to(PACKAGE / "plots")

    def _is_input(self, path: Path) -> bool:
        """Whether a file is aqlib's or the user's, rather than a library's or the system's."""
        if path.is_relative_to(PACKAGE):
            return not any(map(path.is_relative_to, RUNNER_PATHS))
        if path.is_dir() or any(path.is_relative_to(prefix) for prefix in _list_library_paths()):
            return False
        if path.is_relative_to(self.workspace):
            return True
        # Libraries keep their caches and configuration in the home directory's hidden entries.
        is_cache = str(path).startswith((f"{Path.home()}/.", f"{Path.home()}/Library/"))
        return not is_cache and not any(map(path.is_relative_to, SYSTEM_DIRECTORIES))

    def _get_value(self, kind: str, key: str) -> Any:
        match kind:
            case "file":
                return _read_content(self.workspace / key)
            case "model_cells":
                return _read_content(self.workspace / key, tag="model")
            case "library":
                return _list_library_versions().get(key)
            case "dataset":
                name, stations = json.loads(key)
                digests = self.dataset_digests.get(name, {})
                return [digests.get(station) for station in stations] if stations else digests
            case _:
                value = self.settings.get(key)
                # A setting may name a file that is read outside Python, as by Arrow.
                path = Path(str(value))
                return [value, path.is_absolute() and _read_content(path)]


def compute_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def get_change_time(path: Path) -> int:
    return path.stat().st_ctime_ns if path.exists() else 0


def read_code_cells(
    path: Path, tag: str | None = None, overridden: Iterable[str] = ()
) -> list[str]:
    """Read a notebook's normalised code, without the defaults of the `overridden` parameters."""
    try:
        cells = [
            cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is not a valid notebook: {error}") from None
    sources = []
    for cell in cells:
        tags = cell["metadata"].get("tags", [])
        if tag is None or tag in tags:
            names = frozenset(overridden if "parameters" in tags else ())
            sources.append(_normalise_cell("".join(cell["source"]), names))
    return sources


def _read_content(path: Path, tag: str | None = None) -> Any:
    if not path.is_file():
        return None
    if path.suffix == ".py":
        return _normalise_code(path.read_bytes())
    if path.suffix == ".ipynb":
        return read_code_cells(path, tag)
    if path.suffix == ".yml" and path.parent.name == "params":
        return repr(load_yaml(path))
    return compute_sha256(path)


@cache
def _normalise_cell(source: str, overridden: frozenset[str]) -> str:
    return _normalise_code(TransformerManager().transform_cell(source), overridden)


def _normalise_code(source: str | bytes, overridden: frozenset[str] = frozenset()) -> str:
    """Remove comments, docstrings, layout and unused assignments to the `overridden` names."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the job will fail, and name the cell
        return repr(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
        # A value derived from a default in the same cell keeps that default.
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            overridden -= {node.id}
    for node in tree.body:
        if isinstance(node, ast.Assign) and set(map(ast.unparse, node.targets)) <= overridden:
            node.value = ast.Constant(None)
    return ast.unparse(tree)


@cache
def _list_library_paths() -> list[str]:
    site_packages = [entry for entry in sys.path if entry.endswith("-packages")]
    return [
        *site_packages,
        sysconfig.get_path("scripts"),
        *(str(Path(prefix, sys.platlibdir)) for prefix in {sys.prefix, sys.base_prefix}),
    ]


@cache
def _list_library_versions() -> dict[str, str]:
    return {
        item["Name"]: item["Version"] for item in (d.metadata for d in reversed([*distributions()]))
    }


_map_packages = cache(packages_distributions)
