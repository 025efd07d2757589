"""Whose word a log's origin rests on, and what it lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from endgrain.basics.domain import Channel, Stage
from endgrain.basics.text import N_
from endgrain.custody.common.plots import DEFAULT_MARGIN_M
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.kin import Kin
from endgrain.custody.linking.origins import Origin, Source
from endgrain.custody.linking.placing import holds, is_approved
from endgrain.custody.linking.sightings import Seen
from endgrain.matching.links import Pair

LONGEST_STORAGE = timedelta(days=3 * 365)
"""Storm wood is kept wet for a year or two. An older photo has a wrong date, or a wrong story."""


class Reason(StrEnum):
    """Why an origin is neither proven nor attested."""

    NO_FOREST_PHOTO = "no_forest_photo"
    BY_RECORD = "by_record"
    BY_PAPERS = "by_papers"
    BY_PERSON = "by_person"
    STUMP_ONLY = "stump_only"
    THROUGH_SELLER = "through_seller"
    NOT_SEEN_AGAIN = "not_seen_again"
    ONE_SENDER = "one_sender"
    NOT_FROM_OWNER = "not_from_owner"
    NO_SITE = "no_site"
    NO_PLOT = "no_plot"
    PLOT_NOT_APPROVED = "plot_not_approved"
    NO_POSITION = "no_position"
    POSITION_UNREAD = "position_unread"
    POSITION_TYPED = "position_typed"
    POSITION_VAGUE = "position_vague"
    OUTSIDE_PLOT = "outside_plot"
    RECEIVED_LATE = "received_late"
    TOO_OLD = "too_old"
    ERASED = "erased"
    FLAGGED = "flagged"
    UNDISCLOSED = "undisclosed"

    @property
    def label(self) -> str:
        return {
            Reason.NO_FOREST_PHOTO: N_("No forest photo is linked to it."),
            Reason.BY_RECORD: N_("Its origin rests on a record of its other end or its parent."),
            Reason.BY_PAPERS: N_("Only its delivery's papers say where it is from."),
            Reason.STUMP_ONLY: N_("It is a stump, and no log's end mirrors it yet."),
            Reason.THROUGH_SELLER: N_("Only a seller's photo links the buyer's two photos."),
            Reason.PLOT_NOT_APPROVED: N_("The host has not approved its site's plot."),
            Reason.TOO_OLD: N_("Its forest photo is dated over three years before its receipt."),
            Reason.BY_PERSON: N_("A person made the link to its forest photo."),
            Reason.NOT_SEEN_AGAIN: N_("No receiver's photo is linked to it yet."),
            Reason.ONE_SENDER: N_("The same supplier or camera sent its forest photo and the later ones."),
            Reason.NOT_FROM_OWNER: N_("Its forest photo came from neither its seller nor its buyer."),
            Reason.NO_SITE: N_("Its forest photo names no site."),
            Reason.NO_PLOT: N_("Its site has no plot."),
            Reason.NO_POSITION: N_("Its forest photo has no position."),
            Reason.POSITION_UNREAD: N_("Its forest photo's file has not been checked for a position yet."),
            Reason.POSITION_TYPED: N_("Its forest photo's position was typed, and is not in the file."),
            Reason.POSITION_VAGUE: N_("Its forest photo's position is known only roughly."),
            Reason.OUTSIDE_PLOT: N_("Its forest photo was not taken within the plot."),
            Reason.RECEIVED_LATE: N_("Its forest photo was received after the next stage's photo."),
            Reason.ERASED: N_("A photo that linked it has been erased."),
            Reason.FLAGGED: N_("It has an open flag, or one picture stands for two stages."),
            Reason.UNDISCLOSED: N_("No delivery to your organisation covers it, so its origin is not shown."),
        }[self]


@dataclass(frozen=True)
class Graded:
    grade: OriginGrade
    reasons: Sequence[Reason]
    by: Seen | None = None
    """The photo in the plot that it rests on."""


class Lead(NamedTuple):
    """A photo in the plot that may give a log its origin."""

    photo: Seen
    sites: Collection[str]
    is_own: bool
    """It is linked to this very end, and not to its kin."""
    is_flagged: bool
    """The log has an open flag, or an end on the way to the photo has."""


def grade_of(facts: Facts, origin: Origin, kin: Kin, leads: Sequence[Lead]) -> Graded:
    """The best that any one lead gives."""
    if origin.source is Source.NONE:
        return Graded(OriginGrade.NONE, [Reason.STUMP_ONLY if facts.stumps else Reason.NO_FOREST_PHOTO])
    if origin.source is not Source.PHOTOS:
        reason = Reason.BY_RECORD if origin.source is Source.RECORD else Reason.BY_PAPERS
        return Graded(OriginGrade.RECORDED, [reason])
    return min(
        (_by_lead(lead, facts, origin, kin) for lead in leads),
        key=lambda graded: (graded.grade.rank, len(graded.reasons)),
        default=Graded(OriginGrade.RECORDED, [Reason.BY_RECORD]),
    )


def _by_lead(lead: Lead, facts: Facts, origin: Origin, kin: Kin) -> Graded:
    """An origin passes along the ties at the grade of its weakest step."""
    photo, links = lead.photo, {*facts.matches, *kin.links(origin.buyers)}
    is_linked_by_hand = any(row.joined_to for row in facts.rulings)
    if (is_linked_by_hand or not lead.is_own) and not _reaches(photo, facts.later, links):
        return Graded(OriginGrade.RECORDED, [Reason.BY_PERSON if lead.is_own else Reason.BY_RECORD])
    is_buyers = photo.row.organisation in origin.buyers
    reasons = [
        *_of_later_photos(photo, facts, origin),
        *(_of_buyer(photo, facts, origin, kin, links) if is_buyers else _of_seller(photo, facts, origin)),
        *_of_place(photo, lead.sites, facts),
        *[Reason.FLAGGED] * lead.is_flagged,
    ]
    best = OriginGrade.PROVEN if is_buyers else OriginGrade.ATTESTED
    return Graded(OriginGrade.CLAIMED if reasons else best, reasons, photo)


def _reaches(photo: Seen, later: Sequence[Seen], matches: Collection[Pair]) -> bool:
    """Whether these matches lead to each receipt. A disc proves nothing of the log that was received."""
    partners = defaultdict(set)
    for first, second in matches:
        partners[first].add(second)
    reached, frontier = set[int](), {photo.row.face}
    while frontier:
        reached |= frontier
        frontier = {other for face in frontier for other in partners[face]} - reached
    receipts = [seen for seen in later if seen.stage is not Stage.DISC] or later
    shown = {(seen.stage, seen.row.delivery) for seen in receipts if seen.row.face in reached}
    return all((seen.stage, seen.row.delivery) in shown for seen in receipts)


def _of_later_photos(photo: Seen, facts: Facts, origin: Origin) -> Iterator[Reason]:
    """A buyer may stand at both ends. One of its cameras may not, and a seller cannot attest a receipt."""

    def is_witness(seen: Seen) -> bool:
        ours, theirs = photo.row, seen.row
        if ours.organisation == theirs.organisation:
            is_one_camera = ours.channel == theirs.channel == Channel.CAMERA and ours.sender == theirs.sender
            return ours.organisation in origin.buyers and not is_one_camera
        is_others = theirs.organisation not in origin.growers and facts.is_receipt(seen)
        return theirs.organisation in origin.buyers or is_others

    witnesses = list(filter(is_witness, facts.later))
    if not witnesses:
        has_one_sender = any(seen.row.organisation == photo.row.organisation for seen in facts.later)
        yield Reason.ONE_SENDER if has_one_sender else Reason.NOT_SEEN_AGAIN
    elif photo.row.sha256 is None or all(seen.row.sha256 is None for seen in witnesses):
        yield Reason.ERASED


def _of_buyer(
    photo: Seen, facts: Facts, origin: Origin, kin: Kin, links: Collection[Pair]
) -> Iterator[Reason]:
    """A seller's picture may be put together from two logs, and so must not be the bridge."""
    around = [
        seen for each in (facts, *(relative.facts for relative in kin.relatives)) for seen in each.sightings
    ]
    sellers_faces = {seen.row.face for seen in around if seen.row.organisation not in origin.buyers}
    receipts = [seen for seen in facts.later if seen.row.face not in sellers_faces]
    direct = [pair for pair in links if not sellers_faces.intersection(pair)]
    if sellers_faces and not _reaches(photo, receipts, direct):
        yield Reason.THROUGH_SELLER


