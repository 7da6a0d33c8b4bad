"""Hold back stuck monitors, unconfirmed jumps and future timestamps, using the past alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import HOUR, POLLUTANTS
from aqlib.data.hourly import hourly
from aqlib.errors import InputError

# Added (µg/m³) before a ratio is taken, so that noise near zero is not a jump.
RATIO_OFFSETS = {"PM2.5": 10, "PM10": 25, "SO2": 30, "NO2": 20, "CO": 500, "O3": 20}
HIGH_LEVELS = {name: 25 * offset for name, offset in RATIO_OFFSETS.items()}
MIN_JUMP, MIN_JUMP_TO_HIGH_LEVEL = np.log(4), np.log(2.5)
REFERENCE_COUNT = 3  # accepted readings whose range a new reading is compared with
MIN_SUPPORT_FRACTION = 1 / 3  # of the jump's log ratio
MAX_EXCESS_FRACTION = 1 / 4  # of the jump's log ratio, beyond the neighbours' median
NEIGHBOURS_PER_SUPPORTER = 12  # in a large network, some station always moves by chance
MAX_CONFIRMABLE_REPEATS = 2
# Fault codes lie at or just under an instrument's full scale (µg/m³): 985, 999.9, 1985, 9999.
FULL_SCALES, FULL_SCALE_TOLERANCE = (500, 1000, 2000, 5000, 10_000), 0.02

# At or below these values (µg/m³), a working monitor can be constant.
DETECTION_LIMITS = {"PM2.5": 5, "PM10": 5, "SO2": 14, "NO2": 5, "CO": 600, "O3": 5}
ZERO_NOISE = 0.5  # µg/m³; a dead sensor flickers around zero
PARTICLES = ("PM2.5", "PM10")
COARSE_GASES = ("SO2", "CO")  # one instrument step can last for weeks in clean air
STUCK_HOURS, STUCK_HOURS_AT_HIGH_LEVEL, STUCK_HOURS_AT_DETECTION_LIMIT = 24, 6, 72

MAX_UTC_OFFSET = 14 * HOUR
# One hour, for a logger on daylight saving time or with hour-ending timestamps.
CLOCK_TOLERANCE = HOUR
MAX_GAP_HOURS, MAX_GAP_HOURS_FOR_MINORITY = 48, 3

HELD_BACK_COLUMNS = ["station", "pollutant", "time", "value", "reason", "held_from", "held_until"]
NEVER = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Screening:
    """The result of `screen_readings`.

    Attributes
    ----------
    unscreened_readings
        The hourly grid before any value is held back, without its future rows.
    held_back
        One row for each reading and span of origins that it is hidden from:
        `station`, `pollutant`, `time`,
        `value`, `reason` (`stuck`, `jump` or `future`), `held_from` and `held_until`. It is
        hidden where `held_from <= origin < held_until`; `held_until` is NaT if it still is.
    """

    unscreened_readings: pd.DataFrame
    held_back: pd.DataFrame

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The grid as known at its last hour, with NaN for each reading still held back."""
        return self._mask_readings(self.held_back["held_until"].isna())

    @cached_property
    def causal_readings(self) -> pd.DataFrame:
        """The grid with each value judged by its own hour and earlier ones: safe for any origin."""
        return self._mask_readings(self.held_back["held_from"] <= self.held_back["time"])

    def get_readings(self, origin: pd.Timestamp) -> pd.DataFrame:
        """Return the grid up to and including `origin`, as known at that hour."""
        held = self.held_back
        frame = self._mask_readings((held["held_from"] <= origin) & ~(held["held_until"] <= origin))
        return frame[frame["time"] <= origin].reset_index(drop=True)

    @cached_property
    def _row_indices(self) -> np.ndarray:
        """The grid row of each row of `held_back`; -1 for a future row."""
        keys = ["station", "time"]
        grid = pd.MultiIndex.from_frame(self.unscreened_readings[keys])
        return grid.get_indexer(pd.MultiIndex.from_frame(self.held_back[keys]))

    def _mask_readings(self, is_hidden: pd.Series) -> pd.DataFrame:
        frame = self.unscreened_readings.copy(deep=False)
        for pollutant in self.held_back.loc[is_hidden, "pollutant"].unique():
            rows = self._row_indices[is_hidden & (self.held_back["pollutant"] == pollutant)]
            values = frame[pollutant].to_numpy(float, copy=True)
            values[rows[rows >= 0]] = np.nan
            frame[pollutant] = values
        return frame


