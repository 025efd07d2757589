"""The reference numbers of due-diligence statements, told from the verification numbers that follow them."""

import re

_REFERENCE = r"\d{2}[A-Z]{2}[A-Z0-9]{8,12}"
REFERENCE = re.compile(_REFERENCE, re.IGNORECASE)
VERIFICATION = re.compile(r"[A-Z0-9]{6,10}", re.IGNORECASE)
_NUMBER = r"(?:[\s.-]*(?:number|nummer|no|nr|code))?"
_END = r"(?:\.?\s*[:=#]|\.|(?=\s))"
REFERENCE_LABEL = re.compile(
    rf"(?<![^\s,;|])(?:(?:EUDR|DDS)\s+)*(?:reference|referens|referenz|ref){_NUMBER}{_END}", re.IGNORECASE
)
VERIFICATION_LABEL = re.compile(
    rf"(?<![^\s,;|(\[/])(?:verification|verifikations|verifierings|verifizierungs|prüf|verif|ver|vn){_NUMBER}{_END}",
    re.IGNORECASE,
)
JOINED = re.compile(rf"(?<![^\s,;|])({_REFERENCE})[-/:#_+\\]", re.IGNORECASE)
LABEL, LINKS = "\0", ("/", "-", "\u2013", ":", "(", "[")


def split_numbers(text: str) -> list[str]:
    return [each for each in re.split(r"[\s,;|]+", text) if each]


def references_in(text: str) -> dict[str, str | None]:
    """Each with its verification number. Raises ValueError."""
    text = VERIFICATION_LABEL.sub(f" {LABEL} ", REFERENCE_LABEL.sub(" ", text))
    text = re.sub(r"([(\[])([^()\[\]]*)[)\]]", r" \1 \2 ", JOINED.sub(r"\1 / ", text))
    found: dict[str, str | None] = {}
    last: str | None = None
    link: str | None = None
    for word in split_numbers(text):
        if word == LABEL or word in LINKS:
            link = LABEL if link == LABEL else word
            continue
        is_usual = last and REFERENCE.fullmatch(last) and VERIFICATION.fullmatch(word)
        if link == LABEL or is_usual or (link and last and not REFERENCE.fullmatch(word)):
            if last is None:
                raise ValueError(f"the verification number {word[:60]} follows no reference number")
            add_verification(found, last, word)
            last = None
        else:
            found.setdefault(last := word, None)
        link = None
    return found


def add_verification(found: dict[str, str | None], reference: str, number: str | None) -> None:
    if number and found.get(reference) not in (None, number):
        raise ValueError(f"{reference[:60]} has two verification numbers")
    found[reference] = number or found.get(reference)
