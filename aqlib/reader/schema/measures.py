"""Finds the columns of readings, with the station, unit and flags of each."""

import re
from collections import Counter, defaultdict
from shlex import quote
from typing import NamedTuple

import numpy as np

from aqlib.constants import POLLUTANTS
from aqlib.reader.options import VARIABLES
from aqlib.reader.report import Log, Note
from aqlib.reader.schema.headers import NUMBER, TIME_ROLES, ParsedHeader
from aqlib.reader.schema.layouts import normalize_name
from aqlib.reader.schema.tables import Table
from aqlib.text_formatting import format_truncated_list

type Roles = dict[str, list[int]]
type Headers = dict[int, ParsedHeader]


class Measure(NamedTuple):
    """A column of readings."""

    column: int
    variable: str | None  # None if `parameter_column` names it, row by row
    unit: str | None = None
    station: str = ""  # from the header or above it
    hour: int | None = None  # where hours run across the columns
    parameter_column: int | None = None
    has_unknown_unit: bool = False
    unit_column: int | None = None
    flag_columns: tuple[int, ...] = ()
    continuations: tuple[int, ...] = ()  # columns that hold the series where `column` is blank


def find_measures(table: Table, roles: Roles, headers: Headers) -> tuple[list[Measure], Log]:
    measures = _find_named(table, roles, headers) + _find_value_column(table, roles, headers)
    has_pollutant = any(measure.variable in (None, *POLLUTANTS) for measure in measures)
    if len(roles["hour"]) >= 24 or not has_pollutant:
        pivoted = _find_pivoted(table, roles, headers)
        if len(pivoted) > len(measures):
            pivoted_columns, stations = {m.column for m in pivoted}, {m.station for m in pivoted}
            weather = [] if has_pollutant or pivoted[0].hour is not None else measures
            weather = [measure for measure in weather if measure.column not in pivoted_columns]
            measures = pivoted + [m._replace(station=s) for m in weather for s in sorted(stations)]
    above = table.facts.get("station") if not roles["station"] else None
    measures = [m._replace(station=m.station or above[m.column]) if above else m for m in measures]
    measures = _drop_repeated(table, measures, can_join=not (roles["flag"] or roles["unit"]))
    measures = _attach_flags_and_units(table, measures, roles, headers)
    columns = {measure.column for measure in measures}
    unread = [i for i in roles["reading"] if i not in columns and headers[i].variable in POLLUTANTS]
    names = format_truncated_list(table.get_heading(i) for i in unread if headers[i].rest)
    text = f"left out {names}; choose with `columns`, or give `pollutant` if they are stations"
    return measures, [Note("Ignored", text, True)] * bool(names and not table.layout.columns)


def _find_named(table: Table, roles: Roles, headers: Headers) -> list[Measure]:
    """Find the columns whose headers name their variable."""
    parser = table.parser
    measures = [
        Measure(index, variable, parser.extract_unit(table.header[index], variable)[0])
        for variable in VARIABLES
        for index in roles.get(variable, [])[:1]
    ]
    excluded = {measure.variable for measure in measures}
    if any("pm100" in normalize_name(name) for name in table.header):
        excluded.add("PM10")  # Plantower's pm10, pm25 and pm100 count tenths of a micrometre
    times = [table.get_column(index).texts[:99] for role in TIME_ROLES for index in roles[role]]
    is_hourly = any(texts.str.contains(r"[1-9]\d?:\d\d").any() for texts in times)
    found = {
        index: Measure(index, headers[index].variable, headers[index].unit)
        for index in roles["reading"]
        if headers[index].variable not in excluded
        and not (is_hourly and parser.has_word("daily", table.header[index]))
    }
    measures += [measure for index, measure in found.items() if not headers[index].rest]
    if roles["value"] and roles["parameter"] or any(m.variable in POLLUTANTS for m in measures):
        return measures
    qualified = {index: headers[index].rest for index in found if headers[index].rest}
    counts = Counter(rest for i, rest in qualified.items() if found[i].variable in POLLUTANTS)
    qualified = {index: rest for index, rest in qualified.items() if rest in counts}
    if names := _find_station_names(table, [found[index] for index in qualified], headers):
        stations = sorted(set(names.values()))
        shared = [measure._replace(station=name) for measure in measures for name in stations]
        return [found[index]._replace(station=name) for index, name in names.items()] + shared
    # One station: of several sensors or corrections, take the one with the most pollutants.
    rests = {m.variable: "" for m in measures}
    for index in sorted(qualified, key=lambda index: -counts[qualified[index]]):
        if rests.setdefault(found[index].variable, qualified[index]) == qualified[index]:
            measures.append(found[index])
    return measures


