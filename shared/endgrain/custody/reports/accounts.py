"""Each delivery's account: its state and its wood, worked out once for the host, its sender and its receiver.

Triggers note which accounts a change bears on. They are made anew before they are read,
and not as each frame comes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import Context
from typing import Any

from sqlalchemy import ARRAY, Connection, any_, cast, delete, exists, func, literal, select, tuple_
from sqlalchemy.dialects.postgresql import JSONB, insert

from endgrain.basics.domain import HOST
from endgrain.custody.answers.papers import deliveries_where
from endgrain.custody.answers.reconcile import Line, Reconciliation, State, lines_against_papers, whole_logs
from endgrain.custody.answers.search import LogCard
from endgrain.custody.common.naming import Owners
from endgrain.custody.common.paging import pages
from endgrain.custody.common.records import Delivery
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import OriginGrade
from endgrain.custody.linking.facts import Fact
from endgrain.custody.linking.settling import is_settled, settle
from endgrain.custody.reports.measures import Receipt, receipts_of
from endgrain.custody.reports.pile_sides import tie_opposite_ends
from endgrain.custody.reports.states import summary_of
from endgrain.custody.reports.volumes import Load
from endgrain.custody.reports.wood import Wood
from endgrain.db.actors import Actor
from endgrain.db.custody_tables import (
    accounts,
    deliveries,
    opposite_ends,
    party_cards,
    stale_accounts,
    tagged_logs,
)
from endgrain.db.database import Database, among
from endgrain.db.locks import Lock, hold

AT_ONCE = 50
MOST_ROUNDS = 3
"""Tying a pile's two sides changes its logs, and so its account once more. A busy line never rests."""
Journeys = Mapping[str, Sequence[tuple[str, str]]]
"""By log, as in its `Receipt`."""
_piece = tagged_logs.alias("piece")
_RECORDS = select(tagged_logs, exists().where(_piece.c.parent == tagged_logs.c.tag).label("is_cut"))
_new = insert(accounts)
_SAVE = _new.on_conflict_do_update(
    index_elements=accounts.primary_key,
    set_={each.name: _new.excluded[each.name] for each in accounts.c if not each.primary_key},
)
"""In place, so that a trigger can tell which logs' wood has changed."""


@contextmanager
def accounting(database: Database) -> Iterator[Connection]:
    """Like `reading`, for deliveries' states and for volumes."""
    balance(database)
    with database.snapshot() as connection:
        yield connection


def balance(database: Database) -> None:
    """Makes the accounts anew that have changed."""
    for _ in range(MOST_ROUNDS):
        settle(database)
        with database.acting_as(Actor()).transaction() as connection:
            if not connection.scalar(select(exists().select_from(stale_accounts))):
                return
            hold(connection, Lock.ACCOUNTS)
            Context().run(_renew, connection)  # in English, whoever is reading
            if is_settled(connection):
                return


def is_balanced(connection: Connection) -> bool:
    return is_settled(connection) and not connection.scalar(select(exists().select_from(stale_accounts)))


def outdated_accounts(connection: Connection) -> list[str]:
    """In a balanced snapshot: the deliveries whose stored accounts differ from a rebuild."""
    found = []
    for loads in pages(lambda after: deliveries_where(connection, literal(True), after, AT_ONCE)):
        wrong = _differing(connection, loads, _accounts_of(connection, loads))
        found += [load.name for load in loads if load.id in wrong]
    return sorted(found)


def balance_later(connection: Connection) -> None:
    """All of them."""
    connection.execute(
        insert(stale_accounts).from_select(["fact"], select(Fact.DELIVERY.of("") + deliveries.c.name))
    )


def load_of(
    connection: Connection, papers: Delivery | None, lines: Sequence[Line]
) -> tuple[Load, list[Receipt | None]]:
    tags = {tag for line in lines for card in line.ends for tag in Term.END.values(card.terms)}
    named = one_of(tagged_logs.c.tag, [*tags, *(line.declared for line in lines)])
    records = {row.tag: row for row in connection.execute(_RECORDS.where(named))} if lines else {}
    receipts = receipts_of(connection, papers, lines) if lines else []
    return Load(papers, lines, receipts, records), receipts


def undelivered_wood(connection: Connection, cards: Iterable[LogCard]) -> list[Wood]:
    """Of logs that came in no delivery, and so stand in no account."""
    lines = [
        Line(
            state=State.EXTRA,
            declared=None,
            log=min(ends, key=lambda end: (end.origin_grade.rank, end.log)),
            ends=ends,
        )
        for ends in whole_logs(cards)
    ]
    return load_of(connection, None, lines)[0].wood()


