"""The custody tables. Their triggers, which write `history`, are in the migrations."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Computed,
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

from endgrain.db.tables import metadata, owner, photos

Json = JSONB(none_as_null=True)
BytewiseText = Text(collation="C")


def _card_columns() -> list[Column[Any]]:
    """The host's and the parties' must be alike, since a view lets one stand for the other."""
    return [
        Column("face_id", BigInteger, nullable=False),
        Column("sightings", Integer, nullable=False),
        Column("seen_at", DateTime(timezone=True), nullable=False),
        Column("terms", ARRAY(Text), nullable=False),
        Column("flags", Json, nullable=False),
        Column("views", ARRAY(BigInteger)),  # the faces that can stand for all its sightings
    ]


def _term_columns() -> list[Column[Any]]:
    return [
        Column("term", BytewiseText, primary_key=True),
        Column("seen_at", DateTime(timezone=True), primary_key=True),
        Column("log", Text, primary_key=True, index=True),
    ]


def _stated_at() -> Column[Any]:
    """When a supplier gave the record's figures. Null if the host gave them, or a receiver accepted them."""
    return Column("stated_at", DateTime(timezone=True), info={"is_bookkeeping": True})


# Those beside the host.
organisations = Table(
    "organisations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("receives", Boolean, nullable=False),  # it has a yard or a mill
)

# Every name of a site, delivery or tag, as it was first spelled. See common/naming.py.
names = Table(
    "names",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    owner(),
    Column("folded", Text, nullable=False, index=True),
)

# What a site or a delivery was called before it was renamed or merged. See common/renames.py.
renames = Table(
    "renames",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("kind", Text, nullable=False),
    owner(),
    Column("record_id", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("folded", Text, nullable=False, index=True),
    Column("new_name", Text, nullable=False, index=True),
    Column("is_merge", Boolean, nullable=False),
    Column("renamed_at", DateTime(timezone=True), nullable=False, index=True),
)

# A trigger gives each site, delivery and tagged log the organisation that its name begins with.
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
    owner(),
    Column("id", BigInteger, Identity(), nullable=False, unique=True),
    Column("approved_by", Text),  # who accepted its plot and permit. The host's own sites need nobody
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
    Column("verification_numbers", Json),
    Column("declaration_identifiers", Json),
    owner(),
    Column("receiver", Text, index=True),
    Column("sent_from", Text),
    _stated_at(),
    Index(None, "organisation"),
    Index(None, "declared", postgresql_using="gin", postgresql_ops={"declared": "jsonb_path_ops"}),
    Index(None, "lots", postgresql_using="gin", postgresql_ops={"lots": "jsonb_path_ops"}),
    Index(None, "site"),
)

# While a delivery is unloaded, line cameras' frames belong to it. Of two that cover a frame, the later holds.
unloadings = Table(
    "unloadings",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    owner(),
    Column("delivery", Text, nullable=False, index=True),
    Column("camera", Text),  # null for all of the organisation's
    Column("since", DateTime(timezone=True), nullable=False),
    Column("until", DateTime(timezone=True), nullable=False, index=True),
)

