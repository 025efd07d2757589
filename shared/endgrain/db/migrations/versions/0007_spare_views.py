"""Spare views of an end, and a site's watch on its calibration."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("faces", sa.Column("clarity", sa.Double))
    op.add_column("faces", sa.Column("spare_of", sa.BigInteger, sa.ForeignKey("faces.id")))
    op.add_column("faces", sa.Column("is_repeat", sa.Boolean))
    op.create_index(
        "faces_spare_of_idx", "faces", ["spare_of"], postgresql_where=sa.text("spare_of IS NOT NULL")
    )
    op.add_column(
        "calibrations", sa.Column("by_watch", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "impostors",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("agreements", pg.JSONB, nullable=False),
    )
