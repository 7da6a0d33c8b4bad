"""The track record: warnings for each day ahead, replayed on days that were not fitted on."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from aqlib.backtest.regional_model import Model
from aqlib.baselines import forecast_persistence
from aqlib.bulletin.inputs import Inputs, list_dates
from aqlib.bulletin.monitors import MonitorStatus, compute_monitor_status
from aqlib.bulletin.outlook import fit_forecaster
from aqlib.bulletin.record_storage import COLUMNS, load_track_record, make_empty_record
from aqlib.bulletin.sampling import find_days_with_weather, sample_daily_figures
from aqlib.bulletin.warning_scores import FAIRMODE_THRESHOLDS
from aqlib.constants import DAY, HOUR
from aqlib.index import IndexThreshold, Threshold
from aqlib.index.measures import DailyFigures, Measure
from aqlib.index.tables import list_day_hours, make_daily_figures, pivot_readings
from aqlib.index.thresholds import list_index_thresholds

INDEX_MEASURE = "index"
# The fewest days that an origin needs as history, and that are worth a second fit.
MIN_DAY_COUNT = 7
YEAR_DAYS = 365.25


def build_track_record(inputs: Inputs, seed: int = 0) -> pd.DataFrame:
    """Fit a trial model without the last quarter of the days, and replay those days.

    Parameters
    ----------
    inputs
        From `prepare_inputs`.
    seed
        The random seed of the trial fit.

    Returns
    -------
    pandas.DataFrame
        As from `replay_warnings`, for at most `recent_days`. Empty with under four weeks of data.
    """
    if (trial_end := find_trial_end(inputs)) is None:
        return make_empty_record()
    return replay_warnings(fit_forecaster(inputs, seed, trial_end), inputs)


def extend_track_record(model: Model, inputs: Inputs, directory: Path | str) -> pd.DataFrame:
    """Load a saved model's track record, and add the days since its fit.

    Parameters
    ----------
    model
        The saved model.
    inputs
        From `prepare_inputs`.
    directory
        The model's directory.

    Returns
    -------
    pandas.DataFrame
        As from `replay_warnings`. At most `recent_days` are replayed, and none counts twice.
    """
    replayed = replay_warnings(model, inputs, max_day_count=inputs.rules.recent_days)
    return merge_track_records(load_track_record(directory), replayed)


def merge_track_records(*records: pd.DataFrame) -> pd.DataFrame:
    """Concatenate `records`. Where two have the same case on one day, keep the later one's."""
    record = pd.concat(records, ignore_index=True)
    is_superseded = record.assign(origin=record["origin"].dt.normalize()).duplicated(
        ["station", "origin", "day_ahead", "standard", "threshold"], keep="last"
    )
    return record[~is_superseded].reset_index(drop=True)


def replay_warnings(
    model: Model, inputs: Inputs, hour: int | None = None, max_day_count: int | None = None
) -> pd.DataFrame:
    """Replay the bulletin's chances from each day since the model's fit.

    An origin sees only the weather forecasts issued by then, so without an archive the replay
    uses none.

    Parameters
    ----------
    model
        A forecaster fitted up to an hour before the last readings.
    inputs
        From `prepare_inputs`.
    hour
        The last hour seen on each day. The default is that of the origin.
    max_day_count
        Replay only this many of the latest days.

    Returns
    -------
    pandas.DataFrame
        A row for each `station`, `origin`, `day_ahead` and `threshold` with a known outcome: the
        `probability` given, whether it `happened`, whether persistence warned (`persisted`), and
        the season's `base_rate`. The boundaries between the index's classes are thresholds too.
    """
    origins = _list_origins(inputs, inputs.origin.hour if hour is None else hour)
    origins = origins[origins >= model.fitted_until][-(max_day_count or 0) :]
    if origins.empty:
        return make_empty_record()
    days_ahead = np.arange(1, (list_dates(origins[0])[-1] - origins[0].normalize()).days + 1)
    thresholds: list[Threshold | IndexThreshold] = [
        *_add_fairmode_thresholds(inputs),
        *list_index_thresholds(inputs.standard),
    ]
    status = compute_monitor_status(model, inputs)
    blocks = _compute_forecast_columns(model, inputs, status, thresholds, origins, days_ahead)
    references = _compute_reference_columns(model, inputs, status, thresholds, origins, days_ahead)

    keys = {"station": model.stations, "origin": origins, "day_ahead": days_ahead}
    rows = pd.MultiIndex.from_product(list(keys.values()), names=list(keys))
    used_weather = find_days_with_weather(model, inputs.weather.archive, origins, days_ahead)
    shape = tuple(map(len, keys.values()))
    tables = []
    for threshold, block, reference in zip(thresholds, blocks, references, strict=True):
        arrays = block | reference | {"used_weather": used_weather}
        table = pd.DataFrame(
            {name: np.broadcast_to(array, shape).ravel() for name, array in arrays.items()}, rows
        )
        measure = threshold.measure.name if isinstance(threshold, Threshold) else INDEX_MEASURE
        tables.append(table.assign(threshold=threshold.name, measure=measure))
    record = pd.concat(tables).reset_index().assign(standard=inputs.standard.name)
    record = record[list(COLUMNS)].astype(COLUMNS)
    return record.dropna(subset=["probability", "happened", "persisted"], ignore_index=True)


