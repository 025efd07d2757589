"""What a dossier says, as it stands in dossier.json."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import reduce
from importlib.metadata import version

from pydantic import BaseModel
from sqlalchemy import Connection, select

from endgrain.custody.answers.evidence import Sighting
from endgrain.custody.answers.log_chain import LogChain, chain_of
from endgrain.custody.answers.papers import delivery_named, site_named
from endgrain.custody.answers.reconcile import Reconciliation, reconcile
from endgrain.custody.answers.search import cards_under
from endgrain.custody.answers.tally import Tally, tally_of_delivery
from endgrain.custody.common.problems import Conflict
from endgrain.custody.common.records import Site
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.history.entries import Entry, anchor_now, entries_about
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.flags import WITHOUT_NAMES
from endgrain.custody.linking.tag_ties import inherited_origin
from endgrain.custody.reports.statement import Statement, statement
from endgrain.custody.reports.wood import Scope
from endgrain.db.custody_tables import dimensions, sites
from endgrain.db.database import among
from endgrain.db.tables import decisions, photos


class Contents(BaseModel):
    subject: str
    made_at: datetime
    made_by: str
    signer: str
    software: str
    models: list[str]
    history_head: str
    """`number:hash` of the latest entry, which pins the whole history up to now."""
    reconciliation: Reconciliation | None
    tally: Tally | None
    statement: Statement | None
    """A delivery's figures, and what is not covered."""
    sites: list[Site]
    logs: list[LogChain]
    history: list[Entry]

    @property
    def sightings(self) -> dict[int, Sighting]:
        return {each["face"]: each for chain in self.logs for each in chain.sightings}

    @property
    def authors(self) -> dict[tuple[str, str], str]:
        """By subject and key, who sent or last changed it, as far as the history says."""
        return {(each.subject, each.key): each.who for each in self.history if each.who}


def gather(connection: Connection, log: str | None, delivery: str | None, who: str, signer: str) -> Contents:
    if (log is None) == (delivery is None):
        raise Conflict("A dossier is for one log or for one delivery.")
    result = None if delivery is None else reconcile(connection, [delivery_named(connection, delivery)])[0]
    named = [log or ""] if result is None else _logs_of(connection, result)
    chains = {chain.log: chain for chain in (chain_of(connection, each) for each in named)}
    for chain in list(chains.values()):  # an origin by record rests on the photos of another log id
        if chain.inherited:
            for seen in inherited_origin(connection, [each.record.tag for each in chain.tagged]):
                chains.setdefault(seen.log, chain_of(connection, seen.log))
    chains = {log: _alone(chain, chains) for log, chain in chains.items()}
    delivery = result.delivery.name if result else None
    sightings = [each for chain in chains.values() for each in chain.sightings]
    site_names = {name for chain in chains.values() for name in chain.sites}
    site_names |= {result.delivery.site} if result and result.delivery.site else set()
    site_names = set(connection.scalars(select(sites.c.name).where(one_of(sites.c.name, site_names))))
    face_ids, photo_ids = {each["face"] for each in sightings}, {each["photo_id"] for each in sightings}
    versions = set(connection.scalars(select(photos.c.version).where(among(photos.c.id, photo_ids))))
    tally = None if result is None else tally_of_delivery(connection, result.delivery)
    counted = {photo.id for photo in tally.photos} if tally else set()
    keys = {
        "photos": photo_ids | counted,
        "dimensions": connection.scalars(
            select(dimensions.c.id).where(among(dimensions.c.photo_id, counted))
        ).all(),
        "faces": face_ids,
        "findings": [
            row.id
            for row in touching(connection, face_ids)
            if {row.first_face_id, row.second_face_id} <= face_ids
        ],
        "decisions": connection.scalars(
            select(decisions.c.id).where(among(decisions.c.face_id, face_ids))
        ).all(),
        "reviews": [review.id for chain in chains.values() for review in chain.reviews],
        "tagged_logs": [each.record.tag for chain in chains.values() for each in chain.tagged],
        "sites": site_names,
        # Another delivery's papers are not this reader's business.
        "deliveries": [delivery] if delivery else [],
    }
    contents = Contents(
        subject=f"Delivery {delivery}" if delivery else f"Log {next(iter(chains))}",
        made_at=datetime.now(UTC),
        made_by=who,
        signer=signer,
        software=f"endgrain {version('endgrain')}",
        models=sorted(
            versions - {None} | {link["version"] for chain in chains.values() for link in chain.links}
        ),
        history_head=anchor_now(connection),
        reconciliation=result,
        tally=tally,
        statement=statement(connection, Scope(delivery=delivery)) if delivery else None,
        sites=[site_named(connection, name) for name in sorted(site_names)],
        logs=list(chains.values()),
        history=entries_about(connection, keys),
    )
    return _without_strangers(contents)


def _alone(chain: LogChain, included: Collection[str]) -> LogChain:
    """Without the logs that only resemble it or share its tag. They may be another supplier's."""
    own = {each["face"] for each in chain.sightings}
    tagged = [
        each.model_copy(update={"ends": [card for card in each.ends if card.log in included], "claims": []})
        for each in chain.tagged
    ]
    links = [link for link in chain.links if own.issuperset(link["faces"])]
    return chain.model_copy(update={"candidates": [], "links": links, "tagged": tagged})


def _without_strangers(contents: Contents) -> Contents:
    """Some flags name other logs' sites, deliveries and photos, and notes and gaps quote them."""
    lines = contents.reconciliation.lines if contents.reconciliation else []
    cards = [
        *(line.log for line in lines if line.log),
        *(end for chain in contents.logs for each in chain.tagged for end in each.ends),
    ]
    lists = (*(chain.flags for chain in contents.logs), *(card.flags for card in cards))
    flags = [flag for each in lists for flag in each if flag.kind in WITHOUT_NAMES]
    told = {flag.detail: WITHOUT_NAMES[flag.kind] for flag in flags}

    def retold(text: str) -> str:
        return reduce(lambda text, each: text.replace(*each), told.items(), text)

    for each in (*flags, *(contents.statement.not_covered if contents.statement else ())):
        each.detail = retold(each.detail)
    for line in lines:
        line.note = line.note and retold(line.note)
    return contents


def _logs_of(connection: Connection, result: Reconciliation) -> list[str]:
    """A line shows one end of its log, and the delivery may have received both."""
    photographed = cards_under(connection, [Term.DELIVERY.of(result.delivery.name)])
    return list(
        dict.fromkeys(card.log for card in (*(line.log for line in result.lines if line.log), *photographed))
    )
