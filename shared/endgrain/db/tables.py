"""The schema. Change it together with a migration; a test holds the two equal."""

from datetime import datetime

from sqlalchemy import (
    REAL,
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
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from endgrain.basics.domain import HOST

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


def owner() -> Column[str]:
    return Column("organisation", Text, nullable=False, server_default=HOST)


# One upload of several files, or one run of `ingest` or `trace`. The same command resumes a batch
# that is not yet stored.
batches = Table(
    "batches",
    metadata,
    _id(),
    Column("command", Uuid, nullable=False, index=True),  # a digest of its paths and options
    _now("begun_at"),
    Column("stored_at", DateTime(timezone=True)),
)

# One submission of a file, with the claims that now hold. The history has every earlier one.
photos = Table(
    "photos",
    metadata,
    _id(),
    Column("receipt", Uuid, nullable=False, unique=True),  # makes a repeated commit harmless
    Column("name", Text, nullable=False),
    Column("stage", Text, nullable=False),  # a Stage, or "leaf"
    Column("site", Text, index=True),
    Column("delivery", Text, index=True),
    Column("tag", Text, index=True),
    Column("camera", Text),
    Column("log_number", Text),  # the receiver's own, for the first face. It ties a log's two ends
    Column("passage", Text),  # shared by the frames that were kept of one passing log
    Column("size", ARRAY(Integer)),  # upright width and height; null if refused, or older than this column
    Column("millimetres_per_pixel", Double),
    Column("batch_id", ForeignKey("batches.id"), index=True),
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
    owner(),
    Column("sender", Text),  # null for a photo from before senders were recorded
    Column("channel", Text),
    Column("announced_at", DateTime(timezone=True)),  # when its hash came, if that was before its bytes
    # What its file or its device says. The time and position above differ from these if any were typed.
    Column("own_time", Text),  # ISO 8601
    Column("own_latitude", Double),
    Column("own_longitude", Double),
    Column("own_accuracy_m", Double),
    Column("is_unread", Boolean, nullable=False, server_default=text("false")),  # for its own position
    Column("passed_at", DateTime(timezone=True)),  # when a line camera saw it
    Column("by_unloading", Boolean, nullable=False, server_default=text("false")),  # it has its delivery so
    Column("is_withdrawn", Boolean, nullable=False, server_default=text("false")),
    Column("withdrawn_by", Text),  # an organisation
    Column("erased_sha256", Text),  # of the file as it came. `sha256` is then null, or that of what is left
    Column("correction", Text),  # why it was last corrected
    Column("corrected_at", DateTime(timezone=True)),  # when a person last amended, withdrew or restored it
    Column("corrected_by", Text),  # the organisation that made that correction, or accepted it
    _now("received_at"),
    Column("finished_at", DateTime(timezone=True), index=True),  # when a worker last finished it
    Column("first_finished_at", DateTime(timezone=True)),  # a retry or a reprocessing does not move it
    Column("waited_seconds", Double),  # only for a camera's live frame: from its arrival to `received_at`
    Index("photos_timed_idx", "first_finished_at", postgresql_where=text("waited_seconds IS NOT NULL")),
    Index("photos_name_idx", "name", postgresql_using="hash"),  # a B-tree refuses very long paths
    Index("photos_numbered_idx", "log_number", "delivery", postgresql_where=text("log_number IS NOT NULL")),
    Index(None, "camera", "organisation", "received_at"),
    Index("photos_unread_idx", "id", postgresql_where=text("is_unread")),
    Index("photos_erased_idx", "erased_sha256", postgresql_where=text("erased_sha256 IS NOT NULL")),
    Index("photos_passed_idx", "passed_at", postgresql_where=text("passed_at IS NOT NULL")),
    Index("photos_party_idx", "organisation", "id", postgresql_where=text("organisation <> 'host'")),
    Index(
        "photos_placed_idx", "site", "id", postgresql_where=text("stage = 'forest' AND latitude IS NOT NULL")
    ),
)
ORIGINAL_ID = func.coalesce(photos.c.duplicate_of, photos.c.id)
"""The photo that holds a photo's job and faces: itself, or the one that it duplicates."""

# The next step of each photo that has work left.
jobs = Table(
    "jobs",
    metadata,
    Column("photo_id", ForeignKey("photos.id"), primary_key=True),
    Column("step", Text, nullable=False),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    Column("urgency", Integer, nullable=False),
    _now("begun_at"),
    _now("queued_at"),
    Column("all_ages", Boolean, nullable=False, server_default=text("false")),
    Column("is_answered", Boolean, nullable=False, server_default=text("false")),  # see matcher/early.py
    owner(),  # in whose turn it is done
    Index(None, "step", "urgency", "queued_at"),
    Index(None, "step", "organisation", "urgency", "queued_at"),
)

# The cameras of the configuration file, for the services that do not read it.
cameras = Table(
    "cameras",
    metadata,
    Column("name", Text, primary_key=True),
    Column("profile", JSONB, nullable=False),  # without its source, which may hold a password
    _now("added_at"),
    Column("last_frame_at", DateTime(timezone=True)),
    Column("problem", Text),
    Column("region", ARRAY(Double)),  # left, top, right and bottom, as shares of the upright frame
)

# The videos and burst frames that a camera has dealt with, since these have no photo of their own.
sifted_files = Table("sifted_files", metadata, Column("receipt", Uuid, primary_key=True))

# What the webhook has yet to be told. Triggers add a row for each decision and each final status.
notices = Table(
    "notices",
    metadata,
    _id(),
    Column("photo_id", BigInteger, index=True),  # a foreign key would lock the photo
    Column("body", Text),  # fixed before the first try
    Column("has_changes", Boolean, nullable=False, server_default=text("false")),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("error", Text),
    _now("due_at"),
    Index(None, "due_at"),
)

# A site's own segmenters and embedders.
models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("sha256", Text, nullable=False),
    Column("card", JSONB, nullable=False),
    _now("registered_at"),
)

