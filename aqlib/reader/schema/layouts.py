"""The catalog of publishers and of the words in their files: `params/layouts.yml`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from aqlib.errors import InputError
from aqlib.param_files import load_param_file, load_yaml
from aqlib.params import format_validation_error
from aqlib.reader.options import CHECK_ZONE, ROLES, VARIABLES, Names, match_name

Role = Annotated[str, AfterValidator(lambda name: match_name(name, ROLES, "role"))]
Variable = Annotated[str, AfterValidator(lambda name: match_name(name, VARIABLES, "variable"))]
Zone = Annotated[str, CHECK_ZONE]


@lru_cache(maxsize=10_000)
def normalize_name(text: str) -> str:
    """Convert a name to lower-case words, without accents, markup or punctuation.

    >>> normalize_name("PM<sub>2.5</sub> (µg/m³)"), normalize_name("datetimeUtc")
    ('pm2 5 ug m3', 'datetime utc')
    """
    text = re.sub(r"</?su[bp]>|[\u0300-\u036f^]", "", unicodedata.normalize("NFKD", text[:200]))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])(?!Hg)|(?<=\d)(?=[A-Z][a-z])", " ", text)
    text = re.sub(r"(?i)(?:(?<=o[23]|co|\.5|25)|(?<=pm10))(?=pp[bm]|[uμm]g)", " ", text)  # NO2ppb
    return " ".join(re.findall(r"[^\W_]+", text.casefold().replace("μ", "u")))


def compact_name(text: str) -> str:
    return normalize_name(text).replace(" ", "")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True)


class Flags(_Entry):
    valid: list[str] = []
    invalid: list[str] = []


class Unit(_Entry):
    of: list[str]
    names: list[str]
    add: float = 0
    times: float = 1
    by_volume: bool = False


class Layout(_Entry):
    """One publisher's conventions. docs/your-data.md explains each field."""

    headers: list[str] = []
    any_header: list[str] = []
    only_headers: list[str] = []
    title: str = ""
    first_row: re.Pattern[str] | None = None
    refusal: str = ""
    columns: dict[Role, Names] = {}
    parameters: dict[str, Variable] = {}
    units: dict[Variable, str] = {}
    gas_reference: str | None = None
    correction: Literal["purpleair"] | None = None
    flags: Flags = Flags()
    missing: list[float] = []
    invalid_suffixes: tuple[str, ...] = ()
    stamp: Literal["start", "end"] | None = None
    preceding_interval: list[Variable] = []
    clock: Literal["utc", "standard", "local"] | None = None
    offset: float | None = None
    timezone: Zone | None = None
    country_zones: dict[Zone, list[str]] = {}
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    skips_hour_like: Zone | None = None
    station_pattern: re.Pattern[str] | None = None
    stations_above_header: bool = False

    def matches_sheet(self, header: Sequence[str], title: str) -> bool:
        names = set(map(compact_name, header))
        return (
            bool(self.headers or self.any_header or self.title)
            and names.issuperset(map(compact_name, self.headers))
            and (not self.any_header or not names.isdisjoint(map(compact_name, self.any_header)))
            and (not self.only_headers or {"", *self.only_headers}.issuperset(header))
            and normalize_name(self.title) in title
        )


class Catalog(_Entry):
    version: Literal[1] = 1
    variables: dict[Variable, list[str]] = {}
    roles: dict[Role, list[str]] = {}
    words: dict[str, list[str]] = {}
    places: dict[str, list[str]] = {}
    months: dict[int, list[str]] = {}
    zones: dict[str, float] = {}
    flags: Flags = Flags()
    missing: list[float] = []
    ranges: dict[Variable, tuple[float, float]] = {}
    units: dict[str, Unit] = {}
    layouts: dict[str, Layout] = {}


def load_catalog(extension_path: Path | None) -> Catalog:
    """Load the project's catalog, extended by a user's file."""
    extension = load_yaml(extension_path, as_text=True) if extension_path else {}
    extension.pop("version", None)
    try:
        return Catalog.model_validate(_merge_entries(load_param_file("layouts"), extension))
    except ValidationError as error:
        name = extension_path.name if extension_path else "layouts.yml"
        cause = format_validation_error(error)
        raise InputError(f"{name}: {cause}. See docs/your-data.md.") from None


def _merge_entries(base: Any, extension: Any, key: str = "") -> Any:
    """Merge mappings and join lists, with the extension's entries first. A range is replaced."""
    if isinstance(base, dict) and isinstance(extension, dict):
        base = {str(name): value for name, value in base.items()}
        merged = extension
        if key != "ranges":
            merged = {k: _merge_entries(base.get(k), value, k) for k, value in extension.items()}
        return merged | {name: value for name, value in base.items() if name not in merged}
    return extension + base if isinstance(base, list) and isinstance(extension, list) else extension
