"""What became of each face, in the user's words. Only what photos prove is called traced."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from endgrain.custody.answers.search import LogCard
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.findings import touching
from endgrain.db.database import AnyRow
from endgrain.db.tables import decisions, faces, photos
from endgrain.domain import COPY, Stage, Verdict
from endgrain.loads.terms import Outcome

MOVE_CLOSER = "move closer"
RETAKES = {"too_small": MOVE_CLOSER, "cut_off": "cut off by the frame"}
"""By quality gate. Any other gate speaks for itself."""


class Answer(NamedTuple):
    outcome: Outcome
    note: str


def answers_for(
    connection: Connection, rows: Sequence[AnyRow], cards: Mapping[str, LogCard]
) -> dict[int, Answer]:
    """By face, for the rows of sightings and the cards of their logs."""
    travelled = [log for log, card in cards.items() if Stage.FOREST in card.stages and len(card.stages) > 1]
    traced = _traced_faces(connection, travelled) if travelled else set()
    # A buyer does not see the forest photo, and a seller may not see the later ones.
    proven = {log for log, card in cards.items() if card.origin_grade is OriginGrade.PROVEN} - set(travelled)
    bought = {
        log
        for log, card in cards.items()
        if card.origin_grade is OriginGrade.CLAIMED and Stage.FOREST not in card.stages
    }
    traced |= {row.face for row in rows if row.log in proven | bought}
    return {row.face: _answer(row, cards.get(row.log), row.face in traced) for row in rows}


def sentence_of(answers: Sequence[Answer], in_forest: bool) -> str:
    """Such as `78 of 84 traced; move closer to these 6`."""
    if not answers:
        return "No log end was found"
    counts = Counter(each.outcome for each in answers)
    if in_forest:
        recorded = counts[Outcome.TRACED] + counts[Outcome.BY_RECORD] + counts[Outcome.NEW]
        parts = [f"{recorded} of {len(answers)} recorded"]
    else:
        parts = [f"{counts[Outcome.TRACED]} of {len(answers)} traced"]
        parts += [f"{counts[Outcome.BY_RECORD]} with an origin by record"] * bool(counts[Outcome.BY_RECORD])
        parts += [f"{counts[Outcome.NEW]} of no known origin"] * bool(counts[Outcome.NEW])
    parts += [f"{counts[each]} {each.label}" for each in (Outcome.REVIEW, Outcome.FLAGGED) if counts[each]]
    if retakes := [each.note for each in answers if each.outcome is Outcome.RETAKE]:
        action = "move closer to" if all(note.endswith(MOVE_CLOSER) for note in retakes) else "retake"
        parts.append(f"{action} {'this one' if len(retakes) == 1 else f'these {len(retakes)}'}")
    return "; ".join(parts)


def _answer(row: AnyRow, card: LogCard | None, is_traced: bool) -> Answer:
    if row.log is None:
        gates = [problem["gate"] for problem in row.problems if problem["blocking"]]
        gate = "cut_off" if "cut_off" in gates else next(iter(gates), "unusable")  # a sliver is small too
        return Answer(Outcome.RETAKE, f"retake: {RETAKES.get(gate, gate.replace('_', ' '))}")
    if doubts := [flag for flag in (card.open_flags if card else ()) if flag.kind is not FlagKind.NO_ORIGIN]:
        return Answer(Outcome.FLAGGED, f"flagged: {doubts[0].kind.label.lower()}")
    if row.verdict == Verdict.REVIEW:
        return Answer(Outcome.REVIEW, "in review")
    sites = ", ".join(card.sites) if card else ""
    if is_traced:
        return Answer(Outcome.TRACED, f"traced to {sites or 'a forest photo with no site'}")
    if row.stage == Stage.FOREST:
        return Answer(Outcome.NEW, f"new: recorded at {sites}" if sites else "new: recorded")
    if card and card.origin_grade is not OriginGrade.NONE:
        return Answer(Outcome.BY_RECORD, f"origin by record: {sites}" if sites else "origin by record")
    return Answer(Outcome.NEW, "new: no known origin")


def _traced_faces(connection: Connection, logs: Sequence[str]) -> set[int]:
    """Those that matches join to a forest photo and a later one. A person's link or a copy is no match."""
    members = select(faces.c.id, decisions.c.log, photos.c.stage).select_from(
        decided_faces.join(photos, photos.c.id == faces.c.photo_id)
    )
    known = {row.id: row for row in connection.execute(members.where(one_of(decisions.c.log, logs)))}
    partners, frontier = defaultdict(set), set()
    for link in touching(connection, known):
        first, second = known.get(link.first_face_id), known.get(link.second_face_id)
        if not (first and second and first.log == second.log and link.in_force):
            continue
        crosses = (first.stage == Stage.FOREST) != (second.stage == Stage.FOREST)
        if link.verdict == Verdict.MATCH and not (crosses and link.measures.get(COPY)):
            partners[first.id].add(second.id)
            partners[second.id].add(first.id)
            frontier |= {first.id, second.id} if crosses else set()
    traced: set[int] = set()
    while frontier:
        traced |= frontier
        frontier = {other for face in frontier for other in partners[face]} - traced
    return traced
