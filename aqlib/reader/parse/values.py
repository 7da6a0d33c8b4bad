"""From a column's numbers to valid readings: missing-value codes, flags, units and ranges."""

import numpy as np
import pandas as pd

from aqlib.constants import POLLUTANTS
from aqlib.reader.parse.units import Context, Converted, convert_units
from aqlib.reader.report import Count, Log, Note
from aqlib.reader.schema.layouts import normalize_name
from aqlib.reader.schema.measures import Measure
from aqlib.reader.schema.tables import Table
from aqlib.text_formatting import format_truncated_list

TRUE_FLAGS, FALSE_FLAGS = ["1", "true", "yes", "y"], ["0", "-1", "false", "no", "n"]
COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
COMPASS_DEGREES = {point: 22.5 * index for index, point in enumerate(COMPASS.split())}


def parse_values(context: Context, measure: Measure, variable: str, rows: np.ndarray) -> Converted:
    """Parse the measure's readings in `rows`. Missing and invalid ones become NaN."""
    table, numbers = context.table, context.numbers[measure.column]
    column, distinct = table.get_column(measure.column), numbers.values
    catalog = table.parser.catalog
    if variable == "wind_direction":
        letters = column.texts.str.upper().str.replace(r"ORTH|OUTH|AST|EST|[- ]", "", regex=True)
        degrees = letters.map(COMPASS_DEGREES).to_numpy(float)
        distinct = np.where(np.isnan(distinct), degrees, distinct)
    codes = column.codes[rows].astype(np.intp)
    frequency = np.bincount(codes, minlength=len(distinct))
    is_code = np.isin(distinct, catalog.missing + table.layout.missing + table.options.missing)
    counts = {"read": len(rows), "not a number": frequency[numbers.is_malformed].sum()}
    counts["blank"] = frequency[np.isnan(distinct)].sum() - counts["not a number"]
    counts["missing-value code"] = frequency[is_code].sum()
    max_malformed_count = max(3, frequency[~np.isnan(distinct)].sum() / 4)
    if variable in POLLUTANTS and counts["not a number"] > max_malformed_count:
        row = rows[numbers.is_malformed[codes]][0]
        raise table.make_error(
            f"{column[row]!r} in {table.get_heading(measure.column)} is not a number, nor are "
            f"{counts['not a number'] - 1:,} more. Correct them, or give the option `ignore`.",
            row,
        )
    values, log = np.where(is_code, np.nan, distinct)[codes], Log()
    for index in measure.flag_columns:
        is_invalid, notes = _parse_flags(table, index, rows, np.isfinite(values))
        values[is_invalid] = np.nan
        log += [*notes, Count(variable, "flagged invalid", is_invalid.sum())]
    present_count = np.count_nonzero(values == values)
    converted = Converted(values, [], None)
    if present_count:
        converted = convert_units(context, measure, variable, rows, values)
    low, high = catalog.ranges[variable]
    values = converted.values
    is_impossible = (values < low) | (values > high)
    values[is_impossible] = np.nan
    counts |= {"impossible": is_impossible.sum(), "valid": np.count_nonzero(values == values)}
    counts["unknown unit"] = present_count - counts["impossible"] - counts["valid"]
    entries: Log = [Count(variable, *item) for item in counts.items()]
    return converted._replace(log=[*entries, *log, *converted.log])


def _parse_flags(
    table: Table, index: int, rows: np.ndarray, is_present: np.ndarray
) -> tuple[np.ndarray, Log]:
    """Find the readings in `rows` that the flag column `index` marks as invalid."""

    def normalize_flag(text: str) -> str:
        """Remove case, and a unit that shares the cell; `-1` and `*` keep their signs."""
        word = table.parser.extract_unit(text.removesuffix(".0"))[1]
        return "-" * text.startswith("-") + word if normalize_name(text) else text.strip("-")

    heading, column, options = table.get_heading(index), table.get_column(index), table.options
    general, layout = table.parser.catalog.flags, table.layout.flags
    lists = [(["", *general.valid], general.invalid)]
    # 1 under `valid` means one thing, under `invalid` the other, and under `flag` either.
    lists += [(TRUE_FLAGS, FALSE_FLAGS)] * table.parser.has_word("yes_is_valid", heading)
    lists += [(FALSE_FLAGS, TRUE_FLAGS)] * table.parser.has_word("yes_is_invalid", heading)
    lists += [(layout.valid, layout.invalid), (options.valid_flags, options.invalid_flags)]
    verdicts = {normalize_flag(flag): flag in bad for good, bad in lists for flag in good + bad}
    flags = list(map(normalize_flag, column.texts))
    seen = {flags[code]: code for code in pd.unique(column.codes[rows[is_present]])}
    unknown = [code for flag, code in seen.items() if flag not in verdicts]
    listed = format_truncated_list([repr(column.texts[code]) for code in unknown], 8)
    if unknown and len(seen) > 1:
        raise table.make_error(
            f"{heading} has flags that may or may not mark valid readings: {listed}. Say which "
            "with the options `valid_flags` and `invalid_flags`, or `ignore` the column.",
            np.argmax(column.codes == unknown[0]),
        )
    is_invalid = np.array([verdicts.get(flag, False) for flag in flags])[column.codes[rows]]
    note = Note("Note", f"every reading's {heading} is {listed}, taken to mean valid", True)
    return is_invalid & is_present, [note] * bool(unknown)
