"""All that is known of one log, and the doubts that wait for a person."""

from pydantic import BaseModel
from sqlalchemy import Connection

from endgrain.basics.domain import Stage, Verdict
from endgrain.custody.answers.evidence import LinkEvidence, Sighting, links_of, sighting
from endgrain.custody.answers.papers import TagReport, tag_report
from endgrain.custody.answers.search import Log, LogFilter, cards_of, search_logs
from endgrain.custody.common.paging import Page
from endgrain.custody.common.terms import Term
from endgrain.custody.linking.names import face_named
from endgrain.custody.linking.review import Review, partners_of, reviews_of
from endgrain.custody.linking.sightings import sightings_by_log, sightings_of


class LogChain(Log):
    sightings: list[Sighting]
    candidates: list[Sighting]
    """Faces of other logs that resemble this one, and are not linked to it."""
    links: list[LinkEvidence]
    tagged: list[TagReport]
    """The tagged logs that this is an end of."""
    reviews: list[Review]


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
    return LogChain(
        **(card.model_dump(include=set(Log.model_fields)) if card else {"log": named.row.own_log}),
        sightings=[sighting(seen) for seen in sightings],
        candidates=[sighting(seen) for seen in (sightings_of(connection, others) if others else ())],
        links=links,
        tagged=[tag_report(connection, tag) for tag in Term.END.values(card.terms if card else ())],
        reviews=reviews_of(connection, face_ids),
    )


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
