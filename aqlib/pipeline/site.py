"""Build executed notebooks and Markdown into an HTML site that works offline."""

import html
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import nbformat

from aqlib.errors import InputError
from aqlib.files import write_atomically
from aqlib.startup import make_module_command

CONFIG_DIRECTORY = Path(__file__).parent / "sphinx_config"
WARNING_SOURCE = re.compile(r"^.*\.py:\d+: (\w*Warning: .*\n)(  .*\n)?", re.MULTILINE)
EXTRA_DIRECTORY = "_extra"  # Sphinx copies its files into the site unchanged


def build_report(notebook_paths: Sequence[Path], output_directory: Path, title: str) -> None:
    """Build `index.html` from the first executed notebook, with the others as further pages."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch)
        names = ["index", *(f"page-{index}" for index in range(1, len(notebook_paths)))]
        for name, path in zip(names, notebook_paths, strict=True):
            notebook = nbformat.read(path, as_version=4)
            if name == "index" and names[1:]:
                notebook.cells.append(nbformat.v4.new_markdown_cell(format_toctree(names[1:])))
            write_page(notebook, source / f"{name}.ipynb")
        build_html(source, output_directory, title)


def write_page(
    notebook: nbformat.NotebookNode, path: Path, note: str = "", in_menu: bool = True
) -> None:
    """Write a notebook as a page, with `note` under its title and all code but models collapsed."""
    cells = [
        cell
        for cell in notebook.cells
        if not {"parameters", "injected-parameters"} & set(cell.metadata.get("tags", []))
    ]
    for cell in cells:
        is_collapsed = cell.cell_type == "code" and "model" not in cell.metadata.get("tags", [])
        cell.metadata = {"tags": ["hide-input"]} if is_collapsed else {}
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":  # a published page must not show local paths
                output.text = WARNING_SOURCE.sub(r"\1", output.text)
    if not cells or cells[0].cell_type != "markdown" or not cells[0].source.startswith("# "):
        cells.insert(0, nbformat.v4.new_markdown_cell(f"# {path.stem}"))
    heading, _, body = cells[0].source.partition("\n")
    cells[0].source = f"{heading}\n\n{note}\n\n{body}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernel} | ({} if in_menu else {"orphan": True})
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)


def format_toctree(pages: Iterable[str], caption: str = "") -> str:
    """Format the directive that adds pages to the menu."""
    options = [":hidden:", *([f":caption: {caption}"] if caption else [])]
    return "\n".join(["", "```{toctree}", *options, "", *pages, "```", ""])


def build_html(source: Path, output_directory: Path, title: str, worker_count: int = 1) -> None:
    """Run Sphinx on `source`, and replace `output_directory` with the result."""
    shutil.copytree(CONFIG_DIRECTORY, source, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (source / EXTRA_DIRECTORY).mkdir(exist_ok=True)
    # The theme does not escape the title.
    options = ["-q", f"-j{worker_count}", f"-Dhtml_title={html.escape(title)}"]
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch) / "html"
        command = [*make_module_command("sphinx"), *options, "-d", scratch, str(source), str(built)]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if result.returncode:
            raise InputError(f"Sphinx could not build the pages: {result.stderr[-800:]}")
        with write_atomically(output_directory) as path:
            shutil.move(built, path)
