"""A site's own models and setup, templates that are vectors, and a gallery in parts."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0003"
down_revision = "0002"


def _now(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now())


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("card", pg.JSONB, nullable=False),
        _now("registered_at"),
    )
    op.create_table(
        "setups",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("pipeline", sa.Text, nullable=False),
        sa.Column("segmenter", sa.Text, sa.ForeignKey("models.version")),
        sa.Column("embedder", sa.Text, sa.ForeignKey("models.version")),
        sa.Column("gallery_parts", sa.Integer, nullable=False),
        sa.Column("live_days", sa.Integer, nullable=False),
        sa.Column("wrong_link_chance", sa.Double),
        _now("saved_at"),
    )
    op.add_column("templates", sa.Column("embedding", pg.ARRAY(sa.REAL)))
    op.add_column("templates", _now("enrolled_at"))
    op.create_index(
        "templates_version_enrolled_at_position_idx", "templates", ["version", "enrolled_at", "position"]
    )
    op.execute("ALTER TABLE templates ALTER data SET STORAGE EXTERNAL")  # it is compressed already
    op.add_column("jobs", sa.Column("part", sa.Integer, nullable=False, server_default="1"))
    for table in ("jobs", "lookups"):
        op.add_column(table, sa.Column("round", sa.Text))
        op.add_column(table, sa.Column("all_ages", sa.Boolean, nullable=False, server_default=sa.false()))
