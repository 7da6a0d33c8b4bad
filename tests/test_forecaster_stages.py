"""The forecaster's stages, on histories too short for a network, so without TensorFlow."""

import numpy as np
import pandas as pd
import pytest

from aqlib.constants import DAY, HOUR
from aqlib.data import screen_readings
from aqlib.models.forecaster import Forecaster, member
from aqlib.models.forecaster.calibration import NORMAL_SCORES, Calibration, interpolate_quantiles
from aqlib.models.forecaster.linear import LinearModel
from aqlib.models.forecaster.panel import TrailingMeans

START = pd.Timestamp("2021-01-01")
TIMES = pd.date_range(START, periods=20 * 24, freq="h")
FAULTS = {
    "zeros": lambda values, generator: 0 * values,
    "near zero": lambda values, generator: np.where(np.arange(len(values)) == 300, 3.0, 0),
    "spikes": lambda values, generator: np.where(generator.random(len(values)) < 0.1, 985, values),
    "huge": lambda values, generator: 10 ** generator.uniform(3, 12, len(values)),
    "tiny": lambda values, generator: 1e-4 * generator.random(len(values)),
    "constant": lambda values, generator: 0 * values + 60,
    "noise": lambda values, generator: generator.uniform(0, 100, len(values)),
    "step": lambda values, generator: values * 8,
}


@pytest.fixture(scope="module", autouse=True)
def reduce_training_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(member, "LINEAR_ROW_COUNT", 3000)
        yield


def make_network(station_count=3, seed=0):
    generator = np.random.default_rng(seed)
    regional = np.exp(1.5 * pd.Series(generator.normal(size=len(TIMES))).ewm(span=24).mean())
    values = 20 * regional.to_numpy() * generator.lognormal(0, 0.08, (station_count, len(TIMES)))
    stations = np.repeat(list("ABCD")[:station_count], len(TIMES))
    times = np.tile(TIMES, station_count)
    return pd.DataFrame({"station": stations, "time": times, "PM2.5": values.ravel().round(1)})


@pytest.fixture(scope="module")
def control_model():
    return Forecaster.fit(make_network(), members=1)


@pytest.mark.parametrize("quality_control", [True, False])
@pytest.mark.parametrize("stage", ["fit", "predict"])
@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_series_hardly_moves_the_others(control_model, fault, stage, quality_control):
    network = make_network()
    faulty, is_faulty = network.copy(), network["station"] == "A"
    if stage == "predict":
        is_faulty &= network["time"] > TIMES[-60]
    values = network.loc[is_faulty, "PM2.5"].to_numpy()
    faulty.loc[is_faulty, "PM2.5"] = FAULTS[fault](values, np.random.default_rng(1))
    options = {"quality_control": quality_control}
    model = Forecaster.fit(faulty, members=1, **options) if stage == "fit" else control_model
    expected, actual = (
        fitted.predict(readings, TIMES[-48::12], **options).query("station != 'A'")
        for fitted, readings in [(control_model, network), (model, faulty)]
    )
    for name in ("mean", "q10", "q90"):
        change = (actual[name] / expected[name] - 1).abs()
        assert change.mean() < 0.08 and change.max() < 0.3


def test_fault_code_in_the_last_hour_is_held_back(control_model):
    network = make_network()
    is_last = (network["station"] == "A") & (network["time"] == TIMES[-1])
    faulty = network.assign(**{"PM2.5": network["PM2.5"].mask(is_last, 985)})
    expected = control_model.predict(network, TIMES[-1:], 6)["mean"]
    np.testing.assert_allclose(control_model.predict(faulty, TIMES[-1:], 6)["mean"], expected, 0.2)
    assert control_model.predict(faulty, TIMES[-1:], 6, quality_control=False)["mean"].max() > 200


def test_each_origin_sees_the_readings_as_screened_at_that_hour(control_model):
    network = make_network()
    hour = np.tile(np.arange(len(TIMES)), 3)
    network.loc[(network["station"] == "A") & (hour >= 400), "PM2.5"] += 400  # confirmed at 401
    network.loc[(network["station"] == "B") & (hour >= 390), "PM2.5"] = 25.5  # stuck a day later
    screening = screen_readings(network)
    assert set(screening.held_back["reason"]) == {"jump", "stuck"}
    origins = TIMES[[420, 399, 400, 401, 412, 413, 414]]
    actual = control_model.predict(network, origins, 3)
    expected = pd.concat(
        control_model.predict(screening.get_readings(origin), [origin], 3, quality_control=False)
        for origin in origins
    )
    np.testing.assert_allclose(actual["mean"], expected["mean"], rtol=1e-4)


