"""The reader's options: one definition for Python, the command line and params files."""

import codecs
import re
from collections.abc import Iterable
from datetime import timedelta, timezone, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator

from aqlib.constants import POLLUTANTS, WEATHER
from aqlib.errors import InputError
from aqlib.params import Section, check_names, format_validation_error

VARIABLES = POLLUTANTS + WEATHER
ROLES = (
    *VARIABLES,
    *("time", "end", "utc", "zone", "year", "month", "day", "minute", "am_pm", "issued"),
    *("station", "instrument", "latitude", "longitude"),
    *("parameter", "value", "unit", "flag", "duration"),
)
SEPARATOR = r"^([\t -!#-~]|\\t)$"  # one ASCII character other than a quotation mark
ClockName = Literal["utc", "standard", "local"]
Side = Literal["start", "end"]
DateOrder = Literal["dmy", "mdy", "ymd"]
MergeRule = Literal["mean", "first", "last"]
AS_LIST = BeforeValidator(lambda given: [given] if isinstance(given, str | int | float) else given)
CHECK_ZONE = AfterValidator(lambda name: name if name is None else parse_zone(name) and name)
Names = Annotated[list[str], AS_LIST]
Codes = Annotated[list[float], AS_LIST]
OptionalZone = Annotated[str | None, CHECK_ZONE]


class Options(Section, extra="forbid", coerce_numbers_to_str=True, defer_build=True):
    """Each option overrides one inference. The descriptions are the command line's help."""

    timezone: OptionalZone = Field(None, description="the stations' zone: Asia/Kolkata or +05:30")
    clock: ClockName | None = Field(None, description="the clock of timestamps with no offset")
    stamp: Side | None = Field(None, description="which end of its interval a timestamp marks")
    date_order: DateOrder | None = Field(None, description="the order of day, month and year")
    time_format: str | None = Field(None, description="the timestamps' strptime format")
    columns: dict[str, str] = Field({}, description="a role's column: PM10=P1, time=Tag + Zeit")
    ignore: Names = Field([], description="a column to leave out")
    units: dict[str, str] = Field({}, description="a unit in the file: CO=mg/m3, or gases=ppb")
    pollutant: str | None = Field(None, description="the pollutant, if the file does not name it")
    station: str | None = Field(None, description="a name for the only station, or the one to keep")
    instrument: Names = Field([], description="the instrument to keep, of several at a site")
    missing: Codes = Field([], description="a further code for a missing value")
    valid_flags: Names = Field([], description="a flag that marks a valid reading")
    invalid_flags: Names = Field([], description="a flag that marks an invalid reading")
    duplicates: MergeRule | None = Field(None, description="how to merge rows with one timestamp")
    keep_strays: bool = Field(False, description="keep timestamps far from all the others")
    raw: bool = Field(False, description="read PurpleAir's PM2.5 unchecked and uncorrected")
    layout: str | None = Field(None, description="the publisher's layout, by its name in the table")
    layouts: Path | None = Field(None, description="a YAML file that extends the table of layouts")
    sheet: str | None = Field(None, description="the workbook's sheet")
    header_row: int | None = Field(None, ge=1, description="the header's row, counted from 1")
    separator: str | None = Field(None, pattern=SEPARATOR, description="the column separator")
    decimal: Literal[".", ","] | None = Field(None, description="the decimal mark")
    encoding: str | None = Field(None, description="the text encoding, such as cp1252 or gb18030")

    @classmethod
    def from_keywords(cls, options: dict[str, Any]) -> Options:
        """Check `options`, raising `InputError` for a wrong name or value."""
        try:
            return cls(**options)
        except ValidationError as error:
            raise InputError(format_validation_error(error)) from None

    @field_validator("columns", "units")
    @classmethod
    def _match_keys(cls, given: dict[str, str], info: Any) -> dict[str, str]:
        names = ROLES if info.field_name == "columns" else (*VARIABLES, "gases")
        return {match_name(key, names, "name"): value for key, value in given.items()}

    @field_validator("pollutant")
    @classmethod
    def _match_pollutant(cls, given: str | None) -> str | None:
        return given and match_name(given, POLLUTANTS, "pollutant")

    @field_validator("encoding")
    @classmethod
    def _match_encoding(cls, given: str | None) -> str | None:
        try:
            return given and codecs.lookup(given).name
        except LookupError as error:
            raise InputError(str(error)) from None


def match_name(name: str, names: Iterable[str], kind: str) -> str:
    """Find `name` in `names`, ignoring case, or raise an error that suggests the nearest."""
    valid = list(names)
    matched = next((item for item in valid if item.lower() == str(name).lower()), name)
    check_names([matched], valid, kind)
    return matched


def parse_zone(name: str) -> tzinfo:
    """Parse a zone name such as `Asia/Kolkata`, `+05:30`, `UTC-5` or `8`."""
    pattern = r"(?:UTC|GMT)?\s*([+-]?)(0?\d|1[0-4])(?::?([0-5]\d)|(\.\d+))?"
    if match := re.fullmatch(pattern, name.strip(), re.IGNORECASE):
        sign, hours, minutes, fraction = match.groups(default="0")
        offset = timedelta(hours=int(hours) + float(fraction), minutes=int(minutes))
        return timezone(-offset if sign == "-" else offset)
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        return ZoneInfo(match_name(name, available_timezones(), "time zone"))
