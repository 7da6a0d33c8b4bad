"""Formatting of counts, lists and user-supplied text in messages."""

import re
from collections.abc import Iterable


def escape_markdown(text: object) -> str:
    r"""Escape user-supplied text for Markdown. Figure labels need no escaping.

    >>> print(escape_markdown("<b>*A*"))
    \<b\>\*A\*
    """
    return re.sub(r"([!-+/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))


def format_count(count: int, noun: str) -> str:
    """Format a count with its noun.

    >>> format_count(1, "day"), format_count(1200, "day")
    ('1 day', '1,200 days')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_truncated_list(names: Iterable[str], max_count: int = 3) -> str:
    """List the distinct names, in at most `max_count` items, without control characters.

    >>> format_truncated_list("ab"), format_truncated_list("abcde")
    ('a and b', 'a, b and 3 others')
    """
    items = [name[:80] for name in dict.fromkeys(names) if name]
    if len(items) > max_count:
        items = [*items[: max_count - 1], f"{len(items) - max_count + 1:,} others"]
    text = " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
    return "".join(character if character.isprintable() else "?" for character in text)
