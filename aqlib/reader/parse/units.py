"""Finds the unit of each value, and converts it. Magnitude never tells ppb from µg/m³."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import POLLUTANTS, WEATHER_UNITS
from aqlib.errors import InputError
from aqlib.gases import DEFAULT_REFERENCE, GasTable
from aqlib.reader.parse.numbers import Numbers
from aqlib.reader.report import Log, Note
from aqlib.reader.schema.measures import Measure
from aqlib.reader.schema.sheets import Location
from aqlib.reader.schema.tables import Column, Table

# The units that magnitude can tell apart: the first whose bound is above the 99th percentile.
UPPER_BOUNDS = {
    "temperature": {"°C": 58, "°F": 150, "K": np.inf},
    "dew_point": {"°C": 36, "°F": 150, "K": np.inf},
    "pressure": {"inHg": 40, "kPa": 120, "hPa": 2000, "Pa": np.inf},
}
OWN_UNITS = dict.fromkeys(POLLUTANTS, "µg/m³") | WEATHER_UNITS | {"wind_direction": "degrees"}


class Context(NamedTuple):
    """What all of a table's measures share."""

    table: Table
    numbers: dict[int, Numbers]  # by column
    gases: GasTable
    seconds: np.ndarray  # each row's timestamp
    utc_offset: float | None
    location: Location | None
    temperature_unit: str | None = None


class Converted(NamedTuple):
    values: np.ndarray
    log: Log
    unit: str | None
    gas_reference: str | None = None


def convert_units(
    context: Context, measure: Measure, variable: str, rows: np.ndarray, values: np.ndarray
) -> Converted:
    """Convert each of `values` by the unit that is stated nearest to it."""
    table, remaining, groups = context.table, np.isfinite(values), []
    option = table.options.units.get(variable)
    for source in [] if option else _iterate_unit_columns(context, measure, variable):
        codes, names = pd.factorize(source.texts)
        codes = codes[source.codes[rows]]
        for code in pd.unique(codes[remaining]):
            is_known_code = names[code].isdecimal() and variable in table.layout.units
            if names[code] not in ("", "-", "NA", "N/A") and not is_known_code:
                groups.append((remaining & (codes == code), names[code], "stated"))
                remaining = remaining & (codes != code)
    if remaining.any():
        if measure.has_unknown_unit and variable in POLLUTANTS and not option:
            raise _make_unit_error(table, variable, table.get_heading(measure.column))
        above, stated = table.facts.get("unit"), {name for _, name, _ in groups}
        unit = option or measure.unit or (above[measure.column] if above else None)
        unit = unit or (min(stated) if len(stated) == 1 else dict(table.format.units).get(variable))
        reason = "as the option says" if option else "stated"
        if not unit:
            step = np.count_nonzero(remaining) // 5000 + 1
            sample = np.flatnonzero(remaining[::step]) * step
            sample = sample if len(sample) > 1000 else np.flatnonzero(remaining)
            unit, reason = _infer_unit(context, variable, np.sort(values[sample]), rows[sample])
        if not unit:
            text = f"left out {variable}: it could be in °C or °F; give `units` ({variable}=C or F)"
            return Converted(np.full(len(values), np.nan), [Note("Ignored", text, True)], None)
        groups.append((remaining, unit, reason))
    log: Log = []
    reference = table.layout.gas_reference if variable in context.gases.molar_masses else None
    for mask, text, reason in groups:
        name = table.parser.extract_unit(text, variable)[0]
        name = OWN_UNITS[variable] if text in ("%", "°") and variable not in POLLUTANTS else name
        if name is None or table.parser.has_factor(text):
            raise _make_unit_error(table, variable, text)
        definition = table.parser.catalog.units[name]
        factor, change = definition.times, f", converted to {OWN_UNITS[variable]}"
        if definition.by_volume:
            if variable not in context.gases.molar_masses:
                raise _make_unit_error(table, variable, text)
            reference, times = reference or DEFAULT_REFERENCE, context.seconds[rows].astype("M8[s]")
            factor = factor * context.gases.compute_factor(variable, "ppb", reference, times)
            change += f" at {context.gases.get_kelvin(reference, times[0]) - 273.15:g} °C"
        if name != OWN_UNITS[variable]:
            values = np.where(mask, (values + definition.add) * factor, values)
        text = f"{variable}: {name} ({reason}){change * (name != OWN_UNITS[variable])}"
        log.append(Note("Units", text, reason == "assumed" and name not in ("%", "degrees")))
    return Converted(values, log, name, reference)


