"""Gives each column a role. A header suggests one, and the column's values must support it."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import pyarrow.compute as pc

from aqlib.constants import POLLUTANTS, WEATHER
from aqlib.reader.options import VARIABLES, match_name
from aqlib.reader.report import Log
from aqlib.reader.schema.headers import DATE, NUMBER, TIME_ROLES, ParsedHeader
from aqlib.reader.schema.layouts import compact_name, normalize_name
from aqlib.reader.schema.measures import Headers, Measure, Roles, find_measures
from aqlib.reader.schema.tables import Column, Table

DATE_PARTS = ("year", "month", "day")
INTEGER_RANGES = {"year": (0, 2200), "month": (1, 12), "day": (1, 31), "minute": (0, 60)}
LABEL_ROLES = ("station", "instrument", "parameter", "flag", "unit", "zone", "duration", "am_pm")
CLOCK = re.compile(r"(?i)'?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m| ?- ?\d\d?:\d\d)?'?")
NUMERIC_DATE = re.compile(r"^(?:(?:19|20)\d\d[01]\d[0-3]\d{1,7}|1\d{9}|1\d{12})$")  # or Unix time


class Schema(NamedTuple):
    roles: Roles
    measures: list[Measure]
    labels: list[int]  # columns of names or codes with no role, which no option leaves out
    log: Log

    @property
    def is_weather_only(self) -> bool:
        return bool(self.measures) and all(item.variable in WEATHER for item in self.measures)

    @property
    def is_weather_forecast(self) -> bool:
        return "issued" in self.roles and not any(m.variable in POLLUTANTS for m in self.measures)


def infer_schema(table: Table) -> Schema:
    options = table.options
    if table.layout.refusal and "value" not in options.columns:
        raise table.make_error(table.layout.refusal)
    ignored = {index for name in options.ignore for index in _find_columns(table, name)}
    chosen = _find_chosen_columns(table, ignored)
    taken = ignored | {index for indices in chosen.values() for index in indices}
    headers = {i: _check_role(table, i) for i in range(len(table.header)) if i not in taken}
    if len(chosen.get("time", [])) >= 3 and (parts := _find_date_parts(table, chosen["time"])):
        chosen["time"] = [index for index in chosen["time"] if index not in parts]
        chosen |= {header.role: [index] for index, header in parts.items()}
    if "time" not in chosen:
        headers |= _find_time_columns(table, headers, chosen)
    overridden = {*chosen, *(("utc", "end", *DATE_PARTS) if "time" in options.columns else ())}
    roles: Roles = defaultdict(list, chosen)
    for index, header in sorted(headers.items(), key=lambda item: item[1].rank):
        if header.role and header.role not in overridden:
            roles[header.role].append(index)
    roles |= _choose_name_columns(table, roles, chosen)
    measures, log = find_measures(table, roles, headers)
    used = {index for indices in roles.values() for index in indices} | {m.column for m in measures}
    labels = [index for index in headers if index not in used and _is_label(table, index)]
    unused = {*VARIABLES, "reading", "value", "hour", "flag", "unit"}
    unused |= {"parameter"} if all(measure.variable for measure in measures) else set()
    roles = {role: indices for role, indices in roles.items() if indices and role not in unused}
    return Schema(roles, measures, labels, log)


def _sample_numbers(column: Column) -> list[float]:
    texts = (text.replace(",", ".") for text in column.texts[:500])
    return [float(text) for text in texts if re.fullmatch(r"-?\d+(?:\.\d+)?", text)]


def _has_integers(table: Table, index: int, low: int, high: int) -> bool:
    numbers = _sample_numbers(column := table.get_column(index))
    fitting = sum(number.is_integer() and low <= number <= high for number in numbers)
    return fitting > 0.7 * len(numbers) and column.compute_share(NUMBER.fullmatch) >= 0.3


def _check_role(table: Table, index: int) -> ParsedHeader:
    """Return the header's role if the values fit it, or else the role that the values show."""
    name, parser = table.header[index], table.parser
    header = parser.parse(name)
    if re.fullmatch(r"[Vv]\d\d", name) and parser.get_role(table.header[index - 1]) == "hour":
        return ParsedHeader("flag")  # H01, V01, H02, V02
    if header.role in ("reading", "value", "hour"):
        return header
    if not header.role:
        texts = set(table.cells.column(index)[:200].to_pylist()) - {None, ""}
        tests = {
            "unit": parser.is_unit,
            "zone": lambda text: len(text) > 2 and text.lower() in parser.catalog.zones,
            "parameter": lambda text: parser.parse(text).variable in POLLUTANTS,
        }
        found = (role for role, test in tests.items() if texts and all(map(test, texts)))
        role = next(found, "") if not parser.has_word("index", name) else ""
        return ParsedHeader(role, rank=999) if role else header
    column = table.get_column(index)
    numbers = _sample_numbers(column)
    fraction_count = sum(not number.is_integer() for number in numbers)
    if header.role in INTEGER_RANGES and numbers:
        fits = _has_integers(table, index, *INTEGER_RANGES[header.role]) or min(numbers) > 1e5
    elif header.role in TIME_ROLES and len(numbers) > 9 and 24 < max(numbers) < 20_000:
        is_hhmm = max(numbers) >= 100 and all(number % 100 < 60 for number in numbers)
        fits = is_hhmm or column.compute_share(NUMBER.fullmatch) < 0.5
    elif header.role in ("latitude", "longitude"):
        roles = set(map(parser.get_role, table.header))
        fits = len(numbers) < 2 or {"latitude", "longitude"} <= roles
    elif header.role == "issued":
        fits = column.compute_share(DATE.search) > 0.5
    else:  # a label is no continuous measurement
        fits = header.role not in LABEL_ROLES or fraction_count < max(10, table.row_count / 1000)
    return header if fits else ParsedHeader(rest=normalize_name(name))


