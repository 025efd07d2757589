"""What became of each face, in the user's words. Only what photos prove is called traced."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from endgrain.basics.domain import COPY, Stage, Verdict
from endgrain.basics.text import N_, _, ngettext
from endgrain.custody.answers.advice import note_on, retake_note
from endgrain.custody.answers.search import LogCard
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.face_facts import FaceRow
from endgrain.custody.linking.findings import touching
from endgrain.db.tables import decisions, faces, photos
from endgrain.loads.terms import Outcome

COUNTED = {
    Outcome.BY_RECORD: N_("%(count)d with an origin by record"),
    Outcome.NEW: N_("%(count)d of no known origin"),
    Outcome.REVIEW: N_("%(count)d in review"),
    Outcome.FLAGGED: N_("%(count)d flagged"),
}


class Answer(NamedTuple):
    outcome: Outcome
    note: str


def answers_for(
    connection: Connection, rows: Sequence[FaceRow], cards: Mapping[str, LogCard]
) -> dict[int, Answer]:
    """By face, for the rows of sightings and the cards of their logs."""
    sides = {log: {stage.is_at_origin for stage in card.stages} for log, card in cards.items()}
    travelled = [log for log in cards if len(sides[log]) > 1]
    traced = _traced_faces(connection, travelled) if travelled else set()
    # A buyer does not see the forest photo, and a seller may not see the later ones.
    partly_seen = {
        log
        for log, card in cards.items()
        if len(sides[log]) == 1
        if card.origin_grade.needs_no_action
        or (card.origin_grade is OriginGrade.CLAIMED and False in sides[log])
    }
    traced |= {row.face for row in rows if row.log in partly_seen}
    return {row.face: _answer(row, cards.get(row.log or ""), row.face in traced) for row in rows}


def sentence_of(answers: Sequence[Answer], in_forest: bool) -> str:
    """Such as `78 of 84 traced; move closer to these 6`."""
    if not answers:
        return _("No log end was found")
    counts = Counter(each.outcome for each in answers)
    if in_forest:
        recorded = counts[Outcome.TRACED] + counts[Outcome.BY_RECORD] + counts[Outcome.NEW]
        parts = [_("%(count)d of %(all)d recorded") % {"count": recorded, "all": len(answers)}]
    else:
        parts = [_("%(count)d of %(all)d traced") % {"count": counts[Outcome.TRACED], "all": len(answers)}]
    told = (Outcome.REVIEW, Outcome.FLAGGED) if in_forest else COUNTED
    parts += [_(COUNTED[each]) % {"count": counts[each]} for each in told if counts[each]]
    retakes = [each.note for each in answers if each.outcome is Outcome.RETAKE]
    if set(retakes) == {note_on(["too_small"])}:
        parts.append(ngettext("move closer to this one", "move closer to these %(num)d", len(retakes)))
    elif retakes:
        parts.append(ngettext("retake this one", "retake these %(num)d", len(retakes)))
    return "; ".join(parts) % {"num": len(retakes)}


def _answer(row: FaceRow, card: LogCard | None, is_traced: bool) -> Answer:
    if row.log is None:
        return Answer(Outcome.RETAKE, retake_note(row.problems))
    if doubts := [flag for flag in (card.open_flags if card else ()) if flag.kind is not FlagKind.NO_ORIGIN]:
        return Answer(Outcome.FLAGGED, _("flagged: %(flag)s") % {"flag": _(doubts[0].kind.label).lower()})
    if row.verdict == Verdict.REVIEW:
        return Answer(Outcome.REVIEW, _("in review"))
    if is_traced:
        outcome, notes = (
            Outcome.TRACED,
            (_("traced to %(sites)s"), _("traced to a forest photo with no site")),
        )
    elif row.stage == Stage.FOREST:
        outcome, notes = Outcome.NEW, (_("recorded at %(sites)s"), _("recorded"))
    elif row.stage == Stage.STUMP:
        return Answer(Outcome.NEW, _("stump recorded; no received log fits it yet"))
    elif card and card.origin_grade is not OriginGrade.NONE:
        outcome, notes = Outcome.BY_RECORD, (_("origin by record: %(sites)s"), _("origin by record"))
    else:
        return Answer(Outcome.NEW, _("no known origin"))
    return Answer(outcome, notes[0] % {"sites": ", ".join(card.sites)} if card and card.sites else notes[1])


def _traced_faces(connection: Connection, logs: Sequence[str]) -> set[int]:
    """Those that matches join to a photo in the plot and a later one, and not a person's link or a copy."""
    members = select(faces.c.id, decisions.c.log, photos.c.stage).select_from(
        decided_faces.join(photos, photos.c.id == faces.c.photo_id)
    )
    known = {row.id: row for row in connection.execute(members.where(one_of(decisions.c.log, logs)))}
    partners, frontier = defaultdict(set), set()
    for link in touching(connection, known):
        first, second = known.get(link.first_face_id), known.get(link.second_face_id)
        if not (first and second and first.log == second.log and link.in_force):
            continue
        crosses = Stage(first.stage).is_at_origin != Stage(second.stage).is_at_origin
        if link.verdict == Verdict.MATCH and not (crosses and link.measures.get(COPY)):
            partners[first.id].add(second.id)
            partners[second.id].add(first.id)
            frontier |= {first.id, second.id} if crosses else set()
    traced: set[int] = set()
    while frontier:
        traced |= frontier
        frontier = {other for face in frontier for other in partners[face]} - traced
    return traced
