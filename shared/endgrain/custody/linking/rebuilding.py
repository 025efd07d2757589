"""Comparing the stored answers with a rebuild from the facts."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, select, text

from endgrain.basics.domain import HOST
from endgrain.custody.common.sql import one_of
from endgrain.custody.linking.cards import ANSWERS, rows_of
from endgrain.custody.linking.decisions import decided_faces, held_decisions
from endgrain.custody.linking.gathering import facts_of
from endgrain.custody.linking.regroup import decisions_for
from endgrain.custody.linking.settling import regroup_later
from endgrain.custody.linking.sightings import sightings_of
from endgrain.db.custody_tables import log_cards
from endgrain.db.database import among
from endgrain.db.tables import faces, jobs

PAGE = 1000
_IS_STRAY = ~exists().where(faces.c.own_log == log_cards.c.log)
_COUNTED = f"""
    SELECT organisation, substr(site, 6) AS site, term COLLATE "C", count(*) AS logs
    FROM (
        SELECT '{HOST}' AS organisation, terms FROM log_cards
        UNION ALL SELECT organisation, terms FROM party_cards
    ) AS cards, unnest(terms) AS site, unnest(terms) AS term
    WHERE starts_with(site, 'site:')
        AND split_part(term, ':', 1) IN ('site', 'stage', 'state', 'grade', 'received')
    GROUP BY 1, 2, 3
"""
_WRONG_COUNTS = text(f"""
    SELECT DISTINCT site FROM ({_COUNTED}) AS counted
    FULL JOIN site_counts AS kept USING (organisation, site, term)
    WHERE coalesce(counted.logs, 0) <> coalesce(kept.logs, 0) ORDER BY 1
""")


def outdated_logs(connection: Connection) -> dict[str, int]:
    """In a settled snapshot: the logs whose stored answers differ from a rebuild, each with a face."""
    found: dict[str, int] = {}
    decided, last = select(faces.c.id).select_from(decided_faces).order_by(faces.c.id).limit(PAGE), 0
    while page := connection.scalars(decided.where(faces.c.id > last)).all():
        found |= _differences(connection, page)
        last = page[-1]
    strays = select(*log_cards.c["log", "face_id"]).where(_IS_STRAY)
    return found | dict(connection.execute(strays).all())


def miscounted_sites(connection: Connection) -> list[str]:
    return list(connection.scalars(_WRONG_COUNTS))


def rebuild(connection: Connection, face_ids: Collection[int]) -> None:
    """Mends what the two above have found. Call it inside `writing`."""
    connection.execute(delete(log_cards).where(_IS_STRAY))
    connection.execute(text(f"DELETE FROM site_counts; INSERT INTO site_counts {_COUNTED}"))
    regroup_later(connection, face_ids)


def _differences(connection: Connection, face_ids: Collection[int]) -> dict[str, int]:
    connected, decided, _ = decisions_for(connection, face_ids)
    connected -= _in_hand(connection, connected)
    sightings, held = sightings_of(connection, connected), held_decisions(connection, connected)
    by_log, face_of = defaultdict(list), {seen.row.own_log: seen.row.face for seen in sightings}
    for seen in sightings:
        if seen.row.log:
            by_log[seen.log].append(seen)
    wrong = {
        seen.row.log or seen.row.own_log
        for seen in sightings
        if decided.get(seen.row.face, held[seen.row.face]) != held[seen.row.face]
    }
    rebuilt = rows_of(facts_of(connection, by_log))
    for table in ANSWERS:
        stored = connection.execute(select(table).where(one_of(table.c.log, face_of))).mappings()
        ours, theirs = (
            {tuple(row[key.name] for key in table.primary_key): dict(row) for row in rows}
            for rows in (stored, rebuilt[table])
        )
        wrong |= {
            (theirs.get(key) or ours[key])["log"]
            for key in ours.keys() | theirs.keys()
            if ours.get(key) != theirs.get(key)
        }
    return {log: face_of.get(log) or by_log[log][0].row.face for log in wrong}


def _in_hand(connection: Connection, face_ids: Collection[int]) -> set[int]:
    """The faces that are connected to a photo which is being read again, and so may be about to change."""
    waiting = (
        select(faces.c.id).join(jobs, jobs.c.photo_id == faces.c.photo_id).where(among(faces.c.id, face_ids))
    )
    return decisions_for(connection, connection.scalars(waiting).all()).connected
