"""What suggests fraud or error. Flags follow from the facts as they stand, so late data clears them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations

from pydantic import BaseModel

from endgrain.custody.common.plots import DEFAULT_MARGIN_M, metres_outside
from endgrain.custody.common.words import FlagKind
from endgrain.custody.linking.sightings import Seen
from endgrain.db.database import AnyRow
from endgrain.domain import Verdict

CLOCK_SLACK = timedelta(hours=25)
"""A camera's clock can be a day off, and an hour more for summer time."""
ZONE_SLACK = timedelta(hours=14)


class Flag(BaseModel):
    kind: FlagKind
    face: int
    """The sighting that raises it."""
    detail: str
    dismissed_by: int | None = None
    """The review in which a person accepted it."""


@dataclass(frozen=True)
class Facts:
    sightings: Sequence[Seen]
    """One log's, in order."""
    lookalikes: Sequence[Seen]
    """Faces of other logs that match one of these or share its file, unless a person held them apart."""
    copies: Sequence[tuple[Seen, Seen]]
    """Pairs that are one picture, with the sighting to blame last."""
    inherited: Sequence[Seen]
    sites: Mapping[str, AnyRow]


def flags_of(facts: Facts) -> list[Flag]:
    rules = (_no_origin, _two_sites, _two_deliveries, _outside_plot, _out_of_order, _reused_photo)
    return list({(flag.kind, flag.face): flag for rule in rules for flag in rule(facts)}.values())


def _no_origin(facts: Facts) -> Iterator[Flag]:
    first = facts.sightings[0]
    if not first.in_forest and not facts.inherited and first.row.verdict != Verdict.REVIEW:
        detail = f"First seen at the {first.stage} stage. No forest photo matches it."
        yield Flag(kind=FlagKind.NO_ORIGIN, face=first.row.face, detail=detail)


def _two_sites(facts: Facts) -> Iterator[Flag]:
    claimants = [seen for seen in (*facts.sightings, *facts.lookalikes) if seen.sites]
    claimed = sorted({site for seen in claimants for site in seen.sites})
    if len(claimed) > 1:
        detail = f"This end is claimed by {_listed(claimed)}."
        yield Flag(kind=FlagKind.TWO_SITES, face=_latest(facts, claimants), detail=detail)


def _two_deliveries(facts: Facts) -> Iterator[Flag]:
    receipts = [
        seen for seen in (*facts.sightings, *facts.lookalikes) if seen.row.delivery and not seen.in_forest
    ]
    names = sorted({seen.row.delivery for seen in receipts})
    if len(names) > 1:
        detail = f"This end was received in {_listed(names)}."
        yield Flag(kind=FlagKind.TWO_DELIVERIES, face=_latest(facts, receipts), detail=detail)


def _outside_plot(facts: Facts) -> Iterator[Flag]:
    for seen in facts.sightings:
        for site in (facts.sites[name] for name in sorted(seen.sites) if name in facts.sites):
            if site.plot and seen.row.latitude is not None:
                metres = metres_outside(site.plot, site.area_ha, seen.row.latitude, seen.row.longitude)
                if metres > (DEFAULT_MARGIN_M if site.margin_m is None else site.margin_m):
                    distance = f"{metres / 1000:.1f} km" if metres >= 1000 else f"{metres:.0f} m"
                    detail = f"The forest photo was taken {distance} outside the plot of {site.name}."
                    yield Flag(kind=FlagKind.OUTSIDE_PLOT, face=seen.row.face, detail=detail)


def _out_of_order(facts: Facts) -> Iterator[Flag]:
    """A receipt only bounds a photo's time from above: forest photos often arrive after the mill's."""
    for earlier, later in combinations(facts.sightings, 2):
        if earlier.stage is not later.stage and earlier.taken_at is not None:
            unzoned = sum(
                seen.taken_at is not None and seen.taken_at.tzinfo is None for seen in (earlier, later)
            )
            if earlier.moment - later.moment > CLOCK_SLACK + ZONE_SLACK * min(unzoned, 1):
                detail = (
                    f"The {earlier.stage} photo is dated {earlier.moment.date()}, "
                    f"after the {later.stage} photo of {later.moment.date()}."
                )
                yield Flag(kind=FlagKind.OUT_OF_ORDER, face=later.row.face, detail=detail)


def _reused_photo(facts: Facts) -> Iterator[Flag]:
    for original, copy in facts.copies:
        if original.stage is not copy.stage:
            how = "the same file as" if original.row.sha256 == copy.row.sha256 else "the same picture as"
            detail = f"The {copy.stage} photo is {how} the {original.stage} photo {original.row.name}."
            yield Flag(kind=FlagKind.REUSED_PHOTO, face=copy.row.face, detail=detail)


def _latest(facts: Facts, involved: Sequence[Seen]) -> int:
    """Of the log's own faces, so that one more claim raises a dismissed flag anew."""
    own = [seen for seen in involved if seen.row.log == facts.sightings[0].row.log]
    return max(int(seen.row.face) for seen in own or facts.sightings)


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
