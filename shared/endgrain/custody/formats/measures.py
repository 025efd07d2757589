"""The trade's words for an amount of wood: its unit, how it was measured, and whether its bark counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from endgrain.custody.common.words import Bark
from endgrain.sheets.headings import Meaning, plain, words_of

LONGEST = 60


class Kind(StrEnum):
    SOLID = "solid measure"
    STACKED = "stacked measure"
    LOOSE = "loose measure"
    TOP = "top measure"
    STANDING = "standing volume"
    WEIGHT = "weight"


@dataclass(frozen=True)
class Measure:
    """Each part is null where nothing says it."""

    unit: str | None = None
    kind: Kind | None = None
    bark: Bark | None = None

    @property
    def is_solid(self) -> bool:
        return self.kind in (None, Kind.SOLID)

    def overridden_by(self, other: "Measure") -> "Measure":
        return Measure(other.unit or self.unit, other.kind or self.kind, other.bark or self.bark)


def _each(words: str, measure: Measure) -> dict[str, Measure]:
    return dict.fromkeys(words.split(), measure)


SCALES = {"m3": 1.0, "dm3": 0.001, "ft3": 0.028316846592, "cord": 1.0, "t": 1.0, "kg": 0.001}
"""What one of each unit is in those that a factor is given for: cubic metres, cords and tonnes."""
UNITS = {
    **_each("m3 cbm cubicmetres cubicmeters cubicmetre cubicmeter kubikmeter", Measure("m3")),
    **_each("dm3 l litres liters", Measure("dm3")),
    **_each("ft3 cuft", Measure("ft3")),
    **_each("m3f fm fm3 efm festmeter", Measure("m3", Kind.SOLID)),
    # The s of m3s alone is Swedish for loose, and so these two are not put together from their parts.
    "m3sub": Measure("m3", Kind.SOLID, Bark.UNDER),
    "m3sob": Measure("m3", Kind.SOLID, Bark.OVER),
    **_each(
        "m3t m3st m3tr rm rm3 pm3 prm raummeter ster stere steres stère stères", Measure("m3", Kind.STACKED)
    ),
    **_each("cord cords", Measure("cord", Kind.STACKED)),
    **_each("m3s m3l lm3 im3 srm schüttraummeter", Measure("m3", Kind.LOOSE)),
    "m3to": Measure("m3", Kind.TOP),
    **_each("m3sk vfm vorratsfestmeter", Measure("m3", Kind.STANDING)),
    **_each("t ton tons tonn tonne tonnes tonnen", Measure("t", Kind.WEIGHT)),
    "kg": Measure("kg", Kind.WEIGHT),
}
KINDS = {
    **_each("solid fast", Measure(kind=Kind.SOLID)),
    **_each("stacked travad travat", Measure(kind=Kind.STACKED)),
    **_each("loose stjälpt", Measure(kind=Kind.LOOSE)),
    **_each("top toppmätt", Measure(kind=Kind.TOP)),
    "standing": Measure(kind=Kind.STANDING),
    **_each("atro lutro", Measure(kind=Kind.WEIGHT)),
}
BARKS = {
    **_each(
        "underbark insidebark withoutbark exclbark utanbark utenbark ohnerinde kuoreton under ub fub sub or",
        Measure(bark=Bark.UNDER),
    ),
    **_each(
        "overbark outsidebark withbark inclbark onbark påbark medbark mitrinde kuorellinen "
        "over ob pb mb fpb fob sob mr",
        Measure(bark=Bark.OVER),
    ),
}
VOLUMES = ("volume", "vol", "volym", "volum", "volumen", "tilavuus")
WEIGHTS = _each("weight mass vikt vekt gewicht paino", Measure(kind=Kind.WEIGHT))
QUANTITIES = ("quantity", "qty", "menge", "kvantitet", "mängd", "mengde", "määrä")
MEASURED = ("measured", "scaled", "inmätt")
NET, GROSS = ("net", "netto"), ("gross", "brutto")
MEASURES = UNITS | KINDS | BARKS | WEIGHTS

_NAMES = (*VOLUMES, *WEIGHTS, *QUANTITIES)
_GROUPS: tuple[Iterable[str], ...] = (_NAMES, UNITS, KINDS, BARKS, MEASURED, (*NET, *GROSS), ["log"], ["in"])
"""A text has at most one word of each."""
_GROUP_OF = {word: number for number, group in enumerate(_GROUPS) for word in group}
_PLACES = {word: place for place, word in enumerate(_GROUP_OF)}


@lru_cache(maxsize=4096)
def _words(text: str, used: frozenset[int] = frozenset()) -> tuple[str, ...] | None:
    """`m3fub` and `fm o.R.` are written with and without spaces, so the spaces cannot tell their words."""
    if not text:
        return ()
    for end in range(len(text), 0, -1):
        group = _GROUP_OF.get(text[:end])
        if (
            group is not None
            and group not in used
            and (rest := _words(text[end:], used | {group})) is not None
        ):
            return (text[:end], *rest)
    return None


def _known_words(text: str) -> tuple[str, ...]:
    return (len(text) <= LONGEST and _words(plain(text))) or ()


def unit_in(text: str) -> str | None:
    """The words of a text that says only how wood is measured, as `measure_of` takes them."""
    return " ".join(word for word in _known_words(text) if word in MEASURES) or None


def measure_of(unit: str | None) -> Measure:
    measure = Measure()
    for word in (unit or "").split():
        measure = measure.overridden_by(MEASURES[word])
    return measure


def unit_among(heading: str) -> str | None:
    """In a heading that has other words too, such as `Levererat (m3t)`."""
    words, found = words_of(heading)[-LONGEST:], []
    while words:
        end = next((end for end in range(min(len(words), 5), 0, -1) if unit_in("".join(words[:end]))), None)
        found += [unit_in("".join(words[:end])) or ""] if end else []
        words = words[end or 1 :]
    return " ".join(found) or None


def amount_meant(heading: str, in_header: bool) -> Meaning | None:
    """A unit alone, such as `t`, is a heading only `in_header`. Elsewhere it may be a tag or a name."""
    words = _known_words(heading)
    measure = measure_of(unit := unit_in(heading))
    is_named = any(word in _NAMES for word in words)
    stands_alone = measure.unit not in (None, "dm3") or any(
        "bark" in word or word in ("atro", "lutro") for word in words
    )
    if not (is_named or (in_header and stands_alone)):
        return None
    if measure.kind is Kind.WEIGHT:
        column = "weight"
    elif any(word in GROSS for word in words):
        return None
    elif not measure.is_solid or (not unit and any(word in QUANTITIES for word in words)):
        column = "quantity"
    else:
        column = "under_bark_m3" if measure.bark is Bark.UNDER else "volume_m3"
        column = f"measured_{column}" if any(word in MEASURED for word in words) else column
    return Meaning(column, unit, _rank(words, measure))


def _rank(words: tuple[str, ...], measure: Measure) -> int:
    """The heading that says most comes first. Only those with the same words have the same rank."""
    is_net_weight = measure.kind is Kind.WEIGHT and any(word in NET for word in words)
    drawbacks = (any(word in GROSS for word in words), not is_net_weight, not measure.bark, not measure.unit)
    rank = 0
    for digit in (*drawbacks, *(_PLACES[word] + 1 for word in words), *[0] * (len(_GROUPS) - len(words))):
        rank = rank * (len(_PLACES) + 1) + digit
    return rank