def screen_readings(readings: pd.DataFrame, now: pd.Timestamp | None = None) -> Screening:
    """Find the readings that a forecast must not use, and from which origins to hide them.

    Parameters
    ----------
    readings
        What `aqlib.hourly` or `aqlib.read` returns.
    now
        The current local standard time at the stations. By default it is the latest local time
        in any zone, UTC+14.

    Returns
    -------
    Screening
        The hourly grid as known at the last hour or at any origin, and what is held back.

    Examples
    --------
    >>> times = pd.date_range("2024-03-01", periods=6, freq="h")
    >>> frame = pd.DataFrame({"station": "A", "time": times, "PM2.5": [20, 22, 985, 21, 310, 340]})
    >>> screening = screen_readings(frame)
    >>> screening.readings["PM2.5"].tolist()
    [20.0, 22.0, nan, 21.0, 310.0, 340.0]
    >>> screening.causal_readings["PM2.5"].tolist()
    [20.0, 22.0, nan, 21.0, nan, 340.0]
    """
    grid = hourly(readings)
    known_at = _compute_confirmation_times(grid, now)
    table = _stack_readings(grid, known_at)
    timestamp_holds = table[table["known_at"] != table["time"]].assign(
        reason="future", held_from=pd.col("time"), held_until=pd.col("known_at")
    )
    table = _add_run_columns(table.dropna(subset="known_at", ignore_index=True))
    held_back = _merge_holds([timestamp_holds, _find_stuck_runs(table), _find_jumps(table)])
    held_back = held_back.astype({"station": grid["station"].dtype, "pollutant": "str"})
    return Screening(_trim_grid(grid, known_at), held_back)


def drop_future_rows(readings: pd.DataFrame, now: pd.Timestamp | None = None) -> pd.DataFrame:
    """Return `screen_readings(readings, now).unscreened_readings` without judging any value."""
    grid = hourly(readings)
    return _trim_grid(grid, _compute_confirmation_times(grid, now))


def _has_reading(grid: pd.DataFrame) -> pd.Series:
    return grid.filter(POLLUTANTS).notna().any(axis=1)


def _compute_confirmation_times(grid: pd.DataFrame, now: pd.Timestamp | None) -> pd.Series:
    """For each row, the first origin that accepts its timestamp; NaT for a future row.

    That is the row's own hour, except after a long gap at all stations: then another must follow.
    """
    if now is None:
        now = pd.Timestamp.now("UTC").tz_localize(None) + MAX_UTC_OFFSET
    is_past, has_reading = grid["time"] <= now + CLOCK_TOLERANCE, _has_reading(grid)
    if not is_past.any():
        raise InputError(
            f"Every timestamp is in the future: the first is {grid['time'].min():%Y-%m-%d %H:%M}. "
            "Check the date order, the time zone and this computer's clock."
        )
    station_counts = grid.loc[is_past & has_reading, "time"].value_counts().sort_index()
    times = station_counts.index.to_series()
    is_minority = station_counts <= station_counts.rolling(24, min_periods=1).max().shift() / 2
    max_gap_hours = np.where(is_minority, MAX_GAP_HOURS_FOR_MINORITY, MAX_GAP_HOURS)
    is_isolated = times.diff() / HOUR - 1 > max_gap_hours
    confirmed_at = times.mask(is_isolated).bfill().reindex(grid["time"]).to_numpy()
    return grid["time"].mask(has_reading, confirmed_at).where(is_past)


