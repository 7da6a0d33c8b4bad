"""Comparing a run with the reference results, and `aq record`."""

import nbformat
import pandas as pd
import pytest
from pipeline_helpers import replace_text, write_notebook, write_pipeline

from aqlib.cli import main
from aqlib.data import sources
from aqlib.data.simulate import simulate_dataset
from aqlib.paths import get_project_directory
from aqlib.pipeline import pages
from aqlib.pipeline.reference_results import KEY_COLUMNS, ROUNDING_NOTE, compare_tables
from aqlib.results import read_table

TABLES = get_project_directory() / "reports" / "tables"
WRITE_RESULTS = """
from pathlib import Path
for name in "tables/values.csv", "figures/plot.png", "README.md":
    Path(out, name).parent.mkdir(exist_ok=True)
    Path(out, name).write_text(f"station\\n{station}")
print("ran for", station)
"""


def compare_table(directory, name, table):
    table.to_csv(directory / f"{name}.csv", index=False)
    return compare_tables(directory)


@pytest.mark.parametrize("name", sorted(path.stem for path in TABLES.glob("*.csv")))
def test_key_columns_identify_each_row(name):
    table = read_table(name)
    assert not table.duplicated([key for key in table if key in KEY_COLUMNS]).any()


def test_subset_of_reference_is_identical(tmp_path):
    subset = read_table("alsabagh").query("station == 'Dongsi'")
    report = compare_table(tmp_path, "alsabagh", subset)
    assert report.endswith(f"alsabagh.csv: {len(subset)} of {len(subset)} rows identical")


def test_timings_are_not_compared(tmp_path):
    slower = read_table("utku_networks").assign(seconds_an_epoch=99.0)
    assert ROUNDING_NOTE not in compare_table(tmp_path, "utku_networks", slower)


def test_size_of_difference_is_reported(tmp_path):
    contrasts = read_table("contrasts")[:4]
    changed = contrasts.assign(gain=contrasts["gain"] + [0.01, -0.03, 0, 0])[::-1]
    report = compare_table(tmp_path, "contrasts", changed)
    assert "2 of 4 rows identical; `gain` differs by 0.0100 on average, 0.0300 at most" in report
    assert ROUNDING_NOTE in report


def test_new_rows_and_changed_verdicts_are_counted(tmp_path):
    claims = read_table("claims")
    changed = pd.concat([claims[:1].assign(verdict="other"), claims[1:2].assign(claim="new")])
    report = compare_table(tmp_path, "claims", changed)
    assert "0 of 2 rows identical; 1 new; verdicts differ in 1" in report


def test_record_refuses_simulation_fallback(project, capsys):
    assert main(["record"]) == 1
    assert "beijing data is not in" in capsys.readouterr().err


def test_record_stores_only_a_complete_current_run(small_project, monkeypatch, capsys):
    project, path = small_project, small_project / "notebooks/fit.ipynb"
    monkeypatch.setattr(sources, "load_dataset", lambda study: simulate_dataset(2, 12))
    monkeypatch.setattr(pages, "build_study_site", lambda *_: None)
    write_notebook(project, "fit", WRITE_RESULTS)
    write_pipeline(project, fit={"for_each": "station", "outputs": ["README.md"]})
    assert main(["record"]) == 1
    assert "2 jobs are missing or out of date" in capsys.readouterr().err
    assert main(["reproduce"]) == 0
    assert (project / "reports/tables/claims.csv").exists()

    assert main(["record"]) == 0
    assert [table.name for table in project.glob("reports/tables/*")] == ["values.csv"]
    assert list(read_table("values")["station"]) == ["Simulated 1", "Simulated 2"]
    assert (project / "reports/figures/plot.png").exists()
    assert (project / "reports/README.md").read_text().startswith("station")
    cells = nbformat.read(path, 4).cells
    assert [cell.get("execution_count") for cell in cells] == [None, 1, 2, 3]
    assert cells[-1].outputs[0].text == "ran for Simulated 1\n"

    assert main(["record"]) == 0  # storing outputs did not invalidate the jobs
    replace_text(path, "ran for", "finished")
    assert main(["record"]) == 1
