"""A model's species can be renamed, and a site's leaves count by who sent them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.add_column("leaf_models", sa.Column("renamed", JSONB, nullable=False, server_default="{}"))
    op.execute(
        """
        INSERT INTO stale_photos (photo_id)
        SELECT DISTINCT photo_id FROM log_reads JOIN faces ON own_log = log
        WHERE starts_with(fact, 'leaves:') AND version <> ''
        """
    )
