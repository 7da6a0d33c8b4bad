"""Files, directories and archives, as a stream of named contents."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from aqlib.errors import InputError

MAX_BYTES = 3 * 10**9
MAX_FILE_COUNT = 100_000
MAX_ARCHIVE_DEPTH = 3
# Monitoring data compresses 5 to 50 times. MAX_RATIO applies above RATIO_EXEMPT_BYTES.
MAX_RATIO, RATIO_EXEMPT_BYTES = 200, 10**8
SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".gz", ".zip", ".parquet"}
SUFFIXES |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def iterate_contents(path: str | os.PathLike[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield each data file at or under `path`, decompressed, named as `directory/file`."""
    root = Path(path).expanduser()
    try:
        found = (item for item in root.rglob("*") if _is_data(item.relative_to(root)))
        files = _sort_files(root.name, filter(Path.is_file, found)) if root.is_dir() else [root]
        for file in files:
            if not file.is_file():
                raise InputError(f"{file}: no such file or directory. Check the path.")
            name, size = PurePosixPath(file.absolute().parent.name, file.name), file.stat().st_size
            limit = min(MAX_BYTES, max(RATIO_EXEMPT_BYTES, MAX_RATIO * size))
            _check_size(name, size, limit)
            yield from _decompress_data(name, file.read_bytes(), limit, depth=0)
    except OSError as error:
        raise InputError(f"{root} cannot be read: {error.strerror}.") from None


def make_damage_error(name: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0][:120]
    return InputError(f"{name} is cut short or damaged ({cause}). Download or create it again.")


def _check_size(name: PurePosixPath, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name.name} is too large: the limit is {MAX_BYTES / 1e9:g} GB a file, decompressed, "
            f"and {MAX_RATIO} times its compressed size. Split it by year or by station."
        )


def _is_data(path: Path | PurePosixPath) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)
    return path.suffix.lower() in SUFFIXES and not hidden


def _sort_files[T: (Path, PurePosixPath)](container: str, files: Iterable[T]) -> list[T]:
    if not (found := sorted(islice(files, MAX_FILE_COUNT + 1))):
        raise InputError(f"{container} holds no CSV, Excel or Parquet file. Name an export.")
    if len(found) > MAX_FILE_COUNT:
        raise InputError(f"{container} holds over {MAX_FILE_COUNT:,} files, the limit.")
    return found


def _decompress_data(
    name: PurePosixPath, data: bytes, limit: int, depth: int
) -> Generator[tuple[PurePosixPath, bytes], None, int]:
    """Yield the files in `data`, and return how many of the `limit` bytes remain."""
    if depth > MAX_ARCHIVE_DEPTH:
        raise InputError(f"{name.name} nests archives over {MAX_ARCHIVE_DEPTH} deep. Unpack it.")
    streams: Iterable[tuple[PurePosixPath, IO[bytes] | gzip.GzipFile]] | None = None
    try:
        if data.startswith(b"\x1f\x8b"):
            streams = [(name, gzip.GzipFile(fileobj=io.BytesIO(data)))]
        elif data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = zipfile.ZipFile(io.BytesIO(data))
            _check_size(name, sum(member.file_size for member in archive.infolist()), limit)
            if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # no workbook
                members = filter(_is_data, map(PurePosixPath, archive.namelist()))
                streams = (
                    (name.with_suffix("") / member, archive.open(str(member)))
                    for member in _sort_files(name.name, members)
                )
        if streams is None:
            yield name, data
        for inner_name, stream in streams or []:
            buffer = io.BytesIO()
            while chunk := stream.read(1 << 24):
                _check_size(name, buffer.tell() + len(chunk), limit)
                buffer.write(chunk)
            inner = buffer.getvalue()
            limit = yield from _decompress_data(inner_name, inner, limit - len(inner), depth + 1)
    except (EOFError, KeyError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise make_damage_error(name.name, error) from None
    return limit
