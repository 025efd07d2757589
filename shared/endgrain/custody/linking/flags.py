"""What suggests fraud or error. Flags follow from the facts as they stand, so late data clears them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import combinations

from pydantic import BaseModel, Field

from endgrain.basics.domain import Verdict
from endgrain.custody.common.plots import DEFAULT_MARGIN_M, metres_between, metres_outside
from endgrain.custody.common.species import may_be_one_species
from endgrain.custody.common.words import FlagKind
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.resale import is_one_journey
from endgrain.custody.linking.sightings import Position, Seen
from endgrain.db.rows import SiteRow, TaggedRow

CLOCK_SLACK = timedelta(hours=25)
"""A camera's clock can be a day off, and an hour more for summer time."""
ZONE_SLACK = timedelta(hours=14)
POSITION_SLACK_M = 2000
"""A position that is typed for a whole site may be this far from where one of its photos was taken."""
VOLUME_SLACK = 1.05
"""A stem and its logs are measured apart, and each to a few percent."""
WITHOUT_NAMES = {
    FlagKind.TWO_SITES: "This end is also claimed for another site.",
    FlagKind.TWO_DELIVERIES: "This end was also received in another delivery.",
    FlagKind.UNLIKE_LEAF: "A leaf is not of the species that the papers declare.",
    FlagKind.REUSED_PHOTO: "One picture of it was sent for two stages.",
}
"""What is left to say of the flags that name other logs' photos, to a reader who may not know of those."""


class Flag(BaseModel):
    kind: FlagKind
    face: int
    """The sighting that raises it."""
    detail: str
    dismissed_by: int | None = None
    """The review in which a person accepted it."""
    rests_on: set[int] = Field(set(), exclude=True)
    """The other faces that its detail tells of."""

    def without_names(self) -> "Flag":
        detail = WITHOUT_NAMES.get(self.kind, "It concerns another organisation's photo or record.")
        return self.model_copy(update={"detail": detail})


def flags_of(facts: Facts) -> list[Flag]:
    of_photos = (_no_origin, _two_sites, _two_deliveries, _outside_plot, _out_of_order, _reused_photo)
    rules = (_felled_elsewhere, *of_photos, _contradicts_file, _cut_wrongly, _unlike_leaf)
    return list({(flag.kind, flag.face): flag for rule in rules for flag in rule(facts)}.values())


def contradictions(seen: Seen) -> Iterator[str]:
    """Between what was typed for a photo and what its file says."""
    given, own = seen.position, seen.own_position
    if (
        given
        and own
        and (metres := metres_between(given, own)) > POSITION_SLACK_M + (seen.row.own_accuracy_m or 0)
    ):
        yield f"The position given for the {seen.stage} photo is {_distance(metres)} from that in its file."
    said, clock = seen.taken_at, seen.own_time
    if said and clock and (_is_clearly_after(said, clock) or _is_clearly_after(clock, said)):
        yield f"The {seen.stage} photo is said to be from {said.date()}, and its file says {clock.date()}."


def _no_origin(facts: Facts) -> Iterator[Flag]:
    first = facts.sightings[0]
    if not first.in_forest and not facts.inherited and first.row.verdict != Verdict.REVIEW:
        detail = f"First seen at the {first.stage} stage. No forest photo matches it."
        yield Flag(kind=FlagKind.NO_ORIGIN, face=first.row.face, detail=detail)


def _two_sites(facts: Facts) -> Iterator[Flag]:
    claims = [seen for seen in (*facts.sightings, *facts.lookalikes) if seen.claimant]
    claimed = {site for seen in claims for site in seen.sites}
    claimed |= {str(seen.claimant) for seen in claims} - {str(seen.claimant) for seen in claims if seen.sites}
    if len(claimed) > 1:
        yield _of_several(FlagKind.TWO_SITES, facts, claims, f"This end is claimed by {_listed(claimed)}.")


def _two_deliveries(facts: Facts) -> Iterator[Flag]:
    receipts = [
        seen
        for seen in (*facts.sightings, *facts.lookalikes)
        if seen.row.delivery and facts.papers.is_receipt(seen)
    ]
    if not is_one_journey(receipts, facts.papers):
        detail = f"This end was received in {_listed({seen.delivery for seen in receipts})}."
        yield _of_several(FlagKind.TWO_DELIVERIES, facts, receipts, detail)


def _outside_plot(facts: Facts) -> Iterator[Flag]:
    for seen in facts.sightings:
        for position in filter(None, (seen.position, seen.own_position)):
            doubt = seen.row.own_accuracy_m if position == seen.own_position else None
            for where in _outside(facts, seen.sites, position, doubt or 0):
                detail = f"The forest photo was taken {where}."
                yield Flag(kind=FlagKind.OUTSIDE_PLOT, face=seen.row.face, detail=detail)


def _felled_elsewhere(facts: Facts) -> Iterator[Flag]:
    claimed = {site for seen in facts.sightings for site in seen.sites}
    for record in facts.lineage:
        if record.latitude is not None and record.longitude is not None:
            for where in _outside(facts, {*claimed, record.site or ""}, (record.latitude, record.longitude)):
                yield _of_record(
                    FlagKind.OUTSIDE_PLOT, facts, f"By its record, {record.tag} was cut {where}."
                )