def _trim_grid(grid: pd.DataFrame, known_at: pd.Series) -> pd.DataFrame:
    """Drop future rows, and the empty rows that extend a station's grid to a future reading."""
    is_kept, has_reading = known_at.notna(), _has_reading(grid)
    if not is_kept.all():
        is_extended = (has_reading & ~is_kept).groupby(grid["station"]).transform("any")
        valid_times = grid["time"].where(has_reading & is_kept)
        last_valid = valid_times.groupby(grid["station"]).transform("max")
        grid = grid[is_kept & (~is_extended | (grid["time"] <= last_valid))]
    return grid.reset_index(drop=True)


def _stack_readings(grid: pd.DataFrame, known_at: pd.Series) -> pd.DataFrame:
    """One row for each valid reading, each series contiguous and in time order."""
    station_indices, stations = pd.factorize(grid["station"])
    values = grid.reindex(columns=POLLUTANTS).to_numpy(float).T
    pollutant_indices, rows = np.nonzero(np.isfinite(values))
    return pd.DataFrame(
        {
            "station": pd.Categorical.from_codes(station_indices[rows], pd.Index(list(stations))),
            "pollutant": pd.Categorical.from_codes(pollutant_indices, pd.Index(POLLUTANTS)),
            "series": station_indices[rows] * len(POLLUTANTS) + pollutant_indices,
            "time": grid["time"].to_numpy("M8[us]")[rows],
            # A reading is evidence about other readings only once its timestamp is confirmed.
            "known_at": known_at.to_numpy("M8[us]")[rows],
            "value": values[pollutant_indices, rows],
        }
    )


def _add_run_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Describe each run of one value. A gap, such as a nightly calibration, does not end a run."""
    value, pollutant = table["value"], table["pollutant"]
    is_start = (table["series"].diff() != 0) | (value.mask(value.abs() < ZERO_NOISE, 0).diff() != 0)
    run = np.maximum.accumulate(np.where(is_start, table.index, 0))
    run_hours = (table["time"] - table["time"].to_numpy()[run]) / HOUR + 1
    repeat_count = np.arange(len(table)) - run + 1
    neighbour_mean = _compute_neighbour_means(table, run, repeat_count >= STUCK_HOURS_AT_HIGH_LEVEL)

    # A monitor that fails drops to the limit; in clean air it was already there. A gas reaches
    # the limit on some night of the week, while particles need a mostly clean day.
    limit, is_particle = _map_pollutants(table, DETECTION_LIMITS), pollutant.isin(PARTICLES)
    is_low = value <= limit
    was_low = np.where(
        is_particle,
        (_compute_preceding_share(table, is_low, 24) >= 0.5)[run] | (neighbour_mean <= limit),
        (_compute_preceding_share(table, is_low, 168) != 0)[run],
    )
    is_at_limit = is_low & was_low
    is_resting = is_at_limit & pollutant.isin(COARSE_GASES)
    # In winter smog, ozone stays at the limit for days at all stations.
    is_depleted = is_low & ~is_particle & (neighbour_mean <= 2 * limit)
    # An instrument at full scale is constant too, but then its neighbours are high.
    is_high = (value >= _map_pollutants(table, HIGH_LEVELS)) & ~(neighbour_mean >= value / 2)
    required_hours = np.select(
        [is_resting | is_depleted, is_at_limit, is_high],
        [np.inf, STUCK_HOURS_AT_DETECTION_LIMIT, STUCK_HOURS_AT_HIGH_LEVEL],
        STUCK_HOURS,
    )
    is_long = (run_hours >= required_hours) & (repeat_count >= 0.75 * required_hours)
    return table.assign(run=run, is_resting=is_resting, is_stuck=is_long.groupby(run).cummax())


def _compute_neighbour_means(
    table: pd.DataFrame, run: np.ndarray, is_constant: np.ndarray
) -> np.ndarray:
    """For each constant reading, the mean at non-constant stations over its run so far, or NaN."""
    keys = ["pollutant", "time"]
    constant = table.loc[is_constant, keys]
    others = table[~is_constant & table["time"].isin(constant["time"])]
    totals = constant.join(others.groupby(keys)["value"].agg(["sum", "count"]), on=keys)
    totals = totals[["sum", "count"]].fillna(0).groupby(run[is_constant]).cumsum()
    return (totals["sum"] / totals["count"]).reindex(table.index).to_numpy(float)


def _map_pollutants(table: pd.DataFrame, values: dict[str, int]) -> np.ndarray:
    return np.array([values[name] for name in POLLUTANTS])[table["pollutant"].cat.codes]


def _get_series_starts(table: pd.DataFrame) -> np.ndarray:
    """For each row, the index of the first row of its series."""
    return np.maximum.accumulate(np.where(table["series"].diff() != 0, table.index, 0))


def _compute_preceding_share(table: pd.DataFrame, flags: pd.Series, count: int) -> np.ndarray:
    """The share of each series' previous `count` rows with `flags` set; NaN for its first row."""
    totals, ends = np.r_[0, flags.cumsum()], np.arange(len(table))
    starts = np.maximum(ends - count, _get_series_starts(table))
    return (totals[ends] - totals[starts]) / np.where(ends > starts, ends - starts, np.nan)