def _of_seller(photo: Seen, facts: Facts, origin: Origin) -> Iterator[Reason]:
    receipts = [seen for seen in facts.later if seen.row.organisation != photo.row.organisation]
    if photo.row.organisation not in origin.sellers:
        yield Reason.NOT_FROM_OWNER
    if any(seen.row.received_at <= photo.came_at for seen in receipts):
        yield Reason.RECEIVED_LATE
    if receipts and min(seen.moment for seen in receipts) - photo.moment > LONGEST_STORAGE:
        yield Reason.TOO_OLD


def _of_place(photo: Seen, names: Collection[str], facts: Facts) -> Iterator[Reason]:
    drawn = [site for site in map(facts.site, sorted(names)) if site and site.plot]
    if not names:
        yield Reason.NO_SITE
    elif len(drawn) < len(names):
        yield Reason.NO_PLOT
    elif not all(map(is_approved, drawn)):
        yield Reason.PLOT_NOT_APPROVED
    if photo.position is None:
        yield Reason.NO_POSITION
    elif photo.row.is_unread:
        yield Reason.POSITION_UNREAD
    elif photo.own_position is None:
        yield Reason.POSITION_TYPED
    elif (photo.row.own_accuracy_m or 0) > DEFAULT_MARGIN_M:
        yield Reason.POSITION_VAGUE
    elif not all(holds(site, photo.own_position) for site in drawn):
        yield Reason.OUTSIDE_PLOT
