"""Is a load what its papers say? Only photos count as proof: a tag on a log at the mill is a claim."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from typing import Any

from pydantic import BaseModel, Field, computed_field
from sqlalchemy import Connection, exists, select

from endgrain.basics.domain import HOST, PhotoStatus, Stage
from endgrain.basics.text import N_, _
from endgrain.custody.answers.proposals import Proposal, proposals_about
from endgrain.custody.answers.search import LogCard, cards_of, cards_under
from endgrain.custody.answers.surplus import is_surplus
from endgrain.custody.common.log_ids import parse_log_id
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import BY_PAPERS, UNDELIVERED, Term
from endgrain.custody.common.words import Bark, DeliveryState, FlagKind, OriginGrade, Subject, VolumeSource
from endgrain.custody.linking.decisions import decided_faces
from endgrain.custody.linking.findings import COUNTS
from endgrain.custody.linking.grade import Reason
from endgrain.db.actors import actor_of
from endgrain.db.custody_tables import accounts, tagged_logs
from endgrain.db.database import among
from endgrain.db.tables import decisions, faces, former_ids, photos
from endgrain.db.visibility import photos_naming

UNFINISHED = (PhotoStatus.PENDING, PhotoStatus.FAILED)
WAITING = N_("A link waits for a person's decision.")
TWICE = N_("It was received, and is claimed twice: also for another site. The host decides whose it is.")
NOT_HELD = N_("%(sender)s has neither grown nor received it.")


class State(StrEnum):
    MATCHED = "matched"
    MISSING = "missing"
    EXTRA = "extra"
    OTHER_SITE = "other_site"
    REVIEW = "review"
    FLAGGED = "flagged"


class Line(BaseModel):
    state: State
    declared: str | None
    """The tag or log id in the papers."""
    log: LogCard | None
    note: str | None = None
    proposed: bool = False
    """It is missing here, and was received in photos that name no delivery."""
    claimed_twice: bool = False
    """It came, and waits for review because another site claims it too."""
    volume_m3: float | None = None
    """Of the log that was received."""
    volume_source: VolumeSource | None = None
    bark: Bark | None = None
    ends: list[LogCard] = Field([], exclude=True)
    """Those that were received: one, or both."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin_grade(self) -> OriginGrade:
        """That of the log which was received. Nothing was, if it is missing."""
        return (
            self.log.origin_grade
            if self.log and self.state is not State.MISSING and not self.claimed_twice
            else OriginGrade.NONE
        )


class Summary(BaseModel):
    """The same for the host, the sender and the receiver, whichever lines each may see."""

    state: DeliveryState = DeliveryState.AWAITED
    logs_declared: int | None = None
    logs_received: int = 0
    expected_matches: int | None = Field(
        None, description="Where each side saw only one end of some logs: how many would match, by chance"
    )
    exceeds_size: bool = Field(False, description="The measured logs cannot hold the volume of its lots")


class Reconciliation(Summary):
    delivery: Delivery
    counts: dict[State, int]
    unfinished: int
    """Its photos that are pending or failed, and so not counted."""
    unusable: int
    """Its photos that were refused or show no usable end. Each may hide a log."""
    lines: list[Line]
    proposals: list[Proposal]
    """For its papers, in any state."""


@dataclass(frozen=True)
class _Expected:
    name: str
    site: str | None
    ends: Sequence[LogCard]
    parent: str | None = None


def reconcile(connection: Connection, deliveries: Sequence[Delivery]) -> list[Reconciliation]:
    """With each one's state and its logs' volumes, which are current inside `accounting`."""
    own = select(accounts).where(
        accounts.c.organisation == actor_of(connection).organisation,
        among(accounts.c.delivery_id, [each.id or 0 for each in deliveries]),
    )
    stored, results = {row.delivery_id: row for row in connection.execute(own)}, []
    for result in lines_against_papers(connection, deliveries):
        if account := stored.get(result.delivery.id):
            _add_volumes(result.lines, account.wood)
            result = result.model_copy(update=dict(Summary.model_validate(account.summary)))
        results.append(result)
    return results


