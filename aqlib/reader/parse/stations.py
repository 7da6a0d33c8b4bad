"""The station, instrument and coordinates of each row."""

import re
import unicodedata
from collections import Counter
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.reader.io.files import SUFFIXES
from aqlib.reader.schema.columns import Schema
from aqlib.reader.schema.sheets import Location, Sheet, parse_location
from aqlib.reader.schema.tables import MAX_STATION_COUNT, Column, Table, clean_name

# What differs between the names of one station's files: dates, part numbers and pollutants.
SERIAL = re.compile(
    r"(?i)(?<!\d)(?:\d\d?[-_.]){0,2}(?:19|20)\d\d(?:[-_.]?\d\d){0,5}(?!\d)|\(\d+\)|(?<![a-z])"
    r"(?:(?:part|chunk|page|week|day|q|h)[-_ ]?\d+|pm[-_ ]?(?:2[-_.]?5|10)|[ns]o2|o3|co|to"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)


class StationKey(NamedTuple):
    """A station's name. If the file gives none, `name` is the file's, and `source` is set."""

    name: str
    source: tuple[str, ...] = ()  # the file's, worksheet's and directory's names without serials


def identify_stations(
    table: Table, schema: Schema, header_name: str, rows: np.ndarray
) -> tuple[list[StationKey], np.ndarray, pd.Categorical]:
    """Return the stations, each row's index into them, and each row's instrument."""
    instruments = Column(pd.Series([""]), np.zeros(table.row_count, np.int8))
    if "instrument" in schema.roles:
        instruments = table.get_names(schema.roles["instrument"])
    codes, names = pd.factorize(instruments.texts)
    categories = pd.Categorical.from_codes(codes[instruments.codes[rows]], names)
    if header_name or "station" not in schema.roles:
        name = header_name or (None if schema.is_weather_only else table.options.station)
        keys = [StationKey(clean_name(name)) if name else _make_file_key(s) for s in table.sheets]
        codes = table.sheet_indices[rows]
    else:
        column = _get_station_names(table, schema)
        codes, present = pd.factorize(column.codes[rows])
        texts, pattern = list(column.texts[present]), table.layout.station_pattern
        if "" in texts and len(set(texts)) != 2:
            cause = "the station's name is missing. Fill it in, or `ignore` its column."
            raise table.make_error(cause, rows[np.argmax(codes == texts.index(""))])
        texts = [text or max(texts) for text in texts]
        keys = [StationKey(m[0] if pattern and (m := pattern.search(t)) else t) for t in texts]
        if len(set(keys)) > MAX_STATION_COUNT:
            raise table.make_error(
                f"it holds over {MAX_STATION_COUNT:,} stations, the limit. Read fewer at a time, "
                "or name the right column with the option `columns` (station=NAME)."
            )
    # One station's files are one group, so that its clock is inferred from all of them.
    firsts: dict[object, int] = {}
    groups = np.zeros(len(keys), int)
    # The commonest spelling names a station whose rows differ in case or by a final period.
    for index in np.argsort(-np.bincount(codes, minlength=len(keys)), kind="stable").tolist():
        name, source = keys[index]
        identity = source or unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        groups[index] = first = firsts.setdefault(identity, index)
        if source and name != keys[first].name:
            keys[first] = StationKey(source[0] or source[2], source)
    return keys, groups[codes], categories


def find_location(table: Table, schema: Schema, station: str, row: int) -> Location | None:
    texts = []
    for role in ("latitude", "longitude"):
        if role in schema.roles:
            texts.append(table.get_column(schema.roles[role][0])[row])
        elif role in table.facts:
            own = (measure for measure in schema.measures if measure.station == station)
            texts.append(table.facts[role][next(own, schema.measures[0]).column])
    listed = [location for location in table.format.locations if location.station == station]
    return next(iter(listed + parse_location(station, *texts)), None)


def _get_station_names(table: Table, schema: Schema) -> Column:
    """Get each row's station. Namesakes get their code or city too: `Centro (Lima)`."""
    names = table.get_names(schema.roles["station"])
    indices = schema.roles["station"] + schema.roles.get("instrument", [])
    qualifiers = [index for index in indices if table.parser.has_word("place", table.header[index])]
    if not qualifiers or qualifiers[0] in schema.roles["station"]:
        return names
    both = names.join_texts(table.get_names(qualifiers), "\n")
    pairs = [text.split("\n") for text in both.texts]
    counts = Counter(name for name, qualifier in pairs if name and qualifier.strip("-"))
    texts = [f"{name} ({qualifier})" if counts[name] > 1 else name for name, qualifier in pairs]
    return Column(pd.Series(texts), both.codes)


def _make_file_key(sheet: Sheet) -> StationKey:
    stem = PurePosixPath(sheet.path.name)
    while stem.suffix.lower() in SUFFIXES:
        stem = stem.with_suffix("")
    names = (SERIAL.sub("", name) for name in (stem.name, sheet.worksheet, sheet.path.parent.name))
    source = (re.sub(r"([-_. ])[-_. ]+", r"\1", name).strip("-_. ") for name in names)
    return StationKey(stem.name, tuple(source))
