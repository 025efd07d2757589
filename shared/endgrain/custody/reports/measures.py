"""What the receiver's photos say of the logs in a load: when they came, and how large they are."""

import datetime
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from sqlalchemy import Connection

from endgrain.basics.domain import HOST, Stage
from endgrain.custody.answers.measuring import dimensions_of
from endgrain.custody.answers.reconcile import Line
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.terms import Term
from endgrain.custody.linking.face_facts import diameter_of
from endgrain.custody.linking.sightings import Seen, sightings_by_log
from endgrain.loads.terms import Dimensions
from endgrain.loads.volume import Piece


@dataclass(frozen=True)
class Receipt:
    """Of one log in one delivery."""

    came_at: datetime.datetime
    day: datetime.date
    size: float
    """Its face's area against those of the load's other logs. It is 1 where nothing tells."""
    piece: Piece | None
    """Its diameter, with the length that the receiver gave."""
    journey: Sequence[tuple[str, str]]
    """Every delivery in which it counts, in order, with the organisation that did."""


def receipts_of(connection: Connection, load: Delivery | None, lines: Sequence[Line]) -> list[Receipt | None]:
    """For each line. It is None where no face of the log is seen to have come."""
    by_end = sightings_by_log(connection, [card.log for line in lines for card in line.ends])
    later = [
        [seen for card in line.ends for seen in by_end.get(card.log, ()) if seen.has_left_forest]
        for line in lines
    ]
    own = [[seen for seen in each if _is_receipt(seen, load)] for each in later]
    given = dimensions_of(connection, {seen.row.photo_id for each in own for seen in each})
    pieces = [_piece(each, given) for each in own]
    sizes = _sizes(own, pieces)
    return [
        Receipt(
            min(seen.row.received_at for seen in views),
            min(seen.moment for seen in views).date(),
            size,
            piece,
            _journey(everywhere, line),
        )
        if views
        else None
        for line, views, everywhere, size, piece in zip(lines, own, later, sizes, pieces, strict=True)
    ]


def _is_receipt(seen: Seen, load: Delivery | None) -> bool:
    if load is None:
        return seen.stage is not Stage.DISC
    return seen.delivery == load.name and (
        load.receiver is None or seen.row.organisation in (HOST, load.receiver)
    )


def _journey(sightings: Sequence[Seen], line: Line) -> list[tuple[str, str]]:
    loads = {name for card in line.ends for name in Term.RECEIVED.values(card.terms)}
    own = [(seen.row.received_at.timestamp(), seen.delivery, seen.row.organisation) for seen in sightings]
    twins = [tuple(json.loads(each)) for card in line.ends for each in Term.TWIN.values(card.terms)]
    repeated = {name for card in line.ends for name in Term.REPEAT.values(card.terms)}
    first: dict[str, str] = {}
    for _, load, receiver in sorted([*(each for each in own if each[1] in loads), *twins]):
        if first.get(load) != HOST and load not in repeated:
            first[load] = receiver
    return list(first.items())


def _piece(views: Sequence[Seen], given: Mapping[int, Dimensions]) -> Piece | None:
    """With both ends measured, their mean needs no taper. One length in a load's photos holds for all."""
    by_end = defaultdict(list)
    for seen in views:
        if diameter := diameter_of(seen.row):
            by_end[seen.log].append(diameter)
    if not by_end:
        return None
    lengths = {
        key: (each.log_length_m, each.taper_mm_per_m) for key, each in given.items() if each.log_length_m
    }
    common = next(iter(lengths.values())) if len(set(lengths.values())) == 1 else (None, None)
    length, taper = next(
        (lengths[seen.row.photo_id] for seen in views if seen.row.photo_id in lengths), common
    )
    return Piece(fmean(map(median, by_end.values())), length, taper if len(by_end) == 1 else None)


def _sizes(views: Sequence[Sequence[Seen]], pieces: Sequence[Piece | None]) -> list[float]:
    """By their diameters if all have one. Otherwise faces can be compared only within a photo."""
    if all(piece for piece, own in zip(pieces, views, strict=True) if own):
        return [piece.diameter_mm**2 if piece else 1 for piece in pieces]
    areas = defaultdict(list)
    whole = [
        [seen for seen in own if all(each["gate"] != "cut_off" for each in seen.row.problems)]
        for own in views
    ]
    for seen in (seen for own in whole for seen in own):
        areas[seen.row.photo_id].append(_area(seen))
    means = {photo: fmean(each) for photo, each in areas.items() if len(each) > 1}
    relative = [
        [_area(seen) / means[seen.row.photo_id] for seen in own if seen.row.photo_id in means]
        for own in whole
    ]
    return [fmean(own) if own else 1 for own in relative]


def _area(seen: Seen) -> float:
    corners = [*seen.row.polygon, seen.row.polygon[0]]
    return max(1, abs(sum(x * v - y * u for (x, y), (u, v) in pairwise(corners))) / 2)