# The latest is in force; see db/shared_settings.py.
setups = Table(
    "setups",
    metadata,
    _id(),
    Column("pipeline", Text, nullable=False),
    Column("segmenter", ForeignKey("models.version")),
    Column("embedder", ForeignKey("models.version")),
    Column("gallery_parts", Integer, nullable=False),
    Column("live_days", Integer, nullable=False),
    Column("wrong_link_chance", Double),
    _now("saved_at"),
)

# The latest one to be activated is in service.
leaf_models = Table(
    "leaf_models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("sha256", Text, nullable=False),
    Column("species", JSONB, nullable=False),
    Column("activated_at", DateTime(timezone=True), server_default=func.now()),  # null until it has served
    Column("renamed", JSONB, nullable=False, server_default="{}"),  # each species' new name, by its old one
)

leaves = Table(
    "leaves",
    metadata,
    Column("photo_id", ForeignKey("photos.id"), primary_key=True),
    Column("site", Text, index=True),
    Column("log", Text, index=True),  # as it was given; it resolves through its face after a merge
    Column("version", ForeignKey("leaf_models.version")),
    Column("answer", JSONB),
)

leaf_lessons = Table(
    "leaf_lessons",
    metadata,
    Column("photo_id", ForeignKey("photos.id"), primary_key=True),
    Column("species", Text, index=True),  # null when a person has said that it teaches nothing
    Column("who", Text, nullable=False),
    _now("taught_at"),
    Column("read_by", Text),  # the backbone that gave the next three
    Column("observation", ARRAY(REAL)),
    Column("copy", ARRAY(REAL)),
    Column("problem", Text),
)

leaf_trainings = Table(
    "leaf_trainings",
    metadata,
    _id(),
    Column("who", Text, nullable=False),
    Column("base", ForeignKey("leaf_models.version")),  # the model that it adds to
    Column("attempts", Integer, nullable=False, server_default="0"),
    _now("asked_at"),
    _now("woken_at"),
    Column("finished_at", DateTime(timezone=True)),
    Column("problem", Text),
    Column("version", ForeignKey("leaf_models.version")),
    Column("report", JSONB),
    Index("leaf_trainings_open_idx", "finished_at", unique=True, postgresql_nulls_not_distinct=True),
)

faces = Table(
    "faces",
    metadata,
    _id(),
    Column("photo_id", ForeignKey("photos.id"), nullable=False, index=True),
    Column("number", Integer),  # as `find_faces` orders them; null when a newer segmenter no longer finds it
    Column("own_log", Text, nullable=False, unique=True),  # a log goes by that of one of its faces
    Column("polygon", JSONB, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("problems", JSONB, nullable=False),
    Column("patch_sha256", Text),  # null when the face is unusable
    Column("searched_version", Text),
    Column("best_score", Double),
    Column("matchable", Boolean, nullable=False),  # usable, and still found
    Column("diameter_mm", Integer),
    Column("scaled_by", Text),  # null when nothing gives the photo a scale
    Column("clarity", Double),  # how much detail it shows, against other views of its end
    Column("spare_of", ForeignKey("faces.id")),  # a view that makes this one needless to search
    Column("is_repeat", Boolean),  # whether it is that view's very picture
    Column("line_log_id", BigInteger),  # the scanner's log that it is an end of
    Index(None, "line_log_id", postgresql_where=text("line_log_id IS NOT NULL")),
    Index(None, "spare_of", postgresql_where=text("spare_of IS NOT NULL")),
    Index(None, "patch_sha256", postgresql_using="hash"),
)

# The ids that faces had before a received log took one over. See linking/identity.py.
former_ids = Table(
    "former_ids",
    metadata,
    Column("log", Text, primary_key=True),
    Column("face_id", ForeignKey("faces.id"), nullable=False),  # the first that had it
)

INCOMPLETE = 2**63 - 1
"""The `found_from` of a pile that has pieces still to come."""

# The gallery. Within a version, positions have no gaps and rise in commit order.
templates = Table(
    "templates",
    metadata,
    Column("version", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("face_id", ForeignKey("faces.id")),  # null once it is retired, when its data is empty too
    Column("data", LargeBinary, nullable=False),
    Column("embedding", ARRAY(REAL)),  # where the template is a vector; see db/embeddings.py
    _now("enrolled_at"),
    # A pile enters in pieces, but counts as enrolled all at once: only searches from here on find it.
    Column("found_from", BigInteger),
    Index(None, "version", "found_from", postgresql_where=text("found_from IS NOT NULL")),
    UniqueConstraint("face_id", "version"),
    Index(None, "version", "enrolled_at", "position"),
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
    Column("by_watch", Boolean, nullable=False, server_default=text("false")),  # and not by a person
)

# The latest agreements between faces of different logs, by which a site checks its calibration.
impostors = Table(
    "impostors",
    metadata,
    _id(),
    Column("version", Text, nullable=False),
    Column("agreements", JSONB, nullable=False),
)
