"""Custody records, reviews, the history, the search cache and credentials."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0002"
down_revision = "0001"

# Deferred to the commit, so that the chain's lock is the last that a transaction takes, and is held briefly.
# Arguments: the subject, the key's column, and the columns to keep (all, if none is named).
APPEND_HISTORY = """
CREATE FUNCTION append_history() RETURNS trigger LANGUAGE plpgsql
SET timezone = 'UTC' SET extra_float_digits = 1 AS $$
DECLARE
    fields jsonb := to_jsonb(CASE WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END);
    previous history;
    written text;
BEGIN
    IF TG_NARGS > 2 THEN
        SELECT jsonb_object_agg(key, value) INTO fields FROM jsonb_each(fields) WHERE key = ANY(TG_ARGV[1:]);
    END IF;
    PERFORM pg_advisory_xact_lock(1000, 0);
    SELECT * INTO previous FROM history ORDER BY number DESC LIMIT 1;
    written := jsonb_build_object(
        'number', coalesce(previous.number, 0) + 1, 'at', clock_timestamp(), 'subject', TG_ARGV[0],
        'key', fields ->> TG_ARGV[1], 'change', lower(TG_OP), 'row', fields,
        'who', nullif(current_setting('endgrain.who', true), '')
    );
    INSERT INTO history (number, subject, key, entry, hash) VALUES (
        coalesce(previous.number, 0) + 1, TG_ARGV[0], fields ->> TG_ARGV[1], written,
        encode(sha256(convert_to(coalesce(previous.hash, '') || written, 'UTF8')), 'hex')
    );
    RETURN NULL;
