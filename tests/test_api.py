"""The public API is small, documented and lazy, and the notebooks use nothing else."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import aqlib

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("[0-9][0-9]_*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_uses_only_public_api(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    nodes = list(ast.walk(ast.parse("\n".join(cell.source for cell in cells))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {item.name for node in nodes if isinstance(node, ast.Import) for item in node.names}
    assert {name for name in modules if name.startswith("aqlib")} == {"aqlib"}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    used = {node.attr for node in attributes if ast.unparse(node.value) == "aqlib"}
    assert used <= set(aqlib.__all__)
    assert not [cell for cell in cells if "papers" in cell.metadata.get("tags", [])]


@pytest.mark.parametrize("name", aqlib.__all__)
def test_public_name_is_documented(name):
    value = getattr(aqlib, name)
    if callable(value):
        assert ">>> " in value.__doc__
    if inspect.isfunction(value):
        assert "Parameters\n---" in value.__doc__
    assert value.__doc__


def test_tensorflow_is_imported_only_to_train():
    code = (
        "import sys, aqlib.pipeline.reproduce; aqlib.run, aqlib.Forecaster, aqlib.bulletin; "
        "sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
