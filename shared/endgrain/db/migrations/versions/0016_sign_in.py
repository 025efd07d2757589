"""Tokens that expire, and staff who sign in through a provider."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

CHRONICLED = "id, name, role, camera, revoked_at, organisation, expires_at, replaced_by, issuer, subject"


def upgrade() -> None:
    for column in (
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.Column("last_used_at", sa.DateTime(timezone=True)),
        sa.Column("replaced_by", sa.BigInteger, sa.ForeignKey("tokens.id")),
        sa.Column("issuer", sa.Text),
        sa.Column("subject", sa.Text),
    ):
        op.add_column("tokens", column)
    op.alter_column("tokens", "digest", nullable=True)
    op.create_unique_constraint("tokens_identity_key", "tokens", ["issuer", "subject"])
    op.execute("DROP TRIGGER chronicle ON tokens")
    op.execute(
        "CREATE CONSTRAINT TRIGGER chronicle "
        f"AFTER INSERT OR DELETE OR UPDATE OF {CHRONICLED}, digest, configured, created_at ON tokens "
        f"INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION append_history(tokens, {CHRONICLED})"
    )

    # The entries are written at once, since a table with waiting triggers cannot be altered.
    op.execute("SET CONSTRAINTS chronicle IMMEDIATE")
    op.execute("SELECT set_config('endgrain.who', 'endgrain', true)")
    op.execute(
        "UPDATE tokens SET expires_at = created_at + interval '10 minutes' "
        "WHERE starts_with(digest, 'code:') AND revoked_at IS NULL"
    )
    _make_names_unique()
    op.execute("SET CONSTRAINTS chronicle DEFERRED")


def _make_names_unique() -> None:
    """The oldest token keeps a name, and the others get their number after it.

    Cameras' tokens all keep theirs. Unloadings go by that name, and under two names one camera would pass
    for two witnesses of a log.
    """
    connection = op.get_bind()
    live = connection.exec_driver_sql(
        "SELECT id, name, role, organisation FROM tokens "
        "WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now()) "
        "ORDER BY role <> 'camera', id"
    ).all()
    taken, seen = {(row.organisation, _key(row.name)) for row in live}, set()
    for row in live:
        if (row.organisation, _key(row.name)) in seen and row.role != "camera":
            name = row.name
            while (row.organisation, _key(name)) in taken:
                name = f"{name[:170]} ({row.id})" if name == row.name else f"{name}'"
            connection.exec_driver_sql("UPDATE tokens SET name = %s WHERE id = %s", (name, row.id))
        seen.add((row.organisation, _key(row.name)))


def _key(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in plain if char.isprintable() and not char.isspace())
