"""Numbers in any notation."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.reader.schema.layouts import normalize_name
from aqlib.reader.schema.tables import Table

PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# 1,234 and 1.234 are ambiguous; any other mark between digits shows which is the decimal one.
AMBIGUOUS = r"-?[1-9]\d{0,2}[.,]\d{3}"
DECIMAL_COMMA = r"-?(?:\d*,\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:\.\d{3})+,\d+)"
DECIMAL_POINT = r"-?(?:\d*\.\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:,\d{3})+\.\d+)"


class Numbers(NamedTuple):
    """One element for each of a column's distinct texts."""

    values: np.ndarray
    is_malformed: np.ndarray  # has digits, but is no number
    units: pd.Series | None  # written after the number


def parse_floats(texts: pd.Series) -> np.ndarray:
    """Parse plain numbers. Any other text becomes NaN."""
    numbers = texts.where(texts.str.fullmatch(PLAIN)).astype("float64[pyarrow]")
    return numbers.to_numpy(float, na_value=np.nan, copy=True)


def parse_numbers(table: Table, indices: list[int]) -> dict[int, Numbers]:
    """Parse the columns of readings, which settle the decimal mark between them."""
    columns = [table.get_column(index).texts for index in indices]
    owners = np.repeat(indices, list(map(len, columns)))
    texts, units = _strip_formatting(table, pd.concat(columns, ignore_index=True))
    ambiguous = texts.str.fullmatch(AMBIGUOUS).to_numpy()
    commas = texts.str.fullmatch(DECIMAL_COMMA).to_numpy() & ~ambiguous
    points = texts.str.fullmatch(DECIMAL_POINT).to_numpy() & ~ambiguous
    uses_comma = commas.copy()
    for index in np.unique(owners[ambiguous]).tolist():
        is_own = owners == index
        own, mark = texts[is_own], _choose_mark(commas[is_own], points[is_own])
        mark = table.options.decimal or mark or _choose_mark(commas, points)
        # A lone point is decimal, unless the column runs from whole hundreds to 1.234.
        has_hundreds = own.str.fullmatch(r"\d{3}").sum() > 3
        doubtful = np.flatnonzero(ambiguous[is_own] & (own.str.contains(",") | has_hundreds))
        if not mark and len(doubtful):
            raise table.make_error(
                f"the mark in {own.iloc[doubtful[0]]!r} could be for decimals or for thousands. "
                "Give the option `decimal`: --decimal , or --decimal .",
                np.argmax(table.get_column(index).codes == doubtful[0]),
            )
        if mark == ",":
            uses_comma |= ambiguous & is_own
    texts = texts.mask((ambiguous | points) & ~uses_comma, texts.str.replace(",", ""))
    if uses_comma.any():
        texts = texts.mask(uses_comma, texts.str.replace(".", "").str.replace(",", "."))
    values = parse_floats(texts)
    is_malformed = np.isnan(values) & texts.str.contains(r"\d").to_numpy()
    for suffix in table.layout.invalid_suffixes:
        is_malformed &= ~texts.str.endswith(suffix).to_numpy()
    spans = starmap(slice, pairwise(np.cumsum([0, *map(len, columns)])))
    return {
        index: Numbers(values[own], is_malformed[own], None if units is None else units[own])
        for index, own in zip(indices, spans, strict=True)
    }


def _choose_mark(commas: np.ndarray, points: np.ndarray) -> str | None:
    return "," if commas.sum() > points.sum() else "." if points.any() else None


def _strip_formatting(table: Table, texts: pd.Series) -> tuple[pd.Series, pd.Series | None]:
    """Undo typography and accounting signs, and split units from the numbers."""
    is_formatted = ~texts.str.fullmatch(PLAIN) & texts.str.contains("[0-9０-９]")
    if not is_formatted.any():
        return texts, None
    plain = texts[is_formatted].str.normalize("NFKC").str.replace("[\u2212\u2013]", "-", regex=True)
    plain = plain.str.replace(r"(\d)[ '’](\d{3})", r"\1\2", regex=True)
    plain = plain.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
    suffixes = plain.str.replace(r"^[-\d.,]+\s*", "", regex=True)
    names = {name for matcher in table.parser.units.values() for name in matcher.names if name}
    known = [text for text in suffixes.unique() if normalize_name(text) in names] + ["%", "°"]
    has_unit, texts = suffixes.isin(known), texts.copy()
    plain = plain.mask(has_unit, plain.str.replace(r"^([-\d.,]+).*", r"\1", regex=True))
    texts[is_formatted] = plain.to_numpy()
    return texts, suffixes[has_unit].reindex(texts.index, fill_value="") if has_unit.any() else None
