"""Connections and transactions. An outage leaves here as `ServerUnavailable`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    BindParameter,
    ColumnElement,
    Connection,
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

from endgrain.errors import ServerUnavailable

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


class Database:
    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg2"),
            connect_args={"connect_timeout": 5, **KEEPALIVES},
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _notice_lost_hosts)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            if is_outage(error):
                raise ServerUnavailable(
                    f"Postgres is unavailable: {' '.join(str(error.orig).split())}"
                ) from None
            raise

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.connect() as connection, connection.begin():
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For reading: every query sees the same moment."""
        with self.connect() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)


def is_outage(error: BaseException) -> bool:
    lost_connection = isinstance(error, DBAPIError) and error.connection_invalidated
    return lost_connection or isinstance(error, OperationalError | ServerUnavailable)


def among(column: ColumnElement[int], ids: Iterable[int] | BindParameter[Any]) -> ColumnElement[bool]:
    """`IN` with one array parameter, however many ids there are."""
    return column == any_(ids if isinstance(ids, BindParameter) else literal(list(ids), ARRAY(BigInteger)))


def with_ids(connection: Connection, query: Executable, ids: Iterable[int]) -> Sequence[AnyRow]:
    return connection.execute(query, {IDS.key: list(ids)}).all()


def _notice_lost_hosts(connection: Any, _: object) -> None:
    """Or the locks of a host that is cut off would stand for two hours."""
    with connection, connection.cursor() as cursor:
        cursor.execute(
            "".join(f"SET tcp_{name.removeprefix('tcp_')} = {value};" for name, value in KEEPALIVES.items())
        )
