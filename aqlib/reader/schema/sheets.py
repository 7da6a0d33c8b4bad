"""Finds the sheets in a grid: each header with its rows, and the facts in the rows around them."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from aqlib.constants import POLLUTANTS
from aqlib.reader.io.grids import HEAD_ROW_COUNT, Grid, Rows, clean_cell, get_rows
from aqlib.reader.options import Options, match_name
from aqlib.reader.schema.headers import DATE, DATE_ROLES, NUMBER, TIME_ROLES, HeaderParser, is_dated
from aqlib.reader.schema.layouts import normalize_name

UTC_TITLE = re.compile(r"\b(times?|zone|timezone|data|stamps)( are| is)?( in)? (utc|gmt)\b(?! \d)")
ASCII_MARKS = str.maketrans(",−－．", ".--.")
FACT_ROLES = ("station", "latitude", "longitude", "parameter", "unit", "zone")
LOCATION_ROLES = {"station", "latitude", "longitude"}


class Location(NamedTuple):
    station: str
    latitude: float
    longitude: float


class SheetFormat(NamedTuple):
    """All that decides how rows are interpreted. Sheets of one format are read together."""

    header: tuple[str, ...]
    layout: str  # empty if none matches
    facts: tuple[tuple[str, tuple[str, ...]], ...]  # a role, and its value for each column
    pollutant: str | None  # the only one that the title or the file's name mentions
    units: tuple[tuple[str, str], ...]  # as the title or the footer states them
    locations: tuple[Location, ...]  # listed above the header
    mentions_index: bool
    is_hour_ending: bool
    is_utc: bool


class Sheet(NamedTuple):
    path: PurePosixPath
    worksheet: str
    format: SheetFormat
    cells: pa.Table
    first_line: int  # of `cells` in the file, counted from 1
    header_score: int = 2  # 1 if the header names a time or a variable, 2 if both
    has_dates: bool = True
    is_stacked: bool = False  # below another sheet in the same grid

    @property
    def name(self) -> str:
        return f"{self.path.name} (sheet {self.worksheet})" if self.worksheet else self.path.name


def parse_location(station: str, *texts: str) -> list[Location]:
    """Parse a latitude and a longitude. The list is empty if they are invalid."""
    try:
        latitude, longitude = (float(text.translate(ASCII_MARKS)) for text in texts)
    except ValueError:
        return []
    is_valid = abs(latitude) <= 90 and abs(longitude) <= 180
    return [Location(station, latitude, longitude)] if is_valid else []


def find_locations(rows: Rows, parser: HeaderParser) -> list[Location]:
    """Read `rows` as a header and a list of stations, under each name that the list gives them."""
    roles = list(map(parser.get_role, rows[0])) if rows else []
    if not LOCATION_ROLES.issubset(roles):
        return []
    latitude, longitude = roles.index("latitude"), roles.index("longitude")
    named = [(row[i], row) for row in rows[1:] for i, role in enumerate(roles) if role == "station"]
    return [x for name, row in named for x in parse_location(name, row[latitude], row[longitude])]


def find_header(rows: Rows, parser: HeaderParser) -> tuple[float, int]:
    """Return the score and the index of the row that is most like a header."""
    best, data_row_count = (0.0, 0), 0
    for index, row in enumerate(rows):
        cells = list(filter(None, map(clean_cell, row)))
        if is_dated(cells):
            if (data_row_count := data_row_count + 1) > 12:
                break
            continue
        roles = list(map(parser.get_role, cells)) if len(row) > 1 else []
        has_time = not DATE_ROLES.isdisjoint(roles)
        has_values = "reading" in roles or "value" in roles or roles.count("hour") >= 24
        next_row = rows[index + 1] if index + 1 < len(rows) else []
        is_above_data = len(cells) > 1 and is_dated(next_row)
        if len(cells) > 1 and roles[0] == "parameter" and not has_time:
            has_values = False
        score = 3.5 * has_time + 3 * has_values + 0.4 * is_above_data
        if (score := score or 0.3 * LOCATION_ROLES.issubset(roles)) > best[0]:
            best, data_row_count = (score, index), 0
        if has_time and has_values:
            break
    return best


def find_sheets(
    path: PurePosixPath, grid: Grid, parser: HeaderParser, options: Options
) -> Iterator[Sheet]:
    """Yield the grid's first sheet, and any that are stacked below it under their own header."""
    cells, label = grid.cells, f"{path.name} {grid.worksheet}"
    if grid.header is None and (options.header_row or 1) > cells.num_rows:
        return
    header = grid.header or (None if options.header_row else _name_headerless(cells, parser))
    if header is not None or not cells.num_columns:
        names = list(map(clean_cell, header or []))
        format = _infer_format(names, [], [], [], label, parser, options)
        yield Sheet(path, grid.worksheet, format, cells, 1)
        return
    score, top, has_dates = _find_first_header(cells, parser, options.header_row)
    roles = map(parser.get_role, get_rows(cells, top, 1)[0])
    time_index = next((index for index, role in enumerate(roles) if role in DATE_ROLES), None)
    tops = [top] if time_index is None else _find_headers(cells, time_index, top, parser)
    starts = [0, *(_find_title_start(cells.column(time_index), row) for row in tops[1:])]
    above: Rows = []
    for top, start, stop in zip(tops, starts, [*starts[1:], cells.num_rows], strict=True):
        title = [row for row in get_rows(cells, start, top - start) if any(row)]
        names, *below = get_rows(cells, top, min(7, stop - top))
        is_above_dates = below and time_index is None and DATE.match(below[0][0])
        below = below[: next((index for index, row in enumerate(below) if _is_data(row)), 0)]
        # A title with no facts, such as a page number, leaves the previous one in force.
        above = title if not above or _find_facts(title, len(names), parser) else above
        if is_above_dates and parser.get_role(names[0]) in FACT_ROLES:
            above = [*above, names]  # no header, only rows that describe each column
            names = ["time", *(f"column {number}" for number in range(2, len(names) + 1))]
        names = _join_headers(names, title[-6:], below, parser)
        while names and not names[-1] and cells.column(len(names) - 1)[top].as_py() is None:
            names.pop()  # other rows are longer than the header
        first = top + 1 + len(below)
        body = cells.slice(first, stop - first)
        format = _infer_format(names, above, below, _find_footer(body), label, parser, options)
        is_stacked, rating = start > 0, int(score // 3)
        yield Sheet(path, grid.worksheet, format, body, first + 1, rating, has_dates, is_stacked)


def _name_headerless(cells: pa.Table, parser: HeaderParser) -> list[str] | None:
    """Name the columns of a grid whose first rows are data: by a layout, or else by number."""
    rows = get_rows(cells, 0, 3)
    if not all(any(map(DATE.match, row)) and any(map(NUMBER.fullmatch, row)) for row in rows):
        return None
    for layout in parser.catalog.layouts.values():
        if layout.first_row and (match := layout.first_row.fullmatch("|".join(rows[0]))):
            return [name for name, cell in match.groupdict().items() if cell is not None]
    return [f"column {number}" for number in range(1, cells.num_columns + 1)]


def _find_first_header(
    cells: pa.Table, parser: HeaderParser, header_row: int | None
) -> tuple[float, int, bool]:
    """Return the header's score and index, and whether the grid may hold a time series."""
    if header_row:
        return find_header(get_rows(cells, header_row - 1, 1), parser)[0], header_row - 1, True
    for count in (1, HEAD_ROW_COUNT):  # most files start with their header
        score, top = find_header(head := get_rows(cells, 0, count), parser)
        if score >= 6:
            break
    if top == cells.num_rows - 1 and score < 3.5:
        top = 0  # the last row is data that names a pollutant
    return score, top, score >= 3 or any(map(is_dated, head))


def _find_headers(cells: pa.Table, index: int, top: int, parser: HeaderParser) -> list[int]:
    """Find `top`, and the later rows that have a header in the time column `index`."""
    column = cells.column(index)
    first, texts = column[top].as_py(), column.unique()
    words = texts.filter(pc.match_substring_regex(texts, r"^\D+$")).to_pylist()
    names = [first, *(word for word in words if parser.get_role(clean_cell(word)) in DATE_ROLES)]
    return [top] + [
        row
        for row in pc.indices_nonzero(pc.is_in(column, pa.array(names))).to_pylist()
        if row > top + 1
        and (column[row].as_py() == first or find_header(get_rows(cells, row, 1), parser)[0] >= 6)
    ]


def _is_data(row: list[str]) -> bool:
    return any(DATE.search(cell) or NUMBER.fullmatch(cell) for cell in row)


def _find_title_start(time_column: pa.ChunkedArray, top: int) -> int:
    """Find the row after the last date or number that precedes the header at `top`."""
    cells = map(clean_cell, time_column[max(0, top - HEAD_ROW_COUNT) : top].to_pylist()[::-1])
    return top - next((i for i, c in enumerate(cells) if DATE.match(c) or NUMBER.fullmatch(c)), 0)


def _find_footer(body: pa.Table) -> Rows:
    indices = range(body.num_rows - 1, max(body.num_rows - 16, -1), -1)
    rows = (get_rows(body, index, 1)[0] for index in indices)
    tail = takewhile(lambda r: not any(map(DATE.match, r)) and sum(map(str.isdecimal, r)) < 3, rows)
    return [row for row in tail if not any(map(NUMBER.fullmatch, row))]


def _fill_right(row: list[str]) -> list[str]:
    """Repeat a merged cell's text over the columns that it spans."""
    previous = ""
    return [previous := cell or previous for cell in row]


def _join_headers(names: list[str], above: Rows, below: Rows, parser: HeaderParser) -> list[str]:
    """Make one name for each column from a header of several rows."""
    names, parse = names.copy(), parser.parse
    for row in below:
        if parse(next(filter(None, row), "")).role in (*LOCATION_ROLES, "duration"):
            continue
        spans = _fill_right(names) if any(parse(cell).variable for cell in row) else names
        for index, cell in enumerate(row):
            joined, role = f"{spans[index]} {cell}".strip(), parse(names[index]).role
            if cell and (role in ("", "reading") or parse(joined).role in (role, *TIME_ROLES)):
                names[index] = joined
    rows = [row for row in above if not row[0] or row is above[-1]]
    rows = [row for row in rows if parse(next(filter(None, row))).role not in FACT_ROLES]
    while rows and sum(map(bool, rows[-1])) > 1:
        readings = [header for header in map(parse, names) if header.variable in POLLUTANTS]
        # Rows above name the pollutants, or else the stations that tell them apart.
        names_variables = not readings and any(parse(c).variable for row in rows for c in row)
        row = rows.pop()
        if names_variables or len(set(readings)) < len(readings):
            for index, cell in enumerate(_fill_right(row)):
                if parse(names[index]).role in ("", "reading", "value") and names[index]:
                    names[index] = f"{cell} {names[index]}".strip()
    return names


def _find_facts(rows: Rows, width: int, parser: HeaderParser) -> dict[str, tuple[str, ...]]:
    """Find what rows such as `Site Name,,Leeds` or `Station: Leeds` say about each column."""
    for index, row in enumerate(rows[:-1]):
        # Labels side by side, as in `latitude,longitude,timezone`, have their values below them.
        if all(parser.get_role(cell) in FACT_ROLES for cell in row[:2]):
            columns = zip(*rows[index:], strict=True)
            rows = rows[:index] + [list(cells[:2]) for cells in columns if len(set(cells[1:])) == 1]
            break
    found = []
    for row in rows:
        cells = list(filter(None, row))
        label, _, value = cells[0].partition(":") if cells else ("", "", "")
        values, header = [value.strip()] if value.strip() else cells[1:], parser.parse(label)
        if label.endswith("seconds") and values and re.fullmatch(r"-?\d{1,5}", values[0]):
            values = [f"UTC{int(values[0]) / 3600:+}"]
        if header.role in FACT_ROLES and values:
            by_column = _fill_right(row) if len(values) > 1 else values * width
            found.append((header.rank, header.role, tuple(by_column)))
    facts = {role: values for _, role, values in sorted(found, reverse=True)}
    # Not by column: a zone's name and its offset may both be given.
    zones = tuple(values[0] for _, role, values in sorted(found) if role == "zone")
    return facts | ({"zone": zones} if zones else {})


def _infer_format(
    names: list[str], above: Rows, below: Rows, footer: Rows, label: str,
    parser: HeaderParser, options: Options,
) -> SheetFormat:  # fmt: skip
    title = " ".join(normalize_name(cell) for row in above for cell in row if cell)
    layouts, facts = parser.catalog.layouts, _find_facts(above + below, len(names), parser)
    matching = (name for name in layouts if layouts[name].matches_sheet(names, title))
    layout = match_name(options.layout, layouts, "layout") if options.layout else next(matching, "")
    if layout and layouts[layout].stations_above_header and above and not above[-1][0]:
        facts.setdefault("station", tuple(_fill_right(above[-1])))
    lines = [", ".join(filter(None, row)) for row in above + footer]
    title_lines = lines[: len(above)]
    mentions_index = any(parser.has_word("index", line) for line in title_lines)
    mentioned = [
        {pollutant for line in texts for pollutant in parser.find_pollutants(line)}
        for texts in (title_lines, [label])
        if not any(parser.has_word("index", line) for line in texts)
        and not any(parser.parse(name).variable in POLLUTANTS for name in names)
    ]
    return SheetFormat(
        header=tuple(names),
        layout=layout,
        facts=tuple(facts.items()),
        pollutant=next((min(found) for found in mentioned if len(found) == 1), None),
        units=tuple(parser.parse_unit_notes(lines).items()),
        locations=tuple(find_locations(above, parser)),
        mentions_index=mentions_index,
        is_hour_ending=any(parser.has_word("hour_ending", line) for line in lines),
        is_utc=normalize_name(facts.get("zone", [""])[0]) in parser.catalog.words["utc"]
        or bool(UTC_TITLE.search(" ".join([title, *map(normalize_name, lines[len(above) :])]))),
    )
