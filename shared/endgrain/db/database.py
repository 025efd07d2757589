"""Connections and transactions. An outage leaves here as `ServerUnavailable`."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    BindParameter,
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Row,
    any_,
    bindparam,
    create_engine,
    event,
    literal,
    make_url,
)
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from endgrain.basics.domain import HOST
from endgrain.basics.errors import ServerRefuses, ServerUnavailable
from endgrain.db import visibility
from endgrain.db.actors import Actor, actor_of

AnyRow = Row[*tuple[Any, ...]]

IDS = bindparam("ids", type_=ARRAY(BigInteger))
"""For the statements that every photo needs. They are built once, since that costs more than running them."""
KEEPALIVES = {
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 20_000,
}
"""They end the wait for a peer that has vanished without closing its connection."""
PASSING_STATES = ("08", "25006", "40", "53", "57P", "58")
"""SQLSTATEs: a lost connection, a standby, a deadlock, no disk or memory, a shutdown, a failing disk."""


class Database:
    def __init__(self, url: str) -> None:
        self.engine = self._for_reading = _engine(url)
        self.actor = Actor()
        self._confined = _engine(url)
        event.listen(self._confined, "connect", _confine)
        event.listen(self._confined, "begin", _name_organisation)

    def acting_as(self, actor: Actor) -> "Database":
        """Its snapshots show only what the actor's organisation may see."""
        acting = copy.copy(self)
        acting.actor, acting.engine = actor, self.engine.execution_options(actor=actor)
        is_host = actor.organisation == HOST
        acting._for_reading = acting.engine if is_host else self._confined.execution_options(actor=actor)
        return acting

    @contextmanager
    def connect(self, engine: Engine | None = None) -> Iterator[Connection]:
        try:
            with (engine or self.engine).connect() as connection:
                yield connection
        except DBAPIError as error:
            said = " ".join(str(error.orig).split())
            if is_outage(error):
                raise ServerUnavailable(f"Postgres is unavailable: {said}") from None
            if isinstance(error, OperationalError):
                raise ServerRefuses(f"Postgres refuses: {said}") from None
            raise
        except PoolTimeout:
            raise ServerUnavailable("Every connection to Postgres is busy.") from None

    def ping(self) -> None:
        """Taking a connection tries it."""
        with self.connect():
            pass

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connect() as connection, connection.begin():
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For reading: every query sees the same moment."""
        with self.connect(self._for_reading) as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)


def is_outage(error: BaseException) -> bool:
    """A statement's or a lock's timeout is none: the same work may meet it for ever."""
    if not isinstance(error, DBAPIError):
        return isinstance(error, ServerUnavailable)
    if state := getattr(error.orig, "pgcode", None):
        return error.connection_invalidated or str(state).startswith(PASSING_STATES)
    return error.connection_invalidated or isinstance(error, OperationalError)


def among(column: ColumnElement[int], ids: Iterable[int] | BindParameter[Any]) -> ColumnElement[bool]:
    """`IN` with one array parameter, however many ids there are."""
    return column == any_(ids if isinstance(ids, BindParameter) else literal(list(ids), ARRAY(BigInteger)))


def with_ids(connection: Connection, query: Executable, ids: Iterable[int]) -> Sequence[AnyRow]:
    return connection.execute(query, {IDS.key: list(ids)}).all()


def _engine(url: str) -> Engine:
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg2"),
        connect_args={"connect_timeout": 5, **KEEPALIVES},
        pool_pre_ping=True,
        hide_parameters=True,
        executemany_mode="values_plus_batch",
    )
    event.listen(engine, "connect", _set_up_session)
    return engine


def _confine(connection: Any, _: object) -> None:
    with connection, connection.cursor() as cursor:
        cursor.execute(";".join(visibility.views()))


def _name_organisation(connection: Connection) -> None:
    given = (visibility.SETTING, actor_of(connection).organisation)
    connection.exec_driver_sql("SELECT set_config(%s, %s, true)", given)


def _set_up_session(connection: Any, _: object) -> None:
    with connection, connection.cursor() as cursor:
        # Or the locks of a host that is cut off would stand for two hours.
        cursor.execute(
            "".join(f"SET tcp_{name.removeprefix('tcp_')} = {value};" for name, value in KEEPALIVES.items())
        )
        # A server that is tuned for speed would acknowledge commits that a power cut undoes.
        cursor.execute(
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
