"""The line's logs, the ids that received logs take over, and the list of changes."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0017"
down_revision = "0016"

LINE_FACTS = (
    *("id", "organisation", "sender", "camera", "number"),
    *("photo_ids", "passed_at", "received_at", "delivery"),
    *("length_cm", "diameter_mm", "taper_mm_per_m", "volume_m3", "bark", "answer", "answered_at"),
)
REOPEN = """
CREATE FUNCTION reopen_line_logs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE line_logs SET is_open = true WHERE photo_ids @> ARRAY[NEW.id];
    RETURN NULL;
END $$;
CREATE TRIGGER retried AFTER UPDATE OF status ON photos FOR EACH ROW
WHEN (OLD.status = 'failed' AND NEW.status <> 'failed') EXECUTE FUNCTION reopen_line_logs()
"""
NOTE = """
CREATE FUNCTION answer_for_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stale_answers (fact)
    SELECT DISTINCT fact FROM ({facts}) AS facts (fact) WHERE fact IS NOT NULL;
    RETURN NULL;
END $$
"""
OF_CARDS = """
    SELECT 'log:' || log FROM cards
    UNION SELECT 'site:' || id FROM sites WHERE name IN (
        SELECT substr(term, strpos(term, ':') + 1) FROM cards, unnest(terms) AS term
        WHERE split_part(term, ':', 1) IN ('site', 'checked')
    )"""
# Only the logs whose own rows differ, since a large delivery's account changes with every log that comes.
OF_ACCOUNT = """
    SELECT 'delivery:' || coalesce(NEW.delivery_id, OLD.delivery_id)
    UNION SELECT 'log:' || (wood ->> 'log') FROM (
        (SELECT jsonb_array_elements(OLD.wood) EXCEPT SELECT jsonb_array_elements(NEW.wood))
        UNION ALL (SELECT jsonb_array_elements(NEW.wood) EXCEPT SELECT jsonb_array_elements(OLD.wood))
    ) AS differing (wood)"""
OF_ROW = {
    "accounts": OF_ACCOUNT,
    "deliveries": "SELECT 'delivery:' || coalesce(NEW.id, OLD.id)",
    "sites": "SELECT 'site:' || coalesce(NEW.id, OLD.id)",
    "tagged_logs": "SELECT 'site:' || id FROM sites WHERE name IN (OLD.site, NEW.site)",
    "proposals": """
        SELECT 'site:' || id FROM sites WHERE NEW.subject = 'site' AND name = NEW.key
        UNION SELECT 'delivery:' || id FROM deliveries WHERE NEW.subject = 'delivery' AND name = NEW.key""",
    "closings": "SELECT 'delivery:' || unnest(delivery_ids) FROM closings WHERE period = NEW.period",
}
NOTE_ALL = """
INSERT INTO stale_answers (fact) SELECT 'site:' || id FROM sites ORDER BY id;
INSERT INTO stale_answers (fact) SELECT 'delivery:' || id FROM deliveries ORDER BY id;
INSERT INTO stale_answers (fact) SELECT 'log:' || log FROM log_cards ORDER BY face_id;
INSERT INTO noticed_changes VALUES (0)
"""


def upgrade() -> None:
    _line()
    _faces()
    _changes()


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True)


def _line() -> None:
    op.create_table(
        "line_logs",
        _id(),
        sa.Column("organisation", sa.Text, nullable=False, server_default="host"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("sender", "camera", "number", "bark")),
        sa.Column("photo_ids", pg.ARRAY(sa.BigInteger), nullable=False),
        *(sa.Column(name, sa.DateTime(timezone=True)) for name in ("passed_at", "answered_at")),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("delivery", sa.Text),
        *(sa.Column(name, sa.Double) for name in ("length_cm", "diameter_mm", "taper_mm_per_m", "volume_m3")),
        sa.Column("is_open", sa.Boolean, nullable=False, server_default=sa.text("true")),
        sa.Column("answer", pg.JSONB),
        sa.Index(None, "camera", "number", "id"),
        sa.Index("line_logs_open_idx", "id", postgresql_where=sa.text("is_open")),
        sa.Index(None, "photo_ids", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
    )
    _chronicle("line_logs", "answer", *LINE_FACTS)
    op.execute(REOPEN)


def _faces() -> None:
    op.add_column("faces", sa.Column("line_log_id", sa.BigInteger))
    op.create_index(None, "faces", ["line_log_id"], postgresql_where=sa.text("line_log_id IS NOT NULL"))
    op.execute("DROP TRIGGER chronicle ON faces")
    _chronicle("faces", "own_log, line_log_id", "id", "photo_id", "own_log", "line_log_id")
    op.create_table(
        "former_ids",
        sa.Column("log", sa.Text, primary_key=True),
        sa.Column("face_id", sa.BigInteger, sa.ForeignKey("faces.id"), nullable=False),
    )


def _changes() -> None:
    op.create_table(
        "changes",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("kind", "key", "organisation")),
        sa.Column("sequence", sa.BigInteger, nullable=False, unique=True),
        sa.Column("changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("item", pg.JSONB, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Index(None, "organisation", "sequence"),
    )
    op.create_table("stale_answers", _id(), sa.Column("fact", sa.Text, nullable=False, index=True))
    op.create_table("noticed_changes", sa.Column("sequence", sa.BigInteger, nullable=False))
    op.alter_column("notices", "photo_id", nullable=True)
    op.add_column("notices", sa.Column("has_changes", sa.Boolean, nullable=False, server_default="false"))
    _note(
        "log_cards",
        OF_CARDS,
        *(f"{event} ON log_cards REFERENCING NEW TABLE AS cards" for event in ("INSERT", "UPDATE")),
        "DELETE ON log_cards REFERENCING OLD TABLE AS cards",
    )
    for table, facts in OF_ROW.items():
        _note(table, facts, f"INSERT OR UPDATE OR DELETE ON {table} FOR EACH ROW")
    op.execute(NOTE_ALL)


def _note(table: str, facts: str, *whens: str) -> None:
    op.execute(NOTE.format(table=table, facts=facts))
    for number, when in enumerate(whens):
        op.execute(f"CREATE TRIGGER answer_{number} AFTER {when} EXECUTE FUNCTION answer_for_{table}()")


def _chronicle(table: str, changing: str, *columns: str) -> None:
    quoted = ", ".join(f"'{each}'" for each in (table, *columns))
    op.execute(
        f"CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT OR UPDATE OF {changing} ON {table} "
        f"INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION append_history({quoted})"
    )
