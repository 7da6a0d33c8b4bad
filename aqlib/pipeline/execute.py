"""Run one notebook through papermill, in a kernel of the current interpreter."""

import ast
import logging
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat

from aqlib import errors
from aqlib.errors import InputError
from aqlib.paths import get_notebook_path, get_workspace


class NotebookError(InputError):
    """A notebook that failed on something other than the user's input."""


def read_notebook(name: str, papers: bool = True) -> nbformat.NotebookNode:
    """Read a notebook. Without `papers`, omit the Markdown cells that have that tag."""
    notebook = nbformat.read(get_notebook_path(name), as_version=4)
    notebook.cells = [
        cell
        for cell in notebook.cells
        if papers or cell.cell_type == "code" or "papers" not in cell.metadata.get("tags", [])
    ]
    return notebook


def merge_outputs(name: str, executed_path: Path, papers: bool = True) -> nbformat.NotebookNode:
    """Read the notebook's current source, and give it the outputs of a run of the same code."""
    executed_cells = [
        cell
        for cell in nbformat.read(executed_path, as_version=4).cells
        if cell.cell_type == "code" and "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    notebook = read_notebook(name, papers)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if len(code_cells) != len(executed_cells):
        raise InputError(f"{name} was edited during the run. Run again to include the edit.")
    for count, (cell, executed) in enumerate(zip(code_cells, executed_cells, strict=True), start=1):
        cell.outputs, cell.execution_count = executed.outputs, count
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    return notebook


def run_notebook(
    name: str,
    parameters: Mapping[str, Any],
    output_path: Path,
    workspace: Path | None = None,
    trace_path: Path | None = None,
    fork: bool = False,
) -> None:
    """Execute `notebooks/<name>.ipynb` into `output_path`, which is written even if a cell fails.

    The working directory is the notebook's, as in JupyterLab. `trace_path` receives the list of
    what it read. `fork` takes the kernel from a fork server, which pays off over several calls.
    """
    import papermill
    from nbclient.exceptions import DeadKernelError

    from aqlib.pipeline.kernels import define_kernel_manager

    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    settings = parameters.get("params")
    is_other_data = isinstance(settings, Mapping) and (
        settings.get("files") or settings.get("simulated")
    )
    notebook = read_notebook(name, papers=not is_other_data)
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    _check_parameters(name, notebook, parameters)
    notebook.metadata["papermill"] = {"parameters": {}}
    Path(output_path).parent.mkdir(parents=True, exist_ok=True)
    environment = {"AQ_WORKSPACE": str(workspace or get_workspace())}
    if trace_path:
        environment["AQ_TRACE"] = str(trace_path)
    directory = get_notebook_path(name).parent
    # Not under TMPDIR, since a Unix socket's path is limited to about 100 bytes.
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None) as sockets:
        manager = define_kernel_manager(Path(sockets), directory, environment, fork)
        try:
            papermill.execute_notebook(
                notebook,
                str(output_path).replace("{", "{{").replace("}", "}}"),
                dict(parameters),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=300,
                kernel_manager_class=manager,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            if hasattr(errors, error.ename):
                input_error = InputError(error.evalue)
                input_error.add_note(f"cell {error.exec_count}")
                raise input_error from None
            location = f"{name}, cell {error.exec_count}"
            raise NotebookError(f"{location}: {error.ename}: {error.evalue}") from None
        except DeadKernelError:
            nbformat.write(notebook, output_path)
            raise NotebookError(
                f"{name}: its kernel was killed, perhaps for lack of memory. Run it again."
            ) from None


def _check_parameters(name: str, notebook: nbformat.NotebookNode, given: Mapping[str, Any]) -> None:
    """Reject an undeclared parameter, for which papermill only logs a warning."""
    cells = [cell.source for cell in notebook.cells if "parameters" in cell.metadata["tags"]]
    try:
        nodes = list(ast.walk(ast.parse("\n".join(cells))))
    except SyntaxError as error:
        raise InputError(f"{name}: the cell tagged `parameters` is invalid: {error}") from None
    declared = {node.id for node in nodes if isinstance(node, ast.Name)}
    if unknown := sorted(given.keys() - declared):
        raise InputError(f"{name} needs a cell tagged `parameters` that sets {', '.join(unknown)}.")
