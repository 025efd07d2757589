"""Who has relied on what a supplier said, by receiving the wood. Its later changes are then proposals."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import ARRAY, Connection, any_, cast, exists, func, literal, select, text
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.basics.domain import AFTER_FOREST, HOST, PhotoStatus
from endgrain.custody.common.naming import key_of
from endgrain.custody.common.sql import one_of
from endgrain.custody.common.terms import Term
from endgrain.custody.linking.findings import touching
from endgrain.custody.linking.sightings import sightings_by_log, sightings_of
from endgrain.custody.linking.tag_ties import with_ancestors, with_descendants
from endgrain.db.custody_tables import deliveries, log_cards, log_terms, tagged_logs
from endgrain.db.rows import PhotoRow
from endgrain.db.tables import faces, photos

Receivers = dict[str, set[str]]
"""Organisations, by the name of what they have relied on. The supplier itself may be among them."""

_CONCERNS = text(
    """
    SELECT EXISTS (
        SELECT FROM history WHERE number > :since AND CASE
            WHEN subject = 'decisions' THEN EXISTS (
                SELECT FROM log_cards, unnest(terms) AS term
                WHERE log = entry::jsonb -> 'row' ->> 'log' AND strpos(term, :start) > 0)
            WHEN subject = 'photos' THEN EXISTS (
                SELECT FROM deliveries WHERE name = entry::jsonb -> 'row' ->> 'delivery'
                AND strpos(concat(to_jsonb(name), to_jsonb(site), declared, lots),
                    left(to_jsonb(CAST(:start AS text))::text, -1)) > 0)
        END)
    """
)
"""Whether a log that was grouped, or a delivery that was photographed, bears one of the owner's names."""


def decider(connection: Connection, receivers: Iterable[str], sender: str) -> str | None:
    """Who must accept a change. None if nobody has relied on it.

    It is the host, unless just one other has relied on it, and the sender has addressed wood to that one.
    """
    if len(others := set(receivers) - {sender}) != 1:
        return HOST if others else None
    [other] = others
    is_buyer = exists().where(deliveries.c.organisation == sender, deliveries.c.receiver == other)
    return other if other != HOST and connection.scalar(select(is_buyer)) else HOST


def have_photographed(connection: Connection, names: Collection[str]) -> Receivers:
    """The organisations whose photos after the forest name each delivery."""
    named = select(*photos.c["delivery", "organisation"]).where(
        one_of(photos.c.delivery, names), photos.c.stage.in_(AFTER_FOREST), ~photos.c.is_withdrawn
    )
    return _grouped(connection.execute(named.distinct()))


def on_deliveries(connection: Connection, names: Collection[str]) -> Receivers:
    """Its logs may have come in photos that do not name it yet. The host stands in for a stranger."""
    found = have_photographed(connection, names)
    rows = connection.execute(select(deliveries).where(one_of(deliveries.c.name, names))).all()
    terms = {
        row.name: [Term.LOADED.of(row.name), *(Term.END.of(line["tag"]) for line in row.declared or ())]
        for row in rows
    }
    by_term = _under(connection, [term for own in terms.values() for term in own])
    for row in rows:
        relying = found[row.name].union(*(by_term[term] for term in terms[row.name]))
        found[row.name] = {each if each in (row.organisation, row.receiver) else HOST for each in relying}
    return found


def on_sites(connection: Connection, names: Collection[str]) -> Receivers:
    """By its logs and its stumps, and by the papers and records that name it."""
    found = {}
    for name in names:
        line = [{"site": name}]
        in_papers = (
            (deliveries.c.site == name)
            | deliveries.c.declared.contains(line)
            | deliveries.c.lots.contains(line)
        )
        loads = connection.scalars(select(deliveries.c.name).where(in_papers)).all()
        tags = connection.scalars(select(tagged_logs.c.tag).where(tagged_logs.c.site == name)).all()
        found[name] = set[str]().union(
            *_under(connection, [Term.SITE.of(name), Term.CHECKED.of(name)]).values(),
            *on_deliveries(connection, loads).values(),
            *on_tags(connection, tags).values(),
        )
    return found


