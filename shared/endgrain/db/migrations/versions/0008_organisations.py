"""Organisations, photos' senders and own facts, corrections, and deliveries for line cameras."""

import unicodedata

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0008"
down_revision = "0007"

# As in 0002, with the reason for a change, and the organisation that may see its entry.
APPEND_HISTORY = """
CREATE OR REPLACE FUNCTION append_history() RETURNS trigger LANGUAGE plpgsql
SET timezone = 'UTC' SET extra_float_digits = 1 AS $$
DECLARE
    fields jsonb := to_jsonb(CASE WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END);
    owner text := fields ->> 'organisation';
    previous history;
    written text;
BEGIN
    IF TG_NARGS > 2 THEN
        SELECT jsonb_object_agg(key, value) INTO fields FROM jsonb_each(fields) WHERE key = ANY(TG_ARGV[1:]);
    END IF;
    IF TG_ARGV[0] = 'decisions' THEN
        SELECT organisation INTO owner FROM faces JOIN photos ON photos.id = photo_id
        WHERE faces.id = (fields ->> 'face_id')::bigint;
    END IF;
    PERFORM pg_advisory_xact_lock(1000, 0);
    SELECT * INTO previous FROM history ORDER BY number DESC LIMIT 1;
    written := jsonb_build_object(
        'number', coalesce(previous.number, 0) + 1, 'at', clock_timestamp(), 'subject', TG_ARGV[0],
        'key', fields ->> TG_ARGV[1], 'change', lower(TG_OP), 'row', fields,
        'who', coalesce(
            CASE WHEN TG_OP = 'INSERT' THEN fields ->> 'sender' END,
            nullif(current_setting('endgrain.who', true), '')
        )
    ) || jsonb_strip_nulls(jsonb_build_object('why', nullif(current_setting('endgrain.why', true), '')));
    INSERT INTO history (number, subject, key, entry, hash, organisation) VALUES (
        coalesce(previous.number, 0) + 1, TG_ARGV[0], fields ->> TG_ARGV[1], written,
        encode(sha256(convert_to(coalesce(previous.hash, '') || written, 'UTF8')), 'hex'),
        coalesce(owner, 'host')
    );
    RETURN NULL;
END $$
"""
SET_OWNER = """
CREATE FUNCTION own_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    key text := NEW.{key};
BEGIN
    NEW.organisation := coalesce(
        (SELECT name FROM organisations WHERE strpos(key, '/') > 0 AND name = split_part(key, '/', 1)), 'host'
    );
    RETURN NEW;
END $$
"""
LIST_PATCH = """
CREATE FUNCTION list_patch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO former_patches VALUES (OLD.photo_id, OLD.patch_sha256) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$
"""
COUNTS = """
INSERT INTO site_counts
SELECT {viewer}, substr(site, 6), term, {sign} * count(*)
FROM {cards}, unnest(terms) AS site, unnest(terms) AS term
WHERE starts_with(site, 'site:')
    AND split_part(term, ':', 1) IN ('site', 'stage', 'state', 'grade', 'received')
GROUP BY 1, 2, 3
ON CONFLICT (organisation, site, term) DO UPDATE SET logs = site_counts.logs + excluded.logs
"""
NAMES_IN_USE = """
SELECT 'site', site FROM photos UNION SELECT 'delivery', delivery FROM photos
UNION SELECT 'tag', tag FROM photos
UNION SELECT 'site', name FROM sites UNION SELECT 'site', site FROM leaves
UNION SELECT 'delivery', name FROM deliveries
UNION SELECT 'tag', jsonb_array_elements(declared) ->> 'tag' FROM deliveries
UNION SELECT 'tag', tag FROM tagged_logs UNION SELECT 'tag', parent FROM tagged_logs
"""
CLAIMS = (
    *("stage", "sha256", "site", "delivery", "tag", "duplicate_of", "suspect_of", "captured_at"),
    *("utc_offset_seconds", "latitude", "longitude", "is_withdrawn", "erased_sha256", "correction"),
)
FACTS = (
    *("id", "status", "name", "camera", "received_at", "organisation", "sender", "channel", "announced_at"),
    *("own_time", "own_latitude", "own_longitude", "own_accuracy_m"),
)
ANY_CHANGE = "INSERT OR UPDATE OR DELETE"


def upgrade() -> None:
    _owners()
    _photos()
    _names()
    _cache()
    _history()


