"""The file arguments and the reader's options, shared by the subcommands that read an export."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, field, make_dataclass
from pathlib import Path
from typing import Annotated, Any, Optional, get_origin

from cyclopts import Parameter

import aqlib
from aqlib.metadata import Dataset
from aqlib.reader.options import Options

GROUP = "Reading (each overrides what is inferred from the files)"
MAPPINGS = {
    name for name, info in Options.model_fields.items() if get_origin(info.annotation) is dict
}


def _check_pairs(_: type, pairs: list[str] | None) -> None:
    for pair in pairs or ():
        if "=" not in pair:
            raise ValueError(f"expected NAME=VALUE, got {pair!r}")


def _list_flags() -> Iterator[tuple[str, Any, Any]]:
    """Yield a dataclass field for each reader option. A mapping is repeated NAME=VALUE."""
    for name, info in Options.model_fields.items():
        parameter = Parameter(help=info.description, group=GROUP)
        annotation: Any = Annotated[Optional[info.annotation], parameter]  # noqa: UP045
        if name in MAPPINGS:
            pairs = Parameter(validator=_check_pairs, metavar="NAME=VALUE")
            annotation = Annotated[list[str] | None, parameter, pairs]
        yield name, annotation, field(default=None)


Files = Annotated[list[str], Parameter(name="FILE", help="an export, or a directory of them")]
ReadFlags: Any = Parameter(name="*")(make_dataclass("ReadFlags", _list_flags(), kw_only=True))


def get_read_options(flags: ReadFlags | None) -> dict[str, Any]:
    """Return the flags that were given, as keywords for `aqlib.read`."""
    return {
        name: dict(pair.split("=", 1) for pair in value) if name in MAPPINGS else value
        for name, value in (asdict(flags) if flags else {}).items()
        if value is not None
    }


def print_notices(notices: list[str]) -> None:
    for notice in notices:
        print(f"aq: {notice}", file=sys.stderr)


def read_hourly(files: list[str], flags: ReadFlags | None) -> Dataset:
    """Read the files onto the hourly grid, and print what was assumed or left out."""
    readings, report = aqlib.inspect(*files, **get_read_options(flags))
    print_notices(report.metadata.assumptions)
    return Dataset(aqlib.hourly(readings), report.metadata)


def resolve_weather_source(source: str | None) -> str | None:
    """Make the file of --weather-forecast absolute; leave `open-meteo` as it is."""
    from aqlib.weather.open_meteo import is_open_meteo

    if source is None or is_open_meteo(source):
        return source
    return str(Path(source).expanduser().absolute())
