"""The command line: usage errors, reader flags, start-up imports and a full disk."""

import errno
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from aqlib.cli import main


def raise_disk_full(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_init_can_be_retried_after_disk_full(tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", raise_disk_full)
        assert main(["init", str(tmp_path)]) == 1
    assert capsys.readouterr().err.count("No space left") == 1
    assert not list(tmp_path.iterdir())
    assert main(["init", str(tmp_path)]) == 0


def test_disk_full_error_is_explained(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pd.DataFrame, "to_csv", raise_disk_full)
    assert main(["simulate", str(tmp_path / "export.csv"), "--days", "2"]) == 1
    assert "Free some and run again" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    [["inspect"], ["inspekt"], ["inspect", "a.csv", "--units", "CO"], ["reproduce", "--jobs", "0"]],
)
def test_usage_error_exits_with_2(arguments, capsys):
    assert main(arguments) == 2
    assert capsys.readouterr().err.startswith("aq: ")


def test_repeated_flags_reach_reader(tmp_path, capsys):
    times = pd.date_range("2024-01-01", periods=4, freq="h")
    pd.DataFrame({"time": times, "CO": [0.5, -7, 1.5, 985]}).to_csv(tmp_path / "a.csv", index=False)
    flags = ["--units", "CO=mg/m3", "--missing", "-7", "--missing", "985"]
    assert main(["inspect", str(tmp_path / "a.csv"), *flags]) == 0
    assert "mean 1000, from 500 to 1500" in capsys.readouterr().out


def test_help_does_not_import_pandas():
    code = "import sys, aqlib.cli; aqlib.cli.main(['--help']); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
