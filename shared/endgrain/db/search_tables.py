"""What a matcher has found so far for a photo that takes it more than one turn."""

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Table, Text, text
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.db.tables import metadata

searches = Table(
    "searches",
    metadata,
    Column("photo_id", ForeignKey("jobs.photo_id", ondelete="CASCADE"), primary_key=True),
    Column("version", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("findings", JSONB, nullable=False),
    Column("best_score", Double, nullable=False),
    Column("gallery_size", BigInteger, nullable=False),
    Column("is_linked", Boolean, nullable=False, server_default=text("false")),
)
