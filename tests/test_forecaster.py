import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib import backtest
from aqlib.constants import DAY, FORECAST_COLUMNS, HOUR, QUANTILES
from aqlib.errors import InputError
from aqlib.models.forecaster import Forecaster, member, weather_model
from aqlib.weather import simulate_weather_forecasts

START = pd.Timestamp("2021-01-01")
CUTOFF, EARLY_CUTOFF = START + 90 * DAY, START + 14 * DAY
ORIGINS = pd.date_range(CUTOFF, periods=60, freq="14h")
FIRST_STATION = "Simulated 1"


@pytest.fixture(scope="module", autouse=True)
def reduce_training_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(member, "LINEAR_ROW_COUNT", 4000)
        patch.setattr(member, "NETWORK_ROW_COUNT", 8000)
        patch.setattr(weather_model, "ROW_COUNT", 6000)
        patch.setattr(weather_model, "TREE_ROW_COUNT", 4000)
        yield


@pytest.fixture(scope="module")
def hourly():
    network = aqlib.simulate(stations=3, days=130)
    return aqlib.hourly(network.drop(columns=["PM10", "SO2", "CO", "NO2"]))


@pytest.fixture(scope="module")
def archive(hourly):
    """Simulated issues every 6 hours, of which the fit sees the last 30 days."""
    issues = pd.date_range(CUTOFF - 30 * DAY, hourly["time"].max(), freq="6h")
    return simulate_weather_forecasts(hourly, issues, horizon=108)


@pytest.fixture(scope="module")
def model(hourly, archive):
    fitted = Forecaster.fit(hourly, CUTOFF, members=1, weather_forecasts=archive)
    assert fitted.members[0].weights and fitted.trees.model_texts
    assert fitted.weather_model.trees.model_texts
    return fitted


@pytest.fixture(scope="module")
def past_only_forecasts(model, hourly):
    return model.predict(hourly, ORIGINS, 48)


@pytest.fixture(scope="module")
def weather_informed_forecasts(model, hourly, archive):
    return model.predict(hourly, ORIGINS, 48, weather_forecasts=archive)


def make_series(values):
    time = pd.date_range(START, periods=len(values), freq="h")
    return pd.DataFrame({"station": "A", "time": time, "PM2.5": values})


def assert_valid_table(table):
    assert list(table) == [*FORECAST_COLUMNS, *QUANTILES]
    assert (table["time"] == table["origin"] + table["horizon"] * HOUR).all()
    values = table[["mean", *QUANTILES]].to_numpy()
    assert len(values) and np.isfinite(values).all() and (values >= 0).all()
    assert (np.diff(values[:, 1:]) >= 0).all()


def compute_interval_width(table):
    return (table["q90"] - table["q10"]).mean()


def score_forecasts(forecasts, hourly, by=()):
    matched = backtest.join_baselines(forecasts, hourly)
    return aqlib.evaluate(matched[matched["model"] == "forecaster"], list(by))


def compute_skill(forecasts, hourly):
    return score_forecasts(forecasts, hourly)["skill"].item()


def test_forecast_beats_persistence_with_calibrated_intervals(past_only_forecasts, hourly):
    assert_valid_table(past_only_forecasts)
    assert len(past_only_forecasts) == len(ORIGINS) * 3 * 2 * 48
    assert (score_forecasts(past_only_forecasts, hourly, ["horizon"])["skill"] > 0).all()
    assert 0.7 < score_forecasts(past_only_forecasts, hourly)["coverage"].item() < 0.9


def test_weather_forecast_raises_skill(past_only_forecasts, weather_informed_forecasts, hourly):
    assert_valid_table(weather_informed_forecasts)
    scores = score_forecasts(weather_informed_forecasts, hourly)
    assert scores["skill"].item() > compute_skill(past_only_forecasts, hourly) + 0.15
    assert 0.7 < scores["coverage"].item() < 0.9