def _texts(*names: str, **options: bool) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, **options) for name in names]  # type: ignore[arg-type]


def _owner() -> sa.Column[str]:
    return sa.Column("organisation", sa.Text, nullable=False, server_default="host")


def _time(name: str, **options: object) -> sa.Column[object]:
    return sa.Column(name, sa.DateTime(timezone=True), **options)  # type: ignore[arg-type]


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(f"{table}_{name}_idx", table, columns, postgresql_where=sa.text(where))


def _owners() -> None:
    op.create_table(
        "organisations", *_texts("name", primary_key=True), sa.Column("receives", sa.Boolean, nullable=False)
    )
    for table in (
        "photos",
        "sites",
        "deliveries",
        "tagged_logs",
        "imports",
        "history",
        "epcis_events",
        "tokens",
    ):
        op.add_column(table, _owner())
    for table, key in (("sites", "name"), ("deliveries", "name"), ("tagged_logs", "tag")):
        op.execute(SET_OWNER.format(table=table, key=key))
        op.execute(
            f"CREATE TRIGGER owned BEFORE INSERT OR UPDATE OF {key} ON {table} "
            f"FOR EACH ROW EXECUTE FUNCTION own_{table}()"
        )
    for column in ("tag", "parent"):  # for the names as their owner sees them
        op.execute(
            f"CREATE INDEX tagged_logs_own_{column}_idx ON tagged_logs "
            f"(organisation, substr({column}, length(organisation) + 2)) WHERE organisation <> 'host'"
        )
    op.add_column("deliveries", sa.Column("receiver", sa.Text, index=True))
    op.add_column("deliveries", sa.Column("sent_from", sa.Text))
    op.create_index(None, "deliveries", ["organisation"])
    op.create_index(
        None,
        "deliveries",
        ["declared"],
        postgresql_using="gin",
        postgresql_ops={"declared": "jsonb_path_ops"},
    )
    op.create_table(
        "unloadings",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        _owner(),
        *_texts("delivery", nullable=False, index=True),
        *_texts("camera"),
        _time("since", nullable=False),
        _time("until", nullable=False, index=True),
    )
    op.create_table(
        "submits",
        *_texts("digest", primary_key=True),
        sa.Column("answer", sa.LargeBinary),
        _time("begun_at", nullable=False, server_default=sa.func.now(), index=True),
    )


