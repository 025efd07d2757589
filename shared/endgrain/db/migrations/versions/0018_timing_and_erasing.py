"""How long each frame took to get its verdict, and erased objects that are looked for again."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("photos", sa.Column("waited_seconds", sa.Double))
    op.add_column("photos", sa.Column("first_finished_at", sa.DateTime(timezone=True)))
    is_timed = sa.text("waited_seconds IS NOT NULL")
    op.create_index("photos_timed_idx", "photos", ["first_finished_at"], postgresql_where=is_timed)

    # Every earlier erasure becomes due, since a power cut may have undone it.
    op.drop_column("erased_objects", "is_removed")
    for column in (
        sa.Column("removed_at", sa.DateTime(timezone=True)),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
        sa.Column("is_vacuumed", sa.Boolean, nullable=False, server_default=sa.false()),
    ):
        op.add_column("erased_objects", column)
    op.create_index(None, "erased_objects", ["due_at"])