def test_backtest_uses_no_later_reading_or_issue(model, hourly, archive):
    origins = pd.date_range(CUTOFF, periods=4, freq="49h")

    def scramble_rows(table, column, time):
        scrambled, is_later = table.copy(), table[column] > time
        names = scrambled.columns[2:]
        scrambled.loc[is_later, names] = scrambled.loc[is_later, names].to_numpy()[::-1] * 3 + 7
        return scrambled

    def replay_origins(fitted, readings, issues):
        return backtest.replay_forecasts(fitted, readings, origins, 96, weather_forecasts=issues)

    expected = replay_origins(model, hourly, archive)
    refitted = Forecaster.fit(
        scramble_rows(hourly, "time", CUTOFF),
        CUTOFF,
        members=1,
        weather_forecasts=scramble_rows(archive, "issued", CUTOFF),
    )
    for origin in origins[:3]:
        is_past = expected["origin"] <= origin
        for readings, issues in [
            (scramble_rows(hourly, "time", origin), archive),
            (hourly, scramble_rows(archive, "issued", origin)),
        ]:
            actual = replay_origins(refitted, readings, issues)
            pd.testing.assert_frame_equal(actual[is_past], expected[is_past], check_exact=True)
            # Positive control: the origins that may see the scrambled rows do change.
            assert not np.allclose(actual[~is_past]["mean"], expected[~is_past]["mean"])


def test_origin_uses_only_the_latest_issue(model, hourly, archive):
    origin = CUTOFF + 5 * HOUR
    expected = model.predict(hourly, [origin], weather_forecasts=archive)
    for issued, is_latest in [(CUTOFF, True), (CUTOFF - 6 * HOUR, False)]:
        issue = archive[archive["issued"] == issued]
        assert (
            model.predict(hourly, [origin], weather_forecasts=issue).equals(expected) == is_latest
        )


def test_leads_without_weather_get_the_past_only_forecast(model, hourly, archive):
    expected = model.predict(hourly, [CUTOFF])
    issue = archive[archive["issued"] == CUTOFF]
    short = issue[issue["time"] <= CUTOFF + 30 * HOUR]
    actual, is_covered = (
        model.predict(hourly, [CUTOFF], weather_forecasts=short),
        expected["horizon"] <= 30,
    )
    np.testing.assert_allclose(
        actual[~is_covered]["mean"], expected[~is_covered]["mean"], rtol=1e-4
    )
    assert not np.allclose(actual[is_covered]["mean"], expected[is_covered]["mean"], rtol=0.01)
    unusable = [issue[:0], issue.assign(issued=CUTOFF - 8 * DAY), issue[["issued", "time"]]]
    for table in unusable:
        assert model.predict(hourly, [CUTOFF], weather_forecasts=table).equals(expected)
    for table, lead_count in [(issue, 96), (short, 30), (None, 0), *((t, 0) for t in unusable)]:
        coverage = model.describe_weather_coverage(table, [CUTOFF])
        assert coverage["lead_count"].tolist() == [lead_count] * 3
    row = model.describe_weather_coverage(issue.iloc[:, :3], [CUTOFF + HOUR]).iloc[0]
    assert (row["issued"], row["variables"]) == (CUTOFF, ("temperature",))


@pytest.mark.parametrize("fault", ["stale", "temperature only", "three-hourly"])
def test_degraded_weather_forecast_does_no_harm(model, hourly, archive, past_only_forecasts, fault):
    degraded = {
        "stale": archive[archive["issued"].isin(archive["issued"].unique()[::10])],
        "temperature only": archive[["issued", "time", "temperature"]],
        "three-hourly": archive[archive["time"].dt.hour % 3 == 0],
    }[fault]
    scores = score_forecasts(model.predict(hourly, ORIGINS, 48, weather_forecasts=degraded), hourly)
    assert scores["skill"].item() > compute_skill(past_only_forecasts, hourly) - 0.02
    assert 0.7 < scores["coverage"].item() < 0.9


def test_site_and_height_bias_is_corrected(model, hourly, archive, weather_informed_forecasts):
    biased = archive.assign(
        pressure=archive["pressure"] + 80,
        temperature=archive["temperature"] + 2,
        wind_speed=archive["wind_speed"] * 1.4,
    )
    skill = compute_skill(model.predict(hourly, ORIGINS, 48, weather_forecasts=biased), hourly)
    assert skill > compute_skill(weather_informed_forecasts, hourly) - 0.05


