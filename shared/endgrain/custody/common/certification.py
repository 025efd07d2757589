"""Several claims or certificate numbers in one text."""

import re

ROUNDWOOD = "4403"
"""The HS heading of wood whose papers give none."""
SCHEME = re.compile(r"(?<![a-z])(FSC|PEFC)(?![a-z])", re.IGNORECASE)
NO_CLAIM = re.compile(
    r"[-\u2013\u2014]+|n/?a|n\.a\.|none|no|nej|nei|nein|ei|no claim|(un|not )certified", re.IGNORECASE
)


def claims_in(text: str | None) -> list[str]:
    """A comma, a slash or a line break parts two claims only if each names its scheme."""
    return _parts(text, r"[,/+&\n]|\s(?:and|och|und)\s", SCHEME)


def certificates_in(text: str | None) -> list[str]:
    """A slash with no space beside it is part of a PEFC number."""
    return _parts(text, r"[,\n]|\s(?:[/+&]|and|och|und)\s", re.compile(r"\d{2}"))


def _parts(text: str | None, joint: str, mark: re.Pattern[str]) -> list[str]:
    found = []
    for part in re.split(r"[;|]", text or ""):
        pieces = re.split(joint, part, flags=re.IGNORECASE)
        found += pieces if all(map(mark.search, pieces)) else [part]
    stripped = (" ".join(each.split()) for each in found)
    return list(dict.fromkeys(each for each in stripped if each and not NO_CLAIM.fullmatch(each)))