def _renew(connection: Connection) -> None:
    changed = set(connection.scalars(delete(stale_accounts).returning(stale_accounts.c.fact)))
    names, tags = (
        [fact.removeprefix(kind.of("")) for fact in changed if fact.startswith(kind.of(""))]
        for kind in (Fact.DELIVERY, Fact.TAG)
    )
    lines = cast(literal([[{"tag": tag}] for tag in tags], ARRAY(JSONB, dimensions=1)), ARRAY(JSONB))
    declaring = select(deliveries.c.name).where(deliveries.c.declared.op("@>")(any_(lines)))
    names = sorted({*names, *(connection.scalars(declaring) if tags else ())})
    if connection.scalar(select(func.count()).where(one_of(deliveries.c.name, names))) != len(names):
        for table in (accounts, opposite_ends):  # some delivery is no more
            connection.execute(delete(table).where(~exists().where(deliveries.c.id == table.c.delivery_id)))
    for start in range(0, len(names), AT_ONCE):
        chosen = one_of(deliveries.c.name, names[start : start + AT_ONCE])
        loads = deliveries_where(connection, chosen, None, AT_ONCE).items
        for load in loads:
            tie_opposite_ends(connection, load.id or 0, load.name)
        made = list(_accounts_of(connection, loads))
        changed_ids = _differing(connection, loads, made)
        if rows := [row for row in made if row["delivery_id"] in changed_ids]:
            is_kept = tuple_(*accounts.primary_key).in_(
                [(row["organisation"], row["delivery_id"]) for row in rows]
            )
            connection.execute(delete(accounts).where(among(accounts.c.delivery_id, changed_ids), ~is_kept))
            connection.execute(_SAVE, rows)


def _differing(connection: Connection, loads: Sequence[Delivery], made: Iterable[dict[str, Any]]) -> set[int]:
    """The ids of those whose stored accounts are not these."""
    content = select(*(each for each in accounts.c if each is not accounts.c.changed_at))
    stored = connection.execute(content.where(among(accounts.c.delivery_id, _ids(loads)))).mappings()
    ours, theirs = (
        {(row["delivery_id"], row["organisation"]): dict(row) for row in rows} for rows in (stored, made)
    )
    return {key[0] for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)}


def _ids(loads: Sequence[Delivery]) -> list[int]:
    return [load.id or 0 for load in loads]


def _accounts_of(connection: Connection, loads: Sequence[Delivery]) -> Iterator[dict[str, Any]]:
    owners = Owners(connection)
    for result in lines_against_papers(connection, loads):
        papers = result.delivery
        load, receipts = load_of(connection, papers, result.lines)
        wood = load.wood()
        summary = summary_of(result, load.exceeds_size, wood)
        journeys = {
            line.log.log: each.journey
            for line, each in zip(result.lines, receipts, strict=True)
            if each and line.log
        }
        for reader in sorted({HOST, papers.organisation or HOST, papers.receiver or HOST}):
            if reader == HOST:
                shown = [_counted_by(reader, each, journeys, owners) for each in wood]
            else:
                shown = _shown_to(connection, reader, load, result, owners, journeys)
            yield {
                "organisation": reader,
                "delivery_id": papers.id,
                "needs_action": summary.state.needs_action,
                "day": load.day,
                "summary": summary.model_dump(mode="json")
                | {
                    "uncounted_photos": result.unfinished + result.unusable,
                    "seen_on": load.seen_on and str(load.seen_on),
                },
                "wood": [each.model_dump(mode="json", exclude_defaults=True) for each in shown],
            }


def _counted_by(reader: str, wood: Wood, journeys: Journeys, owners: Owners) -> Wood:
    """A log that was sold on counts where the reader first had a part in it."""
    journey = journeys.get(wood.log or "", ())
    own = [name for name, receiver in journey if reader == receiver or HOST != reader == owners.of(name)]
    first = next(iter(own or [name for name, _ in journey]), wood.delivery)
    return wood.model_copy(update={"is_sold_on": wood.is_received and first != wood.delivery})


def _shown_to(
    connection: Connection, party: str, load: Load, result: Reconciliation, owners: Owners, journeys: Journeys
) -> list[Wood]:
    """With names as the party writes them. Of another's log it learns only that it came, and its share."""
    seen = select(*party_cards.c["log", "terms"]).where(
        party_cards.c.organisation == party,
        one_of(party_cards.c.log, [end.log for line in result.lines for end in line.ends]),
    )
    cards: Mapping[str | None, list[str]] = dict(connection.execute(seen).all())

    def shown(name: str | None) -> str | None:
        return name and owners.shown_to(party, name)

    traced = {log for log, terms in cards.items() if Term.GRADE.of(OriginGrade.NONE) not in terms}
    ends = (end for line in result.lines for end in line.ends if end.log in traced)
    known = {shown(tag) for end in ends for tag in Term.END.values(end.terms) if owners.of(tag) == HOST}
    known |= {tag for terms in cards.values() for tag in Term.END.values(terms)}
    readable = load.with_records(
        lambda tag: owners.of(tag) in (party, result.delivery.organisation) or shown(tag) in known
    )
    found = []
    for each in (_counted_by(party, each, journeys, owners) for each in readable.wood()):
        fields: dict[str, Any] = {
            name: shown(getattr(each, name)) for name in ("delivery", "declared", "site")
        }
        terms = cards.get(each.log, [])
        if each.log and Term.GRADE.of(each.grade) not in terms and each.grade is not OriginGrade.NONE:
            fields |= {"grade": OriginGrade.NONE, "reasons": [], "species": None, "spot_check": None}
        if each.log and each.is_received and fields["site"] not in Term.SITE.values(terms):
            fields["site"] = shown(result.delivery.site)
        found.append(each.model_copy(update=fields | ({} if terms else {"log": None, "flags": []})))
    return found
