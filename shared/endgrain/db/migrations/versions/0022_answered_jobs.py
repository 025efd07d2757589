"""A job may go on after the line has had its answer."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("is_answered", sa.Boolean, nullable=False, server_default="false"))
    op.create_index("deliveries_site_idx", "deliveries", ["site"])
    op.execute("CREATE INDEX deliveries_lots_idx ON deliveries USING gin (lots jsonb_path_ops)")
