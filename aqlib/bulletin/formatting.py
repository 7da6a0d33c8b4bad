"""Formatting of dates, numbers and the sentences in `templates/sentences.txt`."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from aqlib.text_formatting import format_count, format_truncated_list


def format_date(time: pd.Timestamp) -> str:
    """Format a day with its name and year, so that an old page cannot be taken for a new one."""
    return f"{time:%A} {time.day} {time:%B %Y}"


def format_duration(hours: float) -> str:
    """Format a duration in hours, days or years.

    >>> [format_duration(hours) for hours in (1.2, 2, 72)]
    ['1 hour', '2 hours', '3 days']
    """
    if hours < 72:
        return format_count(round(hours), "hour")
    return f"{hours / 24:.0f} days" if hours < 730 * 24 else f"{hours / 8766:.1f} years"


def format_number(value: float | None, specification: str = ",.0f") -> str:
    """Format a number, or a dash for a missing one."""
    return "–" if pd.isna(value) else format(value, specification)


def format_chance(probability: float) -> str:
    """Format a probability, never as 0 % or 100 %, which sample paths cannot establish."""
    if pd.isna(probability):
        return "–"
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def format_utc_offset(offset_hours: float) -> str:
    """Format an offset as `UTC+05:30`."""
    hours, minutes = divmod(round(abs(offset_hours) * 60), 60)
    return f"UTC{'−' if offset_hours < 0 else '+'}{hours:02}:{minutes:02}"


def format_sentence(key: str, *arguments: Any, **keywords: Any) -> str:
    """Render the macro `key` of `templates/sentences.txt` as one line of plain text.

    The result is a `str`, never `Markup`, so the page escapes the station names in it.
    """
    macro = getattr(_TEXT_TEMPLATES.get_template("sentences.txt").module, key)
    return " ".join(str(macro(*arguments, **keywords)).split())


def make_environment(*, autoescape: bool) -> jinja2.Environment:
    """Make a Jinja environment for `templates/`, with this module's functions as filters."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=autoescape,
        undefined=jinja2.StrictUndefined,
        trim_blocks=autoescape,
        lstrip_blocks=autoescape,
    )
    environment.filters |= {
        "chance": format_chance,
        "count_of": format_count,
        "date": format_date,
        "duration": format_duration,
        "listing": format_truncated_list,
        "number": format_number,
        "utc_offset": format_utc_offset,
    }
    environment.tests["known"] = pd.notna
    return environment


_TEXT_TEMPLATES = make_environment(autoescape=False)