def _outside(facts: Facts, names: Iterable[str], position: Position, doubt_m: float = 0) -> Iterator[str]:
    for site in filter(None, map(facts.papers.sites.get, sorted(names))):
        if (metres := metres_beyond_margin(site, position) or 0) > doubt_m:
            yield f"{_distance(metres)} outside the plot of {site.name}"


def metres_beyond_margin(site: SiteRow, position: Position) -> float | None:
    """How far outside the site's plot it is, if that is more than the site allows."""
    metres = metres_outside(site.plot, site.area_ha, *position) if site.plot else 0
    return metres if metres > (DEFAULT_MARGIN_M if site.margin_m is None else site.margin_m) else None


def _out_of_order(facts: Facts) -> Iterator[Flag]:
    """A receipt only bounds a photo's time from above: forest photos often arrive after the mill's."""
    for earlier, later in combinations(facts.sightings, 2):
        if earlier.stage is later.stage or earlier.taken_at is None or _is_sold_back(earlier, later):
            continue
        if _is_clearly_after(earlier.taken_at, later.taken_at or later.row.received_at):
            detail = (
                f"The {earlier.stage} photo is dated {earlier.moment.date()}, "
                f"after the {later.stage} photo of {later.moment.date()}."
            )
            yield Flag(
                kind=FlagKind.OUT_OF_ORDER, face=later.row.face, detail=detail, rests_on={earlier.row.face}
            )


def _is_sold_back(earlier: Seen, later: Seen) -> bool:
    """A mill may sell to a yard, so two deliveries' photos have no fixed order."""
    return (
        not earlier.in_forest
        and None not in (loads := {earlier.row.delivery, later.row.delivery})
        and len(loads) > 1
    )


def _is_clearly_after(first: datetime, second: datetime) -> bool:
    slack = CLOCK_SLACK + ZONE_SLACK * (None in (first.tzinfo, second.tzinfo))
    return first.replace(tzinfo=first.tzinfo or UTC) - second.replace(tzinfo=second.tzinfo or UTC) > slack


def _reused_photo(facts: Facts) -> Iterator[Flag]:
    for original, copy in facts.copies:
        if original.stage is not copy.stage:
            how = (
                "the same file as" if copy.row.suspect_of == original.row.photo_id else "the same picture as"
            )
            detail = f"The {copy.stage} photo is {how} the {original.stage} photo {original.row.name}."
            yield Flag(
                kind=FlagKind.REUSED_PHOTO, face=copy.row.face, detail=detail, rests_on={original.row.face}
            )


def _contradicts_file(facts: Facts) -> Iterator[Flag]:
    for seen in facts.sightings:
        if detail := " ".join(contradictions(seen)):
            yield Flag(kind=FlagKind.CONTRADICTS_FILE, face=seen.row.face, detail=detail)


def _cut_wrongly(facts: Facts) -> Iterator[Flag]:
    for record in facts.lineage:
        if record.volume_m3 and (record.pieces_m3 or 0) > VOLUME_SLACK * record.volume_m3:
            detail = f"{record.tag} held {record.volume_m3:.3g} m³, and its logs hold {record.pieces_m3:.3g}."
            yield _of_record(FlagKind.EXCEEDS_PARENT, facts, detail)
    for piece, whole in combinations([record for record in facts.lineage if record.species], 2):
        if _is_cut_from(facts, piece, whole) and not may_be_one_species(
            piece.species or "", whole.species or "", facts.papers.species
        ):
            detail = (
                f"{piece.tag} is {piece.species}, and was cut from {whole.tag}, which is {whole.species}."
            )
            yield _of_record(FlagKind.UNLIKE_PARENT, facts, detail)


def _unlike_leaf(facts: Facts) -> Iterator[Flag]:
    for detail in facts.leaves.contradictions(facts.sightings, facts.lineage):
        papers_of = {seen.row.face for seen in facts.sightings if seen.row.delivery}
        flag = _of_record(FlagKind.UNLIKE_LEAF, facts, detail)
        yield flag.model_copy(update={"rests_on": flag.rests_on | papers_of})


def _is_cut_from(facts: Facts, piece: TaggedRow, whole: TaggedRow) -> bool:
    parent = facts.papers.tagged.get(piece.parent or "")
    return parent is not None and (parent.tag == whole.tag or _is_cut_from(facts, parent, whole))


def _of_record(kind: FlagKind, facts: Facts, detail: str) -> Flag:
    origin = {seen.row.face for seen in facts.inherited}
    return Flag(kind=kind, face=facts.sightings[0].row.face, detail=detail, rests_on=origin)


def _of_several(kind: FlagKind, facts: Facts, involved: Sequence[Seen], detail: str) -> Flag:
    """It is on the latest of the log's own faces, so that one more claim raises a dismissed flag anew."""
    own = [seen for seen in involved if seen.row.log == facts.sightings[0].row.log]
    latest = max(int(seen.row.face) for seen in own or facts.sightings)
    return Flag(kind=kind, face=latest, detail=detail, rests_on={seen.row.face for seen in involved})


def _distance(metres: float) -> str:
    return f"{metres / 1000:,.1f} km" if metres >= 1000 else f"{metres:.0f} m"


def _listed(names: Iterable[str]) -> str:
    *others, last = sorted(names)
    return f"{', '.join(others)} and {last}"
