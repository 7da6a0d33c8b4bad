"""Days with unusual emissions: public holidays, and the user's own dates."""

import re
import warnings
from importlib.resources import files
from pathlib import Path

import pandas as pd

from aqlib.constants import DAY
from aqlib.errors import InputError
from aqlib.files import strip_formula_guard

NO_COUNTRY = "none"
DEFAULT_EVENT_NAME = "Event"
# Names that change from year to year for the same holiday, or are unique to one year.
ESTIMATE_SUFFIX = re.compile(r"\s*\(estimated\)$")
SUBSTITUTED_DAY = re.compile(r"\s*\([^()]*\d+[/.-]\d+[^()]*\)$")


def find_country(timezone: str | None) -> str | None:
    """Find the ISO 3166 code of an IANA zone's country; None for an offset or UTC.

    >>> find_country("Asia/Kolkata"), find_country("US/Eastern"), find_country("+05:30")
    ('IN', 'US', None)
    """
    directory = files("tzdata") / "zoneinfo"
    zones = [line.split("\t") for line in (directory / "zone.tab").read_text("utf-8").splitlines()]
    countries = {row[2].lower(): row[0] for row in zones if not row[0].startswith("#")}
    name = (timezone or "").lower()
    if name in countries or "/" not in name:  # a legacy name such as CET has no single country
        return countries.get(name)
    rules = (directory / "tzdata.zi").read_text("utf-8").lower()
    link = re.search(rf"^l (\S+) {re.escape(name)}$", rules, re.MULTILINE)
    return countries.get(link[1]) if link else None


def list_holidays(country: str, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    """List a country's public holidays, under English names that are the same in every year.

    Parameters
    ----------
    country
        An ISO 3166 code, optionally with a subdivision: `IN`, `GB-ENG`.
    start, end
        The holidays of these years, and of those between, are listed.

    Returns
    -------
    pandas.DataFrame
        `date` and `name`. Later days of a holiday are named `<name>, day 2` and so on.

    Examples
    --------
    >>> year = pd.Timestamp("2018-01-01")
    >>> list_holidays("IN", year, year).set_index("name").loc["Diwali", "date"]
    Timestamp('2018-11-07 00:00:00')
    """
    import holidays

    code, _, subdivision = country.strip().upper().partition("-")
    subdivisions = holidays.list_supported_countries().get(code)
    if subdivisions is None:
        raise InputError(
            f"country must be an ISO 3166 code such as IN or GB-ENG, or `{NO_COUNTRY}`; "
            f"got {country!r}."
        )
    if subdivision and subdivision not in subdivisions:
        raise InputError(
            f"country {code} has no subdivision {subdivision!r}. "
            f"Use {code} alone{''.join(f', {code}-{name}' for name in subdivisions)}."
        )
    # The package warns of years for which it has no lunar dates.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        calendar = holidays.country_holidays(
            code,
            subdiv=subdivision or None,
            years=range(start.year, end.year + 1),
            observed=False,  # a day off in lieu has no fireworks
            language="en_US",  # or the names follow the locale
        )
    day_numbers: dict[tuple[pd.Timestamp, str], int] = {}
    for day in sorted(calendar):
        for name in calendar.get_list(day):
            date, name = pd.Timestamp(day), SUBSTITUTED_DAY.sub("", ESTIMATE_SUFFIX.sub("", name))
            day_numbers[date, name] = day_numbers.get((date - DAY, name), 0) + 1
    return _make_event_table(
        [date for date, _ in day_numbers],
        [f"{name}, day {n}" if n > 1 else name for (_, name), n in day_numbers.items()],
    )


def read_events(path: str | Path) -> pd.DataFrame:
    """Read the user's events: a `date` column (year first) and optionally a `name` column."""
    from aqlib.reader import read_table

    if not Path(path).is_file():
        raise InputError(f"events: there is no file {path}.")
    table = read_table(path, ["date", "name"]).rename(columns=lambda c: str(c).strip().lower())
    table = table.loc[:, ~table.columns.duplicated()]
    if "date" not in table:
        raise InputError(f"{path} has no `date` column. Begin it with the line `date,name`.")
    text = table["date"].astype("str").fillna("")
    parts = text.str.extract(r"^\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T].*)?$")
    dates = pd.to_datetime(
        parts[0] + "-" + parts[1] + "-" + parts[2], format="%Y-%m-%d", errors="coerce"
    )
    if dates.hasnans:
        raise InputError(
            f"{path}: each date must have the year first, as in 2025-11-05; "
            f"got {text[dates.isna()].iloc[0][:40]!r}."
        )
    names = table.reindex(columns=["name"])["name"].astype("str").fillna(DEFAULT_EVENT_NAME)
    return _make_event_table(list(dates), list(strip_formula_guard(names.str.strip())))


def _make_event_table(dates: list[pd.Timestamp], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"date": pd.Series(dates, dtype="datetime64[us]"), "name": pd.Series(names, dtype="str")}
    )
