"""Build small notebooks and pipelines for the tests of the runner and the cache."""

import nbformat
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

PARAMETERS = "station = 'default'\nparams = None\nout = None\ntables = None\nmodel = None"


def write_notebook(project, name, source, model_source="# no model"):
    cells = [
        new_markdown_cell(f"# {name}"),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        new_code_cell(model_source, metadata={"tags": ["model"]}),
        new_code_cell(source),
    ]
    nbformat.write(new_notebook(cells=cells), project / f"notebooks/{name}.ipynb")


def write_pipeline(project, **steps):
    pipeline = {"notebooks": steps, "defaults": {"station": "Simulated 1", "dataset": "india"}}
    (project / "params/pipeline.yml").write_text(yaml.safe_dump(pipeline, sort_keys=False))


def replace_text(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
