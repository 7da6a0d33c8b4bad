"""nbval reruns the committed notebooks and compares their outputs."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from aqlib.data.download import locate_dataset
from aqlib.errors import DatasetUnavailableError

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SUMMARIES = ("00", "20", "21", "22")
QUICK = (*SUMMARIES, "01", "02", "10", "11")
DATASETS = {
    "14": ["india"],
    "15": ["india"],
    "18": ["beijing", "india"],
    "34": ["beijing", "india"],
    "35": ["beijing", "nyc"],
}
PATHS = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))


def run_nbval(path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--nbval",
        "--nbval-current-env",
        path,
    ]
    environment = os.environ | {
        "AQ_CHECK_RECORD": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(p, id=p.stem, marks=[] if p.name[:2] in QUICK else pytest.mark.full)
        for p in PATHS
    ],
)
def test_outputs_match_rerun(path):
    if path.name[:2] not in SUMMARIES:
        try:
            for dataset in DATASETS.get(path.name[:2], ["beijing"]):
                locate_dataset(dataset)
        except DatasetUnavailableError:
            pytest.skip(f"nbval skipped {path.name}: its data is not here")
    result = run_nbval(path)
    assert result.returncode == 0, result.stdout[-5000:]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_notebooks_are_committed_executed_and_clean(path):
    # nbval passes any cell that has no execution count.
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "parameters" in code[0].metadata["tags"]
    assert not [out for cell in code for out in cell.outputs if out.get("name") == "stderr"]


def test_changed_number_fails_nbval(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "21_what_matters.ipynb", 4)
    index = next(i for i, cell in enumerate(notebook.cells) if "<td>72</td>" in str(cell))
    notebook.cells = notebook.cells[: index + 1]
    (table,) = notebook.cells[-1].outputs
    table.data["text/html"] = table.data["text/html"].replace("<td>72</td>", "<td>73</td>", 1)
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    assert "1 failed, " in run_nbval(tmp_path / "changed.ipynb").stdout
