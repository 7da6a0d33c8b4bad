"""A table's rows, as each station's times and readings."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from aqlib.constants import HOUR
from aqlib.data.quality import infer_cadence
from aqlib.gases import GasTable
from aqlib.reader.options import VARIABLES
from aqlib.reader.parse import zones
from aqlib.reader.parse.labels import check_hidden_stations, fill_blank_cells
from aqlib.reader.parse.numbers import Numbers, parse_numbers
from aqlib.reader.parse.purpleair import correct_channels, find_channels
from aqlib.reader.parse.stations import StationKey, find_location, identify_stations
from aqlib.reader.parse.times import ASSUMED, WHOLE_DAYS, Times, parse_times
from aqlib.reader.parse.timestamps import HOUR_SECONDS, parse_timestamps
from aqlib.reader.parse.units import Context
from aqlib.reader.parse.values import parse_values
from aqlib.reader.report import Count, Log, Note
from aqlib.reader.schema.columns import Schema
from aqlib.reader.schema.measures import Measure
from aqlib.reader.schema.sheets import Location
from aqlib.reader.schema.tables import Table
from aqlib.text_formatting import format_truncated_list


class Part(NamedTuple):
    """One station's rows from one table.

    Besides `time` and the variables, `rows` has `row` (an index through all tables), `length`
    (seconds), `instrument` and `slot`, which differs between rows that fill different variables.
    """

    station: StationKey
    rows: pd.DataFrame
    clock: zones.Clock
    location: Location | None
    gas_references: dict[str, str]
    file: str


class ParsedTable(NamedTuple):
    parts: list[Part]
    log: Log
    date_order: str | None


def parse_table(
    table: Table, schema: Schema, gases: GasTable, first_row: int, date_order: str | None
) -> ParsedTable:
    """Parse a table. `date_order` is as an earlier table with the same header settled it."""
    table, log = fill_blank_cells(table, schema)
    log += [*schema.log, Count(None, "read", table.row_count)]
    if not schema.measures and all(sheet.is_stacked for sheet in table.sheets):
        log += [Note("Ignored", f"{table.name}: a further table with no known variable")]
        return ParsedTable([], [*log, Count(None, "other parameter", table.row_count)], None)
    times = parse_times(table, schema, date_order)
    if not schema.measures:
        raise table.make_error(
            f"no pollutant among its columns ({format_truncated_list(table.header, 8)}). Name one "
            "with the option `columns` (PM2.5=NAME), or give `pollutant` if no header names it, or "
            "`encoding` if the names are garbled. An index, a running mean or a column in an "
            "unknown unit is not read."
        )
    channels = find_channels(table)[1]
    numbers = parse_numbers(table, sorted({m.column for m in schema.measures}.union(channels)))
    table = _check_layout_units(table, schema, numbers)
    rows, row_log = _select_timed_rows(table, times, numbers)
    log += times.log + row_log + _describe_columns(table, schema, times.columns + channels)
    zone, offset = zones.find_zone(table), times.offset[rows[0]]
    offset = min(zones.compute_offsets(zone, 2020)) if zone else offset if abs(offset) > 0 else None
    location = find_location(table, schema, "", rows[0])
    # A forecast is checked against the observed weather later, so its scale may be assumed.
    scale = "°C" if schema.is_weather_forecast else None
    context = Context(table, numbers, gases, times.seconds, offset, location, scale)
    groups: dict[tuple[str, int], list[Measure]] = defaultdict(list)
    for measure in schema.measures:  # most tables are one group
        groups[measure.station, measure.hour or 0].append(measure)
    blocks: dict[StationKey, list[pd.DataFrame]] = defaultdict(list)
    references, is_used = {}, np.zeros(table.row_count, bool)
    for (name, hour), measures in groups.items():
        block, own_references, block_log = _parse_block(context, measures, rows)
        log += block_log
        kept = block["row"]
        is_used[kept] = True
        block["time"] = (times.seconds[kept] + HOUR_SECONDS * hour).astype(np.int64).astype("M8[s]")
        block |= {"offset": times.offset[kept], "length": times.length[kept]}
        keys, codes, block["instrument"] = identify_stations(table, schema, name, kept)
        for code, own in pd.DataFrame(block, copy=False).groupby(codes, sort=False):
            blocks[keys[code]].append(own)
            references[keys[code]] = own_references
    log.append(Count(None, "other parameter", len(rows) - is_used.sum()))
    parts, labels = [], [index for index in schema.labels if index not in times.columns]
    for key, frames in blocks.items():
        own = pd.concat(frames, ignore_index=True)
        check_hidden_stations(table, labels, own, "station" in schema.roles)
        location = find_location(table, schema, key.name, own["row"][0])
        own, clock, clock_log = _convert_times(table, schema, times, own)
        own["row"] += first_row
        del own["offset"]
        parts.append(Part(key, own, clock, location, references[key], table.name))
        log += clock_log
    return ParsedTable(parts, log, times.date_order)


def _check_layout_units(table: Table, schema: Schema, numbers: dict[int, Numbers]) -> Table:
    """Discard the layout's units if CO in the hundreds shows that the file only has its headers."""
    for measure in schema.measures:
        if measure.variable == "CO" and table.layout.units.get("CO") in ("mg/m³", "ppm"):
            values = table.get_column(measure.column).expand_values(numbers[measure.column].values)
            if (values > 50).sum() > (values <= 50).sum():
                return replace(table, layout=table.layout.model_copy(update={"units": {}}))
    return table


