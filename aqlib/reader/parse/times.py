"""Each row's timestamp and averaging interval, from whichever columns hold them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.reader.options import parse_zone
from aqlib.reader.parse import timestamps
from aqlib.reader.parse.numbers import parse_floats
from aqlib.reader.parse.timestamps import DAY_SECONDS, HOUR_SECONDS, Timestamps, parse_timestamps
from aqlib.reader.report import Log, Note
from aqlib.reader.schema.columns import DATE_PARTS, Schema
from aqlib.reader.schema.headers import TIME_ROLES
from aqlib.reader.schema.layouts import normalize_name
from aqlib.reader.schema.tables import Table
from aqlib.text_formatting import format_truncated_list

UNIT_HOURS = {"min": 1 / 60, "h": 1, "d": 24, "week": 168, "month": 720, "year": 8760}
DURATION = re.compile(r"\b(\d+) ?(?:(min)(?:utes?|s)?|h|hrs?|hours?|horas?|heures?|stunden?)\b")
ASSUMED = "assumed; the option `stamp` changes it"
WHOLE_DAYS = "the days run from 01:00 to 00:00; the option `stamp` changes it"
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Times(NamedTuple):
    seconds: np.ndarray  # since 1970, on the file's clock
    offset: np.ndarray  # hours from UTC, where the file says
    length: np.ndarray  # of the averaging interval in seconds, where the file says
    side: str  # the `start` or the `end` of the interval, whichever timestamps mark
    side_reason: str
    clock: str | None  # what the file says of timestamps without an offset
    is_local: bool  # offsets are the station's own, even if zero
    columns: list[int]
    date_order: str | None
    log: Log


def parse_times(table: Table, schema: Schema, date_order: str | None) -> Times:
    found = {role: _compose_role(table, schema, role, date_order) for role in TIME_ROLES}
    dated = {role: item[0] for role, item in found.items() if item[0].has_date}
    if not dated:
        names = format_truncated_list(table.header, 8) or "its columns"
        raise table.make_error(
            f"no time column with dates among {names}. "
            "Name it with the option `columns` (time=NAME, or year=NAME, month=NAME and day=NAME). "
            "`time_format` reads other notations, and `encoding` garbled names."
        )
    local_offset = None
    local, utc = dated.get("time"), dated.get("utc")
    if local and utc and np.isfinite(utc.clock).any() and np.isnan(local.offset).all():
        local_offset = _compute_local_offset(local, utc)
        if local_offset is None:
            del dated["time"]  # the time of an upload, not the same instant in another zone
    # Local time comes first, unless only another column has the time of day.
    is_paired = {"time", "end"} <= set(dated) and np.isfinite(dated["time"].clock).any()
    role = "time" if is_paired else max(dated, key=lambda role: dated[role].has_time)
    stamps, columns, log = found[role]
    if role == "time" and not (stamps.has_time or is_paired):  # `Date, End time`
        for role in [other for other in ("utc", "end") if found[other][0].has_time][:1]:
            stamps, columns = stamps._replace(clock=found[role][0].clock), columns + found[role][1]
    stamps, heading = _restore_midnight(stamps), table.get_heading(*columns)
    seconds, offset = stamps.seconds, _find_offsets(table, schema, stamps, heading)
    is_local = role == "time" and local_offset is not None and bool(np.isnan(offset).all())
    if is_local and local_offset is not None:
        offset, columns = local_offset, columns + found["utc"][1]

    length = np.full(table.row_count, np.nan)
    end = None if role == "end" else dated.get("end")
    if end and (is_paired or end.has_time == stamps.has_time):
        length = end.seconds - seconds - HOUR_SECONDS * np.nan_to_num(end.offset - stamps.offset)
        # Across a clock change, wall clocks are an hour out.
        is_extended = length == pd.Series(length).dropna().median() + HOUR_SECONDS
        length[(length <= 0) | is_extended] = np.nan
        columns = columns + found["end"][1]
    durations = schema.roles.get("duration") or [i for i in schema.labels if _is_duration(table, i)]
    for index in durations[:1]:
        columns = [*columns, index]
        stated = table.get_column(index).map_texts(lambda text: _parse_duration(table, text), float)
        # A running mean may have the start and end of its last hour.
        is_running = (stated > HOUR_SECONDS) & (length <= HOUR_SECONDS)
        length = np.where(is_running, stated, np.fmin(length, stated))
    if any(measure.hour is not None for measure in schema.measures):
        length[:], side, reason = HOUR_SECONDS, "start", "hours run across the columns"
    else:
        has_time = np.bincount(table.sheet_indices, stamps.clock > 0) > 0
        has_rows = np.bincount(table.sheet_indices, np.isfinite(seconds)) > 2
        length[(has_rows & ~has_time)[table.sheet_indices] & np.isnan(length)] = DAY_SECONDS
        header_side = "end" if role == "end" else "start" if "end" in dated else None
        header_side = header_side or ("start" if table.parser.has_word("start", heading) else None)
        side, reason = _infer_side(table, schema, stamps._replace(offset=offset), header_side)
    log = [*log, Note("Time", f"from {heading}")]
    log += [Note("Dates", DATE_ORDERS[stamps.date_order])] if stamps.date_order else []
    is_utc = table.parser.has_word("utc", heading) or table.format.is_utc
    clock, order = "utc" if is_utc else table.layout.clock, stamps.date_order or date_order
    return Times(seconds, offset, length, side, reason, clock, is_local, columns, order, log)


def _compute_local_offset(local: Timestamps, utc: Timestamps) -> np.ndarray | None:
    """Compute the offsets between two columns, or None if no time zone has such offsets."""
    hours = (local.seconds - utc.seconds) / HOUR_SECONDS
    offset = np.round(hours * 4) / 4
    fits = (np.abs(hours - offset) < 1 / 60) & ((offset % 1 == 0) | (np.abs(offset) > 2))
    fit_count = (fits & (np.abs(offset) <= 14)).sum()
    return offset if fit_count >= 0.9 * np.isfinite(hours).sum() else None


def _compose_role(
    table: Table, schema: Schema, role: str, date_order: str | None
) -> tuple[Timestamps, list[int], Log]:
    """Compose a role's timestamps: whole, as a date and a time, or as year, month and day."""

    def parse_integers(index: int) -> np.ndarray:
        column = table.get_column(index)
        return column.expand_values(parse_floats(column.texts.str.replace(",", ".")))

    parts = [index for part in DATE_PARTS for index in schema.roles.get(part, [])[:1]]
    composed, log = None, Log()
    if role == "time" and len(parts) == 3:
        year, month, day = map(parse_integers, parts)
        names = table.get_column(parts[1])
        named_month = names.expand_values(timestamps.parse_month_names(table, names.texts))
        composed = timestamps.compute_dates(year, np.fmax(month, named_month), day)
        composed = composed if np.isfinite(composed).any() else None
    indices = schema.roles.get(role, [])
    parsed = {index: parse_timestamps(table, index, date_order, composed) for index in indices}
    dates = [index for index, item in parsed.items() if item.has_date]
    # Row numbers and humidities, which also go by `HR`, soon pass 24.
    counts = {index: np.isfinite(item.clock).sum() for index, item in parsed.items()}
    clocks = [index for index in parsed if counts[index] > table.is_filled(index).sum() / 2]
    clocks = sorted(set(clocks) - set(dates), key=lambda i: (-len(table.get_column(i).texts), i))
    dates.sort(key=lambda i: (not parsed[i].has_time, np.isnan(parsed[i].offset).all()))
    missing = np.broadcast_to(np.nan, table.row_count)
    empty = Timestamps(missing, missing, missing)
    stamps, separate = (parsed[i[0]] if i else empty for i in (dates, clocks))
    columns = dates[:1]
    if composed is not None:
        # Whole timestamps within a day of the parts are the same instants in another zone.
        is_near = np.abs(stamps.seconds - composed - np.nan_to_num(separate.clock)) < DAY_SECONDS
        if not (stamps.has_time and is_near.sum() >= 0.99 * np.isfinite(composed).sum()):
            if dates and (stamps.has_time or np.mean(stamps.date == composed) < 0.99):
                whole, used = table.get_heading(dates[0]), table.get_heading(*parts, *clocks[:1])
                text = f"{whole} contradicts {used}, which are used instead"
                log.append(Note("Note", text, True))
            stamps, columns = empty._replace(date=composed), parts
    if clocks and not stamps.has_time:
        clock, columns = separate.clock, columns + clocks[:1]
        if clocks[0] + 1 in schema.roles.get("minute", []):  # elsewhere, `min` is a minimum
            clock, columns = clock + 60 * parse_integers(clocks[0] + 1), [*columns, clocks[0] + 1]
        for index in schema.roles.get("am_pm", []):
            is_pm = table.get_column(index).map_texts(lambda text: text[:1] in ("p", "P"), bool)
            clock, columns = clock % (DAY_SECONDS / 2) + is_pm * DAY_SECONDS / 2, [*columns, index]
        date = np.where(np.isnan(clock), np.nan, stamps.date)
        stamps = Timestamps(date, clock, separate.offset, stamps.date_order)
    return stamps, columns, log


