"""The real notebooks, end to end, on simulated data."""

import re

import nbformat
import pytest
from bs4 import BeautifulSoup

from aqlib.cli import main
from aqlib.data.simulate import simulate
from aqlib.files import compute_sha256, read_csv
from aqlib.pipeline.site import build_html, write_page


def digest_tracked_files(project):
    paths = (p for part in ("notebooks", "params", "reports") for p in (project / part).rglob("*"))
    return {
        path: compute_sha256(path) for path in paths if path.is_file() and "site" not in path.parts
    }


def test_missing_data_falls_back_to_labelled_simulation(project, capsys):
    settings = project / "params/study.yml"
    settings.write_text(
        settings.read_text("utf-8").replace("pollutants: []", "pollutants: [O3]"), "utf-8"
    )
    before = digest_tracked_files(project)
    assert main(["reproduce", "--stations", "Dongsi"]) == 0
    assert re.search("AQ_OFFLINE.*Put its files.*SIMULATED", capsys.readouterr().out, re.DOTALL)
    assert digest_tracked_files(project) == before

    scores = read_csv(project / "artifacts/simulated/tables/scores.csv")
    skill = scores.groupby("model")["mse_skill"].max()
    # Ozone has a daily cycle, which any working network learns and persistence lacks.
    assert skill[["dnn", "cnn", "ann", "lstm"]].min() > 0.05
    assert skill["persistence"] == 0 > skill["climatology"]
    site = project / "reports/site"
    pages = list(site.glob("simulated/*.html"))
    assert len(pages) == 9
    assert all("Simulated data. This page" in page.read_text("utf-8") for page in pages)
    assert (site / "reference/22_replication.html").exists()
    assert 'id="aqlib.read"' in (site / "docs/api.html").read_text("utf-8")
    for page in site.rglob("*.html"):
        assert not re.search(
            r'<(script|link|img)[^>]+(src|href)="(https?:)?//', page.read_text("utf-8")
        )

    assert main(["reproduce", "--stations", "Dongsi"]) == 0
    assert "0 to run" in capsys.readouterr().out


@pytest.mark.full
def test_study_of_own_export_keeps_names_as_text(project):
    names = {"Simulated 1": "../<script>alert(1)</script> $x$", "Simulated 2": "=新竹"}
    export = simulate(3, 20)[["station", "time", "NO2"]].replace(names)
    export.loc[export["station"] == "Simulated 3", "NO2"] = 7.0
    export.to_csv(project / "export.csv", index=False)
    (project / "mine.yml").write_text("files: [export.csv]\nyour_models: [19_your_model]")
    assert main(["reproduce", "--params", "mine.yml"]) == 0

    directory = project / "artifacts/own/mine"
    scores = read_csv(directory / "tables/scores.csv")
    assert set(scores["station"]) == set(names.values())
    assert set(scores["protocol"]) == {"strict"} and "residual" in set(scores["model"])
    assert not (project / "reports/site").exists()
    for page in (directory / "site").glob("*.html"):
        text = page.read_text("utf-8")
        assert not re.search(
            r"<script>alert|Beijing|Alsabagh|Utku|Warning: (?!Glyph)|site-packages", text
        ), page
        assert "Simulated data. This page" not in text


@pytest.mark.full
def test_study_of_simulated_export_is_labelled(project):
    simulate(1, 20)[["station", "time", "NO2"]].to_csv(project / "export.csv", index=False)
    (project / "mine.yml").write_text("files: [export.csv]")
    assert main(["reproduce", "--params", "mine.yml"]) == 0
    for name in "index", "20_comparison":
        page = project / f"artifacts/own/mine/site/{name}.html"
        assert "Simulated data. This page" in page.read_text("utf-8")


def test_site_title_keeps_its_characters_and_stays_text(tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "index.md").write_text("# Page")
    build_html(source, tmp_path / "site", title := "दिल्ली, King's <script>alert(1)</script>")
    for name in "index", "search":
        page = BeautifulSoup((tmp_path / f"site/{name}.html").read_text("utf-8"), "html.parser")
        assert page.select_one(".sidebar-brand-text").text == title


def test_page_shows_warning_without_its_local_path(tmp_path):
    text = "/home/me/lib/a.py:158: UserWarning: Glyph 1 missing.\n  draw(figure)\nother\n"
    output = nbformat.v4.new_output("stream", name="stderr", text=text)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    write_page(notebook, tmp_path / "page.ipynb")
    (written,) = nbformat.read(tmp_path / "page.ipynb", 4).cells[-1].outputs
    assert written.text == "UserWarning: Glyph 1 missing.\nother\n"
