"""The committed reference results: compare a run with them, or replace them with a run."""

import shutil
from pathlib import Path

import nbformat
import pandas as pd

from aqlib.files import read_csv, write_atomically
from aqlib.paths import get_notebook_path, get_project_directory
from aqlib.pipeline.execute import merge_outputs
from aqlib.pipeline.run import Run
from aqlib.pipeline.store import NOTEBOOK

# The columns that identify a row, in any result table.
KEY_COLUMNS = {
    *("data", "protocol", "dataset", "station", "pollutant", "model", "encoding", "seed"),
    *("paper", "claim", "topic", "contrast", "variable", "fold", "learning_rate"),
    *("leads", "horizon", "over", "season", "phase", "threshold", "day", "day_ahead", "weather"),
}
# A table is compared on the first of these that it has.
SCORE_COLUMNS = (
    "r2",
    "skill",
    "gain",
    "csi",
    "coverage",
    "forecaster",
    "relative_rmse",
    "increase",
)
ROUNDING_NOTE = (
    "Floating-point rounding differs between CPUs. It moves a network's scores about as much as "
    "another seed does, and with them some borderline verdicts."
)


def compare_tables(directory: Path) -> str:
    """Describe how the tables in `directory` differ from the reference results."""
    lines, is_identical = ["Compared with the reference results:"], True
    for path in sorted(directory.glob("*.csv")):
        reference_path = get_project_directory() / "reports" / "tables" / path.name
        if not reference_path.exists():
            lines.append(f"  {path.name}: no reference table")
            continue
        # Timings are not results.
        table = read_csv(path).drop(columns="seconds_an_epoch", errors="ignore")
        reference = read_csv(reference_path)
        match_count = len(table.astype(str).merge(reference.astype(str).drop_duplicates()))
        is_identical &= match_count == len(table)
        difference = "" if match_count == len(table) else _describe_difference(table, reference)
        lines.append(f"  {path.name}: {match_count} of {len(table)} rows identical{difference}")
    return "\n".join(lines if is_identical else [*lines, ROUNDING_NOTE])


def _describe_difference(table: pd.DataFrame, reference: pd.DataFrame) -> str:
    keys = [key for key in table if key in KEY_COLUMNS and key in reference]
    if not keys:
        return ""
    joined = table.merge(reference, on=keys, suffixes=("", "_reference"))
    text = f"; {len(table) - len(joined)} new" if len(joined) < len(table) else ""
    if "verdict_reference" in joined:
        changed_count = (joined["verdict"] != joined["verdict_reference"]).sum()
        return f"{text}; verdicts differ in {changed_count}"
    score = next((name for name in SCORE_COLUMNS if f"{name}_reference" in joined), None)
    if score is None or joined.empty:
        return text
    error = (joined[score] - joined[f"{score}_reference"]).abs()
    return f"{text}; `{score}` differs by {error.mean():.4f} on average, {error.max():.4f} at most"


def write_reference_results(run: Run) -> None:
    """Copy the tables, figures and findings into `reports/`, and outputs into the notebooks."""
    reports = get_project_directory() / "reports"
    for name in "tables", "figures":
        with write_atomically(reports / name) as path:
            shutil.copytree(run.store.directory / name, path)
    for job in run.jobs:
        if "README.md" in job.outputs:
            shutil.copy(run.store.get_path(job) / "README.md", reports)
        axis = job.step.for_each
        if axis is None or job.parameters[axis] == run.pipeline.defaults[axis]:
            notebook = merge_outputs(job.notebook, run.store.get_path(job) / NOTEBOOK)
            with write_atomically(get_notebook_path(job.notebook)) as path:
                nbformat.write(notebook, path)
    print(f"Recorded in {reports} and the notebooks. Review the change, then commit it.")
