"""Is a load what its papers say? Only photos count as proof: a tag on a log at the mill is a claim."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, computed_field
from sqlalchemy import Connection, exists, select

from endgrain.custody.answers.search import LogCard, cards_of, cards_under
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import FlagKind, OriginGrade
from endgrain.custody.linking.decisions import decided_faces
from endgrain.db.tables import decisions, faces, photos
from endgrain.domain import PhotoStatus

UNFINISHED = (PhotoStatus.PENDING, PhotoStatus.FAILED)


class State(StrEnum):
    MATCHED = "matched"
    MISSING = "missing"
    EXTRA = "extra"
    OTHER_SITE = "other_site"
    REVIEW = "review"


class Line(BaseModel):
    state: State
    declared: str | None
    """The tag or log id in the papers."""
    log: LogCard | None
    note: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin_grade(self) -> OriginGrade:
        """That of the log which was received. Nothing was, if it is missing."""
        return self.log.origin_grade if self.log and self.state is not State.MISSING else OriginGrade.NONE


class Reconciliation(BaseModel):
    delivery: Delivery
    counts: dict[State, int]
    unfinished: int
    """Its photos that are pending or failed, and so not counted."""
    unusable: int
    """Its photos that were refused or show no usable end. Each may hide a log."""
    lines: list[Line]


@dataclass(frozen=True)
class _Expected:
    name: str
    site: str | None
    ends: Sequence[LogCard]


def reconcile(connection: Connection, deliveries: Sequence[Delivery]) -> list[Reconciliation]:
    names = [delivery.name for delivery in deliveries]
    tags = {line.tag for delivery in deliveries for line in delivery.declared or ()}
    under: dict[str, list[LogCard]] = {}
    for card in cards_under(connection, [*map(Term.DELIVERY.of, names), *map(Term.END.of, tags)]):
        for term in card.terms:
            under.setdefault(term, []).append(card)
    for tag, card in _by_log_id(connection, tags).items():
        under.setdefault(Term.END.of(tag), [card])
    has_log = exists().where(faces.c.photo_id == photos.c.id, faces.c.patch_sha256.is_not(None))
    without_log = select(photos.c.delivery, photos.c.status).where(
        one_of(photos.c.delivery, names),
        photos.c.duplicate_of.is_(None),
        (photos.c.status != PhotoStatus.DONE) | ~has_log,
    )
    uncounted = Counter((name, status in UNFINISHED) for name, status in connection.execute(without_log))
    results = []
    for delivery in deliveries:
        lines = sorted(_lines(delivery, under), key=lambda line: line.state is State.MATCHED)
        counts = Counter(line.state for line in lines)
        results.append(
            Reconciliation(
                delivery=delivery,
                counts={state: counts[state] for state in State},
                unfinished=uncounted[delivery.name, True],
                unusable=uncounted[delivery.name, False],
                lines=lines,
            )
        )
    return results


def _by_log_id(connection: Connection, tags: Collection[str]) -> dict[str, LogCard]:
    ids = {tag: log_id for tag in tags if (log_id := parse_log_id(tag))}
    if not ids:
        return {}
    query = select(faces.c.own_log, decisions.c.log).select_from(decided_faces)
    today = dict(connection.execute(query.where(one_of(faces.c.own_log, ids.values()))).all())
    cards = cards_of(connection, today.values())
    return {tag: cards[today[log_id]] for tag, log_id in ids.items() if today.get(log_id) in cards}


def _lines(delivery: Delivery, under: Mapping[str, Sequence[LogCard]]) -> Iterator[Line]:
    expected = _expected(delivery, under)
    received = {card.log: card for card in under.get(Term.RECEIVED.of(delivery.name), ())}
    accounted: set[str] = set()
    for each in expected:
        arrived = [card for card in each.ends if card.log in received]
        # A log has two ends, however many more were given its tag.
        fresh = sorted(
            (card for card in arrived if card.log not in accounted),
            key=lambda card: each.site not in card.sites,
        )[:2]
        accounted.update(card.log for card in fresh)
        if fresh:  # of a log's two ends, the one in doubt speaks for it
            yield min(
                (_arrived(card, each.name, each.site) for card in fresh),
                key=lambda line: (line.state is State.MATCHED, list(OriginGrade).index(line.origin_grade)),
            )
        else:
            note = "The same end is declared twice." if arrived else _why_missing(each)
            yield Line(state=State.MISSING, declared=each.name, log=next(iter(each.ends), None), note=note)
    for card in received.values():
        if card.log not in accounted:
            line = _arrived(card, None, delivery.site)
            if line.state is State.MATCHED and (expected or not delivery.site):
                line = Line(state=State.EXTRA, declared=None, log=card, note="It is not in the papers.")
            yield line


def _expected(delivery: Delivery, under: Mapping[str, Sequence[LogCard]]) -> list[_Expected]:
    """The papers' list, and the logs whose forest photos name the delivery."""
    expected = [
        _Expected(line.tag, line.site or delivery.site, under.get(Term.END.of(line.tag), ()))
        for line in delivery.declared or ()
    ]
    listed = {card.log for each in expected for card in each.ends}
    loaded: dict[str, list[LogCard]] = {}
    for card in under.get(Term.LOADED.of(delivery.name), ()):
        if card.log not in listed:
            loaded.setdefault(min(Term.END.values(card.terms), default=card.log), []).append(card)
    return expected + [_Expected(name, delivery.site, ends) for name, ends in loaded.items()]


def _arrived(card: LogCard, declared: str | None, site: str | None) -> Line:
    def line(state: State, note: str | None) -> Line:
        return Line(state=state, declared=declared, log=card, note=note)

    doubts = [flag.detail for flag in card.open_flags if flag.kind is not FlagKind.NO_ORIGIN]
    if card.in_review or doubts:
        return line(State.REVIEW, " ".join(doubts) or "A link waits for a person's decision.")
    if not card.inherited and Term.STAGE.of("forest") not in card.terms:
        tagged = f" It carries the tag {', '.join(card.tags)}." if card.tags else ""
        return line(State.EXTRA, f"No forest photo matches it.{tagged}")
    if site and card.sites and site not in card.sites:
        return line(State.OTHER_SITE, f"It comes from {', '.join(card.sites)}; the papers say {site}.")
    if site and not card.sites:
        return line(State.MATCHED if declared else State.EXTRA, "Its forest photo names no site.")
    return line(State.MATCHED, "Its origin rests on a record, not on a photo." if card.inherited else None)


def _why_missing(expected: _Expected) -> str:
    if not expected.ends:
        return "No forest photo has this tag."
    if elsewhere := sorted({name for card in expected.ends for name in Term.RECEIVED.values(card.terms)}):
        return f"It was received in {', '.join(elsewhere)}."
    return "No photo of this delivery is linked to it."
