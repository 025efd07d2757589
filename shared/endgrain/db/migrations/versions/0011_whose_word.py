"""Approved plots, proposals, former names, the evidence of dismissals, and what each log has read."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0011"
down_revision = "0010"

ANY_CHANGE = "INSERT OR UPDATE OR DELETE"
CLAIMS = (
    *("stage", "sha256", "site", "delivery", "tag", "duplicate_of", "suspect_of", "captured_at"),
    *("utc_offset_seconds", "latitude", "longitude", "is_withdrawn", "erased_sha256", "correction"),
)
FACTS = (
    *("name", "camera", "received_at", "organisation", "sender", "channel", "announced_at", "own_time"),
    *("own_latitude", "own_longitude", "own_accuracy_m", "corrected_at", "corrected_by", "withdrawn_by"),
)
REVIEWED = (
    "id",
    "action",
    "face_id",
    "joined_to",
    "apart_from",
    "flag",
    "undoes",
    "who",
    "why",
    "decided_at",
)
PROPOSED = (
    *("id", "organisation", "subject", "key", "action", "before", "after", "who", "why", "made_at"),
    *("state", "decided_by", "decided_why", "decided_at"),
)

OF_LEAF = """
    SELECT unnest(ARRAY['leaves:' || site, 'photo:' || faces.photo_id])
    FROM leaves LEFT JOIN faces ON own_log = log WHERE leaves.photo_id = {photo}"""
# For each table, the facts that a row `r` belongs to. A change notes those of the old row and of the new.
FACTS_OF = {
    "sites": """
        SELECT 'site:' || r.name UNION SELECT 'plots:' || north || ':' || east
        FROM plot_box(r.plot, r.parcels, r.area_ha) AS around,
        generate_series(floor(greatest((around[1])[1], -90))::int, least((around[0])[1], 90)::int) AS north,
        generate_series(floor(greatest((around[1])[0], -180))::int, least((around[0])[0], 180)::int) AS east
        WHERE r.plot IS NOT NULL AND (r.organisation = 'host' OR r.approved_by IS NOT NULL)""",
    "deliveries": """
        SELECT 'delivery:' || r.name UNION SELECT 'declared:' || r.site
        UNION SELECT 'declared:' || (line ->> 'site')
        FROM jsonb_array_elements(coalesce(r.declared, '[]') || coalesce(r.lots, '[]')) AS line""",
    "tagged_logs": """
        SELECT unnest(ARRAY['tag:' || r.tag, 'tag:' || r.parent, 'declared:' || r.site])
        UNION SELECT 'photo:' || photo_id FROM faces WHERE id IN (r.first_end, r.second_end)""",
    "species_names": "SELECT 'species'",
    "leaves": "SELECT 'leaves:' || r.site UNION SELECT 'photo:' || photo_id FROM faces WHERE own_log = r.log",
    "leaf_lessons": OF_LEAF.format(photo="r.photo_id"),
    # Photos with the same bytes bear on each other.
    "photos": f"""
        SELECT 'photo:' || r.id UNION {OF_LEAF.format(photo="r.id")}
        UNION SELECT 'photo:' || id FROM photos WHERE (sha256 = r.sha256 OR erased_sha256 = r.erased_sha256)
            AND EXISTS (SELECT FROM faces WHERE photo_id = photos.id)""",
}
NOTE_CHANGE = """
CREATE FUNCTION note_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    r {table};
BEGIN
    FOREACH r IN ARRAY
        CASE TG_OP WHEN 'INSERT' THEN ARRAY[NEW] WHEN 'DELETE' THEN ARRAY[OLD] ELSE ARRAY[OLD, NEW] END
    LOOP
        INSERT INTO changed_facts SELECT fact FROM ({facts}) AS facts (fact) WHERE fact IS NOT NULL;
    END LOOP;
    RETURN NULL;