def test_station_gets_its_own_weather_forecast(model, hourly, archive):
    issue = archive[archive["issued"] == CUTOFF]
    reversed_wind = issue.assign(wind_direction=(issue["wind_direction"] + 180) % 360)
    tables = dict(zip(model.stations, [reversed_wind, issue, issue], strict=True))
    by_station = pd.concat(table.assign(station=name) for name, table in tables.items())
    actual = model.predict(hourly, [CUTOFF], weather_forecasts=by_station)
    expected = model.predict(hourly, [CUTOFF], weather_forecasts=issue)
    is_same = (actual["mean"] - expected["mean"]).abs().groupby(actual["station"]).max() < 0.01
    assert is_same.tolist() == [False, True, True]


@pytest.mark.full
@pytest.mark.parametrize("source", ["observed weather", "archive"])
def test_either_source_of_weather_is_enough_to_learn_from(hourly, source, tmp_path):
    archive = simulate_weather_forecasts(hourly, hourly["time"].unique()[::6], horizon=108)
    readings = hourly if source == "observed weather" else hourly.iloc[:, :4]
    options = {"weather_forecasts": archive} if source == "archive" else {}
    Forecaster.fit(readings, CUTOFF, members=2, **options).save(tmp_path)
    loaded = Forecaster.load(tmp_path)
    assert loaded.weather_model.is_archive_calibrated == (source == "archive")
    informed = loaded.predict(readings, ORIGINS, 48, weather_forecasts=archive)
    past_only = loaded.predict(readings, ORIGINS, 48)
    assert compute_skill(informed, hourly) > compute_skill(past_only, hourly) + 0.08


def test_absent_weather_columns_count_as_missing(model, hourly):
    without_pressure = model.predict(hourly.drop(columns="pressure"), [CUTOFF])
    assert without_pressure.equals(model.predict(hourly.assign(pressure=np.nan), [CUTOFF]))


def test_backtest_refuses_a_model_fitted_past_its_first_origin(model, hourly):
    with pytest.raises(InputError, match="first origin"):
        backtest.replay_forecasts(model, hourly, pd.DatetimeIndex([CUTOFF - HOUR]), 24)


def test_forecast_needs_only_the_last_32_days(model, hourly):
    origin = CUTOFF + 20 * DAY
    expected = model.predict(hourly, [CUTOFF, origin]).query("origin == @origin")
    actual = model.predict(hourly[hourly["time"].between(origin - 32 * DAY, origin)], [origin])
    np.testing.assert_allclose(actual["mean"], expected["mean"], rtol=1e-4)


def test_offline_station_is_forecast_with_wider_intervals(model, hourly):
    origins = [CUTOFF + day * DAY for day in (3, 10, 37)]
    truncated = hourly[(hourly["station"] != FIRST_STATION) | (hourly["time"] < CUTOFF)]
    online, offline = (
        model.predict(readings, origins, 2).query("station == @FIRST_STATION")
        for readings in (hourly, truncated)
    )
    assert_valid_table(offline)
    assert len(offline) == len(online)
    assert compute_interval_width(offline) > 1.5 * compute_interval_width(online)


@pytest.mark.parametrize("fault", ["zeros", "spikes", "huge", "constant", "noise"])
def test_faulty_series_hardly_moves_the_other_series_in_a_network(model, hourly, fault):
    origins = ORIGINS[10:30]
    generator = np.random.default_rng(0)
    is_faulty = (hourly["station"] == FIRST_STATION) & (hourly["time"] > CUTOFF)
    values = hourly["PM2.5"].to_numpy()
    replacement = {
        "zeros": 0,
        "spikes": np.where(generator.random(len(values)) < 0.2, 985, values),
        "huge": values * 1e4,
        "constant": 40,
        "noise": generator.uniform(0, 300, len(values)),
    }[fault]
    faulty = hourly.assign(**{"PM2.5": np.where(is_faulty, replacement, values)})
    expected, actual = (
        model.predict(readings, origins, 24).query("station != @FIRST_STATION or pollutant == 'O3'")
        for readings in (hourly, faulty)
    )
    change = (actual["mean"] / expected["mean"] - 1).abs()
    assert change.groupby([actual["station"], actual["pollutant"]]).mean().max() < 0.1


