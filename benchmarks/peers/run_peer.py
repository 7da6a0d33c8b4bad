"""Forecast with one general-purpose tool, and write its forecast table and its CPU seconds.

`compare.py` runs this script in the peers' own environment, which has no aqlib.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

HOUR = pd.Timedelta(hours=1)
QUANTILES = {"q10": 0.1, "q50": 0.5, "q90": 0.9}


class PeerInputs(NamedTuple):
    """The tables that `compare.write_peer_inputs` writes."""

    series: pd.DataFrame  # indexed by time; one column for each (pollutant, station)
    past_weather: pd.DataFrame  # indexed by time
    future_weather: pd.DataFrame  # indexed by (origin, time); no column without weather forecasts


def forecast_with_chronos(inputs: PeerInputs) -> Iterator[pd.DataFrame]:
    """Zero-shot, all series and the weather jointly. Fewer series get a longer context."""
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    series_count = inputs.series.shape[1]
    context_hours = 512 if series_count > 24 else 1024 if series_count > 6 else 2048
    for origin, future in inputs.future_weather.groupby("origin"):
        past = inputs.past_weather[:origin].tail(context_hours)
        task = {
            "target": inputs.series[:origin].tail(context_hours).to_numpy("float32").T.copy(),
            "past_covariates": {name: past[name].to_numpy("float32").copy() for name in past},
            "future_covariates": {name: future[name].to_numpy("float32").copy() for name in future},
        }
        (quantiles,), _ = pipeline.predict_quantiles(
            [task], prediction_length=len(future), quantile_levels=list(QUANTILES.values())
        )
        rows = inputs.series.columns.to_frame(index=False)
        rows = rows.merge(future.index.to_frame(index=False), how="cross")
        rows[list(QUANTILES)] = quantiles.numpy().reshape(-1, len(QUANTILES))
        yield rows.assign(mean=rows["q50"])


def forecast_with_mlforecast(inputs: PeerInputs) -> Iterator[pd.DataFrame]:
    """LightGBM, one model for each lead, trained on past weather and given the forecasts."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import LocalStandardScaler

    origins = inputs.future_weather.index.unique("origin")
    horizon = len(inputs.future_weather) // len(origins)
    series = inputs.series.set_axis(range(inputs.series.shape[1]), axis=1)
    # mlforecast needs series without gaps. A long outage takes the other series' median, since
    # a repeated value would teach the trees persistence.
    filled = series.ffill(limit=3).apply(lambda values: values.fillna(series.median(axis=1)))
    filled = filled.ffill().where(series.ffill().notna())
    rows = filled.melt(ignore_index=False, var_name="unique_id", value_name="y").dropna()
    rows = rows.join(inputs.past_weather[inputs.future_weather.columns].ffill().bfill())
    rows = rows.rename_axis("ds").reset_index().sort_values(["unique_id", "ds"])
    model = MLForecast(
        # Absolute error is what is scored, so it is what the trees minimise.
        models={"mean": LGBMRegressor(objective="l1", n_jobs=1, verbose=-1, random_state=0)},
        freq="h",
        lags=[1, 2, 3, 6, 12, 24, 48],
        lag_transforms={1: [RollingMean(6), RollingMean(24), RollingMean(168)]},
        date_features=["hour", "dayofweek", "month"],
        target_transforms=[LocalStandardScaler()],
    )
    model.fit(rows[rows["ds"] <= origins[0]], static_features=[], max_horizon=horizon)
    names = inputs.series.columns.to_frame(index=False)
    for origin, future in inputs.future_weather.groupby("origin"):
        history = rows[rows["ds"] <= origin]
        weather = future.droplevel("origin").rename_axis("ds").reset_index()
        weather = history[["unique_id"]].drop_duplicates().merge(weather, how="cross")
        table = model.predict(horizon, new_df=history, X_df=weather).rename(columns={"ds": "time"})
        yield table.join(names, on="unique_id").drop(columns="unique_id").assign(origin=origin)


PEERS = {"chronos-2": forecast_with_chronos, "mlforecast": forecast_with_mlforecast}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("input_directory", type=Path)
    parser.add_argument("output_path", type=Path, help="the forecast table to write, as Parquet")
    args = parser.parse_args()

    inputs = PeerInputs(
        *(pd.read_parquet(args.input_directory / f"{name}.parquet") for name in PeerInputs._fields)
    )
    start_seconds = time.process_time()
    table = pd.concat(PEERS[args.peer](inputs), ignore_index=True).assign(model=args.peer)
    cpu_seconds = time.process_time() - start_seconds

    table["horizon"] = (table["time"] - table["origin"]) // HOUR
    value_columns = table.columns.intersection(["mean", *QUANTILES])
    table[value_columns] = table[value_columns].clip(lower=0)
    args.output_path.with_suffix(".json").write_text(json.dumps({"cpu_seconds": cpu_seconds}))
    table.to_parquet(args.output_path)


if __name__ == "__main__":
    main()
