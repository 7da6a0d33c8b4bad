"""One column of dates, times of day or both, in any notation."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aqlib.constants import DAY, HOUR
from aqlib.reader.parse.numbers import parse_floats
from aqlib.reader.schema.layouts import normalize_name
from aqlib.reader.schema.tables import Table

HOUR_SECONDS, DAY_SECONDS = int(HOUR.total_seconds()), int(DAY.total_seconds())
_FIELD, _GAP = r"\d{1,4}|\pL\pL\pL+", r"(?:st|nd|rd|th)?(?:\sde\s|[-/.,\s年月]+)"
TIMESTAMP = (
    r"^(?:\pL\pL+\.?,?\s+)??"  # the day of the week
    rf"(?:(?P<a>{_FIELD}){_GAP}(?P<b>{_FIELD}){_GAP}(?P<c>\d{{1,4}})[日.]?(?:$|[t\s,_:-]+))?"
    r"(?P<half>[上下]午)?\s*"
    r"(?:(?P<hour>\d\d?)(?:[:.h时時](?P<minute>\d\d)?(?:[:.](?P<second>\d\d(?:\.\d+)?)?)?)?)?"
    r"\s*(?:(?P<noon>[ap])\.?\s?m\.?)?\s*(?P<zone>[a-z]{1,4})?"
    r"\s*(?:(?P<sign>[-+])\s*(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?$"
)
COMPACT = r"((?:19|2[01])\d\d)(0\d|1[0-2])([0-3]\d)(?:[t _-]?([0-2]\d):?(\d\d)?:?(\d\d)?)?"
MONTH_STARTS = np.arange("1900-01", "2200-02", dtype="M8[M]").astype("M8[s]").astype(float)


class Timestamps(NamedTuple):
    """For each row: midnight in seconds since 1970, seconds since midnight, hours from UTC."""

    date: np.ndarray
    clock: np.ndarray
    offset: np.ndarray
    date_order: str | None = None

    @property
    def has_date(self) -> bool:
        return bool(np.isfinite(self.date).any())

    @property
    def has_time(self) -> bool:
        return bool((self.clock > 0).any())

    @property
    def seconds(self) -> np.ndarray:
        return self.date + np.nan_to_num(self.clock)


def parse_timestamps(
    table: Table, index: int, default_order: str | None, expected: np.ndarray | None = None
) -> Timestamps:
    """Parse a column. `expected` dates, from other columns, may settle the order of its fields."""
    column = table.get_column(index)
    texts = column.texts
    if pattern := table.options.time_format:
        try:
            times = pd.to_datetime(texts, format=pattern, errors="coerce", utc="%z" in pattern)
        except (ValueError, re.error) as error:
            raise table.make_error(f"the option `time_format` is invalid: {error}.") from None
        texts = times.astype("str").fillna(texts)
    texts = texts.str.normalize("NFKC").str.lower().str.replace("\u2212", "-").str.strip("'")
    matches = pc.extract_regex(pa.array(_expand_notation(texts)), TIMESTAMP)
    fields = pa.Table.from_struct_array(matches).to_pandas().fillna("")

    hour, minute, second = (parse_floats(fields[name]) for name in ("hour", "minute", "second"))
    halves = fields["noon"] + fields["half"]
    is_twelve_hour = (halves != "").to_numpy() & (hour <= 12)
    hour = np.where(is_twelve_hour, hour % 12 + 12 * halves.isin(["p", "下午"]), hour)
    clock = hour * HOUR_SECONDS + np.nan_to_num(minute) * 60 + np.nan_to_num(second).round()
    is_invalid = (hour > 24) | (minute > 59) | (second >= 61)

    offset = parse_floats(fields["hours"]) + np.nan_to_num(parse_floats(fields["minutes"])) / 60
    offset = np.where(fields["sign"] == "-", -offset, offset)
    if len(np.unique(offset[np.abs(offset) - 1 == hour])) > 5:
        offset[:] = np.nan  # `01:00-02:00` is an interval
    named_offset = fields["zone"].map(table.parser.catalog.zones).astype(float)
    offset = np.where(np.isnan(offset), named_offset, offset)
    date, order = _parse_dates(table, index, fields, default_order, expected)
    # A spreadsheet's 23:59:59.995 is the next midnight, and no sign of days that run to 24:00.
    carry = DAY_SECONDS * ((hour == 23) & (clock == DAY_SECONDS) & np.isfinite(date))
    date, clock = (np.where(is_invalid, np.nan, part) for part in (date + carry, clock - carry))
    date, clock, offset = map(column.expand_values, (date, clock, offset))
    return Timestamps(date, clock, offset, order)


def compute_dates(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Compute midnight in seconds since 1970; NaN where there is no such day."""
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    is_valid = (year >= 1900) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    index = np.where(is_valid, (year - 1900) * 12 + month - 1, 0).astype(int)
    date = MONTH_STARTS[index] + (day - 1) * DAY_SECONDS
    return np.where(is_valid & (date < MONTH_STARTS[index + 1]), date, np.nan)


def parse_month_names(table: Table, texts: pd.Series) -> np.ndarray:
    months = {
        word: month
        for word in texts.unique()
        for month, prefixes in table.parser.catalog.months.items()
        if normalize_name(word).startswith(tuple(prefixes))
    }
    return texts.map(months).to_numpy(float)


