"""The jobs of the API's worker, and the history's entries that a large change has left to be chained."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    Table,
    Text,
    Uuid,
    func,
)
from sqlalchemy.dialects.postgresql import JSONB

from endgrain.db.tables import metadata, owner

api_jobs = Table(
    "api_jobs",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    owner(),
    Column("token_id", BigInteger, nullable=False),  # only this token may see it
    Column("turn", BigInteger, nullable=False),  # the lowest goes first
    Column("call", Text, nullable=False),  # the method and the path that asked for it
    Column("state", Text, nullable=False),
    Column("changes", Boolean, nullable=False),  # it goes on when its caller has gone
    Column("shows_photos", Boolean, nullable=False),  # an erasure has it made again
    Column("status", Integer, nullable=False),  # of its answer, if it succeeds
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("claim", Uuid),  # new for each attempt. An attempt with another may write nothing
    Column("worker", Integer),  # the pid of its worker's connection
    Column("step", Text),
    Column("done", BigInteger),
    Column("total", BigInteger),
    Column("outcome", Text),  # the answer's JSON, committed together with the job's change
    Column("answer", Text),  # JSON: its headers, or its error
    Column("asked_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("kept_until", DateTime(timezone=True), nullable=False),
)

# A job's arguments, uploads and answer, in pieces. They may hold pixels, names and prices, so the table is
# unlogged: it is in no log, standby or backup, and a crash of Postgres empties it.
api_job_parts = Table(
    "api_job_parts",
    metadata,
    Column("job_id", ForeignKey("api_jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("file", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
    prefixes=["UNLOGGED"],
)

# See history/backlog.py.
history_backlog = Table(
    "history_backlog",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("subject", Text, nullable=False),
    Column("key", Text, nullable=False, index=True),
    Column("body", JSONB, nullable=False),  # the entry, but for its number
    owner(),
)
