"""The entries of a large change, which are committed with it and chained afterwards.

Entries are chained one at a time, under a lock that every photo needs. So an import leaves its own in a
backlog, and they join the chain in short batches.
"""

from sqlalchemy import Connection, exists, func, select

from endgrain.db.actors import Actor
from endgrain.db.database import Database
from endgrain.db.job_tables import history_backlog
from endgrain.queues.current_job import JobStep, report

BATCH = 200


def use_backlog(connection: Connection) -> None:
    """For the rest of this transaction. Entries are then written at once, and not as it commits."""
    connection.execute(select(func.set_config("endgrain.uses_backlog", "on", True)))
    connection.exec_driver_sql("SET CONSTRAINTS ALL IMMEDIATE")


def has_backlog(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().select_from(history_backlog))))


def chain_backlog(database: Database) -> None:
    with database.acting_as(Actor()).connect() as connection:
        # Each batch commits by itself, so the lock never waits for this process to be given the CPU.
        connection.execution_options(isolation_level="AUTOCOMMIT")
        ids = history_backlog.c.id
        first, last = connection.execute(select(func.min(ids), func.max(ids))).one()
        reached = first and first - 1
        while reached is not None and reached < last:
            report(JobStep.RECORDING, reached - first + 1, last - first + 1)
            reached = connection.scalar(select(func.chain_backlog(reached, BATCH)))
