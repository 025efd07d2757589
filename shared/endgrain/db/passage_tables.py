"""The logs that passed a camera or were filmed, and what the webhook has been told."""

from sqlalchemy import Boolean, Column, DateTime, Double, ForeignKey, Index, Table, Text, Uuid, func
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from endgrain.db.tables import metadata, owner

# One log's time in view. A camera's single still, or a frame with no log to follow, is a passage of its own.
passages = Table(
    "passages",
    metadata,
    Column("key", Uuid, primary_key=True),
    Column("name", Text),  # as in `photos.passage`; null for a still
    owner(),
    Column("camera", Text),  # null in a video that a person sent
    Column("seen_from", DateTime(timezone=True)),  # null when its frames have no time
    Column("seen_until", DateTime(timezone=True)),
    Column("path", JSONB, nullable=False),  # the log's centre as [Unix time, x, y], in shares of the frame
    Column("follows", ARRAY(Uuid), nullable=False),  # in view just before it, so perhaps of the same log
    Column("noted_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Index(None, "camera", "seen_until"),
)

# The frames that were kept of a passage. A frame that shows two logs may serve two.
passage_frames = Table(
    "passage_frames",
    metadata,
    Column("passage", ForeignKey("passages.key"), primary_key=True),
    Column("receipt", Uuid, primary_key=True, index=True),  # of its photo, which may not be stored yet
    Column("merit", Double, nullable=False),
    Column("centre", ARRAY(Double)),  # of the log in this frame; null when no log was followed
    Column("may_be_empty", Boolean, nullable=False),  # it was kept before the empty scene was known
)

# How far each camera's files or stream have been stored. A camera that only uploads has no row.
camera_progress = Table(
    "camera_progress",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("known_until", DateTime(timezone=True), nullable=False),  # every passage up to then is on record
    Column("held", ARRAY(Uuid), nullable=False),  # passages whose frames are still to come
    Column("backlog_until", DateTime(timezone=True)),  # older files up to then are still being stored
    Column("is_down", Boolean, nullable=False),  # its stream
)

sent_notices = Table(
    "sent_notices",
    metadata,
    Column("subject", Text, primary_key=True),  # a photo's id or a passage's key
    Column("digest", Text, nullable=False),  # of the last notice about it
)
