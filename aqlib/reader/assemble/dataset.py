"""All stations, as one DataFrame with its metadata."""

from collections.abc import Iterable
from datetime import timezone
from itertools import chain

import numpy as np
import pandas as pd

from aqlib.constants import HOUR, POLLUTANTS, WEATHER
from aqlib.data.quality import infer_cadence
from aqlib.errors import InputError
from aqlib.metadata import Dataset, Metadata
from aqlib.reader.assemble.stations import Station, group_parts, has_pollutant, merge_parts
from aqlib.reader.assemble.weather import join_weather
from aqlib.reader.options import VARIABLES, Options, match_name
from aqlib.reader.parse.parts import Part
from aqlib.reader.parse.timestamps import HOUR_SECONDS
from aqlib.reader.parse.zones import Clock
from aqlib.reader.report import Count, Log, Note, RowSet, sum_counts
from aqlib.reader.schema.sheets import Location
from aqlib.reader.schema.tables import clean_name
from aqlib.text_formatting import format_truncated_list


def assemble_readings(
    parts: list[Part], locations: list[Location], options: Options, parse_log: Log
) -> tuple[Dataset, Log]:
    """Assemble the stations that measure a pollutant, with the weather of those that don't."""
    groups, files = group_parts(parts), _list_files(parse_log)
    monitors = [name for name, own in groups.items() if any(has_pollutant(p.rows) for p in own)]
    if not monitors:
        if seen := [name for name in sum_counts(parse_log) if name in POLLUTANTS]:
            cause = f"every reading of {format_truncated_list(seen, 6)} is missing or invalid"
            raise InputError(f"{files}: {cause}. Download another period or station.")
        raise InputError(
            f"{files}: no pollutant ({', '.join(POLLUTANTS)}) was found. Add the file of readings, "
            "or name the column with the option `columns` (PM2.5=NAME)."
        )
    names = {name: name for name in groups}
    if options.station:  # it renames the only station, or picks one of several
        chosen = monitors[0] if len(monitors) == 1 else options.station
        chosen = chosen if chosen in monitors else match_name(chosen, monitors, "station")
        names = {name: name for name in groups if name not in monitors}
        names[chosen] = options.station if len(monitors) == 1 else chosen
    is_hourly = any(_find_hourly(p).any() for n in monitors if n in names for p in groups[n])
    merged, log = _merge_groups(groups, names, locations, options, is_hourly)
    stations = [station for station in merged if has_pollutant(station.rows)]
    if not stations:
        raise InputError(f"{files}: every hourly reading is missing or invalid.")
    sites = [station for station in merged if not has_pollutant(station.rows)]
    sites = [site._replace(rows=site.rows.dropna(axis=1, how="all")) for site in sites]
    unused = (s.name for s in sites if not (is_hourly and s.rows.filter(WEATHER).count().any()))
    if listed := format_truncated_list(unused):
        log.append(Note("Ignored", f"left out station {listed}: no pollutant readings", True))
    has_dropped_rows = any(isinstance(e, RowSet) and e.outcome != "kept" for e in log)
    for variable, counts in sum_counts(parse_log + log).items():
        if variable and has_dropped_rows:
            kept = sum(s.rows[variable].count() for s in merged if variable in s.rows)
            dropped = counts["valid"] - kept
            log += [Count(variable, "in dropped rows", dropped), Count(variable, "valid", -dropped)]
    end = max(station.rows["time"].max() for station in stations)
    joined = [join_weather(station, sites if is_hourly else [], end) for station in stations]
    (readings, metadata), stack_log = _stack_stations([station for station, _ in joined], VARIABLES)
    coordinates = {name: list(pair) for name, pair in metadata.coordinates.items()}
    readings.attrs = {"utc_offset": metadata.utc_offset, "utc_only": metadata.utc_only}
    readings.attrs |= {"coordinates": coordinates, "source": files}
    return Dataset(readings, metadata), log + [e for _, own in joined for e in own] + stack_log


def assemble_weather(
    parts: list[Part], locations: list[Location], options: Options, parse_log: Log
) -> tuple[Dataset, Log]:
    """Assemble a table of observed or forecast weather."""
    files = _list_files(parse_log)
    if len({"issued" in part.rows for part in parts}) > 1:
        raise InputError(f"{files}: only some tables have `issued`. Read them separately.")
    if not any(part.rows.filter(WEATHER).count().any() for part in parts):
        notes = [f" ({e.text})" for e in parse_log if isinstance(e, Note) and "°F" in e.text]
        raise InputError(f"{files}: no weather{''.join(notes[:1])}; expected {', '.join(WEATHER)}.")
    # Issues are often saved one to a file, under any name.
    coordinates = {part.location and part.location[1:] for part in parts}
    if is_unnamed := all(part.station.source for part in parts) and len(coordinates) == 1:
        parts = [part._replace(station=parts[0].station) for part in parts]
    groups, is_hourly = group_parts(parts), any(_find_hourly(part).any() for part in parts)
    stations, log = _merge_groups(groups, {n: n for n in groups}, locations, options, is_hourly)
    (table, metadata), stack_log = _stack_stations(stations, WEATHER)
    keys = [key for key in ("issued", "station", "time") if key in table]
    table = table.sort_values(keys, ignore_index=True)
    table = table.drop(columns="station") if is_unnamed else table
    return Dataset(table, metadata), log + stack_log


