"""Connections and transactions. An outage leaves here as `ServerUnavailable`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    any_,
    create_engine,
    literal,
    make_url,
)
from sqlalchemy.exc import DBAPIError, OperationalError

from endgrain.errors import ServerUnavailable

AnyRow = Row[*tuple[Any, ...]]


class Database:
    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg2"),
            # The keepalives end a wait for a server that has vanished without closing the connection.
            connect_args={
                "connect_timeout": 5,
                "keepalives_idle": 10,
                "keepalives_interval": 2,
                "keepalives_count": 5,
            },
            pool_pre_ping=True,
            hide_parameters=True,
        )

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


def among(column: ColumnElement[int], ids: Iterable[int]) -> ColumnElement[bool]:
    """`IN` with one array parameter, however many ids there are."""
    return column == any_(literal(list(ids), ARRAY(BigInteger)))
