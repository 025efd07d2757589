"""Faces' diameters, what people say of the sizes in a photo, and the count in a delivery's papers."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("faces", sa.Column("diameter_mm", sa.Integer))
    op.add_column("faces", sa.Column("scaled_by", sa.Text))
    op.add_column("deliveries", sa.Column("log_count", sa.Integer))
    op.create_table(
        "dimensions",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("photo_id", sa.BigInteger, sa.ForeignKey("photos.id"), nullable=False, index=True),
        sa.Column("known_length", pg.JSONB),
        *(sa.Column(name, sa.Double) for name in ("millimetres_per_pixel", "log_length_m", "taper_mm_per_m")),
    )
    op.execute(
        "CREATE CONSTRAINT TRIGGER chronicle AFTER INSERT ON dimensions INITIALLY DEFERRED FOR EACH ROW "
        "EXECUTE FUNCTION append_history(dimensions, id)"
    )