def _restore_midnight(stamps: Timestamps) -> Timestamps:
    """Restore the 24:00 that a spreadsheet shows as 00:00, still at the end of its day."""
    rows = np.flatnonzero(stamps.clock[1:] == 0) + 1
    is_late = stamps.clock[rows - 1] >= DAY_SECONDS - HOUR_SECONDS
    ends_day = (stamps.date[rows] == stamps.date[rows - 1]) & is_late
    if not (ends_day.any() and ends_day.mean() > 0.9 and stamps.clock[0] != 0):
        return stamps
    clock = stamps.clock.copy()
    clock[rows[ends_day]] = DAY_SECONDS
    return stamps._replace(clock=clock)


def _find_offsets(table: Table, schema: Schema, stamps: Timestamps, heading: str) -> np.ndarray:
    def parse_offset(text: str) -> float:
        try:
            fixed = parse_zone(text).utcoffset(None) if re.search(r"\d", text) else None
        except ValueError:
            return np.nan
        named = table.parser.catalog.zones.get(normalize_name(text), np.nan)
        return named if fixed is None else fixed.total_seconds() / HOUR_SECONDS

    if np.isnan(stamps.offset).all() and not table.options.clock:
        text = " ".join([heading, *table.facts.get("zone", [])])
        if stated := re.search(r"(?i)(?:utc|gmt)\s*[-+][\d:.]+", text):
            return np.full(table.row_count, parse_offset(stated[0]))
        if "zone" in schema.roles and not table.parser.has_word("utc", heading):
            return table.get_column(schema.roles["zone"][0]).map_texts(parse_offset, float)
        if table.layout.offset is not None and stamps.has_time:
            return np.full(table.row_count, table.layout.offset)
    return stamps.offset