@pytest.mark.parametrize("has_weather", [False, True])
def test_paths_have_the_table_quantiles_and_are_correlated(model, hourly, archive, has_weather):
    options = {"weather_forecasts": archive if has_weather else None}
    paths = model.paths(hourly, [CUTOFF], **options)
    table = model.predict(hourly, [CUTOFF], **options)
    table = table.query("station == @FIRST_STATION and pollutant == 'PM2.5'")
    values = paths.values[0, paths.stations.index(FIRST_STATION), paths.pollutants.index("PM2.5")]
    assert values.shape == (200, 96)
    for name in "q10", "q75":
        quantiles = np.quantile(values, QUANTILES[name], 0, method="hazen")
        np.testing.assert_allclose(quantiles, table[name], rtol=0.03)
    np.testing.assert_allclose(values.mean(axis=0), table["mean"], rtol=0.03)
    correlation = np.corrcoef(values.T)
    assert correlation[20, 21] > 0.7 > correlation[0, 90]


def test_saved_model_forecasts_the_same_without_tensorflow(model, hourly, archive, tmp_path):
    model.save(tmp_path)
    hourly.to_parquet(tmp_path / "hourly.parquet")
    archive.to_parquet(tmp_path / "archive.parquet")
    script = (
        "import sys; from pandas import read_parquet as read;"
        "from aqlib.models.forecaster.model import Forecaster;"
        f"table = Forecaster.load('.').predict(read('hourly.parquet'), ['{CUTOFF}'],"
        "weather_forecasts=read('archive.parquet'));"
        "table.to_parquet('actual.parquet'); sys.exit('tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    actual, loaded = pd.read_parquet(tmp_path / "actual.parquet"), Forecaster.load(tmp_path)
    expected = model.predict(hourly, [CUTOFF], weather_forecasts=archive)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert (loaded.fitted_until, loaded.weather_levels) == (CUTOFF, model.weather_levels)
    assert np.array_equal(
        loaded.paths(hourly, [CUTOFF]).values, model.paths(hourly, [CUTOFF]).values
    )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        *[
            (fault, "damaged")
            for fault in ("truncated", "flipped", "text", "incomplete", "pickled")
        ],
        ("newer", "format 3"),
        ("absent", "no saved model"),
    ],
)
def test_faulty_model_file_is_refused(model, tmp_path, fault, message):
    model.save(tmp_path)
    path = tmp_path / "forecaster.npz"
    content, arrays = path.read_bytes(), dict(np.load(path))
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    path.unlink()
    if written := {"truncated": content[:middle], "flipped": flipped, "text": b"<html>"}.get(fault):
        path.write_bytes(written)
    elif fault == "incomplete":
        del arrays["sites/mean_roots"]
        np.savez(path, **arrays)
    elif fault == "pickled":
        np.savez(path, **arrays | {"sites/mean_roots": np.array([{}], object)})
    elif fault == "newer":
        np.savez(path, about=json.dumps({"version": 3}))
    with pytest.raises(InputError, match=message):
        Forecaster.load(tmp_path)


