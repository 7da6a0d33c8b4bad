"""The manual's examples run, its links resolve, and its figures match the reference results."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import aqlib
from aqlib.cli import create_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def list_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def select_pages(language):
    pages = [page for page in PAGES if list_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@select_pages("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    aqlib.write_csv(aqlib.simulate(stations=2, days=20), "export.csv")
    namespace = {}
    for block in list_blocks(page, "python"):
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, namespace, page.name, None, 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            namespace = example.globs
        else:
            exec(block, namespace)


@select_pages("sh")
def test_shell_examples_parse(page):
    script = "\n".join(list_blocks(page, "sh")).replace("\\\n", " ")
    for arguments in re.findall(r"(?<![\w-])aq (.*)", script):
        create_app().parse_args(shlex.split(arguments, comments=True))
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"^make ([a-z-]+)", script, re.M)) <= set(targets)
    for path in re.findall(r"python (\S+\.py)", script):
        assert (ROOT / path).exists()


@select_pages("yaml")
def test_params_examples_load(page):
    for settings in map(yaml.safe_load, list_blocks(page, "yaml")):
        if "files" in settings:
            assert aqlib.load_study(settings).kind == "own"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{name}#{anchor}"


def test_figures_match_reference_results():
    command = [sys.executable, ROOT / "scripts/update_figures.py", "--check"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 0, result.stderr
