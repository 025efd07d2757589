import os
import uuid
from contextlib import contextmanager

import pytest
import redis
from sqlalchemy import text

from endgrain.db.database import Database
from endgrain.db.migrate import migrate
from endgrain.servers.backend import Backend
from endgrain.simulate.chain import write_chain
from harness import SURFACE_STAGES, Bench, User


@pytest.fixture(scope="session", autouse=True)
def no_outside_settings():
    """The tests never touch the servers or the home of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ENDGRAIN_") and name not in ("ENDGRAIN_DOWNLOADS", "ENDGRAIN_PRECISION"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def stack(tmp_path_factory, no_outside_settings):
    """One running system for all tests, which keep apart by using seeds of their own."""
    user = User(tmp_path_factory.mktemp("stack"), matchers=2, vision_workers=2, sweep_seconds=0.5)
    try:
        user.run("up", "--detach")
        yield user
    finally:
        user.run("down")


def _execute(main, statement):
    with main.database.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").execute(text(statement))
    main.database.engine.dispose()


@contextmanager
def _spare(stack, home, template="template1"):
    main, name = stack.system().connect(), f"test{uuid.uuid4().hex}"
    _execute(main, f"CREATE DATABASE {name} TEMPLATE {template}")
    urls = {
        "database_url": main.settings.database_url.removesuffix("postgres") + name,
        "redis_url": main.settings.redis_url.removesuffix("0") + "1",
    }
    with redis.Redis.from_url(urls["redis_url"]) as queues:
        queues.flushdb()
    yield main.settings.model_copy(update={**urls, "s3_bucket": name, "sweep_seconds": 1e-6, "home": home})
    # Left in place, Postgres would have to flush them all when it stops.
    _execute(main, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def spare_servers(stack, tmp_path_factory):
    """Settings for an empty database, bucket and queues on the stack's servers, which no worker watches."""
    with _spare(stack, tmp_path_factory.mktemp("spare")) as settings:
        yield settings


@pytest.fixture(scope="session")
def migrated_database(stack, tmp_path_factory):
    with _spare(stack, tmp_path_factory.mktemp("migrated")) as settings:
        database = Database(settings.database_url)
        with database.transaction() as connection:
            migrate(connection)
        database.engine.dispose()
        yield database.engine.url.database


@pytest.fixture
def migrated_servers(stack, migrated_database, tmp_path_factory):
    """As `spare_servers`, with the schema in place. A copy is much quicker than the migrations."""
    with _spare(stack, tmp_path_factory.mktemp("spare"), migrated_database) as settings:
        yield settings


@pytest.fixture
def bench(migrated_servers):
    from endgrain.vision import runtime

    runtime.configure(migrated_servers.device, migrated_servers.threads)
    backend = Backend(migrated_servers)
    backend.prepare()
    yield Bench(backend)
    backend.database.engine.dispose()


@pytest.fixture
def user(tmp_path):
    """A home of its own, with a name that would break careless quoting and a socket's path."""
    user = User(tmp_path / ("a home; 100%(x)s 'odd' " + "long" * 20), vision_workers=1)
    yield user
    user.run("down")


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    """A folder with three logs in the forest and at the sawmill, and each photo's true log."""
    folder = tmp_path_factory.mktemp("chain")
    return folder, write_chain(folder, logs=3, seed=11, stages=SURFACE_STAGES)