def _find_station_names(table: Table, measures: list[Measure], headers: Headers) -> dict[int, str]:
    """Read the unknown words in headers as stations, given evidence that they are.

    One pollutant must recur under two proper names: `Leeds PM10, York PM10`. The words of
    `opc_pm25, pm25_env` or `PM10 A, PM10 B` name sensors. Other lower-case words could be either.
    """
    parser, words = table.parser, {m.column: set(headers[m.column].rest.split()) for m in measures}
    common = set.intersection(*words.values()) if words else set()
    names = {i: parser.spell_name(table.header[i], words[i] - common) for i in words}
    candidates: dict[str | None, dict[str, int]] = defaultdict(dict)
    for index, variable, *_ in measures:
        name, own = names[index], parser.remove_words(" ".join(words[index] - common), "variant")
        is_name = len(own) > 1 and re.search(r"[^\W\d]|\d{3}", name)
        if table.options.pollutant or parser.has_word("where", name) or is_name:
            candidates[variable][name] = index
    repeated = {v: own for v, own in candidates.items() if v in POLLUTANTS and len(own) > 1}
    for variable, columns in repeated.items():
        proper_count = sum(not n.islower() or parser.has_word("where", n) for n in columns)
        if not table.options.pollutant and proper_count < 2:
            headings = [table.header[index] for index in columns.values()]
            raise table.make_error(
                f"{format_truncated_list(headings)} could be stations, or one station's sensors. "
                f"Give --pollutant {variable} for stations, or choose a sensor: "
                f"--columns {quote(f'{variable}={headings[0]}')}"
            )
    return names if repeated else {}


def _get_stated_pollutant(table: Table, index: int) -> str | None:
    above = table.facts.get("parameter")
    variable = table.parser.parse(above[index]).variable if above else None
    return table.options.pollutant or variable or table.format.pollutant


def _find_value_column(table: Table, roles: Roles, headers: Headers) -> list[Measure]:
    """Find a column of values whose variable is named in each row, or outside the table."""
    for index in roles["value"][:1]:
        unit = table.parser.extract_unit(table.header[index])[0]
        if roles["parameter"]:
            return [Measure(index, None, unit, parameter_column=roles["parameter"][0])]
        is_named = any(header.variable in POLLUTANTS for header in headers.values())
        if not is_named and (pollutant := _get_stated_pollutant(table, index)):
            return [Measure(index, pollutant, unit)]
    return []


def _find_pivoted(table: Table, roles: Roles, headers: Headers) -> list[Measure]:
    """Find one variable over many columns: one for each hour of the day, or for each station."""
    parser, indices = table.parser, sorted(roles["hour"])
    hours = [headers[index].rank for index in indices]
    by_hour = hours[:-1] + [h or 24 for h in hours[-1:]] in (list(range(24)), list(range(1, 25)))
    if not by_hour:
        # Numbers under a name that means nothing else, or no more than `Rain Street` does.
        indices = [
            index
            for index, header in headers.items()
            if (header.role in ("", "hour") or (header.role == "reading" and header.rest))
            and parser.remove_words(table.header[index], "not_a_reading", "index", "filler")
            and normalize_name(table.header[index]) not in parser.catalog.words["row_number"]
            and table.get_column(index).compute_share(NUMBER.fullmatch) > 0.5
        ]
        # Beside one site's name, coordinates or weather, they are its other instruments' readings.
        is_one_site = roles["station"] or roles["latitude"]
        has_weather = any(h.role == "reading" and not h.rest for h in headers.values())
        if (is_one_site or has_weather and not table.options.pollutant) and len(indices) > 1:
            return []
    measures, parameter_column = [], next(iter(roles["parameter"]), None)
    for position, index in enumerate(indices):
        name, header = table.header[index], headers[index]
        variable = None if roles["parameter"] else _get_stated_pollutant(table, index)
        is_variant = len(name) > 1 and not parser.remove_words(name, "variant")
        if by_hour or is_variant or len(indices) == 1 or "station" in table.facts:
            name = ""
        elif header.unit:
            name = parser.spell_name(name, set(header.rest.split()))
        if variable or roles["parameter"]:
            hour = position if by_hour else None
            measures.append(Measure(index, variable, header.unit, name, hour, parameter_column))
    return measures


