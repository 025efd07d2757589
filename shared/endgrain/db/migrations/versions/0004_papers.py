"""Parcels, what a statement needs of a delivery, species, and imports that can be undone."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("sites", sa.Column("parcels", pg.JSONB))
    op.add_column("sites", sa.Column("permit_volume_m3", sa.Double))
    for name in ("certificate", "claim", "hs_heading"):
        op.add_column("deliveries", sa.Column(name, sa.Text))
    for name in ("lots", "eudr_references"):
        op.add_column("deliveries", sa.Column(name, pg.JSONB))
    for name in ("volume_basis", "cut_at_basis", "cut_until"):
        op.add_column("tagged_logs", sa.Column(name, sa.Text))
    op.create_table(
        "species_names",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("common_name", sa.Text),
        sa.Column("scientific_name", sa.Text, nullable=False),
    )
    op.execute(
        "CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT OR UPDATE OR DELETE ON species_names "
        "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION append_history(species_names, name)"
    )
    op.create_table(
        "imports",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "file", "who")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("added", "changed")),
        sa.Column("changes", pg.JSONB, nullable=False),
        sa.Column("imported_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
        sa.Column("undone_by", sa.Text),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.Column("uploaded_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
    )
    op.create_table(
        "supplier_headings",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("supplier", sa.Text, primary_key=True),
        sa.Column("columns", pg.JSONB, nullable=False),
    )