def _add_volumes(lines: Sequence[Line], wood: Sequence[Mapping[str, Any]]) -> None:
    parts = defaultdict(list)
    for each in wood:
        if each.get("is_received") and each.get("volume_m3") is not None:
            parts[each.get("log")].append(each)
    for line in lines:
        own = [part for end in line.ends for part in parts[end.log]]
        if len({part.get("bark") for part in own}) == 1:
            line.volume_m3 = round(sum(part["volume_m3"] for part in own), 6)
            line.volume_source, line.bark = (
                VolumeSource(own[0]["source"]),
                Bark(own[0].get("bark", Bark.UNDER)),
            )


def lines_against_papers(connection: Connection, deliveries: Sequence[Delivery]) -> list[Reconciliation]:
    names = [delivery.name for delivery in deliveries]
    tags = {line.tag for delivery in deliveries for line in delivery.declared or ()}
    under: dict[str, list[LogCard]] = {}
    for card in cards_under(connection, [*map(Term.DELIVERY.of, names), *map(Term.END.of, tags)]):
        for term in card.terms:
            under.setdefault(term, []).append(card)
    for tag, cards in _by_log_id(connection, tags).items():
        under.setdefault(Term.END.of(tag), cards)
    is_usable = faces.c.matchable | faces.c.patch_sha256.is_not(None)
    has_log = exists().where(faces.c.photo_id == photos.c.id, is_usable)
    without_log = select(photos.c.delivery, photos.c.status).where(
        photos_naming(connection, "delivery", names),
        COUNTS,
        photos.c.stage != Stage.STUMP,
        (photos.c.status != PhotoStatus.DONE) | ~has_log,
        ~is_surplus(),
    )
    uncounted = Counter((name, status in UNFINISHED) for name, status in connection.execute(without_log))
    has_cuts = any(card.same_stem for cards in under.values() for card in cards)
    cut = select(*tagged_logs.c["tag", "parent"]).where(one_of(tagged_logs.c.tag, tags))
    parents: dict[str, str | None] = dict(connection.execute(cut).all()) if has_cuts else {}
    results, proposed = [], proposals_about(connection, {Subject.DELIVERY: names})
    for delivery in deliveries:
        lines = sorted(_lines(delivery, under, parents), key=lambda line: line.state is State.MATCHED)
        counts = Counter(line.state for line in lines)
        results.append(
            Reconciliation(
                delivery=delivery,
                counts={state: counts[state] for state in State},
                unfinished=uncounted[delivery.name, True],
                unusable=uncounted[delivery.name, False],
                lines=lines,
                proposals=[each for each in proposed if each.key == delivery.name],
            )
        )
    return results


def _by_log_id(connection: Connection, tags: Collection[str]) -> dict[str, list[LogCard]]:
    """If a received log has taken an id over, papers may mean that one or the end that had the id first."""
    ids = {tag: log_id for tag in tags if (log_id := parse_log_id(tag.rpartition("/")[2]))}
    if not ids:
        return {}
    first = select(former_ids.c.log, decisions.c.log).select_from(decided_faces.join(former_ids))
    own = select(faces.c.own_log, decisions.c.log).select_from(decided_faces)
    today = defaultdict(list)
    for query in (first, own):
        for log_id, log in connection.execute(query.where(one_of(query.selected_columns[0], ids.values()))):
            today[log_id].append(log)
    cards = cards_of(connection, chain.from_iterable(today.values()))
    return {
        tag: [cards[log] for log in dict.fromkeys(today[log_id]) if log in cards]
        for tag, log_id in ids.items()
    }


def whole_logs(cards: Iterable[LogCard], delivery: str | None = None) -> list[list[LogCard]]:
    """Each log's one or two ends."""
    logs = defaultdict(list)
    for card in cards:
        logs[min(card.log, _partner(card, delivery) or card.log)].append(card)
    return list(logs.values())


def _partner(card: LogCard, delivery: str | None) -> str | None:
    return None if Term.APART.of(delivery) in card.terms else card.other_end or card.opposite_end


