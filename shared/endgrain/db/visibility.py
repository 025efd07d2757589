"""What an organisation other than the host can see. This is the one place that decides it.

Its reads go through connections of their own, on which each table's name stands for one of these views and
the tables themselves are out of reach. So a query needs no condition of its own, and one that names a table
without a view fails. Which faces of others it may see is kept in `party_faces`; see `linking/sharing.py`.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, Connection, Table, column, select, table, true

from endgrain.basics.domain import HOST
from endgrain.db import (
    camera_tables,
    change_tables,
    closing_tables,
    custody_tables,
    job_tables,
    line_tables,
    passage_tables,
    tables,
)
from endgrain.db.actors import actor_of

SETTING = "endgrain.organisation"
ME = f"current_setting('{SETTING}')"
MINE = f"t.organisation = {ME}"
WITHHELD = "'The host has recorded its reason.'"


def _shown(key: str) -> str:
    """An owned name as `naming.shown_to` gives it."""
    return f"""CASE WHEN starts_with({key}, {ME} || '/') THEN substr({key}, length({ME}) + 2)
        WHEN strpos({key}, '/') > 0
            AND EXISTS (SELECT FROM organisations WHERE name = split_part({key}, '/', 1))
        THEN {key} ELSE '{HOST}/' || {key} END"""


def _own_name(key: str) -> str:
    """For rows that are all one's own. An index can serve this."""
    return f"substr({key}, length(t.organisation) + 2)"


def _lines(lines: str) -> str:
    renamed = f"jsonb_build_object('tag', {_shown(_field('tag'))}, 'site', {_shown(_field('site'))})"
    return f"""(SELECT jsonb_agg(line || jsonb_strip_nulls({renamed}) ORDER BY place)
        FROM jsonb_array_elements({lines}) WITH ORDINALITY AS each (line, place))"""


def _field(name: str) -> str:
    return f"(line ->> '{name}')"


def _face(face: str) -> str:
    # A scalar subquery is tried row by row. EXISTS under OR would first read all that is shared.
    return f"""((SELECT p.organisation = {ME} FROM faces f JOIN photos p ON p.id = f.photo_id
        WHERE f.id = {face})
        OR (SELECT true FROM party_faces s WHERE s.organisation = {ME} AND s.face_id = {face}))"""


def _own_photo(photo: str) -> str:
    return f"(SELECT p.organisation = {ME} FROM photos p WHERE p.id = {photo})"


def _if_own(name: str, otherwise: str = "NULL") -> str:
    return f"CASE WHEN {MINE} THEN t.{name} ELSE {otherwise} END"


def _delivery(key: str) -> str:
    return f"(SELECT {ME} IN (d.organisation, d.receiver) FROM deliveries d WHERE d.name = {key})"


_SHARED_PHOTO = f"(SELECT true FROM party_faces s WHERE s.organisation = {ME} AND s.photo_id = t.id LIMIT 1)"
_BOUGHT_FROM = f"""(SELECT true FROM party_terms s
    WHERE s.organisation = {ME} AND s.term = 'site:' || {_shown("t.name")} LIMIT 1)"""
_IS_OWN_TAG = f"{MINE} OR starts_with(t.tag, {ME} || '/')"

