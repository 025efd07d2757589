"""Where and when each log passed a camera, each photo's size, and the last notice about each."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0015"
down_revision = "0014"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("photos", sa.Column("size", pg.ARRAY(sa.Integer)))
    op.create_table(
        "passages",
        sa.Column("key", sa.Uuid, primary_key=True),
        sa.Column("name", sa.Text),
        sa.Column("organisation", sa.Text, nullable=False, server_default="host"),
        sa.Column("camera", sa.Text),
        sa.Column("seen_from", TIME),
        sa.Column("seen_until", TIME),
        sa.Column("path", pg.JSONB, nullable=False),
        sa.Column("follows", pg.ARRAY(sa.Uuid), nullable=False),
        sa.Column("noted_at", TIME, nullable=False, server_default=sa.func.now()),
    )
    op.create_index("passages_camera_seen_until_idx", "passages", ["camera", "seen_until"])
    op.create_table(
        "passage_frames",
        sa.Column("passage", sa.Uuid, sa.ForeignKey("passages.key"), primary_key=True),
        sa.Column("receipt", sa.Uuid, primary_key=True, index=True),
        sa.Column("merit", sa.Double, nullable=False),
        sa.Column("centre", pg.ARRAY(sa.Double)),
        sa.Column("may_be_empty", sa.Boolean, nullable=False),
    )
    op.create_table(
        "camera_progress",
        sa.Column("camera", sa.Text, primary_key=True),
        sa.Column("known_until", TIME, nullable=False),
        sa.Column("held", pg.ARRAY(sa.Uuid), nullable=False),
        sa.Column("backlog_until", TIME),
        sa.Column("is_down", sa.Boolean, nullable=False),
    )
    op.create_table(
        "sent_notices",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False),
    )
