"""Making outside text safe to compare, to store and to show; and our own text, in the reader's language."""

import re
import unicodedata
from collections.abc import Iterable
from contextvars import ContextVar
from gettext import NullTranslations

HALF_A_PAIR = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")
"""Surrogates that stand for no byte of a file name. JSON can hold them."""
OVERRIDES = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
"""They set the direction of all that follows them. Right-to-left letters need none."""
UNSEEN = re.compile(r"[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
"""Marks of direction and of line breaking, which come along when text is copied. Joiners are spelling."""
ENGLISH = NullTranslations()
CATALOGUE = ContextVar("catalogue", default=ENGLISH)
"""The console sets it for each request for a page."""


def as_shown(text: str) -> str:
    """Names and cells that look the same are the same."""
    return unicodedata.normalize("NFC", UNSEEN.sub("", text).replace("\xa0", " ")).strip()


def is_blank(text: str) -> bool:
    """It has nothing that can be seen."""
    return all(char.isspace() or unicodedata.category(char) == "Cf" for char in text)


def without_overrides(value: object) -> object:
    """For all that a template shows. Markup stays markup."""
    if isinstance(value, str) and OVERRIDES.search(value):
        return type(value)(OVERRIDES.sub("", value))
    return value


def storable(text: str) -> str:
    """Escape what Postgres cannot hold: NUL, and the bytes of a file name that are not UTF-8."""
    raw = HALF_A_PAIR.sub(lambda half: ascii(half[0])[1:-1], text).encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace").replace("\0", "\\x00")


def printable(text: str) -> str:
    """Escape what a terminal would act on, such as a newline or an escape sequence."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in storable(text))


def _(message: str) -> str:
    """In the reader's language. Never for a text that is stored."""
    return CATALOGUE.get().gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return CATALOGUE.get().ngettext(singular, plural, count)


def N_(message: str) -> str:
    """Marks a text for the catalogue and leaves it in English. A page shows it through `translated`."""
    return message


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, spaces or marks that cannot be seen."""
    return " ".join(as_shown(name).casefold().split())


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the first that is equal to it when `folded`."""
    first: dict[str, str] = {}
    return {name: first.setdefault(folded(name), name) for name in names}


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names in the text as they are."""
    return text[:1].upper() + text[1:]
