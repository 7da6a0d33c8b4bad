"""Add the manual, the glossary and the API reference to a site's sources."""

import re
import shutil
from pathlib import Path

from aqlib.paths import get_bundled_directory
from aqlib.pipeline.site import format_toctree


def write_manual(source: Path, notebook_prefix: str = "") -> str:
    """Copy `docs/` under `source`, and return its part of the menu."""
    bundled = get_bundled_directory()
    for name in "docs", "params":
        shutil.copytree(bundled / name, source / name, copy_function=shutil.copyfile)
    for path in (source / "docs").glob("*.md"):
        text = path.read_text(encoding="utf-8")
        text = text.replace("](../reports/README.md", "](../index.md").replace(
            "](../reports/", "](../"
        )
        path.write_text(
            text.replace("](../notebooks/", f"](../{notebook_prefix}"), encoding="utf-8"
        )
    contents = (source / "docs" / "README.md").read_text(encoding="utf-8")
    pages = ["README", *dict.fromkeys(re.findall(r"\]\(([\w-]+)\.(?:md|rst)\)", contents))]
    return format_toctree([f"docs/{page}" for page in pages], "Manual")
