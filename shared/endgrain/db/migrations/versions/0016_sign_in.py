"""Tokens that expire, and staff who sign in through a provider."""

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    pass
