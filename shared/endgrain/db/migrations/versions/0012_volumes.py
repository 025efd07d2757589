"""Volumes with their source and bark, the ties between a log's ends, and each delivery's account."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0012"
down_revision = "0011"

CLAIMS = (
    *("stage", "sha256", "site", "delivery", "tag", "duplicate_of", "suspect_of", "captured_at"),
    *("utc_offset_seconds", "latitude", "longitude", "is_withdrawn", "erased_sha256", "correction"),
    *("own_latitude", "corrected_at", "log_number"),
)
FACTS = (
    *("name", "camera", "received_at", "organisation", "sender", "channel", "announced_at", "own_time"),
    *("own_longitude", "own_accuracy_m", "corrected_by", "withdrawn_by"),
)
# Only a harvester file gives a record its kind, and its volumes were read over bark.
NAME_SOURCES = """
UPDATE tagged_logs SET bark = CASE WHEN kind = 'log' THEN 'over' END, measured_by = CASE
    WHEN volume_basis IS DISTINCT FROM 'measured' THEN NULL
    WHEN kind IS NULL AND organisation = 'host' THEN 'receiver' ELSE 'harvester' END
WHERE volume_m3 IS NOT NULL AND (kind = 'log' OR volume_basis = 'measured')
"""
NOTE = """
CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO {into} SELECT DISTINCT fact FROM ({facts}) AS facts (fact) WHERE fact IS NOT NULL;
    RETURN NULL;
END $$
"""
OF_CARDS = """
    SELECT 'delivery:' || substr(term, strpos(term, ':') + 1) FROM cards, unnest(terms) AS term
    WHERE split_part(term, ':', 1) IN ('delivery', 'contested')
    UNION SELECT 'tag:' || substr(term, 5) FROM cards, unnest(terms) AS term
        WHERE starts_with(term, 'end:')"""


def upgrade() -> None:
    _columns()
    _tables()
    _triggers()
    op.execute("INSERT INTO stale_accounts SELECT 'delivery:' || name FROM deliveries")
    op.execute("SELECT set_config('endgrain.who', 'endgrain', true)")
    op.execute(NAME_SOURCES)
    op.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")


def _columns() -> None:
    for name, kind in (("bark", sa.Text()), ("under_bark_m3", sa.Double()), ("measured_by", sa.Text())):
        op.add_column("tagged_logs", sa.Column(name, kind))
    for name in ("verification_numbers", "declaration_identifiers"):
        op.add_column("deliveries", sa.Column(name, pg.JSONB))
    op.add_column("photos", sa.Column("log_number", sa.Text))
    numbered = sa.text("log_number IS NOT NULL")
    op.create_index("photos_numbered_idx", "photos", ["log_number", "delivery"], postgresql_where=numbered)
    op.execute("DROP TRIGGER chronicle ON photos")
    op.execute(
        f"CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT OR UPDATE OF {', '.join(CLAIMS)} ON photos "
        "INITIALLY DEFERRED FOR EACH ROW "
        f"EXECUTE FUNCTION append_history(photos, id, status, {', '.join((*FACTS, *CLAIMS))})"
    )


def _number(name: str, **options: bool) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, autoincrement=False, **options)  # type: ignore[arg-type]


def _tables() -> None:
    op.create_table(
        "accounts",
        sa.Column("organisation", sa.Text, primary_key=True),
        _number("delivery_id", primary_key=True, index=True),
        sa.Column("needs_action", sa.Boolean, nullable=False),
        sa.Column("day", sa.Date),
        *(sa.Column(name, pg.JSONB, nullable=False) for name in ("summary", "wood")),
        sa.Column(
            "changed_at",
            sa.DateTime(timezone=True),
            nullable=False,
            server_default=sa.text("clock_timestamp()"),
        ),
        sa.Index(None, "organisation", "day"),
        sa.Index(
            "accounts_action_idx", "organisation", "delivery_id", postgresql_where=sa.text("needs_action")
        ),
    )
    op.create_table("stale_accounts", sa.Column("fact", sa.Text, nullable=False))
    op.create_table(
        "opposite_ends",
        *(_number(name, primary_key=True) for name in ("face_id", "other_id")),
        _number("delivery_id", nullable=False, index=True),
    )


def _triggers() -> None:
    def note(name: str, into: str, facts: str, *whens: str) -> None:
        op.execute(NOTE.format(name=name, into=into, facts=facts))
        for number, when in enumerate(whens):
            op.execute(f"CREATE TRIGGER {name}_{number} AFTER {when} EXECUTE FUNCTION {name}()")

    def of_row(kind: str, *columns: str) -> str:
        return " UNION ".join(
            f"SELECT '{kind}:' || {age}.{each}" for age in ("OLD", "NEW") for each in columns
        )

    any_change = "INSERT OR UPDATE OR DELETE ON {} FOR EACH ROW"
    note(
        "account_for_cards",
        "stale_accounts",
        OF_CARDS,
        "INSERT ON log_cards REFERENCING NEW TABLE AS cards",
        "DELETE ON log_cards REFERENCING OLD TABLE AS cards",
    )
    note(
        "account_for_photo",
        "stale_accounts",
        of_row("delivery", "delivery"),
        "INSERT ON photos FOR EACH ROW WHEN (NEW.delivery IS NOT NULL)",
        "UPDATE OF status, stage, delivery, is_withdrawn, duplicate_of ON photos FOR EACH ROW",
    )
    note("account_for_papers", "stale_accounts", of_row("delivery", "name"), any_change.format("deliveries"))
    note(
        "account_for_tag", "stale_accounts", of_row("tag", "tag", "parent"), any_change.format("tagged_logs")
    )
    note("note_dimensions", "changed_facts", of_row("photo", "photo_id"), any_change.format("dimensions"))
    note(
        "note_opposite_ends",
        "changed_facts",
        "SELECT 'photo:' || photo_id FROM faces WHERE id IN (OLD.face_id, NEW.face_id)",
        any_change.format("opposite_ends"),
    )
    op.execute(
        "CREATE TRIGGER renumbered AFTER UPDATE OF log_number ON photos "
        "FOR EACH ROW EXECUTE FUNCTION note_photos()"
    )
