"""A snapshot that may be signed."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from endgrain.custody.history.backlog import chain_backlog, has_backlog
from endgrain.custody.reports.accounts import accounting
from endgrain.db.database import Database
from endgrain.queues.current_job import JobStep, report


@contextmanager
def vouching(database: Database) -> Iterator[Connection]:
    """Like `accounting`, and the history's head vouches for every record in it."""
    while True:
        chain_backlog(database)
        report(JobStep.GATHERING)
        with accounting(database) as connection:
            if not has_backlog(connection):
                yield connection
                return
