"""Making outside text safe to compare, to store and to show."""

import re
import unicodedata

HALF_A_PAIR = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")
"""Surrogates that stand for no byte of a file name. JSON can hold them."""


def as_shown(text: str) -> str:
    """Names and cells that look the same are the same."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " ")).strip()


def storable(text: str) -> str:
    """Escape what Postgres cannot hold: NUL, and the bytes of a file name that are not UTF-8."""
    raw = HALF_A_PAIR.sub(lambda half: ascii(half[0])[1:-1], text).encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace").replace("\0", "\\x00")


def printable(text: str) -> str:
    """Escape what a terminal would act on, such as a newline or an escape sequence."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in storable(text))


def N_(message: str) -> str:
    """Marks a text for the catalogue and leaves it in English. A page shows it through `translated`."""
    return message


def folded(name: str) -> str:
    """Equal for names that differ only in letter case or spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
