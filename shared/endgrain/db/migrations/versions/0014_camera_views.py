"""Each camera's marked region and its latest frame."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("cameras", sa.Column("region", pg.ARRAY(sa.Double)))
