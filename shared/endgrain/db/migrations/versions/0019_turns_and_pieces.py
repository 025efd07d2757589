"""Organisations take turns at the workers, and a pile is done in pieces."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0019"
down_revision = "0018"

PERSON, CAMERA = 0, 1


def upgrade() -> None:
    op.add_column("jobs", sa.Column("organisation", sa.Text, nullable=False, server_default="host"))
    op.create_index(None, "jobs", ["step", "organisation", "urgency", "queued_at"])
    op.execute("UPDATE jobs SET organisation = photos.organisation FROM photos WHERE photos.id = photo_id")
    # Only a receiver's camera is the line.
    op.execute(
        f"UPDATE jobs SET urgency = {PERSON} FROM photos "
        f"WHERE photos.id = photo_id AND urgency = {CAMERA} AND stage NOT IN ('yard', 'sawmill', 'disc')"
    )
    op.add_column("templates", sa.Column("found_from", sa.BigInteger))
    op.create_index(
        None, "templates", ["version", "found_from"], postgresql_where=sa.text("found_from IS NOT NULL")
    )
    op.add_column("stale_photos", sa.Column("done_to", sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "searches",
        sa.Column(
            "photo_id", sa.BigInteger, sa.ForeignKey("jobs.photo_id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("findings", pg.JSONB, nullable=False),
        sa.Column("best_score", sa.Double, nullable=False),
        sa.Column("gallery_size", sa.BigInteger, nullable=False),
        sa.Column("is_linked", sa.Boolean, nullable=False, server_default=sa.text("false")),
    )
