"""Where and when each log passed a camera."""

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    pass