def _expand_notation(texts: pd.Series) -> pd.Series:
    """Rewrite notations that only the whole column can identify as ordinary ones."""
    with_digits = texts[texts.str.contains("[0-9]")]

    def is_mostly(pattern: str) -> bool:
        return bool(with_digits.str.fullmatch(pattern).mean() > 0.6)

    if is_mostly(COMPACT + r"(?:\.0|z|[-+][\d:]+)?"):
        texts = texts.str.removesuffix(".0")
        texts = texts.str.replace(f"^{COMPACT}", r"\1-\2-\3 \4:\5:\6", regex=True)
        return texts.str.removesuffix("::")
    if is_mostly(r"[0-3]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[1-9]\d)"):  # YYMMDD or DDMMYY
        return texts.str.replace(r"^(..)(..)", r"\1-\2-", regex=True)
    if is_mostly(r"\d\d?\.[0-5]\d\.00"):
        return texts.str.replace(".", ":")
    if not is_mostly(r"\d+(?:[.,]\d+)?(?:e\+?\d+)?"):
        texts = texts.str.replace(r" (\d\d?:[\d:]+(?: [a-z]+)?) (\d{4})$", r" \2 \1", regex=True)
        texts = texts.str.replace(r"^(\d\d?:[\d:]+(?: ?[ap]m)?),? (\d.{5,})", r"\2 \1", regex=True)
        return texts.str.replace(r"^(\d\d?)([a-z]{3})(\d{4})", r"\1-\2-\3", regex=True)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").astype(float)
    low, median, high = numbers.quantile([0.05, 0.5, 1], interpolation="nearest")
    if 1e8 < median < 1e20:  # Unix time, in seconds or thousandths of them
        seconds, suffix = numbers / 1000 ** int(np.log10(median / 1e8) // 3), " z"
    elif low > 20_000 and median < 80_000:  # a spreadsheet's days since 1899
        seconds, suffix = (numbers - 25_569) * DAY_SECONDS, ""
        seconds = (seconds / 60).round() * 60 if ((seconds + 5) % 60).max() < 10 else seconds
    elif 0 < median < 1 and high <= 1 and numbers.nunique() > 2:  # a fraction of a day
        return (numbers * 1440).round().map(lambda n: f"{n // 60:.0f}:{n % 60:02.0f}").astype("str")
    elif median > 24 and high <= 2400 and (numbers % 100).max() < 60:
        return numbers.map(lambda n: f"{n // 100:.0f}:{n % 100:02.0f}").astype("str")
    else:
        return texts.str.removesuffix(".0")
    times = pd.to_datetime(seconds.where(seconds.abs() < 7e9).round(), unit="s")
    return (times.astype("str") + suffix).fillna("")


def _parse_dates(
    table: Table, index: int, fields: pd.DataFrame, default: str | None, expected: np.ndarray | None
) -> tuple[np.ndarray, str | None]:
    if not fields["a"].any():
        return np.full(len(fields), np.nan), None
    column, (a, b, c) = table.get_column(index), (parse_floats(fields[name]) for name in "abc")
    month_a, month_b = (parse_month_names(table, fields[name]) for name in "ab")
    choices = [(a, np.fmax(b, month_b), c), (c, month_a, b), (c, month_b, a)]
    conditions = [a > 31, month_a > 0, month_b > 0]
    dates = np.select(conditions, [compute_dates(*parts) for parts in choices], np.nan)
    if not (is_ambiguous := (a <= 31) & np.isfinite(b)).any():
        return dates, None
    orders = {"dmy": (c, b, a), "mdy": (c, a, b)}
    if np.nanmax(c[is_ambiguous]) <= 31 or table.options.date_order == "ymd":
        orders["ymd"] = (a, b, c)
    candidates = {o: np.where(is_ambiguous, compute_dates(*orders[o]), dates) for o in orders}
    fits = {order: np.isfinite(own).sum() for order, own in candidates.items()}
    if expected is not None:
        fits = {o: (column.expand_values(own) == expected).sum() for o, own in candidates.items()}
    best = {order: own for order, own in candidates.items() if fits[order] == max(fits.values())}
    dotted = "dmy" if column.texts.str.match(r"\d+\.\d+\.\d{4}").any() else None
    order = table.options.date_order or _choose_order(best) or default or table.layout.date_order
    if (order := order or dotted) not in candidates:
        raise table.make_error(
            f"dates such as {column.texts[is_ambiguous].iloc[0]!r} could be day first or month "
            "first. Give the option `date_order`: --date-order dmy or --date-order mdy"
        )
    day = (a if order == "dmy" else b)[is_ambiguous]
    if (a > 31).sum() > 2 and (c[a > 31] <= 12).all() and (day > 12).all():
        raise table.make_error(
            "days 1 to 12 are written one way and the other days another, as when a spreadsheet "
            "has swapped day and month. Use the file as it was downloaded."
        )
    return candidates[order], order


def _choose_order(candidates: dict[str, np.ndarray]) -> str | None:
    """Choose the order in which days are consecutive, as monitoring is, if there is one."""
    first = next(iter(candidates))
    if all(np.array_equal(candidates[first], own, equal_nan=True) for own in candidates.values()):
        return first
    steps = {o: np.diff(np.unique(own[np.isfinite(own)])) for o, own in candidates.items()}
    counts = {order: (own == DAY_SECONDS).sum() for order, own in steps.items()}
    best, second = sorted(counts, key=lambda order: -counts[order])[:2]
    return best if counts[best] >= max(2, len(steps[best]) / 2, 2 * counts[second]) else None