def test_events_are_learned_ignored_or_widened():
    network = make_network()
    fireworks, quiet = (
        pd.DatetimeIndex([START + day * DAY for day in days]) for days in [(4, 10, 17), (7, 13, 18)]
    )
    events = pd.DataFrame(
        {
            "date": [*fireworks, *quiet, START + 21 * DAY],
            "name": ["Fireworks"] * 3 + ["Quiet"] * 3 + ["New"],
        }
    )
    is_night = network["time"].dt.normalize().isin(fireworks) & (network["time"].dt.hour >= 20)
    network.loc[is_night, "PM2.5"] += 100
    origin = fireworks[2] - 7 * HOUR
    model = Forecaster.fit(network, origin, members=1, events=events)
    described = model.describe_events(events, origin, 120)
    assert described["treatment"].tolist() == ["learned", "no effect", "widened"]
    assert described["occurrence_count"].tolist() == [2, 2, 0]

    origins = [origin, TIMES[-1]]
    ordinary, adjusted = (
        model.predict(network, origins, events=table).query("station == 'A'").groupby("time").last()
        for table in (None, events)
    )
    night, new_day = fireworks[2] + 22 * HOUR, START + 21.5 * DAY
    assert ordinary.loc[night, "q50"] < 40 < 70 < adjusted.loc[night, "q50"] < 150
    assert adjusted.loc[new_day, "q50"] == ordinary.loc[new_day, "q50"]
    assert adjusted.loc[new_day, "q90"] > 1.15 * ordinary.loc[new_day, "q90"]
    pd.testing.assert_frame_equal(adjusted[START + 23 * DAY :], ordinary[START + 23 * DAY :])


def test_unknown_event_widens_only_the_tails(control_model):
    network, origins = make_network(), TIMES[-1:]
    events = pd.DataFrame({"date": [START + 21 * DAY], "name": "New"})
    ordinary, widened = (
        control_model.predict(network, origins, 48, events=table).query("horizon > 24")
        for table in (None, events)
    )
    central = ["q25", "q50", "q75"]
    np.testing.assert_allclose(widened[central], ordinary[central], rtol=1e-5)
    assert (widened["q95"] > 1.3 * ordinary["q95"]).all()

    ordinary, widened = (
        control_model.paths(network, origins, 48, events=table).values[..., 24:].mean(axis=-1)
        for table in (None, events)
    )
    np.testing.assert_allclose(np.median(widened, axis=-1), np.median(ordinary, axis=-1), 0.1)
    # A daily limit with a 10 % chance stays below the bulletin's warning probability.
    limit = np.quantile(ordinary, 0.9, axis=-1, keepdims=True)
    assert (widened > limit).mean(axis=-1).max() < 0.35


def test_forecast_follows_a_level_far_below_the_training_mean(monkeypatch):
    monkeypatch.setattr(member, "MIN_NETWORK_HOURS", np.inf)
    generator = np.random.default_rng(0)
    hours = np.arange(130 * 24)
    # In training the level oscillates, so it always seems to revert to its long-term mean.
    level = np.where(hours < 80 * 24, 60 + 40 * np.sin(2 * np.pi * hours / (50 * 24)), 4)
    values = level * generator.lognormal(0, 0.2, len(hours))
    series = pd.DataFrame(
        {"station": "A", "time": START + hours * np.timedelta64(HOUR), "O3": values}
    )
    model = Forecaster.fit(series, START + 79 * DAY, members=1)
    assert not model.get_linear_weights("O3")["long-term mean"].any()
    assert model.predict(series, [series["time"].max()])["q50"].between(2.5, 6).all()


def test_linear_model_recovers_known_weights_despite_outliers():
    generator, expected = np.random.default_rng(0), np.array([0.2, -0.5, 0.1, 0.9, 0, 0.3])
    regressors = generator.normal(size=(4000, 8, 1, 6))
    changes = regressors @ expected + 0.05 * generator.standard_t(2, (4000, 8, 1))
    leads = generator.integers(member.LEAD_EDGES[:-1], member.LEAD_EDGES[1:], (4000, 8))
    fitted = LinearModel.fit(regressors, leads[..., None] - 1, changes, np.array([50_000]))
    np.testing.assert_allclose(fitted.weights[:, 0], np.tile(expected, (96, 1)), atol=0.03)


def test_calibration_widens_narrow_intervals_and_drops_a_noisy_candidate():
    generator = np.random.default_rng(0)
    observed = generator.normal(size=(1500, 96, 1))
    narrow = np.broadcast_to(NORMAL_SCORES / 2, (*observed.shape, 7))
    noisy = narrow + 3 * generator.normal(size=(*observed.shape, 1))
    calibration = Calibration.fit(narrow, noisy, observed, 1000, generator)
    low, high = calibration.apply(narrow, noisy)[:, 0, 0, [1, -2]].T
    assert calibration.blend_weight.max() < 0.05
    is_covered = (low < observed[:, 0, 0]) & (observed[:, 0, 0] < high)
    assert is_covered.mean() == pytest.approx(0.8, 0.04)


def test_interpolated_quantiles_of_a_normal_are_normal():
    levels = np.array([0.025, 0.5, 0.8413, 0.99])
    actual = interpolate_quantiles(10 + 2 * NORMAL_SCORES[None], levels)
    np.testing.assert_allclose(actual[0], [6.08, 10, 12, 14.653], atol=0.01)


def test_trailing_means_are_exact_after_the_counts_overflow():
    hours = np.arange(70_000)
    means = TrailingMeans(hours.astype(np.float32)[:, None, None])
    assert (means(hours[2:], 0 * hours[2:], 3)[:, 0] == hours[1:-1]).all()
