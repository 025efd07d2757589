"""The custody tables. Their triggers, which write `history`, are in migration 0002."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from endgrain.db.tables import metadata, photos

Json = JSONB(none_as_null=True)
BytewiseText = Text(collation="C")

# Photos name sites, deliveries and tags freely, so a record may come before or after its photos.
sites = Table(
    "sites",
    metadata,
    Column("name", Text, primary_key=True),
    Column("supplier", Text),
    Column("country", Text),
    Column("permit", Text),
    Column("eudr_reference", Text),
    Column("time_zone", Text),
    Column("plot", Json),  # a GeoJSON geometry
    Column("area_ha", Double),
    Column("margin_m", Double),
    Column("parcels", Json),  # [{"plot", "area_ha", "supplier", "country"}], where `plot` is made of several
    Column("permit_volume_m3", Double),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", BigInteger, Identity(), nullable=False, unique=True),  # the order of listing
    Column("name", Text, primary_key=True),
    Column("site", Text),
    Column("supplier", Text),
    Column("vehicle", Text),
    Column("date", Date),
    Column("log_count", Integer),
    Column("declared", Json),  # [{"tag", "site"}], with any of species, volume, length and diameter
    Column("lots", Json),  # wood that is declared without tags
    Column("certificate", Text),
    Column("claim", Text),
    Column("hs_heading", Text),
    Column("eudr_references", Json),
)

# Logs and stems under a user's own tag.
tagged_logs = Table(
    "tagged_logs",
    metadata,
    Column("tag", Text, primary_key=True),
    Column("kind", Text),
    Column("site", Text, index=True),
    Column("parent", Text, index=True),
    Column("species", Text),
    Column("length_cm", Double),
    Column("diameter_mm", Double),
    Column("volume_m3", Double),
    Column("volume_basis", Text),
    Column("cut_at", Text),  # ISO 8601, with the offset that it came with
    Column("cut_at_basis", Text),
    Column("cut_until", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    Column("first_end", ForeignKey("faces.id"), index=True),
    Column("second_end", ForeignKey("faces.id"), index=True),
    Column("recorded_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# What users add to the species that endgrain knows.
species_names = Table(
    "species_names",
    metadata,
    Column("name", Text, primary_key=True),
    Column("common_name", Text),
    Column("scientific_name", Text, nullable=False),
)

imports = Table(
    "imports",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("kind", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("added", Integer, nullable=False),
    Column("changed", Integer, nullable=False),
    Column("changes", Json, nullable=False),  # each record before and after, for an undo
    Column("imported_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("undone_by", Text),
)

# A file between its preview and its import.
uploads = Table(
    "uploads",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("name", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Column("uploaded_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# What a supplier's own headings mean.
supplier_headings = Table(
    "supplier_headings",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("supplier", Text, primary_key=True),
    Column("columns", Json, nullable=False),  # by heading
)

# What people have decided. Only ever appended: an undo is one more row.
reviews = Table(
    "reviews",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("action", Text, nullable=False),
    Column("face_id", ForeignKey("faces.id"), nullable=False, index=True),
    Column("joined_to", ForeignKey("faces.id"), index=True),
    Column("apart_from", ARRAY(BigInteger), nullable=False),
    Column("flag", Text),
    Column("undoes", ForeignKey("reviews.id"), unique=True),
    Column("who", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("decided_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Index(None, "apart_from", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
)

# What people have said of the sizes in a photo. Only ever appended: the latest holds.
dimensions = Table(
    "dimensions",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("photo_id", ForeignKey("photos.id"), nullable=False, index=True),
    Column("known_length", Json),
    Column("millimetres_per_pixel", Double),
    Column("log_length_m", Double),
    Column("taper_mm_per_m", Double),
)

history = Table(
    "history",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),  # no gaps, in commit order
    Column("subject", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("entry", Text, nullable=False),  # JSON, kept as the very text that was hashed
    Column("hash", Text, nullable=False),
    Index(None, "subject", "key"),
)

# The next three are a cache of the tables above, which makes a search as quick for any number of logs.
log_cards = Table(
    "log_cards",
    metadata,
    Column("log", Text, primary_key=True),
    Column("face_id", BigInteger, nullable=False),
    Column("sightings", Integer, nullable=False),
    Column("seen_at", DateTime(timezone=True), nullable=False),
    Column("terms", ARRAY(Text), nullable=False),
    Column("flags", Json, nullable=False),
)

log_terms = Table(
    "log_terms",
    metadata,
    Column("term", BytewiseText, primary_key=True),
    Column("seen_at", DateTime(timezone=True), primary_key=True),
    Column("log", Text, primary_key=True, index=True),
)

stale_photos = Table(
    "stale_photos",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("photo_id", BigInteger, nullable=False),
)

Index("photos_trouble_idx", photos.c.id, postgresql_where=text("status IN ('failed', 'rejected')"))

# Of forest photos with a position: the one that the file or a fixed camera gives. A trigger adds rows.
own_positions = Table(
    "own_positions",
    metadata,
    Column("photo_id", BigInteger, primary_key=True, autoincrement=False),
    Column("is_read", Boolean, nullable=False),
    Column("latitude", Double),
    Column("longitude", Double),
    Index("own_positions_unread_idx", "photo_id", postgresql_where=text("NOT is_read")),
)

# Every event that has been exported.
epcis_events = Table(
    "epcis_events",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("subject", Text, nullable=False, index=True),
    Column("slot", Text, nullable=False),
    Column("event", Text, nullable=False),  # JSON, as it was first written
    Column("declaration", Json),  # once it is retracted
    Column("terms", ARRAY(Text), nullable=False),  # of the searches that have found it
)

# A photo that is being searched for. The row goes when it is answered.
lookups = Table(
    "lookups",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("photo", LargeBinary),
    Column("templates", ARRAY(LargeBinary)),
    Column("faces", Json),
    Column("error", Text),
    Column("finished", Boolean, nullable=False, server_default=text("false")),
    Column("round", Text),
    Column("all_ages", Boolean, nullable=False, server_default=text("false")),
    Column("asked_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("camera", Text),
    Column("digest", Text, nullable=False, unique=True),
    Column("configured", Boolean, nullable=False),  # it is, or once was, ENDGRAIN_API_TOKEN
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("revoked_at", DateTime(timezone=True)),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token_id", ForeignKey("tokens.id"), nullable=False),
    Column("is_ticket", Boolean, nullable=False),  # good only for one sign-in
    Column("expires_at", DateTime(timezone=True), nullable=False),
)

sign_in_failures = Table(
    "sign_in_failures",
    metadata,
    Column("address", Text, nullable=False),
    Column("failed_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("purpose", Text, primary_key=True),
    Column("private_key", LargeBinary, nullable=False),
)
