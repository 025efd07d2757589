"""Each camera's marked region and its latest frame."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0014"
down_revision = "0013"

# Not only the photo's own frame: those beside it show the same scene.
ERASE_SNAPSHOT = """
CREATE FUNCTION erase_snapshot() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM camera_snapshots WHERE frame_sha256 = NEW.erased_sha256;
    INSERT INTO camera_snapshots (camera, seen_at)
    SELECT name, clock_timestamp() FROM cameras WHERE name = NEW.camera
    ON CONFLICT (camera) DO UPDATE SET seen_at = excluded.seen_at, frame_sha256 = NULL, jpeg = NULL;
    RETURN NULL;
END $$
"""


def upgrade() -> None:
    op.add_column("cameras", sa.Column("region", pg.ARRAY(sa.Double)))
    op.create_table(
        "camera_regions",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("organisation", sa.Text, nullable=False, server_default="host"),
        sa.Column("region", pg.ARRAY(sa.Double)),
        sa.UniqueConstraint("name", "organisation"),
    )
    op.execute(
        "CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT OR UPDATE OR DELETE ON camera_regions "
        "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION append_history(camera_regions, id)"
    )
    op.create_table(
        "camera_snapshots",
        sa.Column("camera", sa.Text, sa.ForeignKey("cameras.name", ondelete="CASCADE"), primary_key=True),
        sa.Column("organisation", sa.Text, nullable=False, server_default="host"),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("frame_sha256", sa.Text),
        sa.Column("jpeg", sa.LargeBinary),
        prefixes=["UNLOGGED"],
    )
    op.execute(ERASE_SNAPSHOT)
    op.execute(
        "CREATE TRIGGER erase_snapshot AFTER UPDATE OF erased_sha256 ON photos FOR EACH ROW "
        "WHEN (NEW.erased_sha256 IS NOT NULL) EXECUTE FUNCTION erase_snapshot()"
    )
    op.drop_index("photos_camera_idx", "photos")
    op.create_index(None, "photos", ["camera", "organisation", "received_at"])
