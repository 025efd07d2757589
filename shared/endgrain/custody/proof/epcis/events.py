"""The events that are true today.

A log that has a tag goes by it in every event, so that cuts and sightings join up. Each event has a
subject, a face or a tag, and is the same whichever export asks for it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC

from sqlalchemy import Connection

from endgrain.basics.domain import Stage
from endgrain.custody.answers.search import LogCard, cards_of, cards_under
from endgrain.custody.common.terms import Term
from endgrain.custody.linking.sightings import Seen, sightings_by_log, sightings_of
from endgrain.custody.linking.tag_ties import forest_tags, with_ancestors, with_descendants
from endgrain.custody.proof.epcis.lineage import Lineage
from endgrain.custody.proof.epcis.vocabulary import Event, cutting, observation, present, uri, when, where


@dataclass(frozen=True)
class Subject:
    name: str
    """Such as `face:17` or `tag:T-1`."""
    events: dict[str, Event]
    """By slot. A later event in a slot corrects the earlier one."""
    terms: Collection[str] = ()
    """Those by which a search finds it."""


@dataclass(frozen=True)
class _Shown:
    seen: Seen
    card: LogCard
    epc: str
    tag: str | None
    """The tag that the log has, or that it was cut from."""


def subjects_of_logs(connection: Connection, cards: Sequence[LogCard]) -> list[Subject]:
    """Their sightings and cuts, and the forest photos of their other ends and of what they were cut from."""
    tags = _tags_of(cards)
    line, asked = with_ancestors(connection, tags), {card.log for card in cards}
    tied = [card for card in _ends(connection, line) if card.log not in asked]
    sighted = _sighted(connection, [*tied, *cards], asked)
    lineage, terms = Lineage(connection, below := with_descendants(connection, tags)), defaultdict(set)
    for card in cards:
        for tag in {each for own in _tags_of([card]) for each in lineage.line(own)}:
            terms[tag].update(_terms(card))
    cuts = subjects_of_tags(connection, line | below)
    return [
        *sighted,
        *(Subject(each.name, each.events, terms[each.name.removeprefix("tag:")]) for each in cuts),
    ]


def subjects_of_tags(connection: Connection, tags: Collection[str]) -> list[Subject]:
    lineage = Lineage(connection, tags)
    photographed = _tags_of(card for card in _ends(connection, tags) if Stage.FOREST in card.stages)
    return [Subject(f"tag:{tag}", lineage.events(tag, tag in photographed)) for tag in sorted(tags)]


def subjects_named(connection: Connection, names: Sequence[str]) -> list[Subject]:
    """One that is no more has no events."""
    face_ids = [int(name.removeprefix("face:")) for name in names if name.startswith("face:")]
    cards = cards_of(connection, {seen.row.log for seen in sightings_of(connection, face_ids)})
    tags = [name.removeprefix("tag:") for name in names if name.startswith("tag:")]
    found = [*_sighted(connection, list(cards.values()), cards), *subjects_of_tags(connection, tags)]
    by_name = {subject.name: subject for subject in found}
    return [by_name.get(name) or Subject(name, {}) for name in names]


def _tags_of(cards: Iterable[LogCard]) -> set[str]:
    return {tag for card in cards for tag in Term.END.values(card.terms)}


def _ends(connection: Connection, tags: Iterable[str]) -> list[LogCard]:
    return cards_under(connection, map(Term.END.of, tags))


def _terms(card: LogCard) -> list[str]:
    return [*card.terms, Term.LOG.of(card.log)]


def _sighted(connection: Connection, cards: Sequence[LogCard], whole: Collection[str]) -> Iterator[Subject]:
    """Of the logs that are not wanted `whole`, only the forest photos."""
    around = {card.log: card for card in (*cards, *_ends(connection, _tags_of(cards)))}
    lineage, by_log = Lineage(connection, _tags_of(around.values())), sightings_by_log(connection, around)
    shown = {log: list(_identified(card, by_log.get(log, ()), lineage)) for log, card in around.items()}
    by_epc = defaultdict(list)
    for each in sorted((each for own in shown.values() for each in own), key=_order):
        by_epc[each.epc].append(each)
    for card in cards:
        for each in shown[card.log]:
            if each.seen.in_forest or card.log in whole:
                yield Subject(
                    f"face:{each.seen.row.face}", _events(each, by_epc[each.epc], lineage), _terms(card)
                )


def _order(shown: _Shown) -> tuple[object, ...]:
    return shown.seen.stage.order, shown.seen.moment, shown.seen.row.face


def _identified(card: LogCard, sightings: Sequence[Seen], lineage: Lineage) -> Iterator[_Shown]:
    """One end may be a stem's in the forest, and a log's at the mill."""
    tags = sorted(Term.END.values(card.terms), key=lambda tag: len(lineage.line(tag)))
    photographed = forest_tags(sightings)
    first = min(tags, key=lambda tag: tag not in photographed, default=None)
    line = [tag for tag in tags if first in lineage.line(tag)]
    for seen in sightings:
        if seen.is_stump:  # it is no part of the log. What it proves shows in the receipt's grade
            continue
        if first is None:
            yield _Shown(seen, card, uri("log", card.log), None)
        elif seen.in_forest:
            tag = next((tag for tag in line if tag in seen.tags), first)
            yield _Shown(seen, card, uri("tag", tag), tag)
        else:
            cut = lineage.cut_at(line[-1])
            is_piece = cut is not None and cut.replace(tzinfo=cut.tzinfo or UTC) <= seen.moment
            yield _Shown(seen, card, uri("log", card.log) if is_piece else uri("tag", line[-1]), line[-1])


def _events(shown: _Shown, alike: Sequence[_Shown], lineage: Lineage) -> dict[str, Event]:
    """`alike` are all the sightings of its EPC, in order."""
    seen, row, events = shown.seen, shown.seen.row, {}
    if shown.tag and shown.epc != uri("tag", shown.tag) and shown is alike[0]:
        # It is one of the stem's pieces, and nobody has recorded which.
        events["piece"] = lineage.cut(shown.tag, [shown.epc]) | {"endgrain:unnamedPiece": True}
    time = when(seen.taken_at, row.received_at)
    details = time | where(row.latitude, row.longitude, min(seen.sites, default=None)) | _particulars(shown)
    if seen.stage is Stage.DISC:
        # Sampling ends an object's life, so the disc is an object of its own and the log lives on.
        discs = [each for each in alike if each.seen.stage is Stage.DISC and each.card is shown.card]
        disc = uri("disc", discs[0].seen.row.own_log)
        if shown is discs[0]:
            events["sawing"] = cutting(shown.epc, [disc], **time)
        events["sighting"] = observation(
            "OBSERVE", "sampling" if shown is discs[-1] else "inspecting", disc, **details
        )
        if shown is discs[-1]:
            events["end"] = observation("DELETE", "decommissioning", disc, disposition="inactive", **time)
        return events
    # A log is commissioned once, by its cut if it has one, and received once a delivery.
    if seen.in_forest:
        is_new = shown is alike[0] and (shown.tag is None or len(lineage.line(shown.tag)) == 1)
        action, step = ("ADD", "commissioning") if is_new else ("OBSERVE", "inspecting")
    else:
        first = next(
            each for each in alike if (each.seen.stage, each.seen.row.delivery) == (seen.stage, row.delivery)
        )
        action, step = "OBSERVE", "receiving" if shown is first else "inspecting"
    return events | {"sighting": observation(action, step, shown.epc, **details)}


def _particulars(shown: _Shown) -> Event:
    seen, card, delivery = shown.seen, shown.card, shown.seen.row.delivery
    return present(
        {
            "bizTransactionList": delivery
            and [{"type": "desadv", "bizTransaction": uri("delivery", delivery)}],
            "endgrain:log": uri("log", card.log),
            "endgrain:tags": [uri("tag", tag) for tag in sorted(seen.tags)],
            "endgrain:photoSha256": seen.row.erased_sha256 or seen.row.sha256,
            "endgrain:originGrade": not seen.in_forest and card.origin_grade.value,
            "endgrain:flags": [flag.kind.value for flag in card.open_flags if flag.face == seen.row.face],
        }
    )