# The hashes of photos that are yet to come.
announcements = Table(
    "announcements",
    metadata,
    Column("organisation", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("announced_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# Patches that newer ones have replaced, or that a failing try stored, so that erasing a photo finds them all.
former_patches = Table(
    "former_patches",
    metadata,
    Column("photo_id", BigInteger, primary_key=True, autoincrement=False),
    Column("sha256", Text, primary_key=True),
)

# Objects that must leave the store, and every backup that is added to.
erased_objects = Table(
    "erased_objects",
    metadata,
    Column("key", Text, primary_key=True),
    Column("removed_at", DateTime(timezone=True)),  # the last time; see corrections/removing.py
    Column("due_at", DateTime(timezone=True), nullable=False, server_default=func.now(), index=True),
    Column("is_vacuumed", Boolean, nullable=False, server_default=text("false")),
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
    Column("bark", Text),
    Column("under_bark_m3", Double),
    Column("measured_by", Text),
    Column("cut_at", Text),  # ISO 8601, with the offset that it came with
    Column("cut_at_basis", Text),
    Column("cut_until", Text),
    Column("latitude", Double),
    Column("longitude", Double),
    Column("first_end", ForeignKey("faces.id"), index=True),
    Column("second_end", ForeignKey("faces.id"), index=True),
    Column("recorded_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    owner(),
    _stated_at(),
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
    owner(),
)

# A supplier's change to something that a receiver has relied on. See corrections/proposing.py.
proposals = Table(
    "proposals",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    owner(),
    Column("receiver", Text, nullable=False),  # the organisation that may decide it, beside the host
    Column("subject", Text, nullable=False),  # site, delivery, tag or photo
    Column("key", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("before", Json, nullable=False),  # only the fields that would change
    Column("after", Json, nullable=False),
    Column("who", Text, nullable=False),
    Column("why", Text),
    Column("made_at", DateTime(timezone=True), nullable=False, server_default=func.clock_timestamp()),
    Column("state", Text, nullable=False, index=True),
    Column("decided_by", Text),
    Column("decided_why", Text),
    Column("decided_at", DateTime(timezone=True)),
    Index(None, "subject", "key"),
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
    Column("evidence", Json),  # of the flags that it dismisses
    # The history holds this in its place, since evidence may name a rival, and dossiers quote the history.
    Column("evidence_digest", Text, Computed("md5(evidence::text)", persisted=True)),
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
    owner(),
    Index(None, "subject", "key"),
    Index("history_party_idx", "organisation", "number", postgresql_where=text("organisation <> 'host'")),
)

# The tables from here to `stale_photos` are a cache of those above, which makes a search as quick for any
# number of logs.
log_cards = Table(
    "log_cards",
    metadata,
    Column("log", Text, primary_key=True),
    *_card_columns(),
)

log_terms = Table(
    "log_terms",
    metadata,
    *_term_columns(),
)

# How many of a site's logs have each grade, stage and delivery. Triggers on the cards keep it.
site_counts = Table(
    "site_counts",
    metadata,
    Column("organisation", Text, primary_key=True),  # that sees them so
    Column("site", Text, primary_key=True),
    Column("term", BytewiseText, primary_key=True),
    Column("logs", BigInteger, nullable=False),
)

# The cards and terms as each organisation beside the host sees them, and the faces of others that it may see.
party_cards = Table(
    "party_cards",
    metadata,
    Column("organisation", Text, primary_key=True),
    Column("log", Text, primary_key=True, index=True),
    *_card_columns(),
)

party_terms = Table(
    "party_terms",
    metadata,
    Column("organisation", Text, primary_key=True),
    *_term_columns(),
)

party_faces = Table(
    "party_faces",
    metadata,
    Column("organisation", Text, primary_key=True),
    Column("face_id", BigInteger, primary_key=True, autoincrement=False),
    Column("photo_id", BigInteger, nullable=False, index=True),
    Column("log", Text, nullable=False, index=True),
)

# Each delivery's state and wood, as the host, its sender and its receiver see them. See reports/accounts.py.
accounts = Table(
    "accounts",
    metadata,
    Column("organisation", Text, primary_key=True),
    Column("delivery_id", BigInteger, primary_key=True, autoincrement=False, index=True),
    Column("needs_action", Boolean, nullable=False),
    Column("day", Date),
    Column("summary", Json, nullable=False),
    Column("wood", Json, nullable=False),
    Column("changed_at", DateTime(timezone=True), nullable=False, server_default=text("clock_timestamp()")),
    Index(None, "organisation", "day"),
    Index("accounts_action_idx", "organisation", "delivery_id", postgresql_where=text("needs_action")),
)

# Triggers note the deliveries and tags whose accounts must be made anew.
stale_accounts = Table("stale_accounts", metadata, Column("fact", Text, nullable=False))

# Faces that lie opposite each other in photos of a pile's two sides, and so are the ends of one log.
opposite_ends = Table(
    "opposite_ends",
    metadata,
    Column("face_id", BigInteger, primary_key=True, autoincrement=False),
    Column("other_id", BigInteger, primary_key=True, autoincrement=False),
    Column("delivery_id", BigInteger, nullable=False, index=True),
)

# The facts that each log's card was worked out from. See linking/settling.py.
log_reads = Table(
    "log_reads",
    metadata,
    Column("fact", Text, primary_key=True),
    Column("log", Text, primary_key=True, index=True),
    Column("version", Text),  # for a fact that is often written and seldom changes
)

# Triggers fill this table and the next, and settling empties them.
changed_facts = Table("changed_facts", metadata, Column("fact", Text, nullable=False))

stale_photos = Table(
    "stale_photos",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("photo_id", BigInteger, nullable=False),
    Column("done_to", BigInteger, nullable=False, server_default="0"),  # the last face that is up to date
)

Index("photos_trouble_idx", photos.c.id, postgresql_where=text("status IN ('failed', 'rejected')"))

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
    owner(),  # each has a ledger of its own, since each sees other events
)

# The answers to recent changes, so that one which is sent again acts once.
submits = Table(
    "submits",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("answer", LargeBinary),  # encrypted, since it may hold a new token; null while it is being made
    Column("begun_at", DateTime(timezone=True), nullable=False, server_default=func.now(), index=True),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("purpose", Text, primary_key=True),
    Column("private_key", LargeBinary, nullable=False),
)

for _column in tagged_logs.c["tag", "parent"]:  # for the names as their owner sees them
    Index(
        f"tagged_logs_own_{_column.name}_idx",
        tagged_logs.c.organisation,
        text(f"substr({_column.name}, length(organisation) + 2)"),
        postgresql_where=text("organisation <> 'host'"),
    )


def given_columns(table: Table) -> list[Column[Any]]:
    """Of a record: those that people fill in."""
    return [each for each in table.c if each.server_default is None and not each.info.get("is_bookkeeping")]
