"""What the words of a header, a title or a cell suggest."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from aqlib.constants import POLLUTANTS, WEATHER
from aqlib.reader.schema.layouts import Catalog, compact_name, normalize_name

TIME_ROLES = ("time", "utc", "end")
DATE_ROLES = {*TIME_ROLES, "year"}  # a header with one of these is that of a time series
HOUR_NAME = r"(?:h|hr|hour|hora|ora)? ?(\d\d?)(?: ?00){0,2} ?(?:h|hr|uhr|时|時|시)?(?: \d\d? 00)?"
DATE = re.compile(
    r"(?<![A-Za-z\d])(?<!\d\.)(?!2\.5 )"  # not the digits of `PM2.5 1h` or `NO2 mean 1h`
    r"\d{1,4}[-/. 年](?:\d\d?|[A-Za-z]{3,9})[-/. 月]\d{1,4}|^\d{8,14}$|^(?:19|20)\d{6}[T _-]\d\d"
)
SPLIT_DATE = re.compile(r"\|(?:(?:19|20)\d\d\|\d\d?\|\d\d?|\d\d?\|\d\d?\|(?:19|20)\d\d)\|")
NUMBER = re.compile(r"[-+]?[\d.,]*\d")
SEVERAL_HOURS = re.compile(r"(?<!\S)(?:[2-9]|[1-7]\d) ?(?:h|hrs?|hours?)(?!\S)")
BRACKETS = re.compile(r"[()\[\]（）]")
FACTOR = re.compile(r"x? ?(?:10+\d?|0 0*1|1e\d?)(?: \d)? ?x?")  # ×10, 0.1 or 10⁻³, normalized
MULTIPLIER = re.compile(r"(?i)(?:[×*]|(?<![a-z])x|(?<=pp[mb])x) ?(?:10|0[.,]0*1)")


def is_dated(row: list[str]) -> bool:
    """Check whether a row has a date, in one cell or as a year, a month and a day in three."""
    return any(map(DATE.search, row)) or bool(SPLIT_DATE.search("|".join(["", *row, ""])))


class ParsedHeader(NamedTuple):
    role: str = ""  # "reading", "hour", a role from the catalog, or none
    variable: str | None = None
    unit: str | None = None
    rest: str = ""  # normalized words that are not understood
    rank: int = 0  # the hour of an "hour"; otherwise lower is preferred


class PhraseMatcher:
    """Finds phrases, as whole words, in normalized text."""

    def __init__(self, synonyms: Mapping[str, Sequence[str]]) -> None:
        self.names = {normalize_name(s): name for name in synonyms for s in (name, *synonyms[name])}
        longest_first = sorted(filter(None, self.names), key=len, reverse=True)
        self.pattern = re.compile(rf"(?<!\S)(?:{'|'.join(longest_first) or '(?!)'})(?!\S)")

    def extract_names(self, text: str) -> tuple[list[str], str]:
        """Return the distinct names found, and the remaining words."""
        found = dict.fromkeys(self.names[phrase] for phrase in self.pattern.findall(text))
        return list(found), " ".join(self.pattern.sub(" ", text).split())


class HeaderParser:
    """Interprets text by the catalog's word lists."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.parse = catalog, cache(self._parse_header)
        self.variables = PhraseMatcher(catalog.variables)
        self.roles = {
            compact_name(name): ParsedHeader(role, rank=rank)
            for role, names in catalog.roles.items()
            for rank, name in enumerate(names)
        }
        lists = catalog.words | catalog.places | {"zone": list(catalog.zones)}
        lists |= {role: catalog.roles[role] for role in ("flag", "unit")}
        self.words = {name: PhraseMatcher(dict.fromkeys(lists[name], ())) for name in lists}
        self.units: dict[str, PhraseMatcher] = {}
        for kind in ("pollutant", *WEATHER):
            names = {name: unit.names for name, unit in catalog.units.items() if kind in unit.of}
            self.units[kind] = PhraseMatcher(names)

    def get_role(self, text: str) -> str:
        return self.parse(text).role

    def has_word(self, list_name: str, text: str) -> bool:
        return bool(self.words[list_name].pattern.search(normalize_name(text)))

    def remove_words(self, text: str, *list_names: str) -> str:
        text = normalize_name(text)
        for name in list_names:
            text = self.words[name].extract_names(text)[1]
        return text

    def find_pollutants(self, text: str) -> list[str]:
        names = self.variables.extract_names(normalize_name(text))[0]
        return [name for name in names if name in POLLUTANTS]

    def extract_unit(self, text: str, variable: str | None = None) -> tuple[str | None, str]:
        """Return the one unit of `variable` (or of a pollutant) in `text`, and the other words."""
        text = normalize_name(text)
        units, rest = self.units.get(variable or "", self.units["pollutant"]).extract_names(text)
        return (units[0], rest) if len(units) == 1 else (None, text)

    def is_unit(self, text: str, variable: str | None = None) -> bool:
        unit, rest = self.extract_unit(text, variable)
        return bool(unit and not rest)

    def is_location(self, name: str) -> bool:
        """Check whether a header only names a location or a device: `Borough`, `Logger no`."""
        return self.has_word("where", name) and not self.remove_words(name, "where", "where_filler")

    def has_factor(self, text: str) -> bool:
        """Check whether a factor that the catalog lacks stands beside a unit: `ppm×10`."""
        parts = map(self._strip_known_words, BRACKETS.split(text))
        return bool(MULTIPLIER.search(text)) or any(u and FACTOR.fullmatch(r) for u, r in parts)

    def has_unknown_unit(self, name: str) -> bool:
        """Check whether a header states an index, or a unit that cannot be converted."""
        unit, rest = self._strip_known_words(name)
        is_odd = "%" in name or rest in self.catalog.words["odd_unit"]
        return self.has_word("index", name) or self.has_factor(name) or (is_odd and not unit)

    def find_bracketed_words(self, name: str) -> set[str]:
        """Find what a header with no known unit has in brackets that is not understood."""
        parts = [] if self._strip_known_words(name)[0] else BRACKETS.split(name)[1::2]
        return {part for part in parts if self._strip_known_words(part)[1]}

    def parse_unit_notes(self, lines: Iterable[str]) -> dict[str, str]:
        """Find the units in a title or footer, by pollutant. The key "" is for all the others."""
        units: dict[str, set[str]] = {}
        for line in lines:
            pollutants: list[str] = []
            for clause in re.split(r"(?i)[;,](?!\d)|\bexcept\b|\band\b|\. ", line):
                pollutants += self.find_pollutants(clause)
                if unit := self._strip_known_words(clause.replace("in 10 ", "in 10"))[0]:
                    for name in pollutants or [""]:
                        units.setdefault(name, set()).add(unit)
                    pollutants = []
        return {name: min(found) for name, found in units.items() if len(found) == 1}

    def spell_name(self, header: str, distinctive: set[str]) -> str:
        """Return the run of unknown words in `header`, as written, that has a `distinctive` one."""
        text, unknown = unicodedata.normalize("NFC", header), self.parse(header).rest.split()
        run: list[re.Match[str]] = []
        for token in re.finditer(r"[^\W_]+", text):
            if set(normalize_name(token[0]).split()) <= set(unknown):
                run.append(token)
            elif self.remove_words(token[0], "filler"):  # the variable or the unit
                if any(distinctive & set(normalize_name(word[0]).split()) for word in run):
                    break
                run = []
        return text[run[0].start() : run[-1].end()] if run else " ".join(unknown)

    def _strip_known_words(self, text: str) -> tuple[str | None, str]:
        unit, rest = self.extract_unit(self.variables.extract_names(normalize_name(text))[1])
        return unit, self.remove_words(rest, "filler")

    def _parse_header(self, name: str) -> ParsedHeader:
        name = name.partition("//")[0]  # the first of two languages
        text = normalize_name(name)
        if compact_name(name) in self.roles:
            return self.roles[compact_name(name)]
        if hour := re.fullmatch(HOUR_NAME, text):
            return ParsedHeader("hour", rank=int(hour[1]))
        if hour := re.fullmatch(r"(\d\d?)(?: 00)? ?([ap])m", text):
            return ParsedHeader("hour", rank=int(hour[1]) % 12 + 12 * (hour[2] == "p"))
        lists = ("time", "start", "end", "utc", "local", "time_filler", "zone")
        without_offset = re.sub(r"(?<=utc|gmt) \d+( \d+)?", "", text)
        if self.has_word("time", name) and not self.remove_words(without_offset, *lists):
            return ParsedHeader(next((r for r in ("end", "utc") if self.has_word(r, name)), "time"))
        variables, rest = self.variables.extract_names(text)
        # "at" and "t" are also ordinary words, so a pollutant's name outweighs them.
        variables = self.find_pollutants(name) or variables
        variable = variables[0] if len(variables) == 1 else None
        unit, without_unit = self.extract_unit(rest, variable)
        for role in ("flag", "unit"):
            if self.has_word(role, rest) and not unit:
                return ParsedHeader(role, variable, rest=self.remove_words(rest, role, "filler"))
        is_derived = self.has_word("not_a_reading", name) or self.has_word("index", name)
        is_derived |= bool(SEVERAL_HOURS.search(rest)) or self.has_word("other_unit", without_unit)
        if variable and not is_derived:
            rest = self.remove_words(without_unit, "filler")
            return ParsedHeader("reading", variable, unit, rest)
        if not variables and self.roles.get(compact_name(without_unit), ("",))[0] == "value":
            return ParsedHeader("value", unit=unit)
        return ParsedHeader(unit=unit, rest=without_unit)
