"""Bringing a database to the current schema."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from endgrain.basics.errors import EndgrainError
from endgrain.db.locks import Lock, hold


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "endgrain.db:migrations")
    return config


def migrate(connection: Connection) -> None:
    hold(connection, Lock.MIGRATIONS)
    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise EndgrainError(
            f"The database belongs to a newer endgrain or to another program: {error}"
        ) from None
