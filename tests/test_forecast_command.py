import numpy as np
import pandas as pd
import pytest

from aqlib.bulletin.publish import publish_draft
from aqlib.cli import forecast, main
from aqlib.constants import DAY, FORECAST_COLUMNS, QUANTILES
from aqlib.data.simulate import simulate
from aqlib.files import read_csv

PUBLISHED = ["bulletin.html", "daily.csv", "forecast.csv", "model/forecaster.npz"]


def run_forecast(*arguments):
    return main(["forecast", *map(str, arguments)])


def read_published(out):
    return {name: (out / name).read_bytes() for name in PUBLISHED}


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("exports") / "my export.csv"
    readings = simulate(stations=2, days=15)[["station", "time", "PM2.5", "O3"]]
    readings[readings["time"] < readings["time"].max().replace(hour=18)].to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def out(export, tmp_path_factory):
    directory = tmp_path_factory.mktemp("site") / "{the} bulletin"
    assert run_forecast(export, "--out", directory, "--threshold", "PM2.5=20") == 0
    return directory


def test_the_first_run_publishes_tables_a_page_and_a_model(export, out):
    hours, days = read_csv(out / "forecast.csv"), read_csv(out / "daily.csv")
    assert list(hours) == [*FORECAST_COLUMNS, *QUANTILES, "flag"]
    assert set(hours["origin"]) == {pd.read_csv(export)["time"].max()}
    assert len(hours) == 2 * 2 * (6 + 72)
    assert len(days) == 2 * 4
    assert days["p_PM2.5_mean_above_20"][1:4].between(0, 1).all()
    visible = {path.name for path in out.iterdir() if not path.name.startswith(".")}
    assert visible == {"bulletin.html", "daily.csv", "forecast.csv", "model"}


def test_the_saved_model_gives_the_same_forecast(export, out, capsys):
    before, saved = read_published(out), (out / "model/forecaster.npz").stat().st_mtime_ns
    assert (
        run_forecast(export, "--out", out, "--model", out / "model", "--threshold", "PM2.5=20") == 0
    )
    assert all(read_published(out)[name] == before[name] for name in ["forecast.csv", "daily.csv"])
    assert (out / "model/forecaster.npz").stat().st_mtime_ns == saved
    assert "not a current forecast" in capsys.readouterr().err


@pytest.mark.full
def test_a_model_of_other_stations_is_refused_and_nothing_changes(export, out, tmp_path, capsys):
    other, before = tmp_path / "other.csv", read_published(out)
    other.write_text(export.read_text().replace("Simulated", "Elsewhere"))
    assert run_forecast(other, "--out", out, "--model", out / "model") == 1
    assert "not fitted on Elsewhere" in capsys.readouterr().err
    assert read_published(out) == before


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--max-age", "6"], 3, "nothing published"),
        (["--threshold", "CO=4000"], 1, "threshold for CO"),
        (["--model", "nowhere"], 1, "no saved model"),
        (["--weather-forecast", "nowhere.csv"], 1, "nowhere.csv"),
        (["--events", "nowhere.csv"], 1, "nowhere.csv"),
        (["--country", "XX"], 1, "XX"),
    ],
)
def test_refusal_creates_no_directory(export, tmp_path, capsys, options, code, message):
    assert run_forecast(export, "--out", tmp_path / "new", *options) == code
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_locked_directory_has_its_own_exit_code(export, tmp_path, monkeypatch):
    monkeypatch.setattr(forecast, "LOCK_TIMEOUT_SECONDS", 0)
    with publish_draft(tmp_path, 0):
        assert run_forecast(export, "--out", tmp_path) == 75


def test_future_row_does_not_satisfy_max_age(tmp_path, capsys):
    now = pd.Timestamp.now().floor("h")
    times = [*pd.date_range(end=now - 3 * DAY, periods=100, freq="h"), now + 17 * DAY]
    rows = pd.DataFrame({"station": "A", "time": times, "PM2.5": 20 + np.arange(101) % 7})
    rows.to_csv(tmp_path / "export.csv", index=False)
    assert run_forecast(tmp_path / "export.csv", "--out", tmp_path / "new", "--max-age", 6) == 3
    assert "nothing published" in capsys.readouterr().err
