"""How far a log's origin is proven, and what it lacks if it is not.

The host owns every site and sends every photo, so a forest photo always comes from its site's owner.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from endgrain.custody.common.plots import LARGEST_POINT_PLOT_HA, metres_outside
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.linking.flags import Facts, Flag
from endgrain.custody.linking.sightings import Seen
from endgrain.db.database import AnyRow
from endgrain.domain import Stage

Position = tuple[float, float]
"""Latitude and longitude."""


class Reason(StrEnum):
    """Why an origin is not proven."""

    NO_FOREST_PHOTO = "no_forest_photo"
    BY_RECORD = "by_record"
    BY_PERSON = "by_person"
    NOT_SEEN_AGAIN = "not_seen_again"
    NO_SITE = "no_site"
    NO_PLOT = "no_plot"
    NO_POSITION = "no_position"
    POSITION_UNREAD = "position_unread"
    POSITION_TYPED = "position_typed"
    OUTSIDE_PLOT = "outside_plot"
    RECEIVED_LATE = "received_late"
    FLAGGED = "flagged"

    @property
    def label(self) -> str:
        return {
            Reason.NO_FOREST_PHOTO: "No forest photo is linked to it.",
            Reason.BY_RECORD: "Its origin rests on a record of its other end or its parent.",
            Reason.BY_PERSON: "A person made the link to its forest photo.",
            Reason.NOT_SEEN_AGAIN: "No later photo is linked to its forest photo yet.",
            Reason.NO_SITE: "Its forest photo names no site.",
            Reason.NO_PLOT: "Its site has no plot.",
            Reason.NO_POSITION: "Its forest photo has no position.",
            Reason.POSITION_UNREAD: "Its forest photo's file has not been checked for a position yet.",
            Reason.POSITION_TYPED: "Its forest photo's position was typed, and is not in the file.",
            Reason.OUTSIDE_PLOT: "Its forest photo was not taken within the plot.",
            Reason.RECEIVED_LATE: "Its forest photo was received after the next stage's photo.",
            Reason.FLAGGED: "It has an open flag, or one picture stands for two stages.",
        }[self]


@dataclass(frozen=True)
class Graded:
    grade: OriginGrade
    reasons: Sequence[Reason]


def grade_of(
    facts: Facts,
    flags: Collection[Flag],
    matches: Collection[tuple[int, int]] | None,
    own_positions: Mapping[int, Position | None],
) -> Graded:
    """`matches` are the pairs of faces that photos link, or None if no person has linked any of them.

    `own_positions` has, by photo, what each file that has been read or its fixed camera gives.
    """
    forest = [seen for seen in facts.sightings if seen.in_forest]
    later = [seen for seen in facts.sightings if not seen.in_forest]
    if not forest and facts.inherited:
        return Graded(OriginGrade.RECORDED, [Reason.BY_RECORD])
    if not forest:
        return Graded(OriginGrade.NONE, [Reason.NO_FOREST_PHOTO])
    linked = [seen for seen in forest if matches is None or _reaches_every_receipt(seen, later, matches)]
    if not linked:
        return Graded(OriginGrade.RECORDED, [Reason.BY_PERSON])
    reasons = min((list(_lacking(seen, later, facts.sites, own_positions)) for seen in linked), key=len)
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


def _lacking(
    forest: Seen,
    later: Sequence[Seen],
    sites: Mapping[str, AnyRow],
    own_positions: Mapping[int, Position | None],
) -> Iterator[Reason]:
    if not later:
        yield Reason.NOT_SEEN_AGAIN
    drawn = [sites[name] for name in forest.sites if name in sites and sites[name].plot]
    if not forest.sites:
        yield Reason.NO_SITE
    elif len(drawn) < len(forest.sites):
        yield Reason.NO_PLOT
    if forest.row.latitude is None:
        yield Reason.NO_POSITION
    elif forest.row.photo_id not in own_positions:
        yield Reason.POSITION_UNREAD
    elif (position := own_positions[forest.row.photo_id]) is None:
        yield Reason.POSITION_TYPED
    elif not all(_holds(site, position) for site in drawn):
        yield Reason.OUTSIDE_PLOT
    if any(seen.row.received_at <= forest.row.received_at for seen in later):
        yield Reason.RECEIVED_LATE


def _holds(site: AnyRow, position: Position) -> bool:
    """Without the site's margin, which only keeps an honest photo from being flagged."""
    return any(
        metres_outside(
            each["plot"], min(each["area_ha"] or LARGEST_POINT_PLOT_HA, LARGEST_POINT_PLOT_HA), *position
        )
        == 0
        for each in site.parcels or [{"plot": site.plot, "area_ha": site.area_ha}]
    )
