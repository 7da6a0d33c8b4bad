from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aqlib import backtest
from aqlib.backtest import external_forecasts
from aqlib.cli import main
from aqlib.constants import HOUR
from aqlib.errors import InputError
from aqlib.files import read_csv

RELEASED = Path(__file__).parents[1] / "../shared/released/fdcd15c"
TIMES = pd.date_range("2024-01-01", periods=40 * 24, freq="h")
ORIGIN = TIMES[720]


@pytest.fixture
def ramp():
    """Readings equal to their row index, so that errors are easy to calculate."""
    return pd.DataFrame({"station": "Park Lane", "time": TIMES, "PM2.5": np.arange(960.0)})


@pytest.fixture
def run_score(ramp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_command(table, *arguments):
        ramp.to_csv("ramp.csv", index=False)
        table.to_csv("theirs.csv", index=False)
        return main(["score", "theirs.csv", "ramp.csv", "--out", "scores.csv", *arguments])

    return run_command


def make_forecasts(model="mine", leads=range(1, 49), origin=ORIGIN, mean=1.0):
    case = {"station": "Park Lane", "pollutant": "PM2.5", "model": model, "origin": origin}
    times = [origin + lead * HOUR for lead in leads]
    return pd.DataFrame(case | {"time": times, "horizon": leads, "mean": np.float32(mean)})


def test_tables_are_scored_on_their_common_cases(run_score, ramp, capsys):
    backtest.join_baselines(make_forecasts("ours", mean=720.5), ramp, "ours.parquet")
    perfect = make_forecasts(leads=range(1, 11), mean=721 + np.arange(10))
    perfect = perfect.drop(columns=["model", "time"]).assign(flag=None).rename(columns=str.upper)
    assert run_score(perfect, "--against", "ours.parquet") == 0
    scores = read_csv("scores.csv").query("leads == '1–10 h'").set_index("model")
    assert scores["n"].tolist() == [10] * 6
    assert scores["skill"][["theirs", "ours"]].tolist() == pytest.approx([1, 1 - 5 / 5.5])
    assert "38 forecasts for cases that another model lacks, from: ours" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["Park\u00a0Lane", "Park  Lane", "\ufeffPark\u202fLane"])
def test_station_names_match_despite_whitespace(run_score, ramp, capsys, name):
    assert run_score(make_forecasts().assign(station=name), "--by", "station") == 0
    assert set(read_csv("scores.csv")["station"]) == {"Park Lane"}
    assert "Dropped" not in capsys.readouterr().err


def test_dropped_rows_are_counted_and_named(run_score, ramp, capsys):
    ramp.loc[722:724, "PM2.5"] = np.nan
    table = make_forecasts()
    others = [table[:5].assign(station="Quay"), table[:4].assign(pollutant="O3")]
    assert run_score(pd.concat([table, *others, table[:2].assign(model="climatology")])) == 0
    notes = capsys.readouterr().err
    assert "5 forecasts for stations with no readings: Quay" in notes
    assert "4 forecasts for pollutants with no readings: O3" in notes
    assert "2 forecasts of baselines, to recompute them: climatology" in notes
    assert "3 forecasts with no reading at their time" in notes and "at: Park Lane" in notes


def test_single_lead_is_labelled_as_that_lead(run_score):
    assert run_score(make_forecasts(leads=[24], origin=ORIGIN + 17 * HOUR)) == 0
    assert set(read_csv("scores.csv")["leads"]) == {"24 h"}


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.drop(columns="horizon").assign(time=table["time"] + 12 * HOUR),
        lambda table: table.rename(columns={"time": "date"}).assign(horizon=[1, 2]),
    ],
    ids=["midnight", "noon", "date"],
)
def test_daily_means_are_refused_until_declared_then_scored_as_days(run_score, capsys, convert):
    table = convert(make_forecasts(leads=[7, 31], origin=TIMES[713], mean=[731.5, 755.5]))
    assert run_score(table) == 1
    assert "--average day" in capsys.readouterr().err
    assert run_score(table, "--average", "day", "--by", "pollutant") == 0
    mae = read_csv("scores.csv").set_index(["leads", "model"])["mae"]
    # Persistence is the mean of hours 690 to 713; yesterday is the last whole day, 672 to 695.
    assert mae["30 h"][["mine", "persistence", "yesterday"]].tolist() == [0, 30, 48]
    assert mae["54 h", "mine"] == 0


def test_midnight_forecasts_are_scored_as_hours_if_declared(run_score):
    assert run_score(make_forecasts(leads=[24], mean=744), "--average", "hour") == 0
    assert read_csv("scores.csv").loc[0, ["leads", "skill"]].tolist() == ["24 h", 1]