def _lines(
    delivery: Delivery, under: Mapping[str, Sequence[LogCard]], parents: Mapping[str, str | None]
) -> Iterator[Line]:
    """Each log that was received stands behind exactly one."""
    expected = _expected(delivery, under, parents)
    received = {card.log: card for card in under.get(Term.RECEIVED.of(delivery.name), ())}
    left = {ends[0].log: ends for ends in whole_logs(received.values(), delivery.name)}
    log_of = {card.log: key for key, ends in left.items() for card in ends}
    unphotographed, came = dict[str, _Expected](), dict[str, _Expected]()
    for each in expected:
        arrived = sorted(
            (card for card in each.ends if card.log in received),
            key=lambda card: (each.site not in card.sites, not card.other_end),
        )
        if fresh := next((log_of[card.log] for card in arrived if log_of[card.log] in left), None):
            came[each.name] = each
            yield _of_log(delivery, left.pop(fresh), each.name, each.site)
        elif arrived:
            note = _("The same end is declared twice.")
            yield Line(state=State.MISSING, declared=each.name, log=arrived[0], note=note)
        elif contested := _contested(delivery, each, received):
            ends = left.pop(log_of.get(contested.log, ""), [contested])
            yield Line(
                state=State.REVIEW,
                declared=each.name,
                log=contested,
                note=_(TWICE),
                claimed_twice=True,
                ends=ends,
            )
        elif each.ends:
            yield _missing(delivery, each)
        else:
            unphotographed[each.name] = each
    taken = {card.log: each.name for each in expected for card in each.ends}
    # Those that carry a declared tag take their own line first.
    for ends in sorted(
        left.values(), key=lambda ends: not any(unphotographed.keys() & card.tags for card in ends)
    ):
        name = next((taken[card.log] for card in ends if card.log in taken), None)
        if name and not any(name in card.cut_from for card in ends):
            note = _(
                "Another log is already counted as %(tag)s. "
                "If the two are the ends of one log, record that with its tag."
            ) % {"tag": name}
            yield _line(State.EXTRA, ends[0], None, note).model_copy(update={"ends": ends})
        elif papers := _stands_for(delivery, ends, unphotographed, came):
            unphotographed.pop(papers.name, None)
            yield _of_log(delivery, ends, papers.name, papers.site)
        else:
            yield _unlisted(delivery, ends, has_list=bool(expected))
    yield from (_missing(delivery, each) for each in unphotographed.values())


def _stands_for(
    delivery: Delivery,
    ends: Sequence[LogCard],
    unphotographed: Mapping[str, _Expected],
    came: Mapping[str, _Expected],
) -> _Expected | None:
    """The line of a log that no photo ties to one: it was cut from a stem, or only the papers know it."""
    if not any(BY_PAPERS in card.terms or (card.same_stem and card.sites) for card in ends):
        return None
    carried = (unphotographed.get(tag) for card in ends for tag in card.tags)
    stem = {tag for card in ends for tag in (*card.cut_from, *Term.END.values(card.terms))}
    by_papers = any(BY_PAPERS in card.terms for card in ends) and not delivery.lots
    any_other = (each for each in unphotographed.values() if by_papers or each.parent in stem)
    its_stem = (came.get(tag) for card in ends for tag in Term.CUT_FROM.values(card.terms))
    return next(filter(None, chain(carried, any_other, its_stem)), None)


def _unlisted(delivery: Delivery, ends: Sequence[LogCard], has_list: bool) -> Line:
    """It is in the papers if they have a lot, or name its site and list nothing."""
    named = {lot.site or delivery.site for lot in delivery.lots or ()} or {delivery.site}
    own = [site for card in ends for site in card.sites if site in named]
    site = own[0] if own else None if None in named else min(map(str, named))
    line = _of_log(delivery, ends, None, site)
    if line.state in (State.MATCHED, State.FLAGGED) and not delivery.lots and (has_list or not site):
        assert line.log
        return _line(State.EXTRA, line.log, None, _("It is not in the papers.")).model_copy(
            update={"ends": ends}
        )
    return line


def _of_log(delivery: Delivery, ends: Sequence[LogCard], declared: str | None, site: str | None) -> Line:
    """An end that is in doubt speaks for the log, and otherwise the better one."""
    telling = [card for card in ends if card.origin_grade is not OriginGrade.NONE or card.in_review]
    lines = [_arrived(delivery, card, declared, site) for card in telling or ends]
    line = min(lines, key=lambda line: (line.state is State.MATCHED, line.origin_grade.rank))
    return line.model_copy(update={"ends": list(ends)})


def _contested(delivery: Delivery, expected: _Expected, received: Mapping[str, LogCard]) -> LogCard | None:
    """The face that came, or for a reader who cannot see that, the end that was declared."""
    for card in expected.ends:
        if Term.CONTESTED.of(delivery.name) in card.terms:
            return next((received[log] for log in Term.RIVAL.values(card.terms) if log in received), card)
    return None