def _drop_repeated(table: Table, measures: list[Measure], can_join: bool) -> list[Measure]:
    """Keep one column for each series, preferring mass to volume. Join disjoint ones if allowed."""
    kept: dict[tuple[object, ...], Measure] = {}
    filled: dict[int, np.ndarray] = {}  # by a series' first column, the rows that it has
    by_volume = {name for name, unit in table.parser.catalog.units.items() if unit.by_volume}
    for measure in sorted(measures, key=lambda measure: measure.unit in by_volume):
        key = (measure.variable, measure.station, measure.hour)
        if (first := kept.setdefault(key, measure)) is measure or key[0] not in POLLUTANTS:
            continue
        is_filled = filled.setdefault(first.column, table.is_filled(first.column))
        is_copy = table.cells.column(first.column).equals(table.cells.column(measure.column))
        is_disjoint = not (is_filled & table.is_filled(measure.column)).any()
        if can_join and is_disjoint and first.unit == measure.unit:
            kept[key] = first._replace(continuations=(*first.continuations, measure.column))
            is_filled |= table.is_filled(measure.column)
        elif not is_copy and (first.unit in by_volume) == (measure.unit in by_volume):
            raise table.make_error(
                f"columns {first.column + 1} ({table.get_heading(first.column)}) and "
                f"{measure.column + 1} ({table.get_heading(measure.column)}) both hold "
                f"{measure.variable}. Choose one: --columns {measure.variable}={first.column + 1}."
            )
    return sorted(kept.values(), key=lambda measure: measure.column)


def _attach_flags_and_units(
    table: Table, measures: list[Measure], roles: Roles, headers: Headers
) -> list[Measure]:
    def find_owners(role: str, index: int) -> list[Measure]:
        if index not in headers:  # chosen by an option or the layout
            return measures
        header, extras = headers[index], {*roles["flag"], *roles["unit"]}
        left = next((other for other in range(index, -1, -1) if other not in extras), -1)
        beside = [measure for measure in measures if measure.column == left]
        named = [m for m in measures if normalize_name(m.station) == header.rest]
        if header.variable:
            same = [measure for measure in measures if measure.variable == header.variable]
            return [m for m in same if m in named] or (same if len(same) == 1 else beside)
        if header.rest:
            return named
        bare_count = sum(not headers[i].variable and not headers[i].rest for i in roles[role])
        if len(measures) == 1 and (measures[0].variable is None or bare_count == 1):
            return measures
        if bare_count > 1 or (beside and measures[-1].column > index):
            return beside
        return [measure for measure in measures if measure.variable in (None, *POLLUTANTS)]

    flags = {index: set(find_owners("flag", index)) for index in roles["flag"]}
    units = {index: set(find_owners("unit", index)) for index in roles["unit"]}
    # Unknown words in brackets may be a unit, unless they tell a variable's columns apart.
    bracketed: dict[str | None, set[str]] = {}
    for measure in measures:
        own = table.parser.find_bracketed_words(table.header[measure.column])
        bracketed[measure.variable] = bracketed.get(measure.variable, own) & own
    return [
        measure._replace(
            flag_columns=tuple(index for index in flags if measure in flags[index]),
            unit_column=next((index for index in units if measure in units[index]), None),
            has_unknown_unit=bool(bracketed[measure.variable])
            or table.parser.has_unknown_unit(table.header[measure.column]),
        )
        for measure in measures
    ]
