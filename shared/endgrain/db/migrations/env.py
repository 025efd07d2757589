from alembic import context

from endgrain.db import access_tables, closing_tables, custody_tables, land_tables  # noqa: F401 (they add tables)
from endgrain.db.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
