"""How far a log's origin is proven, and what it lacks if it is not."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from endgrain.basics.domain import HOST, Channel, Stage
from endgrain.basics.text import N_
from endgrain.custody.common.plots import DEFAULT_MARGIN_M, LARGEST_POINT_PLOT_HA, metres_outside
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.linking.facts import Facts
from endgrain.custody.linking.flags import Flag
from endgrain.custody.linking.sightings import Position, Seen
from endgrain.db.rows import Claimed, SiteRow


class Reason(StrEnum):
    """Why an origin is not proven."""

    NO_FOREST_PHOTO = "no_forest_photo"
    BY_RECORD = "by_record"
    BY_PERSON = "by_person"
    NOT_SEEN_AGAIN = "not_seen_again"
    ONE_SENDER = "one_sender"
    NOT_FROM_OWNER = "not_from_owner"
    NO_SITE = "no_site"
    NO_PLOT = "no_plot"
    NO_POSITION = "no_position"
    POSITION_UNREAD = "position_unread"
    POSITION_TYPED = "position_typed"
    POSITION_VAGUE = "position_vague"
    OUTSIDE_PLOT = "outside_plot"
    RECEIVED_LATE = "received_late"
    ERASED = "erased"
    FLAGGED = "flagged"
    UNDISCLOSED = "undisclosed"

    @property
    def label(self) -> str:
        return {
            Reason.NO_FOREST_PHOTO: N_("No forest photo is linked to it."),
            Reason.BY_RECORD: N_("Its origin rests on a record of its other end or its parent."),
            Reason.BY_PERSON: N_("A person made the link to its forest photo."),
            Reason.NOT_SEEN_AGAIN: N_("No later photo is linked to its forest photo yet."),
            Reason.ONE_SENDER: N_("The same supplier or camera sent its forest photo and the later ones."),
            Reason.NOT_FROM_OWNER: N_("Its forest photo did not come from the site's owner."),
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


def grade_of(facts: Facts, flags: Collection[Flag], is_linked_by_hand: bool) -> Graded:
    forest = [seen for seen in facts.sightings if seen.in_forest]
    later = [seen for seen in facts.sightings if not seen.in_forest]
    if not forest and facts.inherited:
        return Graded(OriginGrade.RECORDED, [Reason.BY_RECORD])
    if not forest:
        return Graded(OriginGrade.NONE, [Reason.NO_FOREST_PHOTO])
    linked = [
        seen for seen in forest if not is_linked_by_hand or _reaches_every_receipt(seen, later, facts.matches)
    ]
    if not linked:
        return Graded(OriginGrade.RECORDED, [Reason.BY_PERSON])
    reasons = min(
        ([*_of_senders(seen, later), *_of_place(seen, facts.papers.sites)] for seen in linked), key=len
    )
    if any(flag.dismissed_by is None or flag.kind is FlagKind.REUSED_PHOTO for flag in flags):
        reasons.append(Reason.FLAGGED)
    return Graded(OriginGrade.CLAIMED if reasons else OriginGrade.PROVEN, reasons)


def _reaches_every_receipt(forest: Seen, later: Sequence[Seen], matches: Collection[tuple[int, int]]) -> bool:
    """A photo of a disc proves nothing of the log that was received, unless photos link that too."""
    reached, size = {forest.row.face}, 0
    while size < (size := len(reached)):
        reached |= {face for pair in matches if reached.intersection(pair) for face in pair}
    receipts = [seen for seen in later if seen.stage is not Stage.DISC] or later
    shown = {(seen.stage, seen.row.delivery) for seen in receipts if seen.row.face in reached}
    return all((seen.stage, seen.row.delivery) in shown for seen in receipts)


def _of_senders(forest: Seen, later: Sequence[Seen]) -> Iterator[Reason]:
    witnesses = [seen for seen in later if not _has_one_sender(forest.row, seen.row)]
    if not witnesses:
        yield Reason.ONE_SENDER if later else Reason.NOT_SEEN_AGAIN
    elif forest.row.sha256 is None or all(seen.row.sha256 is None for seen in witnesses):
        yield Reason.ERASED
    if forest.sites and forest.claimant != forest.row.organisation:
        yield Reason.NOT_FROM_OWNER
    if any(seen.row.received_at <= (forest.row.announced_at or forest.row.received_at) for seen in later):
        yield Reason.RECEIVED_LATE


def _has_one_sender(first: Claimed, second: Claimed) -> bool:
    """The host runs the installation, so it may stand at both ends. One of its cameras may not."""
    if first.organisation != second.organisation:
        return False
    is_one_camera = first.channel == second.channel == Channel.CAMERA and first.sender == second.sender
    return bool(first.organisation != HOST or is_one_camera)


def _of_place(forest: Seen, sites: Mapping[str, SiteRow]) -> Iterator[Reason]:
    drawn = [sites[name] for name in forest.sites if name in sites and sites[name].plot]
    if not forest.sites:
        yield Reason.NO_SITE
    elif len(drawn) < len(forest.sites):
        yield Reason.NO_PLOT
    if forest.position is None:
        yield Reason.NO_POSITION
    elif forest.row.is_unread:
        yield Reason.POSITION_UNREAD
    elif forest.own_position is None:
        yield Reason.POSITION_TYPED
    elif (forest.row.own_accuracy_m or 0) > DEFAULT_MARGIN_M:
        yield Reason.POSITION_VAGUE
    elif not all(_holds(site, forest.own_position) for site in drawn):
        yield Reason.OUTSIDE_PLOT


def _holds(site: SiteRow, position: Position) -> bool:
    """Without the site's margin, which only keeps an honest photo from being flagged."""
    whole: dict[str, Any] = {"plot": site.plot, "area_ha": site.area_ha}
    return any(
        metres_outside(
            each["plot"], min(each["area_ha"] or LARGEST_POINT_PLOT_HA, LARGEST_POINT_PLOT_HA), *position
        )
        == 0
        for each in site.parcels or [whole]
    )
