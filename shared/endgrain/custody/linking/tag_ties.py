"""Ties on paper: the two ends of a tagged log, and what was cut from it.

A tag on a mill's photo ties nothing, because a tag is easily moved to another log. An end belongs to a tag
when a forest photo shows it under that tag, or when a manager has recorded it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, select

from endgrain.basics.domain import Stage
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.subjects import subjects_in
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.db.custody_tables import tagged_logs
from endgrain.db.database import IDS, among, with_ids
from endgrain.db.tables import ORIGINAL_ID, faces, photos
from endgrain.db.visibility import photos_naming

_WITH_ENDS = select(*tagged_logs.c["tag", "first_end", "second_end"]).where(
    among(tagged_logs.c.first_end, IDS) | among(tagged_logs.c.second_end, IDS)
)


def recorded_tags(connection: Connection, face_ids: Collection[int]) -> dict[int, set[str]]:
    """The tags of which a manager has recorded these faces as an end."""
    tags = defaultdict(set)
    for row in with_ids(connection, _WITH_ENDS, face_ids):
        for face in (row.first_end, row.second_end):
            tags[face].add(row.tag)
    return tags


def forest_tags(sightings: Iterable[Seen]) -> set[str]:
    return {tag for seen in sightings if seen.in_forest for tag in seen.tags}


def with_ancestors(connection: Connection, tags: Collection[str]) -> set[str]:
    line = select(*tagged_logs.c["tag", "parent"]).where(one_of(tagged_logs.c.tag, tags)).cte(recursive=True)
    line = line.union(select(*tagged_logs.c["tag", "parent"]).join(line, tagged_logs.c.tag == line.c.parent))
    return {*tags, *filter(None, connection.scalars(select(line.c.parent)))}


def with_descendants(connection: Connection, tags: Collection[str]) -> set[str]:
    line = select(tagged_logs.c.tag).where(one_of(tagged_logs.c.parent, tags)).cte(recursive=True)
    line = line.union(select(tagged_logs.c.tag).join(line, tagged_logs.c.parent == line.c.tag))
    return {*tags, *connection.scalars(select(line.c.tag))}


def recorded_ends(connection: Connection, tags: Collection[str]) -> set[int]:
    rows = connection.execute(
        select(*tagged_logs.c["first_end", "second_end"]).where(one_of(tagged_logs.c.tag, tags))
    )
    return {face for row in rows for face in row if face}


def ends_of(connection: Connection, tags: Collection[str]) -> dict[str, list[Seen]]:
    """The sightings, by log id, of every end that belongs to one of these tags."""
    tagged = select(ORIGINAL_ID).where(
        photos_naming(connection, "tag", tags), photos.c.stage == Stage.FOREST, ~photos.c.is_withdrawn
    )
    photographed = select(faces.c.id).where(faces.c.photo_id.in_(tagged), subjects_in(faces))
    face_ids = {*connection.scalars(photographed), *recorded_ends(connection, tags)}
    return sightings_by_log(connection, {seen.row.log for seen in sightings_of(connection, face_ids)})


def inherited_origin(connection: Connection, tags: Collection[str]) -> Sequence[Seen]:
    """The forest sightings of a tagged log's other end, and of whatever it was cut from."""
    if not tags:
        return ()
    ends = ends_of(connection, with_ancestors(connection, tags))
    return [seen for sightings in ends.values() for seen in sightings if seen.in_forest]
