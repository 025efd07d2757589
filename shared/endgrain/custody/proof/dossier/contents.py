"""What a dossier says, as it stands in dossier.json."""

from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version

from pydantic import BaseModel
from sqlalchemy import Connection, select

from endgrain.basics.domain import HOST, Relation, Stage
from endgrain.custody.answers.evidence import Sighting
from endgrain.custody.answers.log_chain import LogChain, Withdrawn, chain_of
from endgrain.custody.answers.papers import delivery_named, site_named
from endgrain.custody.answers.reconcile import Reconciliation, reconcile
from endgrain.custody.answers.search import WITHHOLDS_RIVALS, cards_of, cards_under
from endgrain.custody.answers.tally import Tally, tally_of_delivery
from endgrain.custody.common.records import Site
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.common.words import Subject
from endgrain.custody.history.entries import Entry, anchor_now, entries_about
from endgrain.custody.linking.findings import touching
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
    """For one log or one delivery."""
    withhold_rivals(connection)
    result = None if delivery is None else reconcile(connection, [delivery_named(connection, delivery)])[0]
    named = [log or ""] if result is None else _logs_of(connection, result)
    return _contents(connection, named, result, who, signer)


def gather_logs(connection: Connection, logs: list[str], who: str, signer: str) -> Contents:
    """For logs that were received in no delivery."""
    withhold_rivals(connection)
    contents = _contents(connection, logs, None, who, signer)
    return contents.model_copy(update={"subject": f"Logs in no delivery, from {logs[0]}"})


def withhold_rivals(connection: Connection) -> None:
    """What is read from now on goes to an outsider."""
    connection.execution_options(**{WITHHOLDS_RIVALS: True})


def _contents(
    connection: Connection, named: list[str], result: Reconciliation | None, who: str, signer: str
) -> Contents:
    chains = {chain.log: chain for chain in (chain_of(connection, each) for each in named)}
    for chain in list(chains.values()):  # an origin may rest on the photos of another log id
        tags = [each.record.tag for each in chain.tagged]
        lenders = [seen.log for seen in inherited_origin(connection, tags)] if chain.inherited else []
        if not any(each["stage"] in (Stage.FOREST, Stage.STUMP) for each in chain.sightings):
            lenders += chain.same_stem
        if wanted := {*lenders, *filter(None, [chain.other_end])} - chains.keys():
            chains |= {log: chain_of(connection, log) for log in sorted(cards_of(connection, wanted))}
    delivery = result.delivery.name if result else None
    chains = {log: _alone(chain, chains, result) for log, chain in chains.items()}
    sightings = [each for chain in chains.values() for each in chain.sightings]
    site_names = {name for chain in chains.values() for name in chain.sites}
    site_names |= {result.delivery.site} if result and result.delivery.site else set()
    site_names = set(connection.scalars(select(sites.c.name).where(one_of(sites.c.name, site_names))))
    face_ids, photo_ids = {each["face"] for each in sightings}, {each["photo_id"] for each in sightings}
    versions = set(connection.scalars(select(photos.c.version).where(among(photos.c.id, photo_ids))))
    tally = None if result is None else tally_of_delivery(connection, result.delivery)
    counted = {photo.id for photo in tally.photos} if tally else set()
    withdrawn = {
        each.sighting["photo_id"] for chain in chains.values() for each in chain.withdrawn if each.sighting
    }
    keys = {
        "photos": photo_ids | counted | withdrawn,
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
    return Contents(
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


def _alone(chain: LogChain, included: Mapping[str, LogChain], load: Reconciliation | None) -> LogChain:
    """Without the logs that only resemble it or share its tag. They may be another supplier's."""
    own = {each["face"] for each in chain.sightings}
    tagged = [
        each.model_copy(update={"ends": [card for card in each.ends if card.log in included], "claims": []})
        for each in chain.tagged
    ]
    across_cuts = {
        each["face"] for log in chain.same_stem if log in included for each in included[log].sightings
    }
    links = [
        link
        for link in chain.links
        if (own | across_cuts if link["relation"] == Relation.MIRRORED else own).issuperset(link["faces"])
    ]
    parties = {HOST, *(each["organisation"] for each in chain.sightings), load and load.delivery.organisation}
    withdrawn = [
        each
        if each.sighting and each.sighting["organisation"] in parties
        else Withdrawn(sighting=None, stage=each.stage, by=None, why=None)
        for each in chain.withdrawn
    ]
    proposals = [
        each
        for each in chain.proposals
        if each.organisation in parties and not (load and each.subject is Subject.DELIVERY)
    ]
    kept = {
        "candidates": [],
        "links": links,
        "tagged": tagged,
        "withdrawn": withdrawn,
        "proposals": proposals,
    }
    return chain.model_copy(update=kept)


def _logs_of(connection: Connection, result: Reconciliation) -> list[str]:
    """A line shows one end of its log, and the delivery may have received both."""
    photographed = cards_under(connection, [Term.DELIVERY.of(result.delivery.name)])
    return list(
        dict.fromkeys(card.log for card in (*(line.log for line in result.lines if line.log), *photographed))
    )
