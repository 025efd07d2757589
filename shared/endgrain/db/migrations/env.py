from alembic import context

from endgrain.db import closing_tables, custody_tables, land_tables, passage_tables  # noqa: F401 (they add their tables to the metadata
from endgrain.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
