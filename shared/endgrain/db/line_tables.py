"""The logs that scanners on the line have asked about."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Identity,
    Index,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from endgrain.db.tables import metadata, owner

line_logs = Table(
    "line_logs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    owner(),
    Column("sender", Text, nullable=False),
    Column("camera", Text, nullable=False),
    Column("number", Text, nullable=False),  # the scanner's own, which comes round again
    Column("photo_ids", ARRAY(BigInteger), nullable=False),  # empty where the camera has its own source
    Column("passed_at", DateTime(timezone=True)),  # as the scanner gave it
    Column("received_at", DateTime(timezone=True), nullable=False),
    Column("delivery", Text),  # as it was typed
    Column("length_cm", Double),
    Column("diameter_mm", Double),
    Column("taper_mm_per_m", Double),
    Column("volume_m3", Double),
    Column("bark", Text, nullable=False),
    Column("is_open", Boolean, nullable=False, server_default=text("true")),  # its faces are still sought
    Column("answer", JSONB(none_as_null=True)),  # the final one. It never changes
    Column("answered_at", DateTime(timezone=True)),
    Index(None, "camera", "number", "id"),
    Index("line_logs_open_idx", "id", postgresql_where=text("is_open")),
    Index(None, "photo_ids", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
)
