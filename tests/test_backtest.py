from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from aqlib import backtest
from aqlib.cli import main
from aqlib.constants import HOUR, QUANTILES
from aqlib.data.quality_control import screen_readings
from aqlib.data.simulate import simulate
from aqlib.errors import InputError
from aqlib.files import read_csv
from aqlib.models.forecaster import Forecaster
from aqlib.params import BacktestConfig
from aqlib.weather import simulate_weather_forecasts
from aqlib.weather.events import read_events

TIMES = pd.date_range("2024-01-01", periods=40 * 24, freq="h")


@pytest.fixture
def ramp():
    return pd.DataFrame({"station": "A", "time": TIMES, "PM2.5": np.arange(len(TIMES)) + 0.0})


def list_origins(readings, test_from=None, step=49, horizon=96):
    settings = BacktestConfig(test_from=test_from, step=step, horizon=horizon)
    return backtest.list_origins(readings, settings)


def make_matched(errors, origins, leads=(1,), pollutant="O3"):
    """Make a table in which each model's error is `errors[model]`, an origin × lead array."""
    cases = pd.MultiIndex.from_product([origins, leads], names=["origin", "horizon"])
    cases = cases.to_frame(index=False).assign(pollutant=pollutant, observed=0.0, persistence=1.0)
    return pd.concat(
        cases.assign(model=model, mean=np.broadcast_to(error, (len(origins), len(leads))).ravel())
        for model, error in errors.items()
    ).reset_index(drop=True)


def test_beijing_test_period_has_103_origins():
    times = pd.date_range("2013-03-01", "2017-02-28 23:00", freq="h")
    readings = pd.DataFrame({"station": "A", "time": times, "O3": times.hour + 1.0})
    origins = list_origins(readings, "2016-08-02 10:00")
    assert (len(origins), origins[0]) == (103, pd.Timestamp("2016-08-02 10:00"))


def test_default_test_period_is_last_15_percent_of_observed_hours(ramp):
    ramp.loc[500:, "PM2.5"] = np.nan
    assert list_origins(ramp)[0] == TIMES[425]


def test_future_row_adds_no_origin(ramp):
    with_future_row = ramp.assign(**{"PM2.5": ramp["PM2.5"].mask(ramp.index.isin(range(500, 959)))})
    assert list_origins(with_future_row).equals(list_origins(ramp[:500]))


def test_too_many_forecasts_are_refused(ramp, monkeypatch):
    monkeypatch.setattr("aqlib.backtest.replay.MAX_CHUNKED_FORECAST_COUNT", 30_000_000)
    network = pd.concat(ramp.assign(station=str(index)) for index in range(400))
    with pytest.raises(InputError, match="longer step"):
        list_origins(network, TIMES[100], step=1)


def test_replay_refuses_model_fitted_after_first_origin(ramp):
    with pytest.raises(InputError, match="after the first origin"):
        backtest.replay_forecasts(SimpleNamespace(fitted_until=TIMES[9]), ramp, TIMES[8:10], 24)


def test_held_back_reading_is_hidden_from_baselines_but_still_scored(ramp):
    ramp.loc[50, "PM2.5"] = 985
    case = {"station": "A", "pollutant": "PM2.5", "model": "mine", "horizon": 1, "mean": 0.0}
    forecasts = pd.DataFrame(case | {"origin": TIMES[49:51], "time": TIMES[49:51] + HOUR})
    matched = backtest.join_baselines(forecasts, ramp, held_back=screen_readings(ramp).held_back)
    mine = matched[matched["model"] == "mine"]
    assert mine[["observed", "persistence"]].to_numpy().tolist() == [[985, 49], [51, 49]]


@pytest.mark.parametrize(
    ("leads", "expected"),
    [
        (range(1, 31), {"1 h": 1, "1–24 h": 24, "25–30 h": 6}),
        ([24], {"24 h": 1}),
        ([1], {"1 h": 1}),
        ([6, 12, 72], {"6–12 h": 2, "72 h": 1}),
    ],
)
def test_lead_ranges_are_labelled_by_the_leads_present(leads, expected):
    scores = backtest.evaluate_by_lead_range(make_matched({"mine": 1.0}, TIMES[:1], leads))
    assert list(zip(scores["leads"], scores["n"], strict=True)) == list(expected.items())


def test_seasons_have_three_months_each():
    months = pd.date_range("2024-01-01", periods=12, freq="MS")
    matched = make_matched({"mine": months.month.to_numpy()[:, None]}, months)
    scores = backtest.evaluate_by_season(matched, ["pollutant"]).set_index("season")
    assert scores["mae"].to_dict() == {"Dec–Feb": 5, "Mar–May": 4, "Jun–Aug": 7, "Sep–Nov": 10}


def test_reliability_of_calibrated_quantiles_equals_their_levels():
    uniform = pd.DataFrame({"observed": np.arange(0.005, 1, 0.01), **QUANTILES})
    expected = list(QUANTILES.values())
    assert backtest.compute_reliability(uniform).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("count", "step", "has_interval"), [(14, 24, 0), (15, 24, 1), (48, 1, 0)])
def test_interval_needs_origins_on_15_days(count, step, has_interval):
    errors = np.arange(1.0, count + 1)
    matched = make_matched({"a": errors[:, None], "b": 50.0}, TIMES[::step][:count])
    result = backtest.compare_models(matched, "a", "b")
    assert result["gain"] == pytest.approx(1 - errors.mean() / 50)
    assert np.isfinite(result["low"]) == has_interval


