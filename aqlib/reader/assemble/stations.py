"""Names the stations, and merges each one's parts into one row for each timestamp."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import DAY, POLLUTANTS
from aqlib.errors import InputError
from aqlib.reader.options import VARIABLES, Options
from aqlib.reader.parse.parts import Part
from aqlib.reader.parse.zones import Clock
from aqlib.reader.report import Count, Log, Note, RowSet
from aqlib.reader.schema.sheets import Location
from aqlib.reader.schema.tables import MAX_STATION_COUNT, clean_name
from aqlib.text_formatting import format_truncated_list

MAX_YEAR_COUNT = 70


class Station(NamedTuple):
    name: str
    rows: pd.DataFrame
    clock: Clock  # `is_utc` only if the zone is unknown
    location: Location | None
    gas_references: dict[str, str]
    files: str

    def make_error(self, cause: str) -> InputError:
        return InputError(f"{self.files}: station {self.name} {cause}")


def has_pollutant(rows: pd.DataFrame) -> bool:
    return any(rows[name].notna().any() for name in POLLUTANTS if name in rows)


def group_parts(parts: list[Part]) -> dict[str, list[Part]]:
    """Group parts by station. An unnamed one takes its file's name, qualified if need be."""
    groups: dict[str | tuple[str, ...], list[Part]] = defaultdict(list)
    for part in parts:
        groups[part.station.source or part.station.name].append(part)
    if len(groups) > MAX_STATION_COUNT:
        raise InputError(f"The files hold over {MAX_STATION_COUNT:,} stations, the limit.")
    sources = [key for key in groups if isinstance(key, tuple)]
    counts = Counter(source[:length] for source in sources for length in (1, 2))
    named = {key: own for key, own in groups.items() if isinstance(key, str)}
    for source in sources:
        (stem, worksheet, directory), names = source, {part.station.name for part in groups[source]}
        name = min(names) if len(names) == 1 else stem or directory
        if counts[source[:1]] > 1:
            is_repeated = counts[source[:2]] > 1
            name = f"{directory} {name} {worksheet}" if is_repeated else worksheet or name
        name = clean_name(name) or "station"
        named[f"{name} ({len(named) + 1})" if name in named else name] = groups[source]
    return named


def merge_parts(
    name: str, parts: list[Part], location: Location | None, options: Options
) -> tuple[list[Station], Log]:
    """Merge a station's parts. Each instrument that ran beside the main one is a station too."""
    offsets = (p.clock.utc_offset for p in parts if p.clock.utc_offset is not None)
    offset = min(offsets, default=None)
    is_utc = offset is None and any(part.clock.is_utc for part in parts)
    shift = np.timedelta64(round((offset or 0) * 3600), "s")
    frames = [
        p.rows.assign(**p.rows.filter(["time", "issued"]) + shift) if p.clock.is_utc else p.rows
        for p in parts
    ]
    rows = pd.concat(frames, ignore_index=True)
    station = Station(
        name,
        rows if rows["time"].is_monotonic_increasing else rows.sort_values(["time", "row"]),
        Clock(is_utc, offset, next(filter(None, (part.clock.timezone for part in parts)), None)),
        next(filter(None, (part.location for part in parts)), location),
        {gas: key for part in parts[::-1] for gas, key in part.gas_references.items()},
        format_truncated_list(part.file for part in parts),
    )
    if is_utc and not all(part.clock.is_utc for part in parts):
        raise station.make_error("has files in UTC and files in local time. Give `timezone`.")
    station, log = _drop_stray_rows(station, options)
    stations, instrument_log = _split_instruments(station, options)
    merged = [_merge_duplicates(own, options) for own in stations]
    return [own for own, _ in merged], log + instrument_log + [e for _, own in merged for e in own]