def test_hourly_table_is_not_scored_as_days(run_score, capsys):
    assert run_score(make_forecasts(), "--average", "day") == 1
    assert "one `time` a day" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda t: t.drop(columns="origin"), "no column is called origin"),
        (lambda t: t.head(0), "no rows"),
        (lambda t: t.assign(mean=np.nan), "`mean` must be a number"),
        (lambda t: t.assign(q10=["low"] + [1] * 47), "has 'low'"),
        (lambda t: t.assign(origin="01/02/2024"), "`origin` must be a time"),
        (lambda t: t.assign(origin="2024-01-31T00:00Z"), "time zone"),
        (lambda t: t.assign(horizon=1), "not always `origin` + `horizon`"),
        (lambda t: t.assign(time=t["origin"] - HOUR), "after its `origin`"),
        (lambda t: t.assign(station="B"), "no observed station 'B'"),
        (lambda t: t.assign(pollutant="PM25"), "Did you mean 'PM2.5'"),
        (lambda t: t.assign(pollutant="O3"), "that every model forecast"),
        (lambda t: pd.concat([t, t]), "two forecasts"),
        (lambda t: t.assign(origin="2030-01-01").drop(columns="time"), "can be scored"),
    ],
)
def test_invalid_table_is_refused_with_its_cause(run_score, capsys, modify, message):
    assert run_score(modify(make_forecasts())) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("separator", "decimal", "encoding"), [(";", ",", "cp1252"), ("\t", ".", "utf-16")]
)
def test_csv_dialects_read_as_parquet_does(tmp_path, separator, decimal, encoding):
    table = make_forecasts(leads=[1, 2, 3], mean=720.5).assign(station="Köln")
    table.to_parquet(tmp_path / "table.parquet")
    text = table.rename(columns=str.title).to_csv(sep=separator, decimal=decimal, index=False)
    (tmp_path / "table.csv").write_text(f"My forecasts\n\n{text}\n\n", encoding)
    actual = backtest.read_forecast_table(tmp_path / "table.csv")
    expected = backtest.read_forecast_table(tmp_path / "table.parquet")
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)


def test_parquet_row_limit_excludes_baselines(ramp, tmp_path, monkeypatch):
    backtest.join_baselines(make_forecasts(), ramp, tmp_path / "all.parquet")
    make_forecasts("persistence").to_parquet(tmp_path / "baseline.parquet")
    monkeypatch.setattr(external_forecasts, "MAX_FORECAST_COUNT", 48)
    assert set(backtest.read_forecast_table(tmp_path / "all.parquet")["model"]) == {"mine"}
    assert len(backtest.read_forecast_table(tmp_path / "baseline.parquet")) == 48
    monkeypatch.setattr(external_forecasts, "MAX_FORECAST_COUNT", 47)
    with pytest.raises(InputError, match="48 forecasts, and the limit is 47"):
        backtest.read_forecast_table(tmp_path / "all.parquet")


def test_parquet_with_wrong_checksum_is_refused(ramp, tmp_path):
    path, noise = tmp_path / "forecasts.parquet", np.random.default_rng(0).random(48, np.float32)
    backtest.join_baselines(make_forecasts(mean=noise), ramp, path)
    path.write_bytes(path.read_bytes().replace(noise[20].tobytes(), noise[21].tobytes()))
    with pytest.raises(InputError, match=r"forecasts\.parquet.*damaged"):
        backtest.read_forecast_table(path)


@pytest.mark.skipif(not RELEASED.exists(), reason="../shared/released is absent")
def test_released_backtest_keeps_its_scores(tmp_path):
    inputs = [str(RELEASED / name) for name in ("forecasts.parquet", "demo.csv.gz")]
    assert main(["score", *inputs, "--out", str(tmp_path / "scores.csv")]) == 0
    scores = read_csv(tmp_path / "scores.csv").set_index(["leads", "model"]).loc["1–24 h"]
    # As the released `aq score` printed them.
    expected = {"forecaster": 0.369, "yesterday": 0.118, "climatology": 0.186}
    assert scores.loc[list(expected), "skill"].round(3).to_dict() == expected


@pytest.mark.skipif(not RELEASED.exists(), reason="../shared/released is absent")
def test_released_bulletin_forecast_is_scored_against_later_readings(tmp_path):
    table = read_csv(RELEASED / "forecast.csv")
    readings = table.pivot_table("q50", ["station", "time"], "pollutant").reset_index()
    at_origin = readings.groupby("station").head(1).assign(time=table["origin"][0])
    pd.concat([at_origin, readings]).to_csv(tmp_path / "later.csv", index=False)
    inputs = [str(RELEASED / "forecast.csv"), str(tmp_path / "later.csv")]
    assert main(["score", *inputs, "--out", str(tmp_path / "scores.csv")]) == 0
    scores = read_csv(tmp_path / "scores.csv").set_index(["leads", "model"])
    assert scores.loc[("1–24 h", "forecaster"), "skill"] == pytest.approx(1)
