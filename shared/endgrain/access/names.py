"""The names under which the history records tokens and staff."""

import re
import unicodedata

from endgrain.basics.text import as_shown

SYSTEM = "endgrain"
"""The author of what follows by itself."""
LONGEST_PERSON = 150

_STAFF_MARK = re.compile(r"staff\W*#|#\d+\]")


def key_of(name: str) -> str:
    """Equal for names that differ only in letter case, in spacing or in characters that do not show."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in plain if char.isprintable() and not char.isspace())


def staff_name(given: str, number: int) -> str:
    """People may choose the name that the provider gives, so only the number tells them apart."""
    shown = "".join(char if char.isprintable() and "#" not in key_of(char) else " " for char in given)
    return as_shown(f"{' '.join(shown.split())[:LONGEST_PERSON]} [staff #{number}]")


def is_reserved(name: str) -> bool:
    """A token of this name would pass for endgrain itself, or for a member of staff."""
    return key_of(name) == SYSTEM or bool(_STAFF_MARK.search(key_of(name)))