def test_compare_by_day_pools_leads_and_reports_each_pollutant():
    origins, leads = TIMES[::24], np.arange(1, 49)
    errors = np.where(leads == 7, 13.0, np.where(leads <= 24, 1.0, 2.0))
    ozone = make_matched({"forecaster": errors, "climatology": 2.0}, origins, leads)
    sulphur = make_matched({"forecaster": 10.0, "climatology": 100.0}, origins, leads, "SO2")
    matched = pd.concat([ozone, sulphur], ignore_index=True)
    days = backtest.compare_by_day(matched).set_index(["pollutant", "leads"])["gain"]
    assert days["O3"].to_dict() == pytest.approx({"1–24 h": 0.25, "25–48 h": 0})
    assert days["all"].tolist() == pytest.approx([(0.25 + 0.9) / 2, 0.9 / 2])
    assert backtest.compare_by_lead(ozone).set_index("horizon")["gain"][[6, 7]].tolist() == [
        pytest.approx(0.5),
        pytest.approx(-5.5),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--test-from", "2030-01-01"], "readings run from 2024-01-01"),
        (["--test-from", "2020-01-01"], "readings run from 2024-01-01"),
        (["--test-from", "2024-01-20 10:30"], "not at 10:30"),
        (["--horizon", "97"], "aq: --horizon"),
        (["--step", "0"], "aq: --step"),
        (["--events", "absent.csv"], "absent.csv"),
        (["--country", "XX"], "XX"),
    ],
)
def test_invalid_options_are_refused_before_writing(ramp, tmp_path, capsys, arguments, message):
    ramp.to_csv(tmp_path / "ramp.csv", index=False)
    out = tmp_path / "out"
    assert main(["backtest", str(tmp_path / "ramp.csv"), "--out", str(out), *arguments]) == 1
    assert message in capsys.readouterr().err and not out.exists()


def test_weather_forecast_without_issue_times_is_refused(ramp, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ramp.to_csv("ramp.csv", index=False)
    pd.DataFrame({"time": TIMES, "temperature (°C)": TIMES.hour}).to_csv("today.csv", index=False)
    assert main(["backtest", "ramp.csv", "--weather-forecast", "today.csv", "--out", "out"]) == 1
    assert "no `issued` column" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.full
def test_backtest_command_uses_weather_archive_and_events(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    readings = simulate(stations=1, days=90).drop(columns=["PM10", "SO2", "NO2", "CO", "O3"])
    future_row = readings.tail(1).assign(time=pd.Timestamp("2021-04-20 12:00"))
    pd.concat([readings, future_row]).to_csv("export.csv", index=False)
    origins = pd.date_range("2021-03-10 17:00", "2021-03-30 17:00")
    archive = simulate_weather_forecasts(readings, origins)
    archive.to_csv("archive.csv", index=False)
    (tmp_path / "events.csv").write_text("date,name\n2021-03-20,Bonfire\n")
    options = ["--weather-forecast", "archive.csv", "--events", "events.csv", "--country", "none"]
    options += ["--test-from", "2021-03-10 17:00", "--step", "24", "--out", "out"]
    assert main(["backtest", "export.csv", *options]) == 0

    summary = capsys.readouterr().out.splitlines()[0]
    page = (tmp_path / "out" / "backtest-report" / "index.html").read_text()
    assert summary.startswith("On simulated data, the forecaster clearly beats persistence")
    assert page.index(summary) < page.index("<h2>")
    assert "at 21 of these origins" in page and "future: 1" in page
    actual = pd.read_parquet("out/forecasts.parquet").query("model == 'forecaster'")
    assert list(actual["origin"].unique()) == list(origins)
    model = Forecaster.load("out/backtest-model")
    inputs = {"weather_forecasts": archive, "events": read_events("events.csv")}
    for omitted in None, *inputs:
        given = {name: table for name, table in inputs.items() if name != omitted}
        expected = model.predict(readings, origins, **given)
        assert np.allclose(actual["q90"], expected["q90"], rtol=0.001) == (omitted is None)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["network", "constant"])
def test_backtest_command_writes_forecasts_and_report(tmp_path, kind):
    readings = simulate(stations=2, days=20).replace({"station": {"Simulated 1": "<b>$x$</b>"}})
    if kind == "constant":
        readings = readings[["station", "time"]].assign(NO2=7.3)
    readings.to_csv(tmp_path / "export.csv", index=False)
    (tmp_path / "notes.txt").write_text("mine")
    options = ["--test-from", "2021-01-14 17:00", "--step", "24", "--horizon", "30"]
    assert main(["backtest", str(tmp_path / "export.csv"), "--out", str(tmp_path), *options]) == 0
    table = pd.read_parquet(tmp_path / "forecasts.parquet")
    assert table["origin"].min() == pd.Timestamp("2021-01-14 17:00")
    assert table[["horizon", "origin", "model"]].nunique().tolist() == [30, 6, 5]
    report = tmp_path / "backtest-report"
    pages = "".join(path.read_text() for path in report.glob("*.html"))
    assert "<b>$x$" not in pages and ("<strong>Constant</strong>" in pages) == (kind == "constant")
    assert set(read_csv(report / "tables" / "backtest_days.csv")["leads"]) == {"1–24 h", "25–30 h"}
    assert (tmp_path / "notes.txt").read_text() == "mine"
