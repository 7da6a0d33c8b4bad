import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from aqlib import models, params, windows
from aqlib.data.simulate import simulate
from aqlib.errors import InputError
from aqlib.features import make_cyclical_features, make_features
from aqlib.models.runs import defined_in, run
from aqlib.models.trainer import Trainer

STUDY = params.load_study({"simulated": True})
ORIGIN = pd.Timestamp("2021-02-25 12:00")


@pytest.fixture
def readings():
    frame = simulate(1, 60)
    frame.loc[frame["time"].between(ORIGIN - pd.Timedelta("2h"), ORIGIN), "PM2.5"] = np.nan
    return frame


@pytest.fixture(scope="module")
def trainer():
    return Trainer(defined_in("11_dnn", "build_dnn"))


def perturb_future(readings):
    changed = readings.copy()
    changed.loc[changed["time"] > ORIGIN, changed.columns[2:]] *= 30
    return changed


def forecast_until_origin(learner, readings, config, protocol):
    task = windows.make_task(readings, "PM2.5", config, protocol)
    table = run(learner, task, "model", "unencoded", epochs=3).forecast
    table = pd.concat([table, task.forecast_persistence()])
    assert (table["origin"] == ORIGIN).sum() == 2
    return table.loc[table["origin"] <= ORIGIN, "mean"].to_numpy()


@pytest.mark.parametrize("config", [STUDY.alsabagh, STUDY.utku])
def test_strict_forecasts_ignore_everything_after_their_origin(readings, config, trainer):
    before, after = (
        forecast_until_origin(trainer, frame, config, "strict")
        for frame in (readings, perturb_future(readings))
    )
    np.testing.assert_array_equal(before, after)


def test_leak_check_detects_the_paper_protocol(readings):
    before, after = (
        forecast_until_origin(LinearRegression(), frame, STUDY.alsabagh, "paper")
        for frame in (readings, perturb_future(readings))
    )
    assert not np.allclose(before, after)


def test_beijing_length_gives_the_printed_split():
    time = pd.date_range("2013-03-01", periods=35064, freq="h")
    values = np.where(np.arange(35064) % 50 == 7, np.nan, np.arange(35064.0))
    frame = pd.DataFrame({"station": "A", "time": time, "PM2.5": values})
    paper, strict = (
        windows.make_task(frame, "PM2.5", params.load_study().alsabagh, p)
        for p in ("paper", "strict")
    )
    assert [len(rows) for rows in paper.row_indices.values()] == [25000, 5000, 5054]
    assert paper.test_times[0] == strict.test_times[0] == pd.Timestamp("2016-08-02 10:00")
    assert len(strict.test_times) == np.isfinite(values[30010:]).sum()

    data = paper.make_windows(make_features(paper, "none"))
    np.testing.assert_allclose(
        data.unscale_target(data.test.x[0]), np.arange(30000, 30010), atol=0.01
    )
    assert data.unscale_target(data.test.y)[0] == pytest.approx(30010, abs=0.01)


def test_paper_protocol_skips_gaps_and_strict_does_not(readings):
    spans = {}
    for protocol in "paper", "strict":
        table = windows.make_task(readings, "PM2.5", STUDY.utku, protocol).forecast_persistence()
        spans[protocol] = (table["time"] - table["origin"]).max()
    assert spans["strict"] == pd.Timedelta("1h") < spans["paper"]


def test_an_instrument_that_starts_late_gets_all_three_parts(readings):
    readings.loc[:1099, "NO2"] = np.nan
    sizes = [
        len(rows)
        for rows in windows.make_task(readings, "NO2", STUDY.alsabagh).row_indices.values()
    ]
    np.testing.assert_allclose(np.divide(sizes, sum(sizes)), [0.7, 0.15, 0.15], atol=0.01)


def test_too_little_history_names_the_station():
    with pytest.raises(InputError, match="Simulated 1 has too little history"):
        windows.make_tasks(simulate(1, 5), STUDY.alsabagh, ("strict",))


def test_encodings_have_the_printed_shapes(readings):
    task = windows.make_task(readings, "PM2.5", STUDY.alsabagh)
    shapes = [
        task.make_windows(make_features(task, arm)).train.x.shape[1:]
        for arm in ("unencoded", "encoded")
    ]
    assert shapes == [(10, 10), (10, 7)]


def test_december_is_next_to_january_unless_the_period_is_24():
    times = pd.to_datetime(["2020-12-01", "2021-01-01"])
    distances = [
        np.hypot(*make_cyclical_features(times, month=p).filter(like="month").diff().iloc[1])
        for p in (12, 24)
    ]
    assert distances == pytest.approx([2 * np.sin(np.pi / 12), 2 * np.sin(11 * np.pi / 24)])


def test_other_weather_variables_are_not_inputs(readings):
    extended = readings.assign(cloud_cover=1.0, radiation=2.0, boundary_layer_height=3.0)
    expected, actual = (
        windows.make_task(frame, "PM2.5", STUDY.alsabagh).inputs for frame in (readings, extended)
    )
    pd.testing.assert_frame_equal(actual, expected)
    assert "cloud_cover" not in actual


def test_make_task_rejects_several_stations():
    with pytest.raises(InputError, match="one station; got 2"):
        windows.make_task(simulate(2, 20), "PM2.5", STUDY.alsabagh)


def test_run_keeps_the_compiled_learning_rate_unless_given(readings):
    def build_linear(shape):
        keras = models.keras
        model = keras.Sequential(
            [keras.Input(shape), keras.layers.Flatten(), keras.layers.Dense(1)]
        )
        model.compile(keras.optimizers.SGD(0.0002), "mse")
        return model

    task, trainer = windows.make_task(readings, "PM2.5", STUDY.alsabagh), Trainer(build_linear)
    configured, default, compiled = (
        run(trainer, task, "linear", epochs=1, **settings).validation_mse
        for settings in ({"learning_rate": 0.005}, {}, {"learning_rate": 0.0002})
    )
    assert default == compiled != configured


def test_defined_in_suggests_the_nearest_name():
    with pytest.raises(InputError, match="build_dnn"):
        defined_in("11_dnn", "dnn")
