"""Answering the line from the expected ends alone. The whole gallery is searched afterwards.

The line's answer is final. So anything but a plain match with a settled end waits for the whole search.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import select

from endgrain.basics.domain import Relation, Stage, Verdict
from endgrain.custody.linking.decisions import held_decisions
from endgrain.custody.linking.findings import COUNTS, touching
from endgrain.custody.linking.spares import may_be_spare
from endgrain.db.database import AnyRow, among
from endgrain.db.tables import current_decisions, decisions, faces, photos
from endgrain.matcher.searcher import Searcher
from endgrain.matcher.stored import Stored
from endgrain.matching.search import Finding, Search

LARGE_GALLERY = 50_000
"""In a smaller one, a whole search adds less time than a second turn would take."""


def early_searches(searcher: Searcher, own: Sequence[AnyRow]) -> dict[int, Search]:
    """By position, if each of a photo's faces is plainly an expected end. Otherwise there are none."""
    if not own or own[0].stage == Stage.FOREST or any(row.position is None or row.found_from for row in own):
        return {}
    scope, stage = searcher.scope(own[0].position, own[0].all_ages), Stage(own[0].stage)
    if (
        scope.size < LARGE_GALLERY
        or not (expected := searcher.expected(own[0], scope, may_remember=True)).ends
    ):
        return {}
    searches = {}
    for position in (row.position for row in own):
        template = searcher.stored.load(position)
        searches[position] = searcher.search(position, template, scope, stage, expected, whole=False)
        found = [each for each in searches[position].findings if each.first == position]
        if not _is_plain(searcher.stored, found):
            return {}
    return searches


def _is_plain(stored: Stored, found: Sequence[Finding]) -> bool:
    frames = [each.evidence for each in found if not each.is_expected]
    if len(frames) == len(found) or may_be_spare(frames) or not all(map(_is_plain_match, found)):
        return False
    face_at = {key: place.face for key, place in stored.places([each.second for each in found]).items()}
    ends = [face_at.get(each.second, 0) for each in found if each.is_expected]
    held = held_decisions(stored.connection, ends).values()
    return (
        _are_settled(stored, ends)
        and all(each.verdict != Verdict.REVIEW for each in held)
        and _other_views(stored, [each.log for each in held]) <= {*face_at.values()}
    )


def _is_plain_match(finding: Finding) -> bool:
    evidence = finding.evidence
    return (
        finding.verdict is Verdict.MATCH
        and not evidence.is_copy
        and evidence.relation is not Relation.MIRRORED
    )


def _are_settled(stored: Stored, ends: Collection[int]) -> bool:
    """Whether each counts and has had its own search, and one of them is in the forest."""
    query = select(faces.c.id, photos.c.stage).join_from(faces, photos).where(among(faces.c.id, ends), COUNTS)
    query = query.where(
        faces.c.matchable, faces.c.searched_version == stored.version, photos.c.suspect_of.is_(None)
    )
    stages = dict(stored.connection.execute(query).all())
    return stages.keys() == {*ends} and Stage.FOREST in stages.values()


def _other_views(stored: Stored, logs: Collection[str | None]) -> set[int]:
    """The faces of these logs, and any that resemble one. Each may contest an end, or be this very picture.

    Stumps, mirror images and spare views can do neither, and are left out.
    """
    connection, held = stored.connection, current_decisions.c.decision_id == decisions.c.id
    known = set(connection.scalars(select(decisions.c.face_id).where(held, decisions.c.log.in_(logs))))
    alike = [row for row in touching(connection, known) if row.relation != Relation.MIRRORED]
    known |= {face for row in alike for face in (row.first_face_id, row.second_face_id)}
    views = select(faces.c.id).join(photos).where(faces.c.spare_of.is_(None), photos.c.stage != Stage.STUMP)
    return set(connection.scalars(views.where(among(faces.c.id, known))))
