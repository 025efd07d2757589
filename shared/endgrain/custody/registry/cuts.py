"""Recording that a stem was cut into logs, from the logs themselves."""

from collections.abc import Mapping
from itertools import count

from sqlalchemy import Connection, select

from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.problems import Conflict, NotFound
from endgrain.custody.common.records import TaggedLog
from endgrain.custody.common.terms import Term
from endgrain.custody.linking.names import face_named
from endgrain.custody.linking.tag_ties import with_ancestors
from endgrain.custody.registry.catalogue import add_end, save_tagged_logs
from endgrain.custody.registry.changes import held_records
from endgrain.db.custody_tables import tagged_logs


def card_named(connection: Connection, log_id: str) -> LogCard:
    log = face_named(connection, log_id).log
    if (card := cards_of(connection, [log]).get(log)) is None:
        raise NotFound(f"{log_id} is no longer a log.")
    return card


def stem_tag(connection: Connection, card: LogCard) -> str:
    """The tag of the longest piece that this is an end of. An untagged stem goes by its log id."""
    tags = Term.END.values(card.terms)
    return min(tags, key=lambda tag: len(with_ancestors(connection, [tag])), default=card.log)


def pieces_of(connection: Connection, stem: str) -> list[str]:
    return sorted(connection.scalars(select(tagged_logs.c.tag).where(tagged_logs.c.parent == stem)))


def record_cut(connection: Connection, stem_log: str, ends: Mapping[str, str | None]) -> str:
    """`ends` gives, by log id, the piece that each is on, or None for a new one. Returns the stem's tag."""
    stem_card = card_named(connection, stem_log)
    stem = stem_tag(connection, stem_card)
    if not ends:
        raise Conflict("Choose at least one log that was cut from it.")
    if stem not in Term.END.values(stem_card.terms):
        save_tagged_logs(connection, [TaggedLog(tag=stem, kind="stem", first_end=stem_card.log)])
    pieces = pieces_of(connection, stem)
    for log_id, piece in ends.items():
        card = card_named(connection, log_id)
        own = set(Term.END.values(card.terms)) - with_ancestors(connection, [stem])
        if card.sites and stem_card.sites and card.sites != stem_card.sites:
            raise Conflict(f"{card.log} comes from {card.sites[0]}, and the stem from {stem_card.sites[0]}.")
        if piece is not None and piece not in pieces:
            raise Conflict(f"{piece} was not cut from {stem}.")
        if piece is not None and own - {piece}:
            raise Conflict(f"{card.log} is already an end of {min(own - {piece})}.")
        tag = piece or min(own, default=None) or _free_tag(connection, stem)
        parent = held_records(connection, tagged_logs, [tag]).get(tag, {}).get("parent")
        if parent not in (None, stem):
            raise Conflict(f"{tag} is already on record as cut from {parent}.")
        save_tagged_logs(connection, [TaggedLog(tag=tag, parent=stem)])
        if tag not in own:
            add_end(connection, tag, card.log)
    return stem


def _free_tag(connection: Connection, stem: str) -> str:
    """Not `stem:1`, which a harvester file may bring later for another piece."""
    tags = (f"{stem[:190]}/{number}" for number in count(1))
    return next(tag for tag in tags if not held_records(connection, tagged_logs, [tag]))
