import pytest

from aqlib.cli import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the notebooks, params and reference results as the working directory; no data."""
    directory = tmp_path / "my {project}"
    assert main(["init", str(directory)]) == 0
    monkeypatch.chdir(directory)
    monkeypatch.setenv("AQ_DATA", str(tmp_path / "data"))
    return directory


@pytest.fixture
def small_project(project):
    """A project without the study's notebooks, whose `simulated.yml` runs `pipeline.yml`."""
    for path in project.glob("notebooks/*.ipynb"):
        path.unlink()
    (project / "simulated.yml").write_text("simulated: true")
    return project
