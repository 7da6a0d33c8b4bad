"""Make's set-up of .venv/, with a fake uv that records its calls."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FAKE_UV = """#!/bin/sh
echo "$1" >> calls
if [ -e "fail-$1" ]; then exit 2; fi
if [ "$1" = venv ]; then mkdir -p .venv/bin && ln -s "$TEST_PYTHON" .venv/bin/python; fi
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", root / "scripts")
    for name in "Makefile", ".python-version", "requirements.txt", "pyproject.toml":
        shutil.copy(ROOT / name, root)
    (tmp_path / "uv").write_text(FAKE_UV)
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TEST_PYTHON", os.path.realpath(sys.executable))
    return root


def run_make(root):
    (root / "calls").write_text("")
    command = ["make", "environment", f"PYTHON={sys.executable}"]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    return result, (root / "calls").read_text().split()


def test_environment_is_built_once_and_updated_with_pins(checkout):
    assert run_make(checkout)[1] == ["venv", "pip"]
    assert run_make(checkout)[1] == []
    (checkout / "requirements.txt").write_text("six")
    assert run_make(checkout)[1] == ["pip"]


def test_incomplete_environment_is_rebuilt(checkout):
    (checkout / "fail-pip").touch()
    assert run_make(checkout)[0].returncode != 0
    (checkout / "fail-pip").unlink()
    assert run_make(checkout)[1] == ["venv", "pip"]


def test_environment_of_another_python_is_rebuilt(checkout):
    run_make(checkout)
    (interpreter := checkout / ".venv/bin/python").unlink()
    interpreter.write_text("#!/bin/sh\necho 3.15")
    interpreter.chmod(0o755)
    assert run_make(checkout)[1] == ["venv", "pip"]


def test_missing_python_error_names_version_to_install(checkout):
    (checkout / "fail-venv").touch()
    result, _ = run_make(checkout)
    assert result.returncode != 0 and "Install Python 3.14" in result.stderr
    assert "Traceback" not in result.stderr