def _find_stuck_runs(table: pd.DataFrame) -> pd.DataFrame:
    """Every reading of a stuck run, held from the hour in which the run became long enough."""
    detected_at = table[table["is_stuck"]].groupby("run")["known_at"].min()
    held = table[table["run"].isin(detected_at.index)]
    held_from = np.maximum(held["time"], detected_at.reindex(held["run"]).to_numpy())
    return held.assign(reason="stuck", held_from=held_from, held_until=NEVER)


class _Evidence(NamedTuple):
    """Arrays with one element for each reading, and their indices sorted by time."""

    station: np.ndarray
    pollutant: np.ndarray
    time: np.ndarray
    value: np.ndarray  # inf for every possible fault code, so that they compare equal
    level: np.ndarray  # log(value + offset)
    change: np.ndarray  # of `level`, beyond the range of the previous readings
    is_stuck: np.ndarray
    time_order: np.ndarray
    sorted_times: np.ndarray

    def supports_jump(self, index: int, jump: float) -> bool:
        """Whether another station or pollutant, in the same hour, supports reading `index`."""
        start = self.sorted_times.searchsorted(self.time[index])
        rows = self.time_order[start : self.sorted_times.searchsorted(self.time[index], "right")]
        rows = rows[(rows != index) & ~self.is_stuck[rows]]
        fraction = self.change[rows] / jump
        # The same value elsewhere is the same fault code, not a second measurement.
        is_same_value = self.value[rows] == self.value[index]
        is_neighbour = (self.pollutant[rows] == self.pollutant[index]) & ~is_same_value
        if neighbour_count := is_neighbour.sum():
            supporter_count = (fraction[is_neighbour] >= MIN_SUPPORT_FRACTION).sum()
            excess = self.level[index] - np.median(self.level[rows[is_neighbour]])
            if (
                supporter_count >= neighbour_count / NEIGHBOURS_PER_SUPPORTER
                or excess / jump < MAX_EXCESS_FRACTION
            ):
                return True
        is_colocated = self.station[rows] == self.station[index]
        is_supporter = is_colocated & (np.abs(fraction) >= MIN_SUPPORT_FRACTION)
        values = [self.value[index], *self.value[rows[is_supporter]]]
        # A zero, or one value at two pollutants, is a fault of the station.
        if values[0] <= 0 or len(set(values)) < len(values):
            return False
        # Ozone moves against the other pollutants; moving with them is a fault of the station.
        ozone = POLLUTANTS.index("O3")
        is_opposed = (self.pollutant[rows] == ozone) != (self.pollutant[index] == ozone)
        if (fraction[is_colocated & is_opposed] >= MIN_SUPPORT_FRACTION).any():
            return False
        fraction = np.where(is_opposed, -fraction, fraction)
        return bool((fraction[is_colocated] >= MIN_SUPPORT_FRACTION).any())