END $$
"""
# An older dismissal covers the sentence that its flag has now, and no other.
KEEP_DISMISSED = """
UPDATE reviews SET evidence = dismissed.evidence FROM (
    SELECT (flag ->> 'dismissed_by')::bigint AS id,
        jsonb_agg(jsonb_build_object('detail', flag -> 'detail')) AS evidence
    FROM log_cards, jsonb_array_elements(flags) AS flag WHERE flag ->> 'dismissed_by' IS NOT NULL GROUP BY 1
) AS dismissed WHERE reviews.id = dismissed.id
"""


def upgrade() -> None:
    _records()
    _proposals()
    _reviews()
    _reads()


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True)


def _texts(*names: str, **options: bool) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, **options) for name in names]  # type: ignore[arg-type]


def _owner() -> sa.Column[str]:
    return sa.Column("organisation", sa.Text, nullable=False, server_default="host")


def _time(name: str, **options: object) -> sa.Column[object]:
    return sa.Column(name, sa.DateTime(timezone=True), **options)  # type: ignore[arg-type]


def _records() -> None:
    op.add_column("sites", sa.Column("id", sa.BigInteger, sa.Identity(), nullable=False, unique=True))
    op.add_column("sites", sa.Column("approved_by", sa.Text))
    for table in ("deliveries", "tagged_logs"):
        op.add_column(table, _time("stated_at"))
    op.add_column("photos", _time("corrected_at"))
    op.add_column("photos", sa.Column("corrected_by", sa.Text))
    op.execute("DROP TRIGGER chronicle ON photos")
    # Nothing says when, so only a copy that comes from now on counts as sent again.
    op.execute("UPDATE photos SET corrected_at = now() WHERE withdrawn_by = 'host'")
    changes = f"INSERT OR UPDATE OF {', '.join(CLAIMS)}, own_latitude, corrected_at"
    _chronicle("photos", changes, "id", "status", *FACTS, *CLAIMS)
    op.create_table(
        "renames",
        _id(),
        *_texts("kind", "name", nullable=False),
        _owner(),
        sa.Column("record_id", sa.BigInteger, nullable=False),
        *_texts("folded", "new_name", nullable=False, index=True),
        sa.Column("is_merge", sa.Boolean, nullable=False),
        _time("renamed_at", nullable=False, index=True),
    )
    _chronicle("renames", ANY_CHANGE, "id")


def _proposals() -> None:
    op.create_table(
        "proposals",
        _id(),
        _owner(),
        *_texts("receiver", "subject", "key", "action", "who", nullable=False),
        *(sa.Column(name, pg.JSONB, nullable=False) for name in ("before", "after")),
        *_texts("why", "decided_by", "decided_why"),
        _time("made_at", nullable=False, server_default=sa.func.clock_timestamp()),
        *_texts("state", nullable=False, index=True),
        _time("decided_at"),
        sa.Index(None, "subject", "key"),
    )
    _chronicle("proposals", ANY_CHANGE, *PROPOSED)


def _reviews() -> None:
    op.add_column("reviews", sa.Column("evidence", pg.JSONB))
    op.add_column(
        "reviews", sa.Column("evidence_digest", sa.Text, sa.Computed("md5(evidence::text)", persisted=True))
    )
    op.execute("DROP TRIGGER chronicle ON reviews")
    op.execute(KEEP_DISMISSED)
    _chronicle("reviews", "INSERT", *REVIEWED, "evidence_digest")


def _reads() -> None:
    for table in ("log_cards", "party_cards"):
        op.add_column(table, sa.Column("views", pg.ARRAY(sa.BigInteger)))
    op.create_table(
        "log_reads",
        *_texts("fact", primary_key=True),
        *_texts("log", primary_key=True, index=True),
        *_texts("version"),
    )
    op.create_table("changed_facts", *_texts("fact", nullable=False))
    # A new photo or leaf is a worker's to take in, and a worker's own columns are no facts.
    events = {
        "photos": f"UPDATE OF {', '.join((*CLAIMS, *FACTS))}, is_unread",
        "leaves": "UPDATE OR DELETE",
        "leaf_lessons": "INSERT OR UPDATE OF species OR DELETE",
    }
    for table, facts in FACTS_OF.items():
        op.execute(NOTE_CHANGE.format(table=table, facts=facts))
        op.execute(
            f"CREATE TRIGGER noted AFTER {events.get(table, ANY_CHANGE)} ON {table} "
            f"FOR EACH ROW EXECUTE FUNCTION note_{table}()"
        )
    op.execute(
        "CREATE TRIGGER answered AFTER INSERT ON leaves FOR EACH ROW WHEN (NEW.answer IS NOT NULL) "
        "EXECUTE FUNCTION note_leaves()"
    )
    op.execute("INSERT INTO stale_photos (photo_id) SELECT DISTINCT photo_id FROM faces ORDER BY 1")


def _chronicle(table: str, events: str, *columns: str) -> None:
    quoted = ", ".join(f"'{each}'" for each in (table, *columns))
    op.execute(
        f"CREATE CONSTRAINT TRIGGER chronicle AFTER {events} ON {table} INITIALLY DEFERRED FOR EACH ROW "
        f"EXECUTE FUNCTION append_history({quoted})"
    )
