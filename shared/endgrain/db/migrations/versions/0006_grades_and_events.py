"""Forest photos' own positions, for the grade of an origin, and the EPCIS events that were exported."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0006"
down_revision = "0005"

# A fixed camera's position is known at once. Any other is the photo's own only if its file says so.
LISTED = """
INSERT INTO own_positions (photo_id, is_read, latitude, longitude)
SELECT photo.id, cameras.name IS NOT NULL, (profile ->> 'latitude')::float8, (profile ->> 'longitude')::float8
FROM {photos} AS photo LEFT JOIN cameras ON cameras.name = photo.camera
    AND (profile ->> 'latitude')::float8 = photo.latitude
    AND (profile ->> 'longitude')::float8 = photo.longitude
WHERE photo.stage = 'forest' AND photo.latitude IS NOT NULL AND photo.duplicate_of IS NULL
"""


def upgrade() -> None:
    op.create_table(
        "own_positions",
        sa.Column("photo_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("is_read", sa.Boolean, nullable=False),
        sa.Column("latitude", sa.Double),
        sa.Column("longitude", sa.Double),
        sa.Index("own_positions_unread_idx", "photo_id", postgresql_where=sa.text("NOT is_read")),
    )
    op.execute(LISTED.format(photos="photos"))
    op.execute(
        "CREATE FUNCTION list_position() RETURNS trigger LANGUAGE plpgsql AS $$ "
        f"BEGIN {LISTED.format(photos='(SELECT NEW.*)')}; RETURN NULL; END $$"
    )
    op.execute(
        "CREATE TRIGGER positioned AFTER INSERT ON photos FOR EACH ROW "
        "WHEN (NEW.latitude IS NOT NULL) EXECUTE FUNCTION list_position()"
    )
    # Every log's card gets its grade, and the days that it was seen at each stage.
    op.execute(
        "INSERT INTO stale_photos (photo_id) "
        "SELECT DISTINCT photo_id FROM log_cards JOIN faces ON faces.id = face_id"
    )
    op.create_table(
        "epcis_events",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("subject", sa.Text, nullable=False, index=True),
        sa.Column("slot", sa.Text, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("declaration", pg.JSONB),
        sa.Column("terms", pg.ARRAY(sa.Text), nullable=False),
    )
