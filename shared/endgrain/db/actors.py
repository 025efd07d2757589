"""On whose behalf a connection reads and writes."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection

from endgrain.basics.domain import HOST, Channel


@dataclass(frozen=True)
class Actor:
    who: str | None = None
    """Left out, it is whoever runs the process."""
    organisation: str = HOST
    channel: Channel = Channel.COMMAND
    last_seen: int | None = None
    """The latest history entry when they read what they are now changing."""
    role: str = "admin"
    """Their token's. Commands and services have every right."""
    is_hosts_proxy: bool = False
    """They are the host's, and keep this organisation's records for it."""

    @property
    def speaks_for_host(self) -> bool:
        """What they enter needs nobody's approval."""
        return self.organisation == HOST or self.is_hosts_proxy


def actor_of(connection: Connection) -> Actor:
    actor: Actor = connection.get_execution_options().get("actor", Actor())
    return actor


def is_host(connection: Connection) -> bool:
    return actor_of(connection).organisation == HOST


@cache
def login_name() -> str:
    import psutil

    return str(psutil.Process().username())  # unlike getpass, it answers for a user with no name too
