"""Each camera's marked region and its latest frame."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0014"
down_revision = "0013"

# Not only the photo's own frame: those beside it show the same scene.
DELETE_SNAPSHOT = """
CREATE FUNCTION delete_snapshot() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM camera_snapshots WHERE camera = NEW.camera OR frame_sha256 = NEW.erased_sha256;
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
        sa.Column("frame_sha256", sa.Text, nullable=False),
        sa.Column("jpeg", sa.LargeBinary, nullable=False),
        prefixes=["UNLOGGED"],
    )
    op.execute(DELETE_SNAPSHOT)
    op.execute(
        "CREATE TRIGGER delete_snapshot AFTER UPDATE OF erased_sha256 ON photos FOR EACH ROW "
        "WHEN (NEW.erased_sha256 IS NOT NULL) EXECUTE FUNCTION delete_snapshot()"
    )
    op.drop_index("photos_camera_idx", "photos")
    op.create_index(None, "photos", ["camera", "organisation", "received_at"])