def _describe_columns(table: Table, schema: Schema, other_columns: list[int]) -> Log:
    texts, used = [], set(other_columns)
    for measure in schema.measures:
        extras = [*measure.continuations, *measure.flag_columns]
        extras += [] if measure.unit_column is None else [measure.unit_column]
        used |= {measure.column, *extras}
        text = f"{measure.variable or 'readings'} from {table.get_heading(measure.column)}"
        if not measure.hour:
            texts.append(f"{text} (with {table.get_heading(*extras)})" if extras else text)
    for role in ("station", "instrument", "parameter", "latitude", "longitude", "zone", "issued"):
        used.update(indices := schema.roles.get(role, []))
        texts += [f"{role} from {table.get_heading(*indices)}"] * bool(indices)
    unused = format_truncated_list((n for i, n in enumerate(table.header) if i not in used), 40)
    log: Log = [Note("Layout", table.format.layout or "general")]
    return log + [Note("Ignored", unused)] * bool(unused) + [Note("Columns", t) for t in texts]


def _select_timed_rows(
    table: Table, times: Times, numbers: dict[int, Numbers]
) -> tuple[np.ndarray, Log]:
    """Select the rows with a timestamp. Refuse if many with readings have none, footers aside."""
    is_timed = np.isfinite(times.seconds)
    for column in table.cells.columns[len(table.header) :]:
        overflows = is_timed & pc.match_substring_regex(column, r"\S").fill_null(False).to_numpy()
        if overflows.any():
            raise table.make_error(
                "there are more cells than the header has names, so readings may be in the "
                "wrong columns. Look for a stray separator or a decimal comma.",
                np.argmax(overflows),
            )
    rows, untimed = np.flatnonzero(is_timed), np.flatnonzero(~is_timed)
    values = [own.values[table.get_column(index).codes[untimed]] for index, own in numbers.items()]
    lost = untimed[np.isfinite(values).any(axis=0)]
    ends = table.sheet_starts[table.sheet_indices[lost] + 1]
    next_timed = np.append(rows, table.row_count)[np.searchsorted(rows, lost)]
    is_footer = (next_timed >= ends) & (ends - lost < 15)
    log: Log = [Count(None, "blank or text", len(untimed) - len(lost))]
    log.append(Count(None, "footer", is_footer.sum()))
    log.append(Count(None, "unreadable time", (~is_footer).sum()))
    if len(lost := lost[~is_footer]):
        text = " ".join(table.get_column(index)[lost[0]] for index in times.columns)
        cause = f"{text!r} is not a date and time (rows like it: {len(lost):,})"
        if len(lost) > max(2, 0.01 * len(rows)):
            advice = "Correct them, or give the option `date_order` or `time_format`."
            raise table.make_error(f"{cause}. {advice}", lost[0])
        log.append(Note("Note", f"left out {table.make_error(cause, lost[0])}", True))
    return rows, log


