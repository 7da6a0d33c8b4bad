"""From a file's clock to the start of each interval, without daylight saving."""

from datetime import datetime, timedelta, tzinfo
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR
from aqlib.data.quality import infer_cadence
from aqlib.reader.options import VARIABLES, parse_zone
from aqlib.reader.parse.times import Times
from aqlib.reader.report import Log, Note
from aqlib.reader.schema.tables import Table

SERIES_KEYS = ["instrument", "slot"]
# One zone for each pattern of clock changes that timestamps can reveal.
DAYLIGHT_SAVING_ZONES = ("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York",
                         "Australia/Sydney", "Pacific/Auckland")  # fmt: skip


class Clock(NamedTuple):
    is_utc: bool  # or else local standard time
    utc_offset: float | None  # of local standard time, in hours
    timezone: str | None  # an IANA name


def find_zone(table: Table, stated: str = "", country: str = "") -> tzinfo | None:
    """Find the station's zone: in the options, else as the file states it, else by its layout."""
    by_country = [zone for zone, codes in table.layout.country_zones.items() if country in codes]
    names = [table.options.timezone, stated * ("/" in stated), table.layout.timezone, *by_country]
    for name in filter(None, names):
        try:
            return parse_zone(name)
        except ValueError:
            continue
    return None


def compute_offsets(zone: tzinfo, year: int) -> set[float]:
    """Compute a zone's hours from UTC in winter and summer. The lower is its standard time."""
    offsets = (datetime(year, month, 1, tzinfo=zone).utcoffset() for month in (1, 7))
    return {offset / HOUR for offset in offsets if offset is not None}


