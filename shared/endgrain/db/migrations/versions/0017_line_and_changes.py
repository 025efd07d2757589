"""The line's logs, and the list of changes."""

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    pass
