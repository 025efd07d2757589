"""What the receiver's photos say of the logs in a load: when they came, and how large they are."""

import datetime
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from sqlalchemy import Connection, select

from endgrain.basics.domain import HOST, Stage
from endgrain.custody.answers.measuring import dimensions_of
from endgrain.custody.answers.reconcile import Line
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import Bark
from endgrain.custody.linking.face_facts import diameter_of
from endgrain.custody.linking.sightings import Seen, sightings_by_log
from endgrain.db.database import IDS, AnyRow, among, with_ids
from endgrain.db.line_tables import line_logs
from endgrain.loads.terms import Dimensions
from endgrain.loads.volume import Piece

Length = tuple[float | None, float | None]
"""In metres, with its taper."""
_NO_LENGTH: Length = (None, None)
_SCANS = select(line_logs).where(among(line_logs.c.id, IDS))


class Scanned(NamedTuple):
    """The volume that the receiver's scanner gave, or that follows from its length and diameter."""

    volume_m3: float
    bark: Bark


@dataclass(frozen=True)
class Receipt:
    """Of one log in one delivery."""

    came_at: datetime.datetime
    day: datetime.date
    size: float
    """Its face's area against those of the load's other logs. It is 1 where nothing tells."""
    piece: Piece | None
    """Its diameter, with the length that the receiver gave."""
    scanned: Scanned | None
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
    common = _common_length(given) if load else _NO_LENGTH
    scans = latest_scans(connection, own)
    pieces = [_with_scan(_piece(each, given, common), scan) for each, scan in zip(own, scans, strict=True)]
    sizes = _sizes(own, pieces)
    return [
        Receipt(
            min(seen.row.received_at for seen in views),
            min(seen.moment for seen in views).date(),
            size,
            piece,
            _scanned(scan),
            _journey(everywhere, line),
        )
        if views
        else None
        for line, views, everywhere, size, piece, scan in zip(
            lines, own, later, sizes, pieces, scans, strict=True
        )
    ]


def latest_scans(connection: Connection, logs: Sequence[Sequence[Seen]]) -> list[AnyRow | None]:
    """For each log's sightings, its row of `line_logs`. A log that went round again was scanned anew."""
    ids = [max((seen.row.line_log_id or 0 for seen in own), default=0) for own in logs]
    rows = {row.id: row for row in with_ids(connection, _SCANS, ids)} if any(ids) else {}
    return list(map(rows.get, ids))


def _with_scan(piece: Piece | None, scan: AnyRow | None) -> Piece | None:
    if scan is None or not (scan.diameter_mm or piece):
        return piece
    length_m = scan.length_cm / 100 if scan.length_cm else piece and piece.length_m
    if piece and not scan.diameter_mm:
        return piece._replace(length_m=length_m)
    return Piece(scan.diameter_mm, length_m, scan.taper_mm_per_m)


def _scanned(scan: AnyRow | None) -> Scanned | None:
    if scan is None:
        return None
    volume = scan.volume_m3
    if volume is None and (piece := _with_scan(None, scan)):
        volume = piece.volume_m3
    return None if volume is None else Scanned(round(volume, 6), Bark(scan.bark))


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


def _common_length(given: Mapping[int, Dimensions]) -> Length:
    """One length in a delivery's photos holds for all."""
    lengths = {(each.log_length_m, each.taper_mm_per_m) for each in given.values() if each.log_length_m}
    return lengths.pop() if len(lengths) == 1 else _NO_LENGTH


def _piece(views: Sequence[Seen], given: Mapping[int, Dimensions], common: Length) -> Piece | None:
    """With both ends measured, their mean needs no taper."""
    by_end = defaultdict(list)
    for seen in views:
        if diameter := diameter_of(seen.row):
            by_end[seen.log].append(diameter)
    if not by_end:
        return None
    own = filter(None, (given.get(seen.row.photo_id) for seen in views))
    length, taper = next(
        ((each.log_length_m, each.taper_mm_per_m) for each in own if each.log_length_m), common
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
