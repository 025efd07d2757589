"""Finding the photos of a load that show its two sides, and tying the ends that lie opposite each other."""

from collections import defaultdict
from functools import lru_cache
from itertools import combinations

from sqlalchemy import Connection, delete, insert, select

from endgrain.basics.domain import AFTER_FOREST, SMALLEST_PILE
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.findings import COUNTS
from endgrain.db.custody_tables import opposite_ends
from endgrain.db.tables import decisions, faces, photos
from endgrain.matching.links import Pair

MOST_PHOTOS = 12
"""Those with the most faces are compared, each with each."""
Outlines = tuple[tuple[tuple[int, ...], ...], ...]


def tie_opposite_ends(connection: Connection, delivery_id: int, name: str) -> None:
    own = opposite_ends.c.delivery_id == delivery_id
    stored = {(row.face_id, row.other_id) for row in connection.execute(select(opposite_ends).where(own))}
    if (found := _found(connection, name)) != stored:
        connection.execute(delete(opposite_ends).where(own))
        rows = [
            {"face_id": face, "other_id": other, "delivery_id": delivery_id} for face, other in sorted(found)
        ]
        if rows:
            connection.execute(insert(opposite_ends), rows)


def _found(connection: Connection, delivery: str) -> set[Pair]:
    shown = (
        select(*faces.c["id", "photo_id", "polygon"], decisions.c.log, *photos.c["organisation", "stage"])
        .select_from(decided_faces.join(photos, photos.c.id == faces.c.photo_id))
        .where(
            photos.c.delivery == delivery,
            photos.c.stage.in_(AFTER_FOREST),
            COUNTS,
            faces.c.number.is_not(None),
        )
    )
    by_photo = defaultdict(list)
    for row in connection.execute(shown.order_by(faces.c.photo_id, faces.c.number)):
        by_photo[row.photo_id].append(row)
    piles = sorted((own for own in by_photo.values() if len(own) >= SMALLEST_PILE), key=len, reverse=True)
    found = set()
    for first, second in combinations(piles[:MOST_PHOTOS], 2):
        is_one_visit = (first[0].organisation, first[0].stage) == (second[0].organisation, second[0].stage)
        if is_one_visit and {row.log for row in first} & {row.log for row in second} <= {None}:
            outlines = (tuple(tuple(map(tuple, row.polygon)) for row in own) for own in (first, second))
            for ours, theirs in _opposite(*outlines):
                found |= {(first[ours].id, second[theirs].id), (second[theirs].id, first[ours].id)}
    return found


@lru_cache(256)
def _opposite(first: Outlines, second: Outlines) -> list[tuple[int, int]]:
    """A load's account is made anew for each further photo, and these seldom change."""
    from endgrain.loads.sides import opposite_ends as pair_ends

    return pair_ends(*([list(map(list, polygon)) for polygon in each] for each in (first, second)))
