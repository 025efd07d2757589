"""What is kept of a camera beside its profile."""

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY

from endgrain.basics.domain import HOST
from endgrain.db.tables import cameras, metadata, owner

camera_owner = func.coalesce(cameras.c.profile["organisation"].astext, HOST)
"""A profile from release 0.1.0 names none."""

# What `cameras.region` is a copy of. It stays while the camera is out of the file.
camera_regions = Table(
    "camera_regions",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    owner(),
    Column("region", ARRAY(Double)),  # null once it is cleared
    UniqueConstraint("name", "organisation"),
)

# A small copy of a recent frame. When a photo of its camera is erased, a trigger empties the row and
# dates it, so that no frame from before then takes its place.
camera_snapshots = Table(
    "camera_snapshots",
    metadata,
    Column("camera", ForeignKey("cameras.name", ondelete="CASCADE"), primary_key=True),
    owner(),
    Column("seen_at", DateTime(timezone=True), nullable=False),
    Column("frame_sha256", Text),
    Column("jpeg", LargeBinary),
    prefixes=["UNLOGGED"],  # it is rewritten all day, and a crash may lose it
)