def _expected(
    delivery: Delivery, under: Mapping[str, Sequence[LogCard]], parents: Mapping[str, str | None]
) -> list[_Expected]:
    """The papers' list, and the logs whose forest photos name the delivery."""
    expected = [
        _Expected(
            line.tag, line.site or delivery.site, under.get(Term.END.of(line.tag), ()), parents.get(line.tag)
        )
        for line in delivery.declared or ()
    ]
    listed = {card.log for each in expected for card in each.ends}
    loaded: dict[str, list[LogCard]] = {}
    for card in under.get(Term.LOADED.of(delivery.name), ()):
        if card.log not in listed:
            untagged = min(card.log, _partner(card, delivery.name) or card.log)
            loaded.setdefault(min(Term.END.values(card.terms), default=untagged), []).append(card)
    return expected + [_Expected(name, delivery.site, ends) for name, ends in loaded.items()]


def _arrived(delivery: Delivery, card: LogCard, declared: str | None, site: str | None) -> Line:
    def line(state: State, note: str | None) -> Line:
        return _line(state, card, declared, note)

    if card.origin_grade is OriginGrade.NONE:
        if card.in_review:
            return line(State.REVIEW, _(WAITING))
        tagged = " " + _("It carries the tag %(tags)s.") % {"tags": ", ".join(card.tags)} if card.tags else ""
        why = (
            _(Reason.UNDISCLOSED.label)
            if Reason.UNDISCLOSED in card.origin_reasons
            else _("No forest photo matches it.")
        )
        return line(State.EXTRA, f"{why}{tagged}")
    if site and card.sites and site not in card.sites:
        named = {"sites": ", ".join(card.sites), "site": site}
        return line(State.OTHER_SITE, _("It comes from %(sites)s; the papers say %(site)s.") % named)
    if _is_anothers(delivery, card):
        return line(State.OTHER_SITE, _(NOT_HELD) % {"sender": delivery.organisation})
    if site and not card.sites and not declared and BY_PAPERS not in card.terms:
        return line(State.EXTRA, _("Its forest photo names no site."))
    if card.in_review:
        return line(State.REVIEW, _(WAITING))
    state = State.FLAGGED if _doubts(card) else State.MATCHED
    if BY_PAPERS in card.terms:
        return line(state, _(Reason.BY_PAPERS.label))
    if site and not card.sites:
        return line(state, _("Its forest photo names no site."))
    return line(state, _("Its origin rests on a record, not on a photo.") if card.inherited else None)


def _is_anothers(delivery: Delivery, card: LogCard) -> bool:
    """The host's photo at a yard does not say whose the yard is."""
    has_left_a_yard = Stage.YARD in card.stages and len(Term.RECEIVED.values(card.terms)) > 1
    is_held = delivery.organisation in (None, HOST) or Term.HOLDER.of(delivery.organisation) in card.terms
    return not (is_held or has_left_a_yard)


def _line(state: State, card: LogCard, declared: str | None, note: str | None) -> Line:
    """A flag is told beside a mismatch with the papers, and never in its place."""
    notes = " ".join(filter(None, (note, *_doubts(card))))
    return Line(state=state, declared=declared, log=card, note=notes or None)


def _doubts(card: LogCard) -> list[str]:
    return [flag.detail for flag in card.open_flags if flag.kind is not FlagKind.NO_ORIGIN]


def _missing(delivery: Delivery, expected: _Expected) -> Line:
    if any(_is_anothers(delivery, card) for card in expected.ends):  # it must stay out of their dossier
        note = _(NOT_HELD) % {"sender": delivery.organisation}
        return Line(state=State.MISSING, declared=expected.name, log=None, note=note)
    undelivered = [card for card in expected.ends if UNDELIVERED in card.terms]
    elsewhere = sorted({name for card in expected.ends for name in Term.RECEIVED.values(card.terms)})
    if not expected.ends:
        note = _("No forest photo has this tag.")
    elif undelivered:
        note = _("It was received on %(day)s with no delivery, and may belong to this one.") % {
            "day": undelivered[0].last_day
        }
    elif elsewhere:
        note = _("It was received in %(deliveries)s.") % {"deliveries": ", ".join(elsewhere)}
    else:
        note = _("No photo of this delivery is linked to it.")
    log = next(iter(undelivered or expected.ends), None)
    return Line(state=State.MISSING, declared=expected.name, log=log, note=note, proposed=bool(undelivered))