END $$
"""
REFUSE = """
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'the history is append-only'; END $$
"""
MARK_STALE = """
CREATE FUNCTION mark_stale() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO stale_photos (photo_id) VALUES (coalesce(NEW.duplicate_of, NEW.id)); RETURN NULL; END $$
"""
PHOTO_CLAIMS = (
    *("name", "stage", "sha256", "site", "delivery", "tag", "camera", "duplicate_of", "suspect_of"),
    *("captured_at", "utc_offset_seconds", "latitude", "longitude", "received_at"),
)
ANY_CHANGE = "INSERT OR UPDATE OR DELETE"


def upgrade() -> None:
    _records()
    _cache()
    _credentials()
    _history()


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True)


def _now(name: str) -> sa.schema.SchemaItem:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now())


def _texts(*names: str, nullable: bool = True) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=nullable) for name in names]


def _face(name: str, nullable: bool = True) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, sa.ForeignKey("faces.id"), nullable=nullable, index=True)


def _records() -> None:
    op.create_table(
        "sites",
        sa.Column("name", sa.Text, primary_key=True),
        *_texts("supplier", "country", "permit", "eudr_reference", "time_zone"),
        sa.Column("plot", pg.JSONB),
        sa.Column("area_ha", sa.Double),
        sa.Column("margin_m", sa.Double),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False, unique=True),
        sa.Column("name", sa.Text, primary_key=True),
        *_texts("site", "supplier", "vehicle"),
        sa.Column("date", sa.Date),
        sa.Column("declared", pg.JSONB),
    )
    op.create_table(
        "tagged_logs",
        sa.Column("tag", sa.Text, primary_key=True),
        *_texts("kind", "species", "cut_at"),
        *(sa.Column(name, sa.Text, index=True) for name in ("site", "parent")),
        *(sa.Column(name, sa.Double) for name in ("length_cm", "diameter_mm", "volume_m3")),
        *(sa.Column(name, sa.Double) for name in ("latitude", "longitude")),
        _face("first_end"),
        _face("second_end"),
        _now("recorded_at"),
    )
    op.create_table(
        "reviews",
        _id(),
        *_texts("action", "who", "why", nullable=False),
        _face("face_id", nullable=False),
        _face("joined_to"),
        sa.Column("apart_from", pg.ARRAY(sa.BigInteger), nullable=False),
        sa.Column("flag", sa.Text),
        sa.Column("undoes", sa.BigInteger, sa.ForeignKey("reviews.id"), unique=True),
        _now("decided_at"),
        sa.Index(None, "apart_from", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
    )
    op.create_table(
        "lookups",
        _id(),
        sa.Column("photo", sa.LargeBinary),
        sa.Column("templates", pg.ARRAY(sa.LargeBinary)),
        sa.Column("faces", pg.JSONB),
        sa.Column("error", sa.Text),
        sa.Column("finished", sa.Boolean, nullable=False, server_default=sa.text("false")),
        _now("asked_at"),
    )


def _cache() -> None:
    op.create_table(
        "log_cards",
        sa.Column("log", sa.Text, primary_key=True),
        sa.Column("face_id", sa.BigInteger, nullable=False),
        sa.Column("sightings", sa.Integer, nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("terms", pg.ARRAY(sa.Text), nullable=False),
        sa.Column("flags", pg.JSONB, nullable=False),
    )
    op.create_table(
        "log_terms",
        sa.Column("term", sa.Text(collation="C"), primary_key=True),
        sa.Column("seen_at", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("log", sa.Text, primary_key=True, index=True),
    )
    op.create_table("stale_photos", _id(), sa.Column("photo_id", sa.BigInteger, nullable=False))
    op.execute("INSERT INTO stale_photos (photo_id) SELECT id FROM photos WHERE status = 'done'")
    op.create_index(
        "photos_trouble_idx", "photos", ["id"], postgresql_where="status IN ('failed', 'rejected')"
    )
    # No matcher sees these two kinds of photo, yet what they claim can raise a flag.
    op.execute(MARK_STALE)
    op.execute(
        "CREATE TRIGGER repeated AFTER INSERT ON photos FOR EACH ROW "
        "WHEN (NEW.duplicate_of IS NOT NULL) EXECUTE FUNCTION mark_stale()"
    )
    op.execute(
        "CREATE TRIGGER suspected AFTER UPDATE OF status ON photos FOR EACH ROW "
        "WHEN (NEW.suspect_of IS NOT NULL AND NEW.status = 'done') EXECUTE FUNCTION mark_stale()"
    )


def _credentials() -> None:
    op.create_table(
        "tokens",
        _id(),
        *_texts("name", "role", nullable=False),
        sa.Column("camera", sa.Text),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("configured", sa.Boolean, nullable=False),
        _now("created_at"),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("token_id", sa.BigInteger, sa.ForeignKey("tokens.id"), nullable=False),
        sa.Column("is_ticket", sa.Boolean, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table("sign_in_failures", sa.Column("address", sa.Text, nullable=False), _now("failed_at"))
    op.create_table(
        "signing_keys",
        sa.Column("purpose", sa.Text, primary_key=True),
        sa.Column("private_key", sa.LargeBinary, nullable=False),
    )


def _history() -> None:
    op.create_table(
        "history",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        *_texts("subject", "key", "entry", "hash", nullable=False),
        sa.Index(None, "subject", "key"),
    )
    op.execute(APPEND_HISTORY)
    op.execute(REFUSE)
    op.execute(
        "CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON history "
        "EXECUTE FUNCTION refuse_change()"
    )
    _chronicle("photos", "INSERT", "id", "status", *PHOTO_CLAIMS)
    _chronicle("faces", "INSERT", "id", "photo_id", "own_log")
    for table in ("findings", "decisions", "reviews"):
        _chronicle(table, "INSERT", "id")
    for table, key in (("sites", "name"), ("deliveries", "name"), ("tagged_logs", "tag")):
        _chronicle(table, ANY_CHANGE, key)
    _chronicle("tokens", ANY_CHANGE, "id", "name", "role", "camera", "revoked_at")
    op.execute(
        "CREATE CONSTRAINT TRIGGER outcome AFTER UPDATE OF status ON photos INITIALLY DEFERRED FOR EACH ROW "
        "WHEN (NEW.status <> OLD.status) EXECUTE FUNCTION append_history(outcomes, id, status, reason)"
    )


def _chronicle(table: str, events: str, *columns: str) -> None:
    op.execute(
        f"CREATE CONSTRAINT TRIGGER chronicle AFTER {events} ON {table} INITIALLY DEFERRED FOR EACH ROW "
        f"EXECUTE FUNCTION append_history({', '.join((table, *columns))})"
    )