RULES: dict[Table, tuple[str, dict[str, str]]] = {
    tables.photos: (
        f"{MINE} OR {_SHARED_PHOTO}",
        {
            "name": _if_own("name", "'photo ' || t.id"),
            "site": _shown("t.site"),
            "delivery": f"CASE WHEN {MINE} OR {_delivery('t.delivery')} THEN {_shown('t.delivery')} END",
            "tag": f"CASE WHEN {_IS_OWN_TAG} THEN {_shown('t.tag')} END",
            **{name: _if_own(name) for name in ("sender", "passage", "batch_id", "correction", "log_number")},
        },
    ),
    tables.jobs: (_own_photo("t.photo_id"), {}),
    tables.faces: (_face("t.id"), {}),
    tables.former_ids: (_face("t.face_id"), {}),
    tables.templates: (_face("t.face_id"), {}),
    tables.findings: (f"{_face('t.first_face_id')} AND {_face('t.second_face_id')}", {}),
    tables.decisions: (_face("t.face_id"), {}),
    tables.current_decisions: ("true", {}),  # only numbers, which lead nowhere without the two above
    tables.cameras: (f"t.profile ->> 'organisation' = {ME}", {}),
    camera_tables.camera_snapshots: (MINE, {}),
    tables.notices: ("false", {}),
    passage_tables.passages: (MINE, {}),
    passage_tables.passage_frames: ("true", {}),  # only numbers, which lead nowhere without their photos
    passage_tables.camera_progress: (
        f"(SELECT c.profile ->> 'organisation' = {ME} FROM cameras c WHERE c.name = t.camera)",
        {},
    ),
    tables.setups: ("true", {}),
    tables.leaf_models: ("true", {}),
    tables.leaf_lessons: (_own_photo("t.photo_id"), {"who": "NULL"}),
    tables.leaves: (_own_photo("t.photo_id"), {"site": _shown("t.site")}),
    custody_tables.organisations: (f"t.name = {ME}", {}),
    custody_tables.names: (
        f"""{MINE} OR t.kind = 'delivery' AND {_delivery("t.name")}""",
        {"name": _shown("t.name")},
    ),
    custody_tables.renames: (MINE, {name: _shown(f"t.{name}") for name in ("name", "new_name")}),
    custody_tables.proposals: (
        f"{MINE} OR t.receiver = {ME}",
        {
            "key": f"CASE WHEN t.subject = 'photo' THEN t.key ELSE {_shown('t.key')} END",
            "receiver": f"CASE WHEN t.receiver = {ME} THEN t.receiver END",
        },
    ),
    custody_tables.sites: (f"{MINE} OR {_BOUGHT_FROM}", {"name": _shown("t.name")}),
    custody_tables.deliveries: (
        f"{MINE} OR t.receiver = {ME}",
        {
            **{name: _shown(f"t.{name}") for name in ("name", "site", "sent_from")},
            **{name: _lines(f"t.{name}") for name in ("declared", "lots")},
        },
    ),
    custody_tables.tagged_logs: (
        f"{MINE} AND t.organisation <> '{HOST}'",
        {
            **{name: _own_name(f"t.{name}") for name in ("tag", "parent")},
            "site": _shown("t.site"),
            **{end: f"CASE WHEN {_face(f't.{end}')} THEN t.{end} END" for end in ("first_end", "second_end")},
        },
    ),
    custody_tables.unloadings: (MINE, {"delivery": _shown("t.delivery")}),
    custody_tables.species_names: ("true", {}),
    custody_tables.imports: (MINE, {}),
    custody_tables.uploads: ("true", {}),  # encrypted, and only its sender's page has the key
    custody_tables.supplier_headings: (f"t.supplier = {ME}", {}),
    custody_tables.reviews: (_face("t.face_id"), {"why": WITHHELD, "evidence": "NULL::jsonb"}),
    custody_tables.dimensions: (_own_photo("t.photo_id"), {}),
    custody_tables.history: (f"{MINE} AND t.organisation <> '{HOST}'", {}),
    job_tables.history_backlog: (MINE, {}),
    custody_tables.epcis_events: (MINE, {}),
    custody_tables.site_counts: (MINE, {}),
    custody_tables.accounts: (MINE, {}),
    line_tables.line_logs: (MINE, {}),
    change_tables.changes: (MINE, {}),
    closing_tables.closings: ("false", {}),  # a month holds every supplier's wood
}
"""By table: which of its rows, called `t`, are seen, and the columns that are shown otherwise than stored."""
_OWN_COPIES = {
    custody_tables.log_cards: custody_tables.party_cards,
    custody_tables.log_terms: custody_tables.party_terms,
}
_DERIVED = {
    "history_hashes": "SELECT number, hash FROM history",
    "photo_claims": "SELECT id, site, delivery, tag FROM photos",
}


def views() -> Iterator[str]:
    """The statements that turn a new connection into one that can only see these."""
    queries = dict(_DERIVED)
    for each, (rows, shown) in RULES.items():
        columns = ", ".join(f'{shown.get(name, f"t.{name}")} AS "{name}"' for name in each.c.keys())  # noqa: SIM118
        queries[each.name] = f"SELECT {columns} FROM {each.name} t WHERE {rows}"
    for each, copy in _OWN_COPIES.items():
        queries[each.name] = f"SELECT {', '.join(each.c.keys())} FROM {copy.name} t WHERE {MINE}"
    # Under other names at first, or a view would read the views that were made before it.
    yield from (f"CREATE TEMPORARY VIEW seen_{name} AS {query}" for name, query in queries.items())
    yield from (f"ALTER VIEW seen_{name} RENAME TO {name}" for name in queries)
    yield "SET search_path = pg_temp"


def photos_naming(connection: Connection, claim: str, names: Collection[str]) -> ColumnElement[bool]:
    """The photos with one of these sites, deliveries or tags. No index could serve the view's own names."""
    me = actor_of(connection).organisation
    if me == HOST:
        return tables.photos.c[claim].in_(names)
    stored = [key for name in names for key in (f"{me}/{name}", name.removeprefix(f"{HOST}/"))]
    claims = table("photo_claims", column("id"), column(claim))
    named = select(claims.c.id).where(claims.c[claim].in_(stored))
    return tables.photos.c.id.in_(named) & tables.photos.c[claim].in_(names)


def own_photos(connection: Connection) -> ColumnElement[bool]:
    """For lists and counts: all photos for the host, and for others those that they sent."""
    me = actor_of(connection).organisation
    return true() if me == HOST else tables.photos.c.organisation == me
