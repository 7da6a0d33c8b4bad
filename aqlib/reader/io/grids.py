"""Text, workbooks, Parquet and DataFrames, all as grids of text cells."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from aqlib.errors import InputError
from aqlib.reader.io.files import iterate_contents, make_damage_error
from aqlib.reader.options import Options, match_name
from aqlib.reader.report import Count, Log, Note

HEAD_ROW_COUNT = 200
MAX_COLUMN_COUNT = 5_000
MAX_CELL_COUNT = 500_000_000
ENCODINGS = ["utf_16", "cp1252", "gb18030", "cp950", "cp932", "cp949", "cp1251"]
README = re.compile(r"(?i)(?:read[-_ ]?me|licen[cs]e)(?![a-z])")
OTHER_FORMATS = {
    "a web page or XML": re.compile(r"(?i)\s*<(?:[!?]|html|head|body|title|h1|div|table|error)"),
    "JSON": re.compile(r'\s*(?:\{\s*["}]|\[\s*[]{["])'),
}
type Rows = list[list[str]]
type Scorer = Callable[[Rows], float]


class Grid(NamedTuple):
    """Every row of a file or a worksheet. A cell that its row does not reach is null."""

    cells: pa.Table
    worksheet: str = ""
    header: list[str] | None = None  # for formats that store it apart from the rows


class File(NamedTuple):
    path: PurePosixPath
    grids: list[Grid]
    log: Log
    other_format: str = ""  # what the file is, if it is not a table


def clean_cell(cell: str | None) -> str:
    return " ".join((cell or "").replace("\0", "").split()).strip('"')


def get_rows(cells: pa.Table, start: int, count: int) -> Rows:
    columns = [column.to_pylist() for column in cells.slice(start, count).columns]
    return [list(map(clean_cell, row)) for row in zip(*columns, strict=True)]


def read_files(paths: Iterable[Any], options: Options, score: Scorer) -> Iterator[File]:
    """Read each file. `score` rates how much rows look like an export, to choose a separator."""
    flat = [item for path in paths for item in (path if isinstance(path, list | tuple) else [path])]
    if not flat:
        raise InputError("There is nothing to read. Name a file or a directory.")
    for number, path in enumerate(flat, 1):
        if isinstance(path, pd.DataFrame):
            name = "DataFrame" if len(flat) == 1 else f"DataFrame {number}"
            yield File(PurePosixPath(name), [_convert_frame(path)], [])
        elif isinstance(path, str | os.PathLike):
            yield from (_read_file(*content, options, score) for content in iterate_contents(path))
        else:
            raise InputError(f"Give paths or DataFrames to read, not {type(path).__name__}.")


def _read_file(path: PurePosixPath, data: bytes, options: Options, score: Scorer) -> File:
    if README.match(path.name):
        return File(path, [], [], "documentation, to judge by its name")
    try:
        if data.startswith(b"PAR1"):
            file = pyarrow.parquet.ParquetFile(io.BytesIO(data), page_checksum_verification=True)
            _check_shape(path.name, file.metadata.num_rows, file.metadata.num_columns)
            return File(path, [_convert_frame(file.read().to_pandas())], [])
        if data.startswith((b"PK", b"\xd0\xcf\x11\xe0")):
            return File(path, list(_read_workbook(path.name, data, options)), [])
        return _read_text(path, data, options, score)
    except (pa.ArrowException, CalamineError, csv.Error, OSError, zipfile.BadZipFile) as error:
        raise make_damage_error(path.name, error) from None


def _convert_frame(frame: pd.DataFrame) -> Grid:
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.reset_index(allow_duplicates=True)
    header = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame]
    columns = [_convert_to_text(column) for _, column in frame.items()]
    zones = {str(dtype.tz) for dtype in frame.dtypes if isinstance(dtype, pd.DatetimeTZDtype)}
    if len(zones) == 1 and "/" in min(zones):  # offsets alone don't say which is standard time
        header, columns = [*header, "timezone"], [*columns, pa.repeat(min(zones), len(frame))]
    return Grid(_make_cells(columns), header=header)


def _convert_to_text(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column).cast(pa.string()).fill_null("")
    codes, distinct = pd.factorize(column.astype(str) if column.dtype == object else column)
    return pa.array([*distinct.astype(str), ""], pa.string()).take(codes % (len(distinct) + 1))


def _make_cells(columns: Iterable[Any]) -> pa.Table:
    return pa.table({f"f{i}": pa.array(column, pa.string()) for i, column in enumerate(columns)})


def _check_shape(name: str, row_count: int, width: int, limit: int = MAX_CELL_COUNT) -> None:
    if width > MAX_COLUMN_COUNT or row_count * width > limit:
        raise InputError(
            f"{name} has {row_count:,} rows of {width:,} columns; the limits are "
            f"{MAX_COLUMN_COUNT:,} columns and {limit:,} cells. Split it, or delete stray cells."
        )


def _read_workbook(name: str, data: bytes, options: Options) -> Iterator[Grid]:
    if data.startswith(b"PK"):
        # A worksheet loads as a full rectangle, so one distant cell would exhaust the memory.
        archive = zipfile.ZipFile(io.BytesIO(data))
        for member in archive.namelist():
            start = archive.open(member).read(2000)
            if last := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', start):
                width = sum((letter - 64) * 26**i for i, letter in enumerate(last[1][::-1]))
                _check_shape(name, int(last[2]), width, MAX_CELL_COUNT // 10)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    titles = workbook.sheet_names
    for title in [match_name(options.sheet, titles, "sheet")] if options.sheet else titles:
        has_merges = b"META-INF/manifest.xml" not in data  # calamine has none for ODS
        worksheet = workbook.get_sheet_by_name(title, load_merged_cells=has_merges)
        rows = worksheet.to_python(skip_empty_area=False)
        # A name or a date that is merged down over rows of data belongs to each of them.
        for (top, column), (bottom, _) in worksheet.merged_cell_ranges if has_merges else []:
            for row in rows[top + 1 : bottom + 1]:
                is_data = column < len(row) and not all(isinstance(cell, str) for cell in row)
                if is_data and not isinstance(rows[top][column], float | int):
                    row[column] = rows[top][column]
        yield Grid(_make_cells(zip_longest(*(map(_format_cell, row) for row in rows))), title)


def _format_cell(value: object) -> str:
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    # A cell of 24:00 comes back as a whole day, or as the first of the workbook's calendar.
    return "24:00" if text in ("1 day, 0:00:00", "1900-01-01", "1899-12-31") else text


def _decode_text(name: str, data: bytes, encoding: str | None) -> tuple[str, Note]:
    try:
        return data.decode(encoding or "utf-8"), Note("Encoding", encoding or "utf-8")
    except (UnicodeError, LookupError) as error:
        best = not encoding and charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS).best()
        if not best:
            raise InputError(
                f"{name} is not {encoding or 'UTF-8'} text ({error}). Give its encoding with the "
                "option `encoding`, as in --encoding cp1252."
            ) from None
    text = f"text is taken as {best.encoding}; if names look garbled, give the option `encoding`"
    return str(best), Note("Encoding", text, is_assumption=True)


def _read_text(path: PurePosixPath, data: bytes, options: Options, score: Scorer) -> File:
    name = path.name
    text, note = _decode_text(name, data, options.encoding)
    data, log = text.removeprefix("\ufeff").encode(errors="replace"), Log([note])
    del text
    if not data or data.isspace():
        return File(path, [], [])
    head = b"".join(islice(io.BytesIO(data[:1_000_000]), HEAD_ROW_COUNT))
    lines = _split_lines(head, slice(HEAD_ROW_COUNT))
    for other_format, opening in OTHER_FORMATS.items():
        if opening.match("\n".join(lines)):
            return File(path, [], [], other_format)
    separators = options.separator.replace(r"\t", "\t") if options.separator else ",;\t|"
    present = [mark for mark in separators if any(mark in line for line in lines)]
    heads = {mark: list(csv.reader(lines, delimiter=mark)) for mark in present or separators[0]}
    separator = max(heads, key=lambda mark: score(heads[mark]) if len(heads) > 1 else 0)
    widths = Counter(len(row) for row in heads[separator] if len(row) > 1) or Counter([1])
    _check_shape(name, 1, max(widths))
    if _is_last_row_cut(data, separator):
        data = data[: data.rstrip().replace(b"\r", b"\n").rfind(b"\n") + 1]
        log += [Note("Note", f"{name}: the last row looks cut short, and is dropped", True)]
        log += [Count(None, "read", 1), Count(None, "cut short", 1)]
    cells = _split_cells(name, data, separator, widths.most_common(1)[0][0])
    quote_count = np.count_nonzero(np.frombuffer(data, np.uint8) == ord('"'))
    if quote_count % 2 and data.count(b"\n") > cells.num_rows:
        raise InputError(f"{name} has a quotation mark that is never closed. Remove or close it.")
    return File(path, [Grid(cells)], log)


def _split_lines(excerpt: bytes, selection: slice) -> list[str]:
    """Split a slice of UTF-8, which may start or stop within a character."""
    return [line.decode(errors="ignore") for line in excerpt.splitlines()[selection]]


def _split_cells(name: str, data: bytes, separator: str, width: int) -> pa.Table:
    """Split rows of `width` cells with Arrow, which is fast, and the others with `csv`."""
    ragged: dict[int, str] = {}

    def collect_row(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    types = {f"f{index}": pa.string() for index in range(width)}
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True,
                                 ignore_empty_lines=False, invalid_row_handler=collect_row),
        pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
    )  # fmt: skip
    if not ragged:
        return cells
    rows = [next(csv.reader([line], delimiter=separator), []) for line in ragged.values()]
    row_count = cells.num_rows + len(rows)
    _check_shape(name, row_count, max(map(len, rows)))
    indices = np.concatenate([np.delete(np.arange(row_count), list(ragged)), list(ragged)])
    both = pa.concat_tables([cells, _make_cells(zip_longest(*rows))], promote_options="default")
    return both.take(np.argsort(indices))


def _is_last_row_cut(data: bytes, separator: str) -> bool:
    """Check whether the last row starts like those above it, but stops early."""
    lines = _split_lines(data[-50_000:].rstrip(b"\r\n"), slice(-11, None))
    *above, last = (next(csv.reader([line], delimiter=separator)) or [""] for line in lines)
    above = [row for row in above if re.search(r"\d", row[0] + row[-1]) and len(row) > 1]
    if not above or not last[0].strip():
        return False
    is_alike = re.sub(r"\d+", "0", above[-1][0]).startswith(re.sub(r"\d+", "0", last[0]))
    is_unterminated = not data.endswith((b"\n", b"\r"))
    if is_alike and (len(last) < min(map(len, above)) or lines[-1].count('"') % 2):
        return is_unterminated or len(above) > 2
    if not is_unterminated or len(above) < 3 or len(last) != len(above[-1]) or not last[-1]:
        return False
    cell, earlier = last[-1], [row[-1] for row in above]
    if not cell.isdecimal():  # the start of a name
        return cell[0].isalpha() and cell not in earlier and earlier[-1].startswith(cell)
    integers = [int(found[0]) for text in earlier if (found := re.match(r"\d{1,9}", text))]
    lowest = min(integers) if len(integers) > 2 else 0
    return len(cell) < len(str(lowest)) and 3 * int(cell) < lowest
