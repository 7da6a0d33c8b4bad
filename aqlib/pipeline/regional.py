"""Fit and replay a large network, one job for each region, for `aq backtest` and `aq forecast`."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow.parquet as pq

from aqlib import bulletin
from aqlib.backtest.regional_model import combine_models, list_region_models, load_model
from aqlib.backtest.regions import assign_regions, select_stations
from aqlib.backtest.scores import check_scored_count, match_baselines, open_parquet_writer
from aqlib.backtest.totals import add_totals, compute_totals
from aqlib.bulletin.record_storage import load_track_record, make_empty_record, save_track_record
from aqlib.bulletin.replay import merge_track_records
from aqlib.data.quality_control import screen_readings
from aqlib.data.sources import load_dataset
from aqlib.errors import InputError
from aqlib.metadata import Metadata
from aqlib.models.forecaster import Forecaster
from aqlib.models.forecaster.validation import check_readings
from aqlib.params import Study, load_study
from aqlib.pipeline.runner import map_tasks, report_progress
from aqlib.text_formatting import format_count, format_truncated_list
from aqlib.weather import ForecastInputs, load_forecast_inputs

# Forecasts that are made and scored at once.
MAX_CHUNK_SIZE = 2_000_000
WARNING_HOUR = 17  # as in 33_warnings


class RegionBacktest(NamedTuple):
    model: Forecaster
    totals: dict[str, pd.DataFrame]
    record: pd.DataFrame
    held_back: pd.DataFrame
    forecast_paths: list[Path]


def run_backtest(
    params: dict[str, Any], origins: pd.DatetimeIndex, directory: Path, scheduler: str | None
) -> dict[str, dict[str, Any]]:
    """Write `forecasts.parquet` and `model/` in `directory`, where the data is staged.

    Returns the report's notebooks, with their parameters.
    """
    study = load_study(params)
    results = _backtest_regions(study, origins, directory, scheduler)
    with report_progress("writing the forecasts"):
        totals = add_totals(*(result.totals for result in results))
        check_scored_count(len(totals))
        _concatenate_files([path for item in results for path in item.forecast_paths], directory)
        combine_models([result.model for result in results]).save(directory / "model")
        save_track_record(pd.concat(result.record for result in results), directory / "replayed")
        held_back = pd.concat((result.held_back for result in results), ignore_index=True)
        for name, table in (totals | {"held_back": held_back}).items():
            table.to_parquet(directory / "replayed" / f"{name}.parquet")

    # 32_calibration needs every forecast in memory, so it gets one chunk of one region.
    scored = (result for result in results if result.totals)
    model = max(scored, key=lambda result: result.totals["by_date"]["n"].sum()).model
    model.save(directory / "sample-model")
    stride = -(-len(origins) // _count_chunk_origins(model, study.backtest.horizon))
    step = study.backtest.step * stride
    if stride > 1 and step % 24 == 0 != study.backtest.step % 24:
        step += study.backtest.step  # so that the origins still go round the clock
    sample = {
        "name": f"A sample of the backtest: {format_count(len(model.stations), 'station')} "
        f"({format_truncated_list(model.stations)}), with origins every {step} h",
        "stations": model.stations,
        "backtest": params["backtest"] | {"test_from": origins[0].isoformat(), "step": step},
    }
    replayed = {"model": str(directory / "model"), "replayed": str(directory / "replayed")}
    return {
        "31_backtest": replayed,
        "32_calibration": {"model": str(directory / "sample-model"), "params": params | sample},
        "33_warnings": replayed,
    }


def prepare_forecast_model(
    params: dict[str, Any], saved_directory: Path | None, directory: Path, scheduler: str | None
) -> None:
    """Write a model and its track record in `directory`: a new one, or a saved one extended."""
    study = load_study(params)
    dataset = load_dataset(study)
    with report_progress("screening"):
        inputs = _prepare_warning_inputs(
            study, load_forecast_inputs(study, dataset), dataset.metadata
        )
    if saved_directory:
        model = load_model(saved_directory)
        origins = pd.DatetimeIndex([inputs.origin])
        check_readings(inputs.readings, origins, model.stations, model.pollutants)
        models = list_region_models(model)
        replays = (
            partial(_replay_region, item, inputs.select_region(item.stations)) for item in models
        )
        records = map_tasks(replays, len(models), "replaying regions", scheduler)
        record = merge_track_records(load_track_record(saved_directory), *records)
    else:
        regions = assign_regions(inputs.readings, inputs.metadata.coordinates)
        fits = (partial(_fit_region, inputs.select_region(names), study.seed) for names in regions)
        results = map_tasks(fits, len(regions), "fitting and replaying regions", scheduler)
        model = combine_models([item for item, _ in results])
        record = pd.concat(record for _, record in results)
    model.save(directory)
    save_track_record(record, directory)


def _prepare_warning_inputs(
    study: Study,
    weather: ForecastInputs,
    metadata: Metadata,
    regions: list[list[str]] | None = None,
) -> bulletin.Inputs:
    settings = study.bulletin.model_dump()
    return bulletin.prepare_inputs(
        weather.hourly, metadata, weather=weather, regions=regions, **settings
    )


def _backtest_regions(
    study: Study, origins: pd.DatetimeIndex, directory: Path, scheduler: str | None
) -> list[RegionBacktest]:
    dataset = load_dataset(study)
    weather, metadata = load_forecast_inputs(study, dataset), dataset.metadata
    regions = assign_regions(weather.hourly, metadata.coordinates, origins[0])
    warning_inputs = None
    # 33_warnings reports why the data can have no bulletin.
    with report_progress("screening"), suppress(InputError):
        warning_inputs = _prepare_warning_inputs(study, weather, metadata, regions)
    tasks = (
        partial(
            _backtest_region,
            study,
            origins,
            replace(weather, hourly=select_stations(weather.hourly, stations)),
            metadata,
            warning_inputs and warning_inputs.select_region(stations),
            directory,
        )
        for stations in regions
    )
    return map_tasks(tasks, len(regions), "fitting and replaying regions", scheduler)


def _fit_region(inputs: bulletin.Inputs, seed: int) -> tuple[Forecaster, pd.DataFrame]:
    return bulletin.fit_forecaster(inputs, seed), bulletin.build_track_record(inputs, seed)


def _replay_region(model: Forecaster, inputs: bulletin.Inputs) -> pd.DataFrame:
    return bulletin.replay_warnings(model, inputs, max_day_count=inputs.rules.recent_days)


def _backtest_region(
    study: Study,
    origins: pd.DatetimeIndex,
    weather: ForecastInputs,
    metadata: Metadata,
    warning_inputs: bulletin.Inputs | None,
    directory: Path,
) -> RegionBacktest:
    hourly, horizon = weather.hourly, study.backtest.horizon
    known_ahead: dict[str, Any] = {"weather_forecasts": weather.archive, "events": weather.events}
    model = Forecaster.fit(
        hourly, origins[0], study.seed, coordinates=metadata.coordinates, **known_ahead
    )
    screening = warning_inputs.screening if warning_inputs else screen_readings(hourly)
    # Unique, since Dask runs a task again if its worker is lost.
    directory = Path(tempfile.mkdtemp(prefix="region-", dir=directory))
    chunk_length = _count_chunk_origins(model, horizon)
    totals: dict[str, pd.DataFrame] = {}
    paths = []
    for start in range(0, len(origins), chunk_length):
        paths.append(directory / f"{start}.parquet")
        chunk = origins[start : start + chunk_length]
        forecasts = model.predict(hourly, chunk, horizon, **known_ahead)
        published, held_back = screening.unscreened_readings, screening.held_back
        parts = match_baselines(forecasts, published, paths[-1], held_back, first_origin=origins[0])
        if len(matched := pd.concat(parts, ignore_index=True)):
            by_pollutant = (compute_totals(rows) for _, rows in matched.groupby("pollutant"))
            totals = add_totals(totals, *by_pollutant)
        del forecasts, matched
    record = make_empty_record()
    if warning_inputs:
        record = bulletin.replay_warnings(model, warning_inputs, WARNING_HOUR)
    return RegionBacktest(model, totals, record, screening.held_back, paths)


def _count_chunk_origins(model: Forecaster, horizon: int) -> int:
    """Count the origins whose forecasts fit in one chunk."""
    return max(MAX_CHUNK_SIZE // (len(model.stations) * len(model.pollutants) * horizon), 1)


def _concatenate_files(paths: list[Path], directory: Path) -> None:
    """Copy the files' row groups into `forecasts.parquet`, and delete each file once it is read."""
    with open_parquet_writer(directory / "forecasts.parquet") as append_table:
        for path in paths:
            with pq.ParquetFile(path, page_checksum_verification=True) as file:
                for index in range(file.num_row_groups):
                    append_table(file.read_row_group(index))
            path.unlink()