def convert_to_standard_time(
    table: Table, times: Times, rows: pd.DataFrame, zone: tzinfo | None
) -> tuple[pd.Series, Clock, Log]:
    """Convert the `time` of one station's rows to UTC or to local standard time."""
    year = int(rows["time"].iloc[:: len(rows) // 99 + 1].median().year)
    standard = min(compute_offsets(zone, year)) if zone else None
    time, log = rows["time"], Log()
    if table.layout.skips_hour_like:
        # Some publishers' software skips an hour when its own clocks change, wherever the station.
        earlier = time[rows.duplicated([*SERIES_KEYS, "time"], keep="last")] - HOUR
        is_skipped = _find_clock_changes(earlier, parse_zone(table.layout.skips_hour_like))[0]
        earlier = earlier[is_skipped & ~earlier.isin(time)]
        time = time.mask(time.index.isin(earlier.index), earlier)
        text = "the first of two rows at {} is the hour before, which the publisher's clock skipped"
        log += [Note("Note", text.format(moved + HOUR)) for moved in earlier]
    stated, clock = rows["offset"], table.options.clock or times.clock
    # A day is the publisher's day in any zone.
    is_daily = (rows["length"] >= (DAY - HOUR).total_seconds()).all()
    if stated.notna().any() and not is_daily:
        if stated.isna().any():
            cause = "some timestamps have an offset from UTC and this one has none. Add it."
            raise table.make_error(cause, rows["row"][stated.isna()].iloc[0])
        time = time - (stated * 3600).round().to_numpy().astype("m8[s]")
        is_own_offset = table.layout.offset is None and not table.layout.country_zones
        if standard is None and is_own_offset and (times.is_local or stated.any()):
            standard = float(stated[(stated - stated.mode()[0]).abs() <= 1].min())
            text = "the timestamps' one offset is taken as standard time; `timezone` changes it"
            log += [Note("Note", text, True)] * (stated.nunique() == 1 and not times.is_local)
    elif clock not in ("utc", "standard") and not is_daily:
        if clock == "local" and zone is None:
            raise table.make_error("a local clock needs its zone. Give the option `timezone`.")
        time, notes = _remove_daylight_saving(table, times, rows.assign(time=time), zone, year)
        log += notes
    is_utc = not is_daily and (stated.notna().any() or clock == "utc")
    return time, Clock(bool(is_utc), standard, getattr(zone, "key", None)), log


def compute_interval(rows: pd.DataFrame) -> pd.Series:
    """Compute what to subtract from each end timestamp to reach the start."""
    interval = pd.to_timedelta(rows["length"], unit="s")
    if interval.hasnans:
        interval = interval.fillna(rows.groupby(SERIES_KEYS)["time"].transform(_infer_steps))
    if (rows["time"].dt.minute == 59).all():  # an inclusive end, such as 00:59
        interval -= rows["time"].dt.ceil("h") - rows["time"]
    return interval.dt.as_unit("s")


def _infer_steps(times: pd.Series) -> pd.Series:
    """Infer the step at each timestamp of a series, which may be hourly for years, then faster."""
    usual = infer_cadence(times)
    # Hourly readings with gaps are far more common than means over two or three hours.
    usual = pd.Timedelta(usual if usual < HOUR or usual == DAY else HOUR)
    steps = pd.Index(times.unique()).sort_values().to_series().diff().dt.total_seconds()
    nearby = steps.rolling(25, center=True, min_periods=12).quantile(0.5, interpolation="lower")
    nearby = pd.to_timedelta(nearby, unit="s")
    return times.map(nearby.where((nearby == HOUR) | (nearby < min(usual, HOUR) / 1.5), usual))


def _find_clock_changes(times: pd.Series, zone: tzinfo) -> tuple[pd.Series, pd.Series]:
    """Find the wall-clock times that `zone` skips, and those that it repeats."""
    skipped = times.dt.tz_localize(zone, np.ones(len(times), bool), nonexistent="NaT").isna()
    return skipped, times.dt.tz_localize(zone, "NaT", nonexistent="NaT").isna() & ~skipped


def _find_second_pass(rows: pd.DataFrame, is_repeated: pd.Series) -> pd.Series:
    """Find the rows in a repeated hour that come after the clocks went back."""
    is_newest_first = (rows["time"].diff() < timedelta(0)).mean() > 0.5
    inside = rows[is_repeated][:: -1 if is_newest_first else 1]
    second = inside.duplicated([*SERIES_KEYS, "time"])
    if not second.any():  # irregular timestamps step backwards instead
        nights = [inside["time"].dt.normalize(), *(inside[name] for name in SERIES_KEYS)]
        second = inside["time"].groupby(nights).diff().lt(timedelta(0)).groupby(nights).cummax()
    return second.reindex(rows.index, fill_value=False)


def _remove_daylight_saving(
    table: Table, times: Times, rows: pd.DataFrame, zone: tzinfo | None, year: int
) -> tuple[pd.Series, Log]:
    """If the timestamps follow daylight saving, move the summer's back to standard time."""
    if zone and len(compute_offsets(zone, year)) == 1:
        return rows["time"], []
    duplicates = rows.duplicated([*SERIES_KEYS, "time"])
    if not zone and not 0 < duplicates.mean() < 0.1:
        return rows["time"], []
    is_forced = (table.options.clock or times.clock) == "local"
    says_local = table.parser.has_word("local", table.get_heading(*times.columns))
    rules = [zone] if zone else list(map(parse_zone, DAYLIGHT_SAVING_ZONES))
    # An end timestamp may be on the clock of its interval's start: 02:00, 04:00 in spring.
    lags = [0, 1] if times.side == "end" else [0]
    for lag, rule in product(lags, rules):
        wall = rows["time"] - lag * HOUR
        skipped, repeated = _find_clock_changes(wall, rule)
        second = _find_second_pass(rows.assign(time=wall), repeated)
        # Only an hour that is repeated or absent on its own is evidence: no overlap or outage.
        same_day = wall.dt.normalize().isin(wall[repeated].dt.normalize())
        is_shown = second.any() and second.sum() > duplicates[same_day].sum() / 2
        neighbours = (_find_clock_changes(wall + step, rule)[0].any() for step in (HOUR, -HOUR))
        is_hinted = zone and not skipped.any() and (says_local or all(neighbours))
        # Publishers often keep an empty row for the skipped hour.
        is_refuted = rows[skipped].filter(VARIABLES).notna().any(axis=None)
        if is_refuted and is_forced and lag == lags[-1]:
            row = rows["row"][skipped].iloc[0]
            cause = f"{wall[skipped].iloc[0]} does not exist in {rule}"
            raise table.make_error(f"{cause}. Correct `clock` or `timezone`.", row)
        if not is_refuted and (is_shown or is_hinted or is_forced):
            aware = wall.dt.tz_localize(rule, ~second.to_numpy(), nonexistent="shift_forward")
            moved = aware.dt.tz_convert(None) + (min(compute_offsets(rule, year)) + lag) * HOUR
            note = Note("Clock", f"follows daylight saving as in {rule}; moved to standard time")
            return moved.dt.as_unit("s"), [note] * bool((moved != rows["time"]).any())
    text = "timestamps are taken as standard time all year; the option `clock` changes it"
    return rows["time"], [Note("Clock", text, True)] * bool(zone)
