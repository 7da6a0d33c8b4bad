"""Files that users stored with a release must open in every later one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib.cli import main
from aqlib.constants import FORECAST_COLUMNS, QUANTILES

RELEASED = Path(__file__).parents[2] / "shared" / "released" / "fdcd15c"
KEYS = ["station", "pollutant", "origin", "time"]
VALUES = ["mean", *QUANTILES]
pytestmark = pytest.mark.skipif(not RELEASED.is_dir(), reason="the released samples are absent")


def read_forecasts(path):
    return pd.read_csv(path, parse_dates=["origin", "time"]).set_index(KEYS).sort_index()


def test_version_1_model_gives_its_saved_forecast():
    expected = read_forecasts(RELEASED / "forecast.csv")
    hourly = aqlib.hourly(aqlib.read(RELEASED / "demo.csv.gz"))
    model = aqlib.Forecaster.load(RELEASED / "model")
    actual = model.predict(hourly, expected.index.unique("origin"), expected["horizon"].max())
    assert list(actual)[: len(FORECAST_COLUMNS)] == list(FORECAST_COLUMNS)
    actual = actual.set_index(KEYS).sort_index()
    assert actual.index.equals(expected.index)
    np.testing.assert_allclose(actual[VALUES], expected[VALUES], rtol=1e-3, atol=1e-3)


def test_forecast_command_uses_version_1_model_and_track_record(tmp_path):
    arguments = [RELEASED / "demo.csv.gz", "--model", RELEASED / "model", "--out", tmp_path]
    assert main(["forecast", *map(str, arguments)]) == 0
    expected, actual = (read_forecasts(path / "forecast.csv") for path in (RELEASED, tmp_path))
    np.testing.assert_allclose(actual[VALUES], expected[VALUES], rtol=1e-3, atol=1e-3)

    before, after = (
        pd.read_parquet(path / "model/forecaster-record.parquet") for path in (RELEASED, tmp_path)
    )
    columns = ["origin", "station", "threshold", "probability"]
    assert len(before[columns].merge(after[columns])) == len(before) > 0


def test_released_forecast_table_is_scored(tmp_path):
    arguments = [RELEASED / "forecasts.parquet", RELEASED / "demo.csv.gz"]
    assert main(["score", *map(str, arguments), "--out", str(tmp_path / "scores.csv")]) == 0
    scores = pd.read_csv(tmp_path / "scores.csv").query("model == 'forecaster' and leads != '1 h'")
    forecasts = pd.read_parquet(RELEASED / "forecasts.parquet").query("model == 'forecaster'")
    readings = pd.read_csv(RELEASED / "demo.csv.gz", parse_dates=["time"])
    observed = readings.melt(["station", "time"], var_name="pollutant").dropna()
    assert scores["n"].sum() == len(forecasts.merge(observed))


def test_released_params_files_load():
    own, published = (aqlib.load_study(RELEASED / name) for name in ("own.yml", "study.yml"))
    assert (own.title, own.bulletin.standard) == ("Demo", "europe")
    assert own.bulletin.thresholds == ["PM2.5=50"]
    assert len(aqlib.load_readings(own)) == len(pd.read_csv(RELEASED / "demo.csv.gz"))
    assert (published.kind, published.alsabagh.scaling) == ("papers", "z-score")
    assert (published.utku.split, published.backtest.step) == ((603, 67, 330), 49)
