"""Locate the notebooks, the params and the output directories."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parent


def get_workspace() -> Path:
    """Get the directory that a run writes under: the enclosing project, else the current one."""
    if workspace := os.environ.get("AQ_WORKSPACE"):
        return Path(workspace)
    current = Path.cwd()
    return next(filter(_is_project, (current, *current.parents)), current)


def get_project_directory() -> Path:
    """Get the directory with `notebooks/` and `params/`: the enclosing project, else aqlib's."""
    workspace = get_workspace()
    return workspace if _is_project(workspace) else get_bundled_directory()


def get_bundled_directory() -> Path:
    """Get aqlib's own project files: inside an installed wheel, or beside a checkout."""
    return PACKAGE / "_bundled" if (PACKAGE / "_bundled").is_dir() else PACKAGE.parent


def get_notebook_path(name: str) -> Path:
    return get_project_directory() / "notebooks" / f"{name}.ipynb"


def _is_project(directory: Path) -> bool:
    return (directory / "params" / "study.yml").is_file() and (directory / "notebooks").is_dir()
