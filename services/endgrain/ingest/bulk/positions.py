"""A manifest's positions, as people and spreadsheets write them. Raises ValueError."""

import re

FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""As East Asian keyboards type ASCII."""
NUMBER = r"\d+(?:[.,]\d+)?"
ANGLE = re.compile(
    rf"(?P<before>[NSEW])?\s*(?P<sign>[-+\u2212])?(?P<degrees>{NUMBER})\s*"
    rf"(?:[°º]\s*(?:(?P<minutes>{NUMBER})\s*['\u2032\u2019]\s*(?:(?P<seconds>{NUMBER})\s*(?:[\"\u2033\u201d]|''))?)?)?"
    r"\s*(?P<after>[NSEW])?"
)
SURVEYED = re.compile(
    r"(-?\d{1,2}\.\d+)([\s;,]+)(-?\d{1,3}\.\d+)(?:\2-?\d+(?:\.\d+)?){1,2}"
    r"|(-?\d{1,2},\d+)([\s;]+)(-?\d{1,3},\d+)(?:\5-?\d+(?:,\d+)?){1,2}"
)
"""Survey apps add the altitude and the accuracy. Without decimals, the numbers may be degrees and minutes."""


def read_angle(text: str, hemispheres: str) -> float:
    """`hemispheres` is NS or EW."""
    if re.fullmatch(r"-?\d[.,]\d{5,}E[-+]\d\d", text, re.IGNORECASE):  # with fewer digits, it was rounded
        return _number(text)
    found = ANGLE.fullmatch(text.translate(FULL_WIDTH).upper())
    letter = (found["before"] or "") + (found["after"] or "") if found else ""
    if not found or letter not in ("", *hemispheres) or (letter and found["sign"]):
        kind = "latitude" if hemispheres == "NS" else "longitude"
        raise ValueError(f"{text!r} is not a {kind}. Write it in degrees, as 59.3293")
    parts = (
        _number(found[part] or "0") / 60**place
        for place, part in enumerate(("degrees", "minutes", "seconds"))
    )
    return sum(parts) * (-1 if found["sign"] in ("-", "\u2212") or letter == hemispheres[1] else 1)


def split_position(text: str) -> tuple[str, str]:
    if found := SURVEYED.fullmatch(text):
        return found[1] or found[4], found[3] or found[6]
    for separator in (r"\s*;\s*", r",\s+", r"(?<=[NSns])[\s,]+(?=\d)", r"\s+", ","):
        if len(halves := re.split(separator, text.strip("()"))) == 2 and (separator != "," or "." in text):
            return halves[0], halves[1]
    raise ValueError(f"{text!r} is not a position. Write it as 59.3293, 18.0686")


def _number(text: str) -> float:
    return float(text.replace(",", "."))
