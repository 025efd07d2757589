"""Making Postgres let go of erased pixels: cameras' snapshots, and the coarse pictures in templates."""

from sqlalchemy import DateTime, func, select, text, update

from endgrain.db.custody_tables import erased_objects
from endgrain.db.database import Database

_OLDEST_TRANSACTION = text(
    "SELECT min(xact_start) FROM pg_stat_activity "
    "WHERE datname = current_database() AND backend_type = 'client backend'"
).columns(min=DateTime(timezone=True))
_SNAPSHOTS_FILE = select(func.pg_relation_filenode("camera_snapshots"))
_MAY_DROP_LOG = select(
    (func.current_setting("wal_recycle") == "off") & (func.current_setting("is_superuser") == "on")
)


def vacuum_erased(database: Database) -> None:
    """Not while a transaction from before the erasure, such as a backup's, can still see the rows."""
    with database.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        oldest = connection.scalar(_OLDEST_TRANSACTION)
        waiting = ~erased_objects.c.is_vacuumed & (erased_objects.c.removed_at < oldest)
        if not connection.scalar(select(func.count()).where(waiting)):
            return
        before = connection.scalar(_SNAPSHOTS_FILE)
        connection.execute(text("VACUUM (FULL, SKIP_LOCKED) camera_snapshots"))  # one small row a camera
        if connection.scalar(_SNAPSHOTS_FILE) == before:
            return  # it is in use, and cameras would queue behind a wait for it
        connection.execute(text("VACUUM (INDEX_CLEANUP ON) templates"))
        if connection.scalar(_MAY_DROP_LOG):  # a checkpoint deletes the log's files before the current one
            connection.execute(select(func.pg_switch_wal()))
            connection.execute(text("CHECKPOINT"))
        connection.execute(update(erased_objects).where(waiting).values(is_vacuumed=True))