def find_trial_end(inputs: Inputs) -> pd.Timestamp | None:
    """Find the last hour of the trial fit; None if too few days would be left to replay."""
    dates = _list_reading_dates(inputs)
    held_out_count = min(len(dates) // 4, inputs.rules.recent_days)
    if held_out_count < MIN_DAY_COUNT:
        return None
    return dates[-held_out_count - 1] + inputs.origin.hour * HOUR


def compute_seasonal_rate(model: Model, inputs: Inputs) -> float:
    """Compute the share of this season's station-days that reached the warning class."""
    _, figures = _make_history(model, inputs)
    threshold = inputs.index_threshold
    [values] = _compute_values(figures, compute_monitor_status(model, inputs), [threshold])
    happened = threshold.compute_exceedance(values)[:, :-1]
    in_season = _is_in_season(happened.shape[1] + 1 - np.arange(happened.shape[1]), inputs)
    happened = happened[:, in_season]
    if np.isfinite(happened).any(axis=0).sum() < inputs.rules.min_record_days:
        return np.nan
    return float(np.nanmean(happened))


@dataclass
class _PersistedFigures(DailyFigures):
    """Persistence's daily figures, stations by `origins`, divided by `trigger`.

    A mean is the last reading. A maximum, about which an evening's last hour says little, is that
    of the last 24 hours.
    """

    times: pd.DatetimeIndex = field(kw_only=True)
    origins: pd.DatetimeIndex = field(kw_only=True)
    trigger: float = field(kw_only=True)

    def _compute_figures(self, measure: Measure) -> np.ndarray:
        values = self.readings[measure.pollutant]
        if measure.average.hours == 24:
            series = pd.DataFrame(values.T, self.times)
        else:
            running = pd.DataFrame(measure.average.compute_running(values).T, self.times)
            series = running.rolling(24, min_periods=1).max()
        return forecast_persistence(series, self.origins).T / self.trigger


def _compute_forecast_columns(
    model: Model,
    inputs: Inputs,
    status: MonitorStatus,
    thresholds: list[Threshold | IndexThreshold],
    origins: pd.DatetimeIndex,
    days_ahead: np.ndarray,
) -> list[dict[str, np.ndarray]]:
    """Compute the forecaster's columns for each threshold: stations by origins by days."""
    shape = (len(thresholds), len(model.stations), len(origins), len(days_ahead))
    probabilities, means = np.empty(shape), np.empty(shape)
    samples = sample_daily_figures(
        model, inputs, inputs.screening.causal_readings, inputs.weather.archive, origins, days_ahead
    )
    for column, figures in enumerate(samples):
        for row, values in enumerate(_compute_values(figures, status, thresholds)):
            probabilities[row, :, column] = thresholds[row].compute_exceedance(values).mean(axis=1)
            means[row, :, column] = values.mean(axis=1)
    return [
        {"probability": probability, "forecast": mean}
        for probability, mean in zip(probabilities, means, strict=True)
    ]


def _compute_reference_columns(
    model: Model,
    inputs: Inputs,
    status: MonitorStatus,
    thresholds: list[Threshold | IndexThreshold],
    origins: pd.DatetimeIndex,
    days_ahead: np.ndarray,
) -> list[dict[str, np.ndarray]]:
    """Compute the outcomes, base rates and persistence for each threshold."""
    times, history = _make_history(model, inputs)
    origin_days = np.asarray((origins - times[0]) // DAY)
    target_days = origin_days[:, None] + days_ahead
    last_whole_days = origin_days - (origins.hour.to_numpy() < 23)
    whole_day_count = (inputs.origin + HOUR - times[0]) // DAY
    history_days = np.arange(whole_day_count)
    # The base rate of a case uses only days that had ended by its origin.
    in_sample = _is_in_season(target_days[..., None] - history_days, inputs)
    in_sample &= history_days <= last_whole_days[:, None, None]

    recent_times = times[times >= origins[0] - 2 * DAY]
    recent = pivot_readings(inputs.screening.causal_readings, model.stations, recent_times)
    gas_factors = inputs.standard.compute_gas_factors(inputs.metadata, model.stations, origins)
    persistence, triggered = (
        _compute_values(
            _PersistedFigures(
                recent, gas_factors, times=recent_times, origins=origins, trigger=trigger
            ),
            status,
            thresholds,
        )
        for trigger in (1, inputs.rules.persistence_trigger)
    )
    blocks = []
    for row, values in enumerate(_compute_values(history, status, thresholds)):
        padding = [(0, 0), (0, len(days_ahead))]
        observed = np.pad(values[:, :whole_day_count], padding, constant_values=np.nan)
        happened = thresholds[row].compute_exceedance(observed)
        past = happened[:, :whole_day_count]
        event_count, day_count = (
            np.tensordot(flags.astype(float), in_sample, (1, 2))
            for flags in (past == 1, np.isfinite(past))
        )
        blocks.append(
            {
                "happened": happened[:, target_days],
                "observed": observed[:, target_days],
                "last_day": observed[:, last_whole_days, None],
                "base_rate": event_count / np.where(day_count >= MIN_DAY_COUNT, day_count, np.nan),
                "persistence": persistence[row][..., None],
                "persisted": thresholds[row].compute_exceedance(triggered[row])[..., None],
            }
        )
    return blocks


def _compute_values(
    figures: DailyFigures, status: MonitorStatus, thresholds: list[Threshold | IndexThreshold]
) -> list[np.ndarray]:
    """Compute the quantity that each threshold applies to."""
    highest_part = status.compute_highest_part(status.standard.compute_daily_parts(figures))
    return [
        figures.get_restated(item.measure) if isinstance(item, Threshold) else highest_part
        for item in thresholds
    ]


def _make_history(model: Model, inputs: Inputs) -> tuple[pd.DatetimeIndex, DailyFigures]:
    readings = inputs.readings
    times = list_day_hours(readings["time"].min(), inputs.origin)
    return times, make_daily_figures(
        readings, inputs.metadata, inputs.standard, model.stations, times
    )


def _is_in_season(day_offsets: np.ndarray, inputs: Inputs) -> np.ndarray:
    distance = np.abs((day_offsets + YEAR_DAYS / 2) % YEAR_DAYS - YEAR_DAYS / 2)
    return distance <= inputs.rules.season_days


def _list_reading_dates(inputs: Inputs) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(inputs.reading_times.dt.normalize().unique()).sort_values()


def _list_origins(inputs: Inputs, hour: int) -> pd.DatetimeIndex:
    """List `hour` of each day that has readings, a week of history and a whole next day."""
    dates = _list_reading_dates(inputs)
    has_next_day = dates + 2 * DAY <= inputs.origin + HOUR
    return dates[has_next_day & (dates >= dates.min() + MIN_DAY_COUNT * DAY)] + hour * HOUR


def _add_fairmode_thresholds(inputs: Inputs) -> list[Threshold]:
    """Add a threshold for each of FAIRMODE's daily figures that `inputs.thresholds` lacks."""
    names = {threshold.measure.name for threshold in inputs.thresholds}
    return inputs.thresholds + [
        Threshold(Measure(pollutant, inputs.standard.averages[average], level), level, warns=False)
        for pollutant, (average, level) in FAIRMODE_THRESHOLDS.items()
        if pollutant in inputs.pollutants and f"{pollutant}_{average}" not in names
    ]
