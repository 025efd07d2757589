"""The history's backlog, and the jobs of the API's worker."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0020"
down_revision = "0019"

# The caller holds the history's lock. An entry from the backlog keeps the time of its change.
CHAIN_ENTRY = """
CREATE FUNCTION chain_entry(body jsonb, owner text) RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    previous history;
    written text;
BEGIN
    SELECT * INTO previous FROM history ORDER BY number DESC LIMIT 1;
    written := jsonb_build_object('number', coalesce(previous.number, 0) + 1, 'at', clock_timestamp())
        || body;
    INSERT INTO history (number, subject, key, entry, hash, organisation) VALUES (
        coalesce(previous.number, 0) + 1, body ->> 'subject', body ->> 'key', written,
        encode(sha256(convert_to(coalesce(previous.hash, '') || written, 'UTF8')), 'hex'), owner
    );
END $$
"""
# The backlog is as a rule empty, and a plan that was made for that would read all of it when it is long.
CHAIN_BACKLOG = """
CREATE FUNCTION chain_backlog(after bigint, most integer) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    waiting history_backlog;
    last bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(1000, 0);
    FOR waiting IN SELECT * FROM history_backlog WHERE id > after ORDER BY id LIMIT most LOOP
        PERFORM chain_entry(waiting.body, waiting.organisation);
        last := waiting.id;
    END LOOP;
    DELETE FROM history_backlog WHERE id > after AND id <= last;
    RETURN last;
END $$
"""
# As in 0008, with the backlog. A row's entries keep their order, since those that wait there go first.
APPEND_HISTORY = """
CREATE OR REPLACE FUNCTION append_history() RETURNS trigger LANGUAGE plpgsql
SET timezone = 'UTC' SET extra_float_digits = 1 SET enable_seqscan = off AS $$
DECLARE
    fields jsonb := to_jsonb(CASE WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END);
    owner text := fields ->> 'organisation';
    told jsonb;
    waiting history_backlog;
BEGIN
    IF TG_NARGS > 2 THEN
        SELECT jsonb_object_agg(key, value) INTO fields FROM jsonb_each(fields) WHERE key = ANY(TG_ARGV[1:]);
    END IF;
    IF TG_ARGV[0] = 'decisions' THEN
        SELECT organisation INTO owner FROM faces JOIN photos ON photos.id = photo_id
        WHERE faces.id = (fields ->> 'face_id')::bigint;
    END IF;
    told := jsonb_build_object(
        'subject', TG_ARGV[0], 'key', fields ->> TG_ARGV[1], 'change', lower(TG_OP), 'row', fields,
        'who', coalesce(
            CASE WHEN TG_OP = 'INSERT' THEN fields ->> 'sender' END,
            nullif(current_setting('endgrain.who', true), '')
        )
    ) || jsonb_strip_nulls(jsonb_build_object('why', nullif(current_setting('endgrain.why', true), '')));
    IF current_setting('endgrain.uses_backlog', true) = 'on' THEN
        INSERT INTO history_backlog (subject, key, body, organisation)
        VALUES (
            TG_ARGV[0], told ->> 'key', told || jsonb_build_object('at', clock_timestamp()),
            coalesce(owner, 'host')
        );
        RETURN NULL;
    END IF;
    PERFORM pg_advisory_xact_lock(1000, 0);
    FOR waiting IN SELECT * FROM history_backlog WHERE key = told ->> 'key' ORDER BY id + 0 LOOP
        PERFORM chain_entry(waiting.body, waiting.organisation);
        DELETE FROM history_backlog WHERE id = waiting.id;
    END LOOP;
    PERFORM chain_entry(told, coalesce(owner, 'host'));
    RETURN NULL;
END $$
"""
# A dossier that was begun before an erasure may hold the pixels, so it is made again.
REDO_WITH_PHOTOS = """
CREATE FUNCTION redo_jobs_with_photos() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE api_jobs SET state = 'waiting', claim = NULL, attempts = 0, answer = NULL, step = NULL
    WHERE shows_photos;
    DELETE FROM api_job_parts
    WHERE file = 'answer' AND job_id IN (SELECT id FROM api_jobs WHERE shows_photos);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER erased AFTER UPDATE OF sha256, erased_sha256 ON photos
INITIALLY DEFERRED FOR EACH ROW
WHEN (NEW.erased_sha256 IS NOT NULL AND NEW.sha256 IS DISTINCT FROM OLD.sha256)
EXECUTE FUNCTION redo_jobs_with_photos()
"""


def upgrade() -> None:
    _backlog()
    _jobs()


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True)


def _owner() -> sa.Column[str]:
    return sa.Column("organisation", sa.Text, nullable=False, server_default="host")


def _backlog() -> None:
    op.create_table(
        "history_backlog",
        _id(),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False, index=True),
        sa.Column("body", pg.JSONB, nullable=False),
        _owner(),
    )
    for function in (CHAIN_ENTRY, CHAIN_BACKLOG, APPEND_HISTORY):
        op.execute(function)


def _jobs() -> None:
    op.create_table(
        "api_jobs",
        _id(),
        _owner(),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("token_id", "turn")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("call", "state")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("changes", "shows_photos")),
        sa.Column("status", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("claim", sa.Uuid),
        sa.Column("worker", sa.Integer),
        sa.Column("step", sa.Text),
        *(sa.Column(name, sa.BigInteger) for name in ("done", "total")),
        *(sa.Column(name, sa.Text) for name in ("outcome", "answer")),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
        sa.Column("kept_until", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "api_job_parts",
        sa.Column(
            "job_id", sa.BigInteger, sa.ForeignKey("api_jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
        prefixes=["UNLOGGED"],
    )
    op.execute("ALTER TABLE api_job_parts ALTER data SET STORAGE EXTERNAL")  # compressing would cost more
    op.execute(REDO_WITH_PHOTOS)