def _parse_duration(table: Table, text: str) -> float:
    """Parse `1 HOUR`, `day`, `Running 8-hour mean` or `Acht-Stunden-Mittelwert` to seconds."""
    if table.parser.has_word("daily", text):
        return DAY_SECONDS
    match = DURATION.search(normalize_name(text))
    if not match and table.parser.has_word("running", text):
        return 8 * HOUR_SECONDS  # the shortest in common use
    match = match or re.match(r"(\d+)? ?(min|h|d|week|month|year)", normalize_name(text))
    hours = int(match[1] or 1) * UNIT_HOURS[match[2] or "h"] if match else np.nan
    return np.round(hours * HOUR_SECONDS)


def _is_duration(table: Table, index: int) -> bool:
    """Check whether a column under an unknown header names averaging times, some over an hour."""
    texts, parser = list(filter(None, table.get_column(index).texts[:21])), table.parser
    if len(texts) > 20 or table.is_filled(index).mean() < 0.5:
        return False
    return any(_parse_duration(table, text) > HOUR_SECONDS for text in texts) and all(
        parser.has_word("mean", text)
        or DURATION.fullmatch(parser.remove_words(text, "running"))
        or (parser.has_word("running", text) and parser.has_word("daily", text))
        for text in texts
    )


def _infer_side(
    table: Table, schema: Schema, stamps: Timestamps, header_side: str | None
) -> tuple[str, str]:
    """Infer whether timestamps mark the `start` or the `end` of their interval, with the reason."""
    reaches_24 = (stamps.clock == DAY_SECONDS).any() and not (stamps.clock == 0).any()
    evidence: dict[str, str | None] = {
        "as the option says": table.options.stamp,
        "dates alone": None if stamps.has_time else "start",
        "as the header says": header_side,
        "as the title says": "end" if table.format.is_hour_ending else None,
        "days run to 24:00": "end" if reaches_24 else None,
        "the layout's convention": table.layout.stamp,
    }
    if found := [(side, reason) for reason, side in evidence.items() if side]:
        return found[0]
    # Whole days from 01:00 to 00:00, unless an offset shows that they are whole days in UTC.
    spans, sheets = [], np.split(stamps.seconds, table.sheet_starts[1:-1])
    ends_at_midnight = any(np.fmax.reduce(seconds) % DAY_SECONDS == 0 for seconds in sheets)
    for seconds in sheets if ends_at_midnight else []:
        if len(distinct := np.sort(pd.unique(seconds[np.isfinite(seconds)]))) >= 20:
            spans.append((*distinct[[0, -1]] % DAY_SECONDS, np.median(np.diff(distinct))))
    is_whole = any(first == step <= HOUR_SECONDS and last == 0 for first, last, step in spans)
    is_explained = (stamps.offset == 1).any() and all(step == HOUR_SECONDS for *_, step in spans)
    if is_whole and not (is_explained or schema.is_weather_only) and all(span[0] for span in spans):
        return "end", WHOLE_DAYS
    return "start", ASSUMED
