"""Closed deliveries and months, and their signed files."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "closings",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("period", "kind", "name", "action", "who")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("step", "version")),
        *(sa.Column(name, sa.Text) for name in ("why", "fingerprint")),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("delivery_ids", pg.ARRAY(sa.BigInteger), nullable=False),
        sa.UniqueConstraint("period", "step"),
    )
    op.create_table(
        "closing_files",
        sa.Column("closing_id", sa.BigInteger, sa.ForeignKey("closings.id"), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.execute(
        "CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT ON closings "
        "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION append_history(closings, id)"
    )
    for table in ("closings", "closing_files"):
        op.execute(
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "EXECUTE FUNCTION refuse_change()"
        )