def _list_files(log: Log) -> str:
    names = (entry.text for entry in log if isinstance(entry, Note) and entry.topic == "Files")
    return format_truncated_list(names, 2)


def _find_hourly(part: Part) -> np.ndarray:
    """Find the rows that are not known to average over more than an hour."""
    return ~(part.rows["length"].to_numpy() > HOUR_SECONDS)


def _merge_groups(
    groups: dict[str, list[Part]], names: dict[str, str], locations: list[Location],
    options: Options, is_hourly: bool,
) -> tuple[list[Station], Log]:  # fmt: skip
    """Merge the groups that `names` selects. If `is_hourly`, drop means over longer intervals."""
    for name in options.instrument:
        present = (part.rows["instrument"].unique() for part in chain(*groups.values()))
        match_name(name, set(chain(*present)), "instrument")
    by_name = {clean_name(location.station).casefold(): location for location in locations}
    stations: dict[str, Station] = {}
    log: Log = []
    for name, parts in groups.items():
        if name not in names:
            log += [RowSet("other station", part.rows["row"].to_numpy()) for part in parts]
            continue
        if is_hourly and not all(_find_hourly(part).all() for part in parts):
            longer = np.concatenate([part.rows["row"][~_find_hourly(part)] for part in parts])
            log += [RowSet("mean over more than an hour", longer)]
            log += [Note("Ignored", f"{name}: left out means over more than an hour", True)]
            parts = [part._replace(rows=part.rows[_find_hourly(part)]) for part in parts]
            parts = [part for part in parts if len(part.rows)]
        for part in [] if is_hourly else [p for p in parts if not _find_hourly(p).any()]:
            if part.rows["time"].nunique() > 2 and infer_cadence(part.rows["time"]) <= HOUR:
                raise InputError(
                    f"{part.file}: station {name} has only running means over several hours. "
                    "Download hourly readings, or `ignore` the column that names the averaging."
                )
        if parts:
            merged, notes = merge_parts(names[name], parts, by_name.get(name.casefold()), options)
            log += notes
            for station in merged:
                unique = station.name
                while unique in stations or (unique != names[name] and unique in groups):
                    unique += "'"
                stations[unique] = station._replace(name=unique)
    unlisted = (s.name for s in stations.values() if not s.location and has_pollutant(s.rows))
    if locations and (listed := format_truncated_list(unlisted)):
        log.append(Note("Note", f"no coordinates are listed for {listed}", True))
    return list(stations.values()), log


def _stack_stations(stations: list[Station], variables: Iterable[str]) -> tuple[Dataset, Log]:
    stations = sorted(stations, key=lambda station: station.name)
    frame = pd.concat([station.rows for station in stations], ignore_index=True)
    names = pd.array([station.name for station in stations], "str")
    frame["station"] = names.repeat([len(station.rows) for station in stations])
    keys = [key for key in ("issued", "station", "time") if key in frame]
    is_valid = {name: frame[name].notna().any() for name in variables if name in frame}
    frame = frame[keys + [name for name in is_valid if is_valid[name]]]
    offsets = {station.clock.utc_offset for station in stations}
    timezones = {station.clock.timezone for station in stations}
    metadata = Metadata(
        utc_only=any(station.clock.is_utc for station in stations),
        utc_offset=offsets.pop() if len(offsets) == 1 else None,
        timezone=timezones.pop() if len(timezones) == 1 else None,
        coordinates={s.name: s.location[1:] for s in stations if s.location},
        gas_references={s.name: s.gas_references for s in stations if s.gas_references},
    )
    log: Log = [_describe_clock(station.clock) for station in stations]
    log += [Note("Ignored", f"{name}: no valid reading") for name in is_valid if not is_valid[name]]
    return Dataset(frame.astype({key: "M8[us]" for key in keys if key != "station"}), metadata), log


def _describe_clock(clock: Clock) -> Note:
    if clock.utc_offset is not None:
        return Note("Zone", f"local standard time, {timezone(clock.utc_offset * HOUR)}")
    if clock.is_utc:
        return Note("Zone", "times are in UTC; give the option `timezone` for local time", True)
    return Note("Zone", "no zone is stated, so times are taken as local; `timezone` names it", True)
