"""The list of changes. Its triggers are in the migrations."""

from sqlalchemy import BigInteger, Column, DateTime, Identity, Index, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.db.tables import metadata

# The latest answer that each organisation was given for each log, delivery and site.
changes = Table(
    "changes",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("organisation", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False, unique=True),  # it rises in the order of commits
    Column("changed_at", DateTime(timezone=True), nullable=False),
    Column("item", JSONB, nullable=False),
    Column("digest", Text, nullable=False),  # of the item, and of what is too large to stand in it
    Index(None, "organisation", "sequence"),
)

# Triggers note the answers that may have changed.
stale_answers = Table(
    "stale_answers",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("fact", Text, nullable=False, index=True),
)

# Its one row says up to which sequence the changes have been put into the webhook's notices.
noticed_changes = Table("noticed_changes", metadata, Column("sequence", BigInteger, nullable=False))