def _find_date_parts(table: Table, indices: list[int]) -> Headers:
    """Find three adjacent columns that hold a year, a month and a day, with the year outermost."""
    for triple in zip(indices, indices[1:], indices[2:], strict=False):
        for year, *others in (triple, triple[::-1]):
            if _has_integers(table, year, 1950, 2100):
                month, day = sorted(others, key=lambda index: len(table.get_column(index).texts))
                if not _has_integers(table, month, 1, 12):
                    month, day = day, month
                parts = dict(zip((year, month, day), DATE_PARTS, strict=True))
                if all(_has_integers(table, i, *INTEGER_RANGES[parts[i]]) for i in parts):
                    return {index: ParsedHeader(role) for index, role in parts.items()}
    return {}


def _is_written_date(text: str) -> bool:
    return bool(DATE.search(text)) and not text.isdecimal()


def _find_time_columns(table: Table, headers: Headers, chosen: Roles) -> Headers:
    """Find by their values the dates and times of day that no header names."""

    def find_matching(roles: tuple[str, ...], predicate: Callable[[str], object]) -> list[int]:
        candidates = [index for index, header in headers.items() if header.role in roles]
        return [i for i in candidates if table.get_column(i).compute_share(predicate) > 0.5]

    roles = {header.role for header in headers.values()} | set(chosen)
    found: Headers = {}
    if roles.issuperset(DATE_PARTS):
        dates = [index for index, header in headers.items() if header.role in DATE_PARTS]
        dates += chosen.get("day", [])
    elif not (dates := find_matching(TIME_ROLES, DATE.search)):
        if dates := find_matching(("", "day", "reading"), _is_written_date):
            found = {dates[0]: ParsedHeader("time", rank=-1)}
            for start, end in (dates[:2], dates[1::-1]) if len(dates) > 1 else ():
                starts, ends = (list(table.get_column(i).texts[:9]) for i in (start, end))
                if len(starts) > 2 and starts[1:] == ends[:-1]:  # each row ends as the next starts
                    found = {start: ParsedHeader("time", rank=-1), end: ParsedHeader("end")}
        elif found := _find_date_parts(table, [i for i in headers if not headers[i].variable]):
            dates = list(found)
        elif roles.isdisjoint(TIME_ROLES):
            dates = find_matching(("",), NUMERIC_DATE.search)[:1]
            found = dict.fromkeys(dates, ParsedHeader("time"))
    has_clock = any(h.role in TIME_ROLES and index not in dates for index, h in headers.items())
    if dates and not has_clock and not table.get_column(dates[0]).compute_share(CLOCK.search):
        clocks = find_matching(("",), CLOCK.fullmatch)
        after = max(dates) + 1
        if after in headers and not headers[after].role and not clocks:
            hours = list(dict.fromkeys(_sample_numbers(table.get_column(after))))
            clocks = [after] * (sorted(hours) in (list(range(24)), list(range(1, 25))))
        if max(len(table.get_column(index).texts) for index in dates) < table.row_count:
            found |= dict.fromkeys(clocks[:1], ParsedHeader("time"))
    return found


