"""Fallback fonts for text in scripts that the default font lacks."""

import re
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

PLACEHOLDER_FONT = re.compile("Last ?Resort")  # it maps every character to a box


def add_fallback_fonts(figure: Figure) -> None:
    """Add installed fonts that cover the figure's text to its font families.

    Matplotlib still warns about a character that no installed font has.

    Parameters
    ----------
    figure
        A finished figure. It is modified in place.
    """
    for ax in figure.axes:  # tick labels have no text until they are requested
        ax.get_xticklabels()
        ax.get_yticklabels()
    texts = figure.findobj(Text)
    characters = frozenset("".join(text.get_text() for text in texts))
    if families := find_fallback_families(characters):
        for text in texts:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@cache
def find_fallback_families(characters: frozenset[str]) -> tuple[str, ...]:
    """Return installed font families for the `characters` that DejaVu Sans lacks."""
    printable = {character for character in characters if character.isprintable()}
    missing = printable - find_covered_characters("DejaVu Sans", printable)
    if not missing:
        return ()
    names = [name for name in font_manager.get_font_names() if not PLACEHOLDER_FONT.search(name)]
    names.sort(key=lambda name: ("Sans" not in name, len(name), name))
    coverage = {name: find_covered_characters(name, missing) for name in names}
    families: list[str] = []
    while True:
        family = max(coverage, key=lambda name: len(coverage[name] & missing))
        if not coverage[family] & missing:
            return tuple(families)
        families.append(family)
        missing -= coverage[family]


def find_covered_characters(family: str, characters: set[str]) -> set[str]:
    """Return the `characters` that have a glyph in the font `family`."""
    try:
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties([family])))
    except OSError, RuntimeError:  # a font file that FreeType cannot open
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
