"""The reader's entry points, and its four stages in order."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from aqlib.gases import load_gas_table
from aqlib.metadata import Dataset
from aqlib.reader.assemble.dataset import assemble_readings, assemble_weather
from aqlib.reader.io.grids import read_files
from aqlib.reader.options import Options
from aqlib.reader.parse.parts import Part, parse_table
from aqlib.reader.report import Log, Note, Report, build_report
from aqlib.reader.schema.columns import infer_schema
from aqlib.reader.schema.headers import HeaderParser
from aqlib.reader.schema.layouts import load_catalog
from aqlib.reader.schema.sheets import Location, find_header
from aqlib.reader.schema.tables import Table, find_tables


def read(*paths: Any, **options: Any) -> pd.DataFrame:
    """Read monitoring exports into one table, at their own sampling interval.

    Parameters
    ----------
    *paths
        Files, directories, archives or DataFrames. Tables of weather and of station coordinates
        among them are joined to the readings.
    **options
        Overrides of what is inferred, as `aqlib.reader.Options` lists them.

    Returns
    -------
    pandas.DataFrame
        `station`, `time` (the start of the averaging interval, in local standard time), the
        pollutants in µg/m³ and the weather. Missing and invalid values are NaN.

    Examples
    --------
    >>> read(pd.DataFrame({"Site": ["Leeds"], "Date": "15/03/2024 07:00", "CO (mg/m3)": 0.4}))
      station                time     CO
    0   Leeds 2024-03-15 07:00:00  400.0
    """
    return inspect(*paths, **options)[0]


def inspect(*paths: Any, **options: Any) -> tuple[pd.DataFrame, Report]:
    """Read exports, and report what was inferred and what became of every row.

    Parameters
    ----------
    *paths, **options
        As for `read`.

    Returns
    -------
    readings : pandas.DataFrame
        As from `read`.
    report : Report
        It prints as `aq inspect` does. `report.metadata` has the zone and the assumptions.

    Examples
    --------
    >>> export = pd.DataFrame({"time": ["2024-03-15T07:00Z"], "PM10": -1})
    >>> readings, report = inspect(export, timezone="Asia/Kolkata")
    >>> report.rows, report.metadata.utc_offset
    ({'read': 1, 'kept': 1}, 5.5)
    """
    checked = Options.from_keywords(options)
    parts, locations, log = _parse_inputs(paths, checked, keep_forecasts=False)
    dataset, assembly_log = assemble_readings(parts, locations, checked, log)
    return dataset.readings, build_report(dataset, log + assembly_log)


def read_weather(*paths: Any, **options: Any) -> Dataset:
    """Read a table of observed or forecast weather into aqlib's units.

    Parameters
    ----------
    *paths, **options
        As for `read`.

    Returns
    -------
    Dataset
        The table and its metadata. The columns are `issued` and `station`, if the files have
        them, then `time` and the weather. `issued` and `time` are on the same clock.
        `attrs["stated_units"]` lists the variables whose unit a file or an option states.

    Examples
    --------
    >>> row = {"issued": "2024-03-15T00:00Z", "time": "2024-03-15T06:00Z", "Wind speed (km/h)": 36}
    >>> read_weather(pd.DataFrame([row]), timezone="+01:00").readings
                   issued                time  wind_speed
    0 2024-03-15 01:00:00 2024-03-15 07:00:00        10.0
    """
    checked = Options.from_keywords(options)
    parts, locations, log = _parse_inputs(paths, checked, keep_forecasts=True)
    dataset, assembly_log = assemble_weather(parts, locations, checked, log)
    report = build_report(dataset, log + assembly_log)
    stated = [text for text in report.facts["Units"] if "(stated" in text or "option" in text]
    dataset.readings.attrs["stated_units"] = [text.partition(":")[0] for text in stated]
    return Dataset(dataset.readings, report.metadata)


def _parse_inputs(
    paths: Iterable[Any], options: Options, keep_forecasts: bool
) -> tuple[list[Part], list[Location], Log]:
    """Run the first three stages, a table at a time, so that little text is held in memory."""
    parser, gases = HeaderParser(load_catalog(options.layouts)), load_gas_table()
    files = read_files(paths, options, lambda rows: find_header(rows, parser)[0])
    parts: list[Part] = []
    locations: list[Location] = []
    log: Log = []
    date_orders: dict[tuple[str, ...], str | None] = {}
    row_count = 0
    for item in find_tables(files, parser, options):
        if isinstance(item, Location):
            locations.append(item)
        elif not isinstance(item, Table):
            log.append(item)
        elif (schema := infer_schema(item)).is_weather_forecast and not keep_forecasts:
            text = f"{item.name}: a weather forecast, so not joined as observed weather"
            log.append(Note("Ignored", text, is_assumption=True))
        else:
            parsed = parse_table(item, schema, gases, row_count, date_orders.get(item.header))
            parts += parsed.parts
            log += parsed.log
            date_orders[item.header], row_count = parsed.date_order, row_count + item.row_count
    return parts, locations, log
