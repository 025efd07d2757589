"""The schema. Change it together with a migration; a test holds the two equal."""

from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)


def _id() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def _now(name: str) -> Column[datetime]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


# One submission of a file.
photos = Table(
    "photos",
    metadata,
    _id(),
    Column("receipt", Uuid, nullable=False, unique=True),  # makes a repeated commit harmless
    Column("name", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("sha256", Text, index=True),  # null when the file was refused at the door
    Column("status", Text, nullable=False, index=True),
    Column("reason", Text),
    Column("duplicate_of", ForeignKey("photos.id"), index=True),
    Column("suspect_of", ForeignKey("photos.id")),  # the same bytes, sent earlier for another stage
    Column("captured_at", DateTime),  # the camera's clock
    Column("utc_offset_seconds", Integer),  # null when the camera recorded no zone
    Column("latitude", Double),
    Column("longitude", Double),
    Column("version", Text, index=True),  # the template version that last segmented it
    _now("received_at"),
    Index("photos_name_idx", "name", postgresql_using="hash"),  # a B-tree refuses very long paths
    Index(
        "photos_sighting_idx", "sha256", "stage", unique=True, postgresql_where=text("duplicate_of IS NULL")
    ),
)

# The next step of each photo that has work left.
jobs = Table(
    "jobs",
    metadata,
    Column("photo_id", ForeignKey("photos.id"), primary_key=True),
    Column("step", Text, nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    _now("queued_at"),
    Index(None, "step", "queued_at"),
)

faces = Table(
    "faces",
    metadata,
    _id(),
    Column("photo_id", ForeignKey("photos.id"), nullable=False, index=True),
    Column("number", Integer),  # 0 is the largest; null when a newer segmenter no longer finds the face
    Column("own_log", Text, nullable=False, unique=True),  # names any log whose first face this is
    Column("polygon", JSONB, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("problems", JSONB, nullable=False),
    Column("patch_sha256", Text),  # null when the face is unusable
    Column("searched_version", Text),
    Column("best_score", Double),
    Column("matchable", Boolean, nullable=False),  # usable, still found, and not from a suspect photo
)

# The gallery. Within a version, positions have no gaps and rise in commit order.
templates = Table(
    "templates",
    metadata,
    Column("version", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("face_id", ForeignKey("faces.id"), nullable=False),
    Column("data", LargeBinary, nullable=False),
    UniqueConstraint("face_id", "version"),
)

# Comparisons good enough for a match or a review. Only ever appended.
findings = Table(
    "findings",
    metadata,
    _id(),
    Column("first_face_id", ForeignKey("faces.id"), nullable=False, index=True),
    Column("second_face_id", ForeignKey("faces.id"), nullable=False, index=True),
    Column("version", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("basis", Text, nullable=False),
    Column("relation", Text, nullable=False),
    Column("measures", JSONB, nullable=False),
    Column("gallery_size", BigInteger, nullable=False),
    _now("found_at"),
)

# What the system has held about each face. Only ever appended.
decisions = Table(
    "decisions",
    metadata,
    _id(),
    Column("face_id", ForeignKey("faces.id"), nullable=False, index=True),
    Column("log", Text, index=True),
    Column("verdict", Text, nullable=False),
    Column("score", Double),
    Column("partner_face_id", ForeignKey("faces.id")),
    Column("reason", Text),
    _now("decided_at"),
)

current_decisions = Table(
    "current_decisions",
    metadata,
    Column("face_id", ForeignKey("faces.id"), primary_key=True),
    Column("decision_id", ForeignKey("decisions.id"), nullable=False, unique=True),
)

# A site's own calibrations. The latest of a template version is in force.
calibrations = Table(
    "calibrations",
    metadata,
    _id(),
    Column("version", Text, nullable=False),
    Column("parameters", JSONB, nullable=False),
    _now("saved_at"),
)