def _drop_stray_rows(station: Station, options: Options) -> tuple[Station, Log]:
    """Drop the few timestamps that lie far before or after all the others."""
    rows, log = station.rows, Log()
    days = rows["time"].to_numpy().astype(np.int64) / DAY.total_seconds()
    steps = np.diff(days)
    breaks = np.flatnonzero(steps > 30) + 1
    if len(breaks) and not options.keep_strays and np.median(steps[steps > 0]) < 7:
        starts, ends = np.append(0, breaks), np.append(breaks, len(days)) - 1
        sizes = np.add.reduceat(np.append(1, steps > 0), starts)
        core = np.flatnonzero(sizes >= sizes.max() / 4)
        core_start, core_end = days[starts[core[0]]], days[ends[core[-1]]]
        distance = np.maximum(core_start - days[ends], days[starts] - core_end)
        # The farther off, the more timestamps a wrong clock may account for.
        is_credible = (sizes > 3 + distance / 100) & (distance < 20 * 365)
        kept = np.flatnonzero((distance <= 0) | is_credible)
        is_stray = (days < days[starts[kept[0]]]) | (days > days[ends[kept[-1]]])
        if is_stray.any():
            dates = format_truncated_list(rows["time"][is_stray].iloc[:99].dt.strftime("%Y-%m-%d"))
            text = f"{station.name}: left out {dates}, far from the rest; `keep_strays` keeps them"
            log += [Note("Note", text, True)]
            log += [RowSet("stray timestamp", rows["row"].to_numpy()[is_stray])]
            rows = rows[~is_stray]
    first, last = rows["time"].iloc[[0, -1]]
    if last.year - first.year > MAX_YEAR_COUNT:
        raise station.make_error(
            f"runs from {first.year} to {last.year}, past the limit of {MAX_YEAR_COUNT} years. "
            "Correct or delete the rows with wrong dates."
        )
    return station._replace(rows=rows), log


def _split_instruments(station: Station, options: Options) -> tuple[list[Station], Log]:
    rows, log = station.rows, Log()
    if rows["instrument"].nunique() == 1:
        return [station], log
    is_secondary = np.zeros(len(rows), bool)
    for variable in rows.columns.intersection(VARIABLES):
        own = rows[rows[variable].notna()]
        times = own["time"].groupby(own["instrument"].astype(str), sort=False)
        spans = times.agg(["min", "max", "size"])
        chosen, main = [name for name in spans.index if name in options.instrument], list[str]()
        for name in chosen or spans.sort_values("size", ascending=False, kind="stable").index:
            others, (start, end, _) = spans.loc[main], spans.loc[name]
            main += [] if ((others["min"] <= end) & (others["max"] >= start)).any() else [name]
        secondary = rows["instrument"].isin(spans.index.difference(main))
        is_secondary |= (secondary & rows["slot"].isin(own["slot"].unique())).to_numpy()
        names = " and, at other times, ".join(name or "unnamed" for name in main)
        if len(spans) > 1:
            log.append(Note("Note", f"{station.name}: {variable} is from instrument {names}"))
    stations = [station._replace(rows=rows[~is_secondary])]
    if options.instrument:
        return stations, [*log, RowSet("other instrument", rows["row"].to_numpy()[is_secondary])]
    for name, own in rows[is_secondary].groupby("instrument"):
        stations.append(station._replace(name=f"{station.name} ({name or 'unnamed'})", rows=own))
    return stations, log


def _merge_duplicates(station: Station, options: Options) -> tuple[Station, Log]:
    rows, rule = station.rows, options.duplicates
    keys, indices = [key for key in ("issued", "time") if key in rows], rows["row"].to_numpy()
    variables = [variable for variable in VARIABLES if variable in rows]
    if np.diff(rows["time"].to_numpy()).all():
        return station._replace(rows=rows[keys + variables]), [RowSet("kept", indices)]
    is_repeat = rows.duplicated([*keys, "slot"]).to_numpy()
    log: Log = [RowSet("duplicate", indices[is_repeat]), RowSet("kept", indices[~is_repeat])]
    groups = rows.groupby(keys)[variables]
    counts, differs = groups.count(), groups.min() < groups.max()
    for variable in variables:
        extra = (counts[variable] - 1).clip(lower=0).sum()
        log += [Count(variable, "valid", -extra), Count(variable, "duplicate", extra)]
        conflicts = differs.index[differs[variable]]
        is_checked = not rule and (variable in POLLUTANTS or not has_pollutant(rows))
        if is_checked and len(conflicts) > max(1, 0.1 * (counts[variable] > 0).sum()):
            raise station.make_error(
                f"has different {variable} values under one timestamp at {len(conflicts):,} times, "
                f"first {conflicts[0]}, as if from two stations or instruments, or from forecasts. "
                "Give the option `columns` (station=NAME, instrument=NAME or issued=NAME) to tell "
                "them apart, or `duplicates` (mean, first or last) to merge them."
            )
    merged = groups.agg(rule or "mean")
    if is_repeat.any() or differs.any(axis=None):
        text = f"readings with one timestamp become their {rule or 'mean'}"
        log.append(Note("Duplicates", text, bool(differs.any(axis=None)) and not rule))
    if "wind_direction" in merged and rule != "last":  # the mean of 350° and 10° is not 180°
        merged["wind_direction"] = groups.first()["wind_direction"]
    return station._replace(rows=merged.reset_index()), log
