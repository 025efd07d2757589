"""One process's connections to the three servers."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING

from endgrain.basics.domain import HOST
from endgrain.db.actors import Actor
from endgrain.db.database import Database
from endgrain.running.disks import HOST_ROOM_BYTES, require_room
from endgrain.running.patience import Probe
from endgrain.running.settings import Settings

if TYPE_CHECKING:
    from endgrain.queues.broker import Broker
    from endgrain.servers.in_service import InService
    from endgrain.servers.storage import ObjectStore


class Backend:
    """Nothing connects until it is used, so one can be made before a fork.

    The store's and the broker's clients are imported on use, because queries need neither.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.required("database_url"))
        self.probe_database = Probe("Postgres", lambda: self.database.ping())
        self.probe_store = Probe("The object store", lambda: self.store.check())
        self.probe_broker = Probe("Redis", lambda: self.broker.ping())

    @cached_property
    def store(self) -> "ObjectStore":
        from endgrain.servers.storage import ObjectStore

        return ObjectStore(self.settings)

    @cached_property
    def broker(self) -> "Broker":
        from endgrain.queues.broker import Broker

        return Broker(self.settings)

    @cached_property
    def in_service(self) -> "InService":
        from endgrain.servers.in_service import InService

        return InService(self.database, self.store)

    def acting_as(self, actor: Actor) -> "Backend":
        """The same connections, on another's behalf."""
        acting = copy.copy(self)
        acting.database, acting.store, acting.broker = self.database.acting_as(actor), self.store, self.broker
        return acting

    def check_health(self) -> None:
        """Raises `ServerUnavailable` within seconds, unless a photo could be stored."""
        self.require_room()
        self.probe_database()
        self.probe_store()

    def require_room(self, byte_count: int = 0) -> None:
        """Before a new photo is taken. The reserve is left for those that are already acknowledged."""
        if self.database.actor.organisation != HOST:
            byte_count += HOST_ROOM_BYTES
        for folder in self.settings.data_folders:
            require_room(folder, byte_count)

    def reach(self) -> None:
        """Check that Postgres and the store answer, and make the bucket."""
        with self.database.connect():
            self.store.create_bucket()

    def prepare(self) -> None:
        """Bring the schema up to date, make the bucket, and check that all three servers answer."""
        from endgrain.db.migrate import migrate

        with self.database.transaction() as connection:
            migrate(connection)
            self.store.create_bucket()  # under the migration's lock, so that two starts do not race
        self.broker.ping()