def _photos() -> None:
    for column in (
        *_texts("sender", "channel", "own_time", "withdrawn_by", "erased_sha256", "correction"),
        *(sa.Column(name, sa.Double) for name in ("own_latitude", "own_longitude", "own_accuracy_m")),
        *map(_time, ("announced_at", "passed_at")),
        *(
            sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
            for name in ("is_unread", "by_unloading", "is_withdrawn")
        ),
    ):
        op.add_column("photos", column)
    # Nothing says whether their positions were typed, so their files are read again.
    op.execute("UPDATE photos SET is_unread = true WHERE latitude IS NOT NULL AND stage <> 'leaf'")
    op.execute("UPDATE photos SET passed_at = received_at WHERE camera IS NOT NULL AND stage <> 'forest'")
    op.execute("DROP TRIGGER positioned ON photos; DROP FUNCTION list_position; DROP TABLE own_positions")
    op.execute("DROP TRIGGER suspected ON photos")  # a matcher now sees those photos too
    op.drop_index("photos_sighting_idx")  # a correction passes through states that it would refuse
    _partial_index("unread", "photos", ["id"], "is_unread")
    _partial_index("erased", "photos", ["erased_sha256"], "erased_sha256 IS NOT NULL")
    _partial_index("passed", "photos", ["passed_at"], "passed_at IS NOT NULL")
    _partial_index("party", "photos", ["organisation", "id"], "organisation <> 'host'")
    _partial_index("placed", "photos", ["site", "id"], "stage = 'forest' AND latitude IS NOT NULL")
    op.execute("ALTER TABLE jobs DROP part, DROP round; DROP TABLE lookups")  # a search is one step
    op.alter_column("templates", "face_id", nullable=True)
    op.create_table(
        "announcements",
        *_texts("organisation", "sha256", primary_key=True),
        _time("announced_at", nullable=False, server_default=sa.func.now()),
    )
    op.create_table(
        "erased_objects",
        *_texts("key", primary_key=True),
        sa.Column("is_removed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "former_patches",
        sa.Column("photo_id", sa.BigInteger, primary_key=True, autoincrement=False),
        *_texts("sha256", primary_key=True),
    )
    op.create_index(None, "faces", ["patch_sha256"], postgresql_using="hash")
    op.execute(LIST_PATCH)
    op.execute(
        "CREATE TRIGGER replaced AFTER UPDATE OF patch_sha256 ON faces FOR EACH ROW "
        "WHEN (OLD.patch_sha256 IS NOT NULL AND OLD.patch_sha256 IS DISTINCT FROM NEW.patch_sha256) "
        "EXECUTE FUNCTION list_patch()"
    )


def _names() -> None:
    table = op.create_table(
        "names",
        *_texts("kind", "name", primary_key=True),
        _owner(),
        *_texts("folded", nullable=False, index=True),
    )
    connection = op.get_bind()
    for page in connection.execute(sa.text(NAMES_IN_USE).execution_options(yield_per=10_000)).partitions():
        rows = [
            {
                "kind": kind,
                "name": name,
                "folded": " ".join(unicodedata.normalize("NFC", name).casefold().split()),
            }
            for kind, name in page
            if name is not None
        ]
        if rows:
            connection.execute(sa.insert(table), rows)


def _cache() -> None:
    op.create_table(
        "party_cards",
        *_texts("organisation", primary_key=True),
        *_texts("log", primary_key=True, index=True),
        sa.Column("face_id", sa.BigInteger, nullable=False),
        sa.Column("sightings", sa.Integer, nullable=False),
        _time("seen_at", nullable=False),
        sa.Column("terms", pg.ARRAY(sa.Text), nullable=False),
        sa.Column("flags", pg.JSONB, nullable=False),
    )
    op.create_table(
        "party_terms",
        *_texts("organisation", primary_key=True),
        sa.Column("term", sa.Text(collation="C"), primary_key=True),
        _time("seen_at", primary_key=True),
        *_texts("log", primary_key=True, index=True),
    )
    op.create_table(
        "party_faces",
        *_texts("organisation", primary_key=True),
        sa.Column("face_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("photo_id", sa.BigInteger, nullable=False, index=True),
        *_texts("log", nullable=False, index=True),
    )
    op.create_table(
        "site_counts",
        *_texts("organisation", "site", primary_key=True),
        sa.Column("term", sa.Text(collation="C"), primary_key=True),
        sa.Column("logs", sa.BigInteger, nullable=False),
    )
    op.execute(COUNTS.format(viewer="'host'", sign=1, cards="log_cards"))
    for table, viewer in (("log_cards", "'host'"), ("party_cards", "organisation")):
        for event, age, sign in (("insert", "NEW", 1), ("delete", "OLD", -1)):
            op.execute(
                f"CREATE FUNCTION count_{table}_{event}() RETURNS trigger LANGUAGE plpgsql AS $$ "
                f"BEGIN {COUNTS.format(viewer=viewer, sign=sign, cards='cards')}; RETURN NULL; END $$"
            )
            op.execute(
                f"CREATE TRIGGER counted_{event} AFTER {event} ON {table} REFERENCING {age} TABLE AS cards "
                f"EXECUTE FUNCTION count_{table}_{event}()"
            )


def _history() -> None:
    _partial_index("party", "history", ["organisation", "number"], "organisation <> 'host'")
    op.execute(APPEND_HISTORY)
    op.execute("DROP TRIGGER chronicle ON photos; DROP TRIGGER chronicle ON tokens")
    _chronicle("photos", f"INSERT OR UPDATE OF {', '.join(CLAIMS)}, own_latitude", *FACTS, *CLAIMS)
    _chronicle("tokens", ANY_CHANGE, "id", "name", "role", "camera", "revoked_at", "organisation")
    _chronicle("organisations", ANY_CHANGE, "name")
    for table in ("unloadings", "calibrations", "setups"):
        _chronicle(table, ANY_CHANGE, "id")
    # The calibrations and settings that are already stored get their entries.
    op.execute("SELECT set_config('endgrain.who', 'endgrain', true)")
    op.execute("UPDATE calibrations SET version = version; UPDATE setups SET pipeline = pipeline")
    op.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")


def _chronicle(table: str, events: str, *columns: str) -> None:
    op.execute(
        f"CREATE CONSTRAINT TRIGGER chronicle AFTER {events} ON {table} INITIALLY DEFERRED FOR EACH ROW "
        f"EXECUTE FUNCTION append_history({', '.join((table, *columns))})"
    )