def on_tags(connection: Connection, tags: Collection[str]) -> Receivers:
    """The logs of one stem are held against each other, so one receipt fixes all their records."""
    family = with_descendants(connection, with_ancestors(connection, tags)) if tags else set()
    records = select(*tagged_logs.c["tag", "parent"]).where(one_of(tagged_logs.c.tag, family))
    parents: Mapping[str, str | None] = dict(connection.execute(records).all())

    def stem(tag: str) -> str:
        while parent := parents.get(tag):
            tag = parent
        return tag

    by_term, by_papers = _under(connection, map(Term.END.of, family)), _declaring(connection, family)
    by_stem = _grouped(
        (stem(tag), each) for tag in family for each in by_term[Term.END.of(tag)] | by_papers[tag]
    )
    return {tag: by_stem[stem(tag)] for tag in tags}


def on_photo(connection: Connection, photo: PhotoRow, new_stage: str | None = None) -> set[str]:
    """By any face that resembles one of its own, since a withdrawn photo or a copy is in no log."""
    its_faces = select(faces.c.id).where(faces.c.photo_id == (photo.duplicate_of or photo.id))
    own = connection.scalars(its_faces).all()
    near = {face for row in touching(connection, own) for face in (row.first_face_id, row.second_face_id)}
    around = sightings_of(connection, {*own, *near})
    if photo.status != PhotoStatus.PENDING and not any(
        seen.row.patch_sha256 or seen.row.log for seen in around
    ):
        return set()  # it shows no usable end, so it says nothing
    logs = sightings_by_log(connection, {seen.row.log for seen in around})
    receipts = [seen.row for sightings in logs.values() for seen in sightings if seen.has_left_forest]
    # A receipt is relied on only by those who bought the log next.
    if {photo.stage, new_stage or photo.stage} <= set(AFTER_FOREST):
        return {each.organisation for each in receipts if each.received_at > photo.received_at}
    found = {each.organisation for each in receipts}
    by_papers = [
        *have_photographed(connection, [photo.delivery or ""]).values(),
        *on_tags(connection, [photo.tag] if photo.tag else []).values(),
    ]
    return found.union(*by_papers)


def may_have_grown(connection: Connection, owner: str, since: int) -> bool:
    """Quick, and False only if nobody has come to rely on the owner's records since that history entry."""
    return bool(connection.scalar(_CONCERNS, {"since": since, "start": key_of(owner, "")}))


def _under(connection: Connection, terms: Iterable[str]) -> Receivers:
    own, start = (
        func.unnest(log_cards.c.terms).table_valued("own").render_derived().lateral(),
        Term.RELIED.of(""),
    )
    relied = (
        select(log_terms.c.term, func.substr(own.c.own, len(start) + 1))
        .join_from(log_terms, log_cards, log_cards.c.log == log_terms.c.log)
        .join(own, own.c.own.startswith(start))
        .where(one_of(log_terms.c.term, terms))
    )
    return _grouped(connection.execute(relied.distinct()))


def _declaring(connection: Connection, tags: Collection[str]) -> Receivers:
    """By tag, those who have received a delivery that declares it."""
    wanted = cast(literal([[{"tag": tag}] for tag in tags], ARRAY(JSONB, dimensions=1)), ARRAY(JSONB))
    query = select(*deliveries.c["name", "declared"]).where(deliveries.c.declared.op("@>")(any_(wanted)))
    rows = connection.execute(query).all() if tags else []
    received = have_photographed(connection, [row.name for row in rows])
    return _grouped(
        (line["tag"], each) for row in rows for each in received[row.name] for line in row.declared
    )


def _grouped(pairs: Iterable[tuple[str, str]]) -> Receivers:
    grouped = defaultdict(set)
    for name, organisation in pairs:
        grouped[name].add(organisation)
    return grouped
