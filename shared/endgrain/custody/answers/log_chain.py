"""All that is known of one log, and the doubts that wait for a person."""

from collections.abc import Collection

from pydantic import BaseModel
from sqlalchemy import Connection, select

from endgrain.basics.domain import Stage, Verdict
from endgrain.custody.answers.evidence import LinkEvidence, Sighting, links_of, sighting
from endgrain.custody.answers.papers import TagReport, tag_report
from endgrain.custody.answers.proposals import Proposal, proposals_about
from endgrain.custody.answers.search import Log, LogFilter, cards_of, search_logs
from endgrain.custody.common.paging import Page
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import Subject
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.names import face_named
from endgrain.custody.linking.review import Review, partners_of, reviews_of
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.custody.linking.tag_ties import with_ancestors
from endgrain.db.tables import photos


class Withdrawn(BaseModel):
    sighting: Sighting | None
    """Null for a reader who may not see it."""
    stage: Stage
    by: str | None
    """The organisation that withdrew it."""
    why: str | None


class LogChain(Log):
    sightings: list[Sighting]
    candidates: list[Sighting]
    """Faces of other logs that resemble this one, and are not linked to it."""
    links: list[LinkEvidence]
    tagged: list[TagReport]
    """The tagged logs that this is an end of."""
    reviews: list[Review]
    withdrawn: list[Withdrawn]
    """Photos that show this end, and no longer count."""
    proposals: list[Proposal]
    """For its photos, records, sites and papers, in any state."""


class Doubt(BaseModel):
    face: Sighting
    candidate: Sighting | None
    link: LinkEvidence | None

    @property
    def in_order(self) -> list[Sighting]:
        """As the link's picture has them."""
        both = filter(None, (self.face, self.candidate))
        return sorted(both, key=lambda each: (Stage(each["stage"]).order, each["face"]))


def chain_of(connection: Connection, log_id: str) -> LogChain:
    """Of the log that an id stands for today, whatever has merged or split since it was shown."""
    named = face_named(connection, log_id)
    log = named.log
    sightings = sightings_by_log(connection, [log])[log] if log else [named]
    face_ids = {seen.row.face for seen in sightings}
    links, card = links_of(connection, face_ids), cards_of(connection, [log]).get(log)
    others = {face for link in links for face in link["faces"]} - face_ids
    withdrawn, ends = _withdrawn(connection, face_ids), Term.END.values(card.terms if card else ())
    about: dict[Subject, Collection[object]] = {
        Subject.PHOTO: [seen.row.photo_id for seen in (*sightings, *withdrawn)],
        Subject.TAG: with_ancestors(connection, ends) if ends else (),
        Subject.SITE: card.sites if card else (),
        Subject.DELIVERY: card.deliveries if card else (),
    }
    unseen = [
        Withdrawn(sighting=None, stage=Stage(each.partition(":")[0]), by=None, why=None)
        for each in Term.WITHDRAWN.values(card.terms if card else ())
    ]
    return LogChain(
        **(card.model_dump(include=set(Log.model_fields)) if card else {"log": named.row.own_log}),
        sightings=[sighting(seen) for seen in sightings],
        candidates=[sighting(seen) for seen in (sightings_of(connection, others) if others else ())],
        links=links,
        tagged=[tag_report(connection, tag) for tag in ends],
        reviews=reviews_of(connection, face_ids),
        withdrawn=[*(_told(connection, seen) for seen in withdrawn), *unseen],
        proposals=proposals_about(connection, about, [*ends, log]),
    )


def _withdrawn(connection: Connection, face_ids: Collection[int]) -> list[Seen]:
    lapsed = [
        row for row in touching(connection, face_ids) if row.verdict == Verdict.MATCH and not row.in_force
    ]
    others = {face for row in lapsed for face in (row.first_face_id, row.second_face_id)}.difference(face_ids)
    return [seen for seen in (sightings_of(connection, others) if others else ()) if seen.row.is_withdrawn]


def _told(connection: Connection, seen: Seen) -> Withdrawn:
    why = connection.scalar(select(photos.c.correction).where(photos.c.id == seen.row.photo_id))
    return Withdrawn(sighting=sighting(seen), stage=seen.stage, by=seen.row.withdrawn_by, why=why)


def review_queue(connection: Connection, after: str | None = None, limit: int = 10) -> Page[Doubt]:
    page = search_logs(connection, LogFilter(in_review=True), after, limit)
    by_log = sightings_by_log(connection, [card.log for card in page.items])
    seen = {
        each.row.face: each
        for card in page.items
        for each in by_log[card.log]
        if each.row.verdict == Verdict.REVIEW
    }
    waiting = list(seen)
    partners = {face: sighting(each) for face, each in partners_of(connection, seen.values()).items()}
    links = {frozenset(link["faces"]): link for link in links_of(connection, waiting)}

    def doubt(face: int) -> Doubt:
        candidate = partners.get(face)
        link = links.get(frozenset((face, candidate["face"]))) if candidate else None
        return Doubt(face=sighting(seen[face]), candidate=candidate, link=link)

    return Page(items=[doubt(face) for face in waiting], next=page.next)
