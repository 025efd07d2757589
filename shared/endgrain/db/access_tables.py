"""The tables of tokens, staff and their sessions."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Table,
    Text,
    UniqueConstraint,
    func,
)

from endgrain.db.tables import metadata, owner

# A member of staff who signs in through the provider has a row too, with an issuer and with no secret.
tokens = Table(
    "tokens",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("camera", Text),
    Column("digest", Text, unique=True),
    Column("configured", Boolean, nullable=False),  # it is, or once was, ENDGRAIN_API_TOKEN
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("revoked_at", DateTime(timezone=True)),
    owner(),
    Column("expires_at", DateTime(timezone=True)),
    Column("last_used_at", DateTime(timezone=True)),  # a change of this alone makes no history entry
    Column("replaced_by", ForeignKey("tokens.id")),
    Column("issuer", Text),
    Column("subject", Text),
    UniqueConstraint("issuer", "subject", name="tokens_identity_key"),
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