def _iterate_unit_columns(context: Context, measure: Measure, variable: str) -> Iterator[Column]:
    """Yield the columns that may state a unit for each row, the most specific first."""
    table, numbers = context.table, context.numbers[measure.column]
    parser, column = table.parser, table.get_column(measure.column)
    if numbers.units is not None:
        yield Column(numbers.units, column.codes)
    if measure.unit_column is not None:
        yield table.get_column(measure.unit_column)
    for flags in map(table.get_column, measure.flag_columns):
        yield Column(flags.texts.map(lambda text: parser.extract_unit(text)[0] or ""), flags.codes)
    if measure.parameter_column is not None:
        labels = table.get_column(measure.parameter_column)
        yield Column(labels.texts.map(lambda text: parser.parse(text).unit or ""), labels.codes)
    # A unit in place of a value applies to the rows below it, to the end of its sheet.
    words = column.texts.iloc[np.flatnonzero(np.isnan(numbers.values))[:99]].items()
    if units := [code for code, text in words if len(text) > 1 and parser.is_unit(text, variable)]:
        codes = pd.Series(column.codes).where(np.isin(column.codes, units))
        codes = codes.groupby(table.sheet_indices).ffill().fillna(len(column.texts))
        yield Column(pd.Series([*column.texts, ""]), codes.to_numpy(int))


def _infer_unit(
    context: Context, variable: str, sample: np.ndarray, rows: np.ndarray
) -> tuple[str | None, str]:
    """Find the unit of a column that states none, from a sorted `sample` of its values."""
    table, median, top = context.table, sample[len(sample) // 2], sample[len(sample) * 99 // 100]
    convention, is_own = table.layout.units.get(variable), bool(table.layout.only_headers)
    if variable not in POLLUTANTS:
        bounds = UPPER_BOUNDS.get(variable, {OWN_UNITS[variable]: np.inf})
        unit = next(name for name, bound in bounds.items() if top <= bound)
        if (is_own and unit == OWN_UNITS[variable]) or convention:
            return convention or unit, "the layout's convention"
        if unit == "°C":
            return context.temperature_unit or _infer_scale(median, rows, context), "assumed"
        return unit, "assumed"
    is_gas, general = variable in context.gases.molar_masses, dict(table.format.units).get("")
    if general and (is_gas or not table.parser.catalog.units[general].by_volume):
        unit, reason = general, "stated"
    elif is_gas and "gases" in table.options.units:
        unit, reason = table.options.units["gases"], "as the option says"
    elif convention:
        return convention, "the layout's convention"
    elif table.format.mentions_index:
        raise table.make_error(
            f"{variable} has no unit, and the title mentions an index. Download concentrations or, "
            f"if these are concentrations, give the option `units`: --units {variable}=ug/m3."
        )
    else:
        unit, reason = "µg/m³", "the layout's convention" if is_own else "assumed"
    # The low end too, since one of several files may be in mg/m³.
    if variable == "CO" and median >= 30 and np.mean((sample > 0) & (sample < 10)) > 0.05:
        median = sample[sample > 0][0]
    is_small = (median < 30 if variable == "CO" else top < 0.5) and top > 0
    is_small &= reason != "stated" or variable == "CO"
    if is_small and table.parser.extract_unit(unit)[0] in ("µg/m³", "ppb"):
        flags = f"--units {variable}=mg/m3" + (f" or --units {variable}=ppm" if is_gas else "")
        cause = f"{variable} has no unit of its own, and values around {median:g} are too small"
        raise table.make_error(f"{cause} for {unit}. Give the option `units`: {flags}")
    if is_gas and reason == "assumed":
        raise table.make_error(
            f"{variable} has no unit, and its values could be in µg/m³ or in ppb. Give the option "
            "`units` for all gases that state none: --units gases=ug/m3 or --units gases=ppb"
        )
    return unit, reason


def _infer_scale(median: float, rows: np.ndarray, context: Context) -> str | None:
    """Tell °C from a cold spell in °F, where the season, the zone or the coordinates can."""
    days = pd.to_datetime(context.seconds[rows], unit="s").normalize().unique()
    _, latitude, longitude = context.location or ("", np.nan, np.nan)
    is_hot_winter = median > 22 and days.month.isin((6, 7, 8) if latitude < 0 else (12, 1, 2)).all()
    if is_hot_winter and abs(latitude) > 38:
        return "°F"
    has_summer = days.month.isin((6, 7, 8)).sum() >= 3  # in which the US passes 58 °F
    is_metric = longitude > -60 or (context.utc_offset is not None and context.utc_offset > -4)
    return "°C" if has_summer or abs(latitude) < 24 or (is_metric and not is_hot_winter) else None


def _make_unit_error(table: Table, variable: str, text: str) -> InputError:
    examples = [OWN_UNITS[variable]] + ["ppb", "ppm"] * (variable in ("SO2", "NO2", "CO", "O3"))
    flags = " or ".join(f"--units {variable}={unit}" for unit in examples)
    return table.make_error(
        f"{variable} cannot be converted from {text!r}. If it is a measurement and not an index, "
        f"give its unit with the option `units`: {flags}; otherwise `ignore` the column."
    )