def test_invalid_arguments_are_refused(model, hourly, archive):
    aware = archive.assign(time=archive["time"].dt.tz_localize("UTC"))
    for arguments, message in [
        ({"hourly": hourly.replace({"station": {FIRST_STATION: "Other"}})}, "not fitted on Other"),
        ({"hourly": hourly.drop(columns="O3")}, "fitted with O3"),
        ({"horizon": 97}, "1 to 96"),
        ({"origins": []}, "at least one"),
        ({"origins": [CUTOFF + HOUR / 2]}, "hourly grid; got 2021-04-01 00:30"),
        ({"origins": [START - DAY]}, "first hour"),
        ({"without": "wind"}, "without must be"),
        ({"weather_forecasts": archive.drop(columns="issued")}, "lacks the columns .'issued'"),
        ({"weather_forecasts": aware}, "no time zone"),
        ({"events": pd.DataFrame({"date": ["soon"], "name": "Fair"})}, "must hold dates"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(**{"hourly": hourly, "origins": [CUTOFF]} | arguments)
    with pytest.raises(InputError, match="Too little history"):
        Forecaster.fit(hourly, START + DAY)


@pytest.mark.parametrize(
    ("name", "factor", "offset"),
    [("temperature", 1.8, 32), ("dew_point", 1, 273), ("pressure", 0.1, 0), ("wind_speed", 3.6, 0)],
)
def test_weather_on_another_scale_is_refused(model, hourly, archive, name, factor, offset):
    converted = hourly.assign(**{name: hourly[name] * factor + offset})
    with pytest.raises(InputError, match=f"{name} in the readings has a median"):
        model.predict(converted, [CUTOFF - 60 * DAY])
    if name != "wind_speed":
        converted = archive.assign(**{name: archive[name] * factor + offset})
        with pytest.raises(InputError, match=f"{name} in weather_forecasts has a median"):
            model.predict(hourly, [CUTOFF], weather_forecasts=converted)


def test_model_fitted_in_winter_accepts_summer(model, hourly):
    january = {"temperature": [-15.0] + [None] * 11}
    summer = hourly.assign(time=hourly["time"] + 100 * DAY, temperature=28.0)
    assert_valid_table(replace(model, weather_levels=january).predict(summer, ["2021-07-15"], 1))


@pytest.mark.parametrize("day_count", [3, 14])
def test_short_single_series_beats_persistence(hourly, day_count):
    series = hourly.loc[hourly["station"] == FIRST_STATION, ["station", "time", "O3"]]
    fitted = Forecaster.fit(series, START + day_count * DAY)
    assert not fitted.members[0].weights and not fitted.forecast_variables
    forecasts = fitted.predict(
        series, pd.date_range(fitted.fitted_until, periods=90, freq="7h"), 24
    )
    assert (score_forecasts(forecasts, series, ["horizon"])["skill"] > 0).all()


def test_seed_determines_the_result(hourly):
    first, repeated, other = (
        Forecaster.fit(hourly, EARLY_CUTOFF, seed, members=1).predict(hourly, [EARLY_CUTOFF])
        for seed in (1, 1, 2)
    )
    assert first.equals(repeated) and not first.equals(other)


@pytest.mark.parametrize("level", [0, 7.3, 5000])
def test_constant_series_is_flagged_and_forecast_as_its_constant(level):
    series = make_series(np.full(400, level, float))
    fitted = Forecaster.fit(series, EARLY_CUTOFF, members=1)
    forecasts = fitted.predict(series, [EARLY_CUTOFF], 24)
    assert fitted.constant_series == [("A", "PM2.5")]
    assert len(forecasts) == 24
    assert (forecasts[["mean", *QUANTILES]] == np.float32(level)).all(axis=None)


def test_gaps_negatives_and_a_missing_last_hour_are_handled():
    generator = np.random.default_rng(0)
    values = np.where(generator.random(400) < 0.4, np.nan, generator.normal(1, 1.5, 400))
    values[100:200] = values[-1] = np.nan
    series = make_series(values)
    forecasts = Forecaster.fit(series).predict(series, [series["time"].max()])
    assert_valid_table(forecasts)
    assert len(forecasts) == 96 and 0.3 < forecasts["q50"].mean() < 2


def test_station_is_forecast_from_its_first_reading(hourly):
    readings = hourly[(hourly["station"] != FIRST_STATION) | (hourly["time"] > EARLY_CUTOFF + DAY)]
    origins = [EARLY_CUTOFF, EARLY_CUTOFF + 3 * DAY]
    forecasts = Forecaster.fit(readings, EARLY_CUTOFF, members=1).predict(readings, origins)
    assert_valid_table(forecasts)
    assert set(forecasts.query("station == @FIRST_STATION")["origin"]) == {origins[1]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_faults_gives_a_valid_forecast(seed):
    generator = np.random.default_rng(seed)
    network = aqlib.simulate(stations=1 + seed % 4, days=int(generator.integers(9, 16)), seed=seed)
    faults = [
        lambda values: values,
        lambda values: values * np.nan,
        lambda values: values * 0 + generator.choice([-1, 0, 3]),
        lambda values: values.where(generator.random(len(values)) < 0.4),
        lambda values: values.mask(generator.random(len(values)) < 0.01, 1e5),
        lambda values: values.where(np.arange(len(values)) < 60),
        lambda values: values.where(np.arange(len(values)) > len(values) - 3),
    ]
    for column in network.columns[2:].drop("NO2"):
        stations = network.groupby("station")[column]
        network[column] = pd.concat(generator.choice(faults)(values) for _, values in stations)
    fitted, origins = Forecaster.fit(network, members=1), [network["time"].max()]
    assert_valid_table(fitted.predict(network, origins))
    assert not (fitted.paths(network, origins, 6).values < 0).any()