def _is_label(table: Table, index: int) -> bool:
    """Check whether a column holds words, or a few integer codes."""
    cells = pc.drop_null(table.cells.column(index)[:200])
    if table.parser.is_location(table.header[index]):
        return True
    if pc.any(pc.match_substring_regex(cells, r"\pL")).as_py():
        return table.get_column(index).compute_share(NUMBER.fullmatch) < 0.5
    return len(cells.unique()) <= len(cells) / 4 and bool(pc.all(pc.utf8_is_decimal(cells)).as_py())


def _find_columns(table: Table, names: str) -> list[int]:
    """Find the columns in `Date + Time`, by name or by number; none unless all are present."""
    indices = {str(index + 1): index for index in range(len(table.header))}
    for spelled in (list(map(compact_name, table.header)), list(table.header)):
        indices |= {name: index for index, name in reversed(list(enumerate(spelled))) if name}
    parts = [names] if names in indices else names.split(" + ")
    found = [indices.get(name, indices.get(compact_name(name), -1)) for name in parts]
    return [] if -1 in found else found


def _find_chosen_columns(table: Table, ignored: set[int]) -> Roles:
    """Find the columns that the options or the layout name."""
    chosen = {}
    for role, alternatives in table.layout.columns.items():
        found = (_find_columns(table, names) for names in alternatives)
        if indices := next((item for item in found if item and ignored.isdisjoint(item)), None):
            chosen[role] = indices
    variables = {table.parser.parse(name).variable for name in table.header} - {None}
    is_weather = bool(variables) and variables.issubset(WEATHER)
    for role, names in table.options.columns.items():
        if indices := _find_columns(table, names):
            chosen[role] = indices
        elif not (is_weather or role in WEATHER and not variables.issubset(WEATHER)):
            try:  # a weather table and the readings beside it need not have each other's columns
                for name in names.split(" + "):
                    match_name(name, table.header, "column")
            except ValueError as error:
                raise table.make_error(f"{error} Correct the option `columns`.") from None
    return chosen


def _choose_name_columns(table: Table, roles: Roles, chosen: Roles) -> Roles:
    def names_variables(index: int) -> bool:
        texts = table.get_column(index).texts[:200]
        return any(table.parser.parse(text).variable for text in texts)

    stations, instruments, parameters = (
        [index for index in roles.get(role, []) if table.get_column(index).texts.any()]
        for role in ("station", "instrument", "parameter")
    )
    # Of `Parameter`, `Type` and the like, prefer the one that names variables.
    parameters.sort(key=names_variables, reverse=True)
    if table.options.pollutant:
        parameters = list(filter(names_variables, parameters))
    # A second name for the station, such as its code, tells namesakes and sensors apart.
    instruments = instruments or stations[1:] * ("station" not in chosen)
    found = {"station": stations[:1], "instrument": instruments, "parameter": parameters[:1]}
    single_roles = ("latitude", "longitude", "duration", "zone")
    return found | {role: roles.get(role, [])[:1] for role in single_roles} | chosen
