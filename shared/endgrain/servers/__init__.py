"""One process's way to Postgres, Redis and the object store, and to the models that are in service."""
