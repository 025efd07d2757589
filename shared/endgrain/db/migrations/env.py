from alembic import context

from endgrain.db import (  # noqa: F401 (they add their tables to the metadata)
    access_tables,
    camera_tables,
    change_tables,
    closing_tables,
    custody_tables,
    job_tables,
    land_tables,
    line_tables,
    passage_tables,
    search_tables,
)
from endgrain.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
