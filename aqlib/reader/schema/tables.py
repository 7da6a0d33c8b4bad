"""Selects the sheets that hold time series, and stacks those of one format into a table."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aqlib.errors import InputError
from aqlib.reader.io.grids import File, get_rows
from aqlib.reader.options import Options
from aqlib.reader.report import Count, Note, RowSet
from aqlib.reader.schema.headers import DATE, DATE_ROLES, NUMBER, HeaderParser, is_dated
from aqlib.reader.schema.layouts import Layout, normalize_name
from aqlib.reader.schema.sheets import Location, Sheet, SheetFormat, find_locations, find_sheets
from aqlib.text_formatting import format_truncated_list

MAX_ROW_COUNT = 50_000_000
MAX_STATION_COUNT = 5_000
TABLE_ROW_COUNT = 500_000  # enough to settle any inference, and few enough to hold as text


@dataclass(frozen=True)
class Column:
    """A dictionary-encoded column, so that each distinct text is parsed once."""

    texts: pd.Series
    codes: np.ndarray

    def __getitem__(self, row: int) -> str:
        return self.texts.iloc[self.codes[row]]

    def expand_values(self, values: Any) -> np.ndarray:
        """Expand one value for each distinct text to one for each row."""
        return np.asarray(values)[self.codes]

    def map_texts(self, function: Callable[[str], Any], dtype: Any) -> np.ndarray:
        return self.expand_values(np.array([function(text) for text in self.texts], dtype))

    def join_texts(self, other: Column, separator: str) -> Column:
        size = len(other.texts)
        codes, pairs = pd.factorize(self.codes.astype(np.int64) * size + other.codes)
        left, right = self.texts.array.take(pairs // size), other.texts.array.take(pairs % size)
        return Column(pd.Series(left) + separator + pd.Series(right), codes)

    def compute_share(self, predicate: Callable[[str], object]) -> float:
        """Compute the share of the first distinct texts, blanks aside, that satisfy `predicate`."""
        sample = list(filter(None, self.texts[:50]))
        return sum(bool(predicate(text)) for text in sample) / max(len(sample), 1)


@dataclass(frozen=True)
class Table:
    """Sheets of one format, stacked, so that whole columns settle how to read them."""

    sheets: list[Sheet]
    name: str
    header: tuple[str, ...]
    format: SheetFormat
    facts: dict[str, tuple[str, ...]]
    layout: Layout
    cells: pa.Table
    row_count: int
    sheet_starts: np.ndarray
    sheet_indices: np.ndarray  # for each row
    get_column: Callable[[int], Column]
    parser: HeaderParser
    options: Options

    def get_heading(self, *indices: int) -> str:
        return " + ".join(self.header[index] or f"column {index + 1}" for index in indices)

    def join_columns(self, indices: Sequence[int], separator: str) -> Column:
        return reduce(lambda a, b: a.join_texts(b, separator), map(self.get_column, indices))

    def get_names(self, indices: Sequence[int]) -> Column:
        """Get the names in one column, or in several joined by hyphens."""
        column = self.join_columns(indices, "-")
        return Column(column.texts.map(clean_name), column.codes)

    def is_filled(self, index: int) -> np.ndarray:
        return self.get_column(index).expand_values(self.get_column(index).texts != "")

    def make_error(self, cause: str, row: Any = None) -> InputError:
        if row is None:
            return InputError(f"{self.name}: {cause}")
        sheet = self.sheets[self.sheet_indices[row]]
        line = sheet.first_line + row - self.sheet_starts[self.sheet_indices[row]]
        return InputError(f"{sheet.name}, row {line}: {cause}")


def clean_name(text: str) -> str:
    """Give a name single spaces, composed accents and no control characters."""
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(character for character in spaced if unicodedata.category(character) != "Cc")


def find_tables(
    files: Iterable[File], parser: HeaderParser, options: Options
) -> Iterator[Table | Location | Note | Count | RowSet]:
    """Yield the tables, the coordinates in lists of stations, and log entries."""
    pending: dict[SheetFormat, list[Sheet]] = defaultdict(list)
    skipped: dict[str, list[str]] = defaultdict(list)
    other_sheets: list[Sheet] = []
    row_count = pending_count = 0
    for file in files:
        sheets = [s for grid in file.grids for s in find_sheets(file.path, grid, parser, options)]
        best = max((sheet.header_score for sheet in sheets), default=0)
        if not (sheets := [sheet for sheet in sheets if sheet.cells.num_rows]):
            skipped[file.other_format or "empty, with no rows of data"].append(file.path.name)
        for sheet in sheets:
            if sheet.header_score < best or not _is_series(sheet, parser, options):
                rows = [list(sheet.format.header), *get_rows(sheet.cells, 0, MAX_STATION_COUNT)]
                yield from (locations := find_locations(rows, parser))
                other_sheets.append(sheet)
                skipped["" if locations else "no time series"].append(sheet.name)
                continue
            if (row_count := row_count + sheet.cells.num_rows) > MAX_ROW_COUNT:
                raise InputError(f"{sheet.name} passes the limit of {MAX_ROW_COUNT:,} rows a read.")
            yield Note("Files", file.path.name)
            pending[sheet.format].append(sheet)
            if (pending_count := pending_count + sheet.cells.num_rows) >= TABLE_ROW_COUNT:
                yield from (_stack_sheets(group, parser, options) for group in pending.values())
                pending, pending_count = defaultdict(list), 0
        yield from file.log
    yield from (_stack_sheets(group, parser, options) for group in pending.values())
    if not row_count and other_sheets:
        yield _stack_sheets(other_sheets[:1], parser, options)  # to be refused, with the cause
    for reason, names in skipped.items():
        if not row_count and not other_sheets:
            raise InputError(
                f"{format_truncated_list(names)} is {reason}. Download the data again as CSV or "
                "Excel, and check that the station and the period have data."
            )
        listed = format_truncated_list(names, 12)
        note = Note("Ignored", f"left out {listed}: {reason}", True)
        yield note if reason else Note("Columns", f"coordinates from {listed}")


def _is_series(sheet: Sheet, parser: HeaderParser, options: Options) -> bool:
    """Tell a time series from prose or a list of stations that mentions dates or pollutants."""
    header, roles = sheet.format.header, list(map(parser.get_role, sheet.format.header))
    has_time = not DATE_ROLES.isdisjoint(roles)
    has_values = not {"reading", "value", "parameter", "hour"}.isdisjoint(roles)
    chosen = " + ".join(name for role, name in options.columns.items() if role != "station")
    names = set(map(normalize_name, filter(None, header)))
    if any(name.isdecimal() or normalize_name(name) in names for name in chosen.split(" + ")):
        return sheet.has_dates or "time" in options.columns
    is_evident = sheet.format.layout or (has_time and has_values)
    if not sheet.has_dates or is_evident or sheet.cells.num_rows > MAX_STATION_COUNT:
        return sheet.has_dates
    rows = get_rows(sheet.cells, 0, MAX_STATION_COUNT)
    dated = list(filter(is_dated, rows))
    if "station" not in roles:
        has_numbers = any(NUMBER.match(c) and not DATE.match(c) for row in dated for c in row)
        return has_time or has_values or has_numbers or len(dated) >= 3
    stations = list(filter(None, (row[roles.index("station")] for row in rows)))
    is_list = len(set(stations)) == len(stations) > 0.9 * sum(map(any, rows))
    names_pollutant = has_values or options.pollutant or sheet.format.pollutant
    return bool((has_time or dated) and names_pollutant) or not is_list


def _stack_sheets(sheets: list[Sheet], parser: HeaderParser, options: Options) -> Table:
    format, sizes = sheets[0].format, [sheet.cells.num_rows for sheet in sheets]
    cells = pa.concat_tables([sheet.cells for sheet in sheets], promote_options="default")
    return Table(
        sheets=sheets,
        name=format_truncated_list([sheet.name for sheet in sheets], 2),
        header=format.header,
        format=format,
        facts=dict(format.facts),
        layout=parser.catalog.layouts.get(format.layout, Layout()),
        cells=cells,
        row_count=cells.num_rows,
        sheet_starts=np.cumsum([0, *sizes]),
        sheet_indices=np.repeat(np.arange(len(sheets)), sizes),
        get_column=cache(partial(_encode_column, cells)),
        parser=parser,
        options=options,
    )


def _encode_column(cells: pa.Table, index: int) -> Column:
    encoded = cells.column(index).dictionary_encode(null_encoding="encode").combine_chunks()
    # After a space, the CSV parser leaves quotation marks in place.
    unquoted = pc.replace_substring_regex(encoded.dictionary.fill_null(""), '^ +"(.*)" *$', r"\1")
    texts = pd.Series(pc.utf8_trim(unquoted, " \t\r\n\0\u00a0\u3000"), dtype="str")
    return Column(texts, encoded.indices.to_numpy().astype(np.min_scalar_type(-len(texts))))