def _collect_evidence(table: pd.DataFrame) -> _Evidence:
    value, time = table["value"].to_numpy(), table["time"].to_numpy()
    level = np.log(value.clip(0) + _map_pollutants(table, RATIO_OFFSETS))
    starts, indices = _get_series_starts(table), np.arange(len(table))
    previous = [level[np.maximum(indices - lag - 1, starts)] for lag in range(REFERENCE_COUNT)]
    change = level - level.clip(np.minimum.reduce(previous), np.maximum.reduce(previous))
    station, pollutant = (table[name].cat.codes.to_numpy() for name in ("station", "pollutant"))
    order, is_stuck = np.argsort(time, kind="stable"), table["is_stuck"].to_numpy()
    is_code = np.any(
        [(value >= (1 - FULL_SCALE_TOLERANCE) * top) & (value <= top) for top in FULL_SCALES],
        axis=0,
    )
    value = np.where(is_code & (value >= _map_pollutants(table, HIGH_LEVELS)), np.inf, value)
    return _Evidence(station, pollutant, time, value, level, change, is_stuck, order, time[order])


def _find_jumps(table: pd.DataFrame) -> pd.DataFrame:
    """Implausible jumps without support, each held until the next reading confirms it.

    Candidates are found for all rows at once. A held reading must not be the reference for the
    next ones, so the rows after a candidate are visited in order, each at most once.
    """
    evidence = _collect_evidence(table)
    level, value = evidence.level, evidence.value
    series, is_resting = table["series"].to_numpy(), table["is_resting"].to_numpy()
    series_starts, known_at = _get_series_starts(table), table["known_at"].to_numpy()
    is_high = value >= _map_pollutants(table, HIGH_LEVELS)
    max_rise = np.where(is_high, MIN_JUMP_TO_HIGH_LEVEL, MIN_JUMP)
    held_until: dict[int, np.datetime64] = {}
    index = 0
    is_candidate = (evidence.change < -MIN_JUMP) | (evidence.change > max_rise)
    for candidate in np.flatnonzero(is_candidate).tolist():
        if candidate < index:
            continue
        index, accepted_count = candidate, 0
        reference = list(level[max(index - REFERENCE_COUNT, series_starts[index]) : index])
        pending: list[int] = []
        jump = 0.0
        while (
            accepted_count < REFERENCE_COUNT
            and index < len(table)
            and series[index] == series[candidate]
        ):
            is_repeat = bool(pending) and value[index] == value[pending[0]]
            if is_repeat and not is_resting[index]:
                pending.append(index)
                held_until[index] = NEVER
                index += 1
                continue
            if 0 < len(pending) <= MAX_CONFIRMABLE_REPEATS:
                retained_fraction = 1 + (level[index] - level[pending[0]]) / jump
                if retained_fraction >= MIN_SUPPORT_FRACTION:
                    held_until.update(dict.fromkeys(pending, known_at[index]))
                    reference = [*reference, *level[pending]][-REFERENCE_COUNT:]
            jump = level[index] - min(max(level[index], min(reference)), max(reference))
            if -MIN_JUMP <= jump <= max_rise[index] or evidence.supports_jump(index, jump):
                pending, accepted_count = [], accepted_count + 1
                reference = [*reference, level[index]][-REFERENCE_COUNT:]
            else:
                pending, accepted_count, held_until[index] = [index], 0, NEVER
            index += 1
    held = table.iloc[list(held_until)]
    release_times = np.array(list(held_until.values()), "M8[us]")
    return held.assign(reason="jump", held_from=held["time"], held_until=release_times)


def _merge_holds(holds: list[pd.DataFrame]) -> pd.DataFrame:
    """Join the overlapping holds of a reading into one row, with the reason of the longest."""
    table = pd.concat(holds, ignore_index=True)[HELD_BACK_COLUMNS]
    keys = ["station", "pollutant", "time"]
    table = table.sort_values([*keys, "held_from"], ignore_index=True)
    is_disjoint = table["held_from"] > table.groupby(keys)["held_until"].shift()
    interval = (~table.duplicated(keys) | is_disjoint).cumsum()
    table["held_from"] = table["held_from"].groupby(interval).transform("min")
    table = table.sort_values(["held_until", "reason"], kind="stable")
    return table[~interval[table.index].duplicated(keep="last")].sort_index(ignore_index=True)
