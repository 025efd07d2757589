"""How long each frame took to get its verdict."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("photos", sa.Column("waited_seconds", sa.Double))
    op.add_column("photos", sa.Column("first_finished_at", sa.DateTime(timezone=True)))
    is_timed = sa.text("waited_seconds IS NOT NULL")
    op.create_index("photos_timed_idx", "photos", ["first_finished_at"], postgresql_where=is_timed)