def _parse_block(
    context: Context, measures: list[Measure], rows: np.ndarray
) -> tuple[dict[str, Any], dict[str, str], Log]:
    """Parse one station's or one hour's measures into arrays by variable, with gas references."""
    table = context.table

    def find_variable(text: str) -> int:
        header = table.parser.parse(text)
        named = header.variable if header.role == "reading" and not header.rest else None
        variable = table.layout.parameters.get(text.removesuffix(".0"), named)
        return VARIABLES.index(variable) if variable else -1

    slot = np.full(len(rows), crc32("".join(sorted(m.variable or "" for m in measures)).encode()))
    sources: dict[str, Any] = {m.variable: (m, slice(None)) for m in measures if m.variable}
    block, references, log = {}, dict[str, str](), Log()
    for measure in measures:
        if measure.parameter_column is not None:
            labels = table.get_column(measure.parameter_column)
            slot = labels.map_texts(find_variable, int)[rows]
            rows, slot = rows[slot >= 0], slot[slot >= 0]
            sources |= {VARIABLES[index]: (measure, slot == index) for index in np.unique(slot)}
            others = format_truncated_list((t for t in labels.texts if find_variable(t) < 0), 20)
            log += [Note("Ignored", f"parameters {others}")] * bool(others)
    calibration, channels = find_channels(table)
    for variable in [v for v in VARIABLES if v in sources and not (channels and v == "PM2.5")]:
        measure, mask = sources[variable]
        parsed = parse_values(context, measure, variable, rows[mask])
        block[variable], log = parsed.values, log + parsed.log
        if not measure.variable:
            block[variable] = np.full(len(rows), np.nan)
            block[variable][mask] = parsed.values
        references |= {variable: parsed.gas_reference} if parsed.gas_reference else {}
        if variable == "temperature":  # the dew point, which comes later, shares its unit
            context = context._replace(temperature_unit=parsed.unit)
    if channels:
        own = (sources["PM2.5"][0]._replace(column=index, unit="µg/m³") for index in channels)
        values = [parse_values(context, measure, "PM2.5", rows).values for measure in own]
        block["PM2.5"], notes = correct_channels(calibration, values, block.get("humidity"))
        log += notes
    return {"row": rows, "slot": slot, **block}, references, log


def _convert_times(
    table: Table, schema: Schema, times: Times, rows: pd.DataFrame
) -> tuple[pd.DataFrame, zones.Clock, Log]:
    """Put one station's `time`, and `issued` if it has that, on UTC or local standard time."""
    first = {role: table.get_column(schema.roles[role][0])[rows["row"][0]]
             for role in ("zone", "station") if role in schema.roles}  # fmt: skip
    stated = first.get("zone", table.facts.get("zone", [""])[0])
    zone = zones.find_zone(table, stated, first.get("station", "")[:2])
    if schema.is_weather_forecast:
        issued = parse_timestamps(table, schema.roles["issued"][0], times.date_order)
        seconds, offset = issued.seconds[rows["row"]], issued.offset[rows["row"]]
        if np.isnan(seconds).any():
            row = rows["row"][np.argmax(np.isnan(seconds))]
            raise table.make_error("`issued` is not a date and time. Correct it.", row)
        slot = rows["slot"] + seconds.astype(np.int64) * 2**24  # each issue is a series
        rows = rows.assign(slot=slot)
    time, clock, log = zones.convert_to_standard_time(table, times, rows, zone)
    if schema.is_weather_forecast:
        if np.isnan(offset).any():  # on the clock of the first row
            shift = (time - rows["time"]).groupby(seconds).transform("first") / HOUR
        elif clock.is_utc or clock.utc_offset is not None:
            shift = (0 if clock.is_utc else clock.utc_offset) - offset
        else:
            raise table.make_error("`issued` has a zone and `time` has none. Give `timezone`.")
        seconds = seconds + np.asarray(shift) * HOUR_SECONDS
        rows = rows.assign(issued=seconds.astype(np.int64).astype("M8[s]"))
    side, reason = times.side, times.side_reason
    summer_shift = (1 + clock.is_utc * (clock.utc_offset or 0)) * HOUR
    if reason == WHOLE_DAYS and ((rows["time"] - time).iloc[[0, -1]] == summer_shift).all():
        side, reason = "start", ASSUMED  # they are whole days in standard time
    text = f"timestamps mark the {side} of each interval ({reason})"
    rows, log = rows.assign(time=time), [*log, Note("Timestamps", text, "`stamp`" in reason)]
    if side == "end":
        rows = rows.assign(time=time - zones.compute_interval(rows))
    for variable in rows.columns.intersection(table.layout.preceding_interval):
        is_consecutive = time.shift(-1) - time == infer_cadence(time)
        rows = rows.assign(**{variable: rows[variable].shift(-1).where(is_consecutive)})
    return rows, clock, log
