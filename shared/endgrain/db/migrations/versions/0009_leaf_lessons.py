"""Teaching species in the console."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.alter_column("leaf_models", "activated_at", nullable=True)
    op.create_table(
        "leaf_lessons",
        sa.Column("photo_id", sa.BigInteger, sa.ForeignKey("photos.id"), primary_key=True),
        sa.Column("species", sa.Text, index=True),
        sa.Column("who", sa.Text, nullable=False),
        _now("taught_at"),
        sa.Column("read_by", sa.Text),
        sa.Column("observation", pg.ARRAY(sa.REAL)),
        sa.Column("copy", pg.ARRAY(sa.REAL)),
        sa.Column("problem", sa.Text),
    )
    op.create_table(
        "leaf_trainings",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("base", sa.Text, sa.ForeignKey("leaf_models.version")),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        _now("asked_at"),
        _now("woken_at"),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("problem", sa.Text),
        sa.Column("version", sa.Text, sa.ForeignKey("leaf_models.version")),
        sa.Column("report", pg.JSONB),
    )
    op.create_index(
        "leaf_trainings_open_idx",
        "leaf_trainings",
        ["finished_at"],
        unique=True,
        postgresql_nulls_not_distinct=True,
    )


def _now(name: str) -> sa.schema.SchemaItem:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now())
