"""Readings, a scripted forecaster and the bulletin's stages, for the bulletin's tests."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

import aqlib
from aqlib.bulletin.record_storage import make_empty_record
from aqlib.metadata import Metadata

END = pd.Timestamp("2020-03-10 17:00")
LOCAL = Metadata(utc_only=False)
ALL_DAYS_ISSUED = pd.DataFrame(
    {"day_ahead": [1, 2, 3, 4], "verdict": "skilful", "is_issued": True}
).assign(day_count=90, skill=0.5, low=0.4, high=0.6)


def make_readings(levels, stations=("a",), end=END, day_count=10):
    """Make readings at the given levels, with a negligible variation so that none is stuck."""
    times = pd.date_range(end=end, periods=24 * day_count, freq="h")
    frames = [pd.DataFrame({"station": name, "time": times, **levels}) for name in stations]
    frame = pd.concat(frames, ignore_index=True)
    return frame.assign(**{name: frame[name] + 1e-11 * (frame.index % 2) for name in levels})


def make_inputs(hourly, standard="china-2012", metadata=LOCAL, **options):
    return aqlib.bulletin.prepare_inputs(hourly, metadata, standard=standard, **options)


def make_model(paths_by_pollutant, stations=("a",), fitted_until=END):
    """Make a model whose paths are given: for each pollutant, a level or a daily cycle a path."""
    pollutants = list(paths_by_pollutant)
    cycles = np.array(
        [[np.broadcast_to(path, 24) for path in paths] for paths in paths_by_pollutant.values()]
    )

    def sample_paths(hourly, origins, horizon, **options):
        values = [
            [cycles[..., (origin.hour + 1 + np.arange(horizon)) % 24]] * len(stations)
            for origin in origins
        ]
        return SimpleNamespace(pollutants=pollutants, values=np.array(values, float))

    def predict_hours(hourly, origins, horizon, **options):
        keys = {"station": stations, "pollutant": pollutants, "horizon": range(1, horizon + 1)}
        table = pd.MultiIndex.from_product(keys.values(), names=list(keys)).to_frame(index=False)
        values = sample_paths(hourly, origins, horizon).values[0]
        return table.assign(
            origin=origins[0],
            time=origins[0] + pd.to_timedelta(table["horizon"], "h"),
            **{f"q{q}": np.percentile(values, q, axis=2).ravel() for q in (10, 25, 50, 75, 90)},
        )

    return SimpleNamespace(
        stations=list(stations),
        pollutants=pollutants,
        paths=sample_paths,
        predict=predict_hours,
        fitted_from=fitted_until - pd.Timedelta(days=100),
        fitted_until=fitted_until,
        sites=SimpleNamespace(reported=np.ones((len(stations), len(pollutants)), bool)),
    )


def make_bulletin(model, inputs, skill=ALL_DAYS_ISSUED, record=None, title="Town"):
    """Run the stages. With `skill=None`, it is assessed from `record`."""
    record = make_empty_record() if record is None else record
    skill = aqlib.bulletin.assess_skill(record, inputs, model) if skill is None else skill
    forecast = aqlib.bulletin.forecast_hours(model, inputs)
    daily = aqlib.bulletin.forecast_days(model, inputs, skill)
    return aqlib.bulletin.assemble_bulletin(title, model, inputs, forecast, daily, record, skill)
