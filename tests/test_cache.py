"""Which jobs each kind of edit reruns. The jobs really run, on a copy of aqlib that is edited."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from pipeline_helpers import replace_text, write_notebook, write_pipeline

import aqlib
from aqlib.cli import main
from aqlib.paths import PACKAGE
from aqlib.pipeline import dependencies, reproduce, runner

TRAIN = """
import aqlib, helper
from pathlib import Path
renamed = aqlib.load_study(params)
readings = aqlib.load_readings(renamed, [station])
colour = aqlib.plots.BLUE
row = {"value": [helper.FACTOR * renamed.seed], "protocol": renamed.protocols[0]}
aqlib.write_csv(readings[["station"]].head(1).assign(**row), Path(out, "tables/values.csv"))
"""
NEIGHBOUR = """
import aqlib
study = aqlib.load_study(params)
aqlib.load_readings(study), study.utku.window, aqlib.defined_in("train", "WIDTH")
aqlib.load_param_file("extra"), open("weights.txt").read()
"""
SUMMARY = "import aqlib; aqlib.plots.BLUE, aqlib.results.read_table('values', tables)"
TRAINING = {"train A", "train B"}
ALL = {*TRAINING, "neighbour", "summary"}
FIRST_ROW = "B,2021-01-01 00:00:00,"
# The file, the old and the new text, and the jobs that must be out of date: no more, no fewer.
EDITS = {
    "prose": ("notebooks/train.ipynb", "# train", "# A new title", set()),
    "comment": ("notebooks/train.ipynb", "colour = ", "# why\\ncolour  =  ", set()),
    "overridden default": ("notebooks/train.ipynb", "'default'", "'other'", set()),
    "code cell": ("notebooks/train.ipynb", "head(1)", "head(2)", TRAINING),
    "model cell": ("notebooks/train.ipynb", "WIDTH = 8", "WIDTH = 9", {*TRAINING, "neighbour"}),
    "helper module": ("notebooks/helper.py", "FACTOR = 2", "FACTOR = 3", TRAINING),
    "helper docstring": ("notebooks/helper.py", "Helps.", "Helps more.", set()),
    "opened file": ("notebooks/weights.txt", "1", "2", {"neighbour"}),
    "declared file": ("declared.bin", "1", "2", {"summary"}),
    "params file": ("params/extra.yml", "size: 1", "size: 2", {"neighbour"}),
    "params comment": ("params/extra.yml", "# old", "# new", set()),
    "seed": ("params/study.yml", "seed: 0", "seed: 1", TRAINING),
    "other setting": ("params/study.yml", "window: 3", "window: 4", {"neighbour"}),
    "unused setting": ("params/study.yml", "repeats: 5", "repeats: 6", set()),
    "one station's data": ("export.csv", FIRST_ROW, f"{FIRST_ROW}1", {"train B", "neighbour"}),
    "Study.protocols": ("lib/aqlib/params.py", 'else ("strict",)', 'else ("paper",)', ALL),
    "unused module": ("lib/aqlib/claims.py", "import numpy", "import json, numpy", set()),
    "runner": ("lib/aqlib/pipeline/tracing.py", "import json", "import json, re", set()),
    "colour": ("lib/aqlib/plots/style.py", "#0072B2", "#0072B3", {"summary"}),
}  # fmt: skip


def run_reproduce(project, *arguments):
    command = [sys.executable, "-c", "import sys, aqlib.cli; sys.exit(aqlib.cli.main())"]
    result = subprocess.run(
        [*command, "reproduce", "--params", "mine.yml", *arguments],
        cwd=project,
        env=os.environ | {"PYTHONPATH": str(project / "lib")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return set(re.findall(r"\] (.*) took", result.stdout)), result.stdout


def list_stale_jobs(project, redraw=False):
    with reproduce._open_run(project / "mine.yml", [], redraw=redraw) as run:
        return {str(job) for job in run.jobs if not run.store.is_current(job)}


def check_edit(project, name, old, new, **options):
    path = project / name
    original = path.read_bytes()
    replace_text(path, old, new)
    try:
        return list_stale_jobs(project, **options)
    finally:
        path.write_bytes(original)


def test_each_kind_of_edit_reruns_only_the_affected_jobs(small_project, monkeypatch, subtests):
    project, package = small_project, small_project / "lib/aqlib"
    shutil.copytree(PACKAGE, package)
    monkeypatch.setattr(dependencies, "PACKAGE", package)
    write_notebook(project, "train", TRAIN, "WIDTH = 8")
    write_notebook(project, "neighbour", NEIGHBOUR)
    write_notebook(project, "summary", SUMMARY)
    write_pipeline(
        project,
        train={"for_each": "station", "trains": True, "outputs": ["tables/values.csv"]},
        neighbour={"parameters": {"station": "A"}, "trains": True},
        summary={"tables": ["values"], "inputs": ["*.bin"]},
    )
    export = aqlib.simulate(2, 12)[["station", "time", "PM2.5"]].fillna(20)
    aqlib.write_csv(export.replace({"Simulated 1": "A", "Simulated 2": "B"}), "export.csv")
    for name, text in {
        "mine.yml": "files: [export.csv]",
        "notebooks/helper.py": '"""Helps."""\nFACTOR = 2',
        "notebooks/weights.txt": "1",
        "declared.bin": "1",
        "params/extra.yml": "size: 1  # old",
    }.items():
        (project / name).write_text(text)
    assert run_reproduce(project)[0] == {*TRAINING, "neighbour A", "summary"}

    for kind, (name, old, new, expected) in EDITS.items():
        with subtests.test(kind):
            stale = check_edit(project, name, old, new)
            assert {job.replace("neighbour A", "neighbour") for job in stale} == expected
    assert check_edit(project, *EDITS["colour"][:3], redraw=True) == {*TRAINING, "summary"}
    for library, stale_count in ("pandas", len(ALL)), ("lightgbm", 0):
        versions = dependencies._list_library_versions() | {library: "0"}
        with monkeypatch.context() as patch:
            patch.setattr(dependencies, "_list_library_versions", versions.copy)
            assert len(list_stale_jobs(project)) == stale_count
    assert list_stale_jobs(project) == set()

    # A dependent job reruns when its input table changes.
    replace_text(project / "params/study.yml", "seed: 0", "seed: 1")
    assert run_reproduce(project)[0] == {*TRAINING, "summary"}
    assert (project / "artifacts/own/mine/tables/values.csv").read_text().count(",2,") == 2


def test_file_edited_while_job_runs_makes_it_stale(small_project, monkeypatch):
    monkeypatch.setattr(reproduce.pages, "build_study_site", lambda *_: None)
    (small_project / "notebooks/helper.py").write_text("FACTOR = 2")
    write_notebook(
        small_project, "edit", "import helper, os; os.system('echo FACTOR=3 >helper.py')"
    )
    write_pipeline(small_project, edit={})
    assert main(["reproduce", "--params", "simulated.yml"]) == 0
    with reproduce._open_run(small_project / "simulated.yml", [], redraw=False) as run:
        assert not runner.find_current_jobs(run.jobs, run.store)


def test_default_used_in_parameters_cell_is_part_of_code(small_project):
    write_notebook(small_project, "derived", "pass")
    path = small_project / "notebooks/derived.ipynb"
    replace_text(path, "model = None", "name = station.lower()")
    before = dependencies.read_code_cells(path, overridden=["station"])
    replace_text(path, "'default'", "'other'")
    assert dependencies.read_code_cells(path, overridden=["station"]) != before


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"output": ["a"]}, "Did you mean 'outputs'"),
        ({"model": "later"}, "must be listed above"),
        ({"parameters": {"staton": "A"}}, "`parameters` that sets staton"),
    ],
)
def test_invalid_pipeline_error_names_cause(small_project, capsys, step, message):
    write_notebook(small_project, "first", "pass")
    write_pipeline(small_project, first=step)
    assert main(["reproduce", "--params", "simulated.yml"]) == 1
    assert message in capsys.readouterr().err
