"""All that is known of one log, and the doubts that wait for a person."""

from pydantic import BaseModel
from sqlalchemy import Connection

from endgrain.custody.answers.chain import LinkEvidence, Sighting, chain_of, links_of, sighting
from endgrain.custody.answers.papers import TagReport, tag_report
from endgrain.custody.answers.search import LogFilter, cards_of, search_logs
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.paging import Page
from endgrain.custody.common.problems import NotFound
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.flags import Flag
from endgrain.custody.linking.grade import Reason
from endgrain.custody.linking.review import Review, partners_of, reviews_of
from endgrain.custody.linking.sightings import sightings_by_log
from endgrain.domain import Stage, Verdict


class Story(BaseModel):
    log: str
    sightings: list[Sighting]
    candidates: list[Sighting]
    links: list[LinkEvidence]
    sites: list[str]
    inherited: bool
    origin_grade: OriginGrade
    origin_reasons: list[Reason]
    flags: list[Flag]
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


def story_of(connection: Connection, log_id: str) -> Story:
    chain = chain_of(connection, parse_log_id(log_id) or "")
    if chain is None:
        raise NotFound(f"No log is known as {log_id}.")
    card = cards_of(connection, [chain["log"]]).get(chain["log"])
    return Story(
        **chain,
        sites=card.sites if card else [],
        inherited=bool(card and card.inherited),
        origin_grade=card.origin_grade if card else OriginGrade.NONE,
        origin_reasons=card.origin_reasons if card else [],
        flags=card.flags if card else [],
        tagged=[tag_report(connection, tag) for tag in Term.END.values(card.terms if card else ())],
        reviews=reviews_of(connection, [each["face"] for each in chain["sightings"]]),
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
