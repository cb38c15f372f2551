"""Fonts for users' text in a plot. Matplotlib's own font lacks most scripts."""

from collections.abc import Iterable

from matplotlib import font_manager

BUNDLED = "DejaVu Sans"
JOINERS = {"\u200c", "\u200d"}  # Not printable, but part of Persian and Indic spelling.


class Fonts:
    """The installed families that draw some texts. What none can draw is shown as an escape."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.families = [BUNDLED]
        self._missing = set("".join(texts)) - JOINERS
        self._take(BUNDLED)
        upright = {
            font.name
            for font in font_manager.fontManager.ttflist
            if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
        }
        for family in sorted(upright, key=lambda name: ("Sans" not in name, name)):
            if not any(character.isprintable() for character in self._missing):
                break
            if self._take(family):
                self.families.append(family)

    def _take(self, family: str) -> bool:
        """Tell whether a family draws any character that is still missing."""
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = font_manager.get_font(path)
        drawn = {c for c in self._missing if c.isprintable() and font.get_char_index(ord(c))}
        self._missing -= drawn
        return bool(drawn)

    def __call__(self, text: str, most: int = 24) -> str:
        """Return one of the texts, drawable and cut to ``most`` characters."""
        shown = "".join(ascii(c)[1:-1] if c in self._missing else c for c in text)
        return shown if len(shown) <= most else f"{shown[: most - 1]}…"
