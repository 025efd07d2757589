"""Storing an order's photos. After an interruption, the same command goes on where it stopped."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import BinaryIO
from uuid import UUID, uuid4

from sqlalchemy import Connection, func, insert, select, update

from endgrain.db.locks import Lock
from endgrain.db.tables import batches
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.ingest.bulk.order import Order
from endgrain.ingest.intake import receive, receive_from, refuse
from endgrain.ingest.origin import Origin
from endgrain.ingest.passages import PassageRecord, store_passages
from endgrain.ingest.receipts import on_record, receipt_for
from endgrain.ingest.videos import passages_in
from endgrain.queues.steps import Urgency, urgency_of
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend


def store_order(
    backend: Backend, order: Order, on_file: Callable[[], None], on_resume: Callable[[], None]
) -> int:
    """Returns the batch's id, once every photo is stored or refused."""
    patience = backend.settings.patience_seconds

    def is_known(receipt: UUID) -> bool:
        with backend.database.connect() as connection:
            return bool(on_record(connection, [receipt]))

    def close() -> None:
        with backend.database.transaction() as connection:
            connection.execute(update(batches).where(batches.c.id == batch_id).values(stored_at=func.now()))

    with _claimed_batch(backend, order.command) as (batch_id, is_resumed):
        if is_resumed:
            on_resume()
        for file, given in order.files():
            origin = replace(given, batch_id=batch_id, urgency=max(given.urgency, urgency_of(order.count)))
            receipt = receipt_for(order.command, batch_id, file.name, file.state)
            if file.video is not None:
                _store_video(backend, file.video, file.name, replace(origin, urgency=Urgency.BULK), receipt)
            elif not (is_resumed and patiently(partial(is_known, receipt), patience)):
                receive_from(backend, file.read, file.name, origin, receipt)
            on_file()
        patiently(close, patience)
    return batch_id


def new_upload(backend: Backend) -> int:
    """A batch for files that come in one request, so that they can be corrected together."""
    made = insert(batches).values(command=uuid4(), stored_at=func.now()).returning(batches.c.id)
    with backend.database.transaction() as connection:
        return int(connection.execute(made).scalar_one())


def _store_video(
    backend: Backend,
    open_video: Callable[[], AbstractContextManager[BinaryIO]],
    name: str,
    origin: Origin,
    receipt: UUID,
) -> None:
    def note(passage: PassageRecord) -> None:
        with backend.database.transaction() as connection:
            store_passages(connection, [passage])

    try:
        with open_video() as video:
            for (passage, *_), frames in passages_in(video, name, receipt):
                patiently(partial(note, passage), backend.settings.patience_seconds)
                for frame in frames:
                    own = replace(origin, passage=passage.name, fallback=frame.capture)
                    receive(backend, frame.data, frame.name, own, frame.receipt)
    except UnreadablePhoto as error:
        refuse(backend, str(error), name, origin, receipt)


@contextmanager
def _claimed_batch(backend: Backend, command: UUID) -> Iterator[tuple[int, bool]]:
    """An interrupted batch of this command, or else a new one. A lock marks it as in progress."""
    with ExitStack() as held:

        def claim() -> tuple[int, bool]:
            with ExitStack() as trying:
                connection = trying.enter_context(backend.database.connect())
                trying.callback(connection.invalidate)  # closing it for good frees the lock
                claimed = _claim(connection, command)
                connection.commit()
                held.push(trying.pop_all())
                return claimed

        yield patiently(claim, backend.settings.patience_seconds)


def _claim(connection: Connection, command: UUID) -> tuple[int, bool]:
    def lock(batch_id: int) -> bool:
        return bool(connection.scalar(select(func.pg_try_advisory_lock(int(Lock.BATCH), batch_id))))

    unfinished = select(batches.c.id).where(batches.c.command == command, batches.c.stored_at.is_(None))
    if interrupted := next(filter(lock, connection.scalars(unfinished.order_by(batches.c.id)).all()), None):
        return interrupted, True
    new = connection.execute(insert(batches).values(command=command).returning(batches.c.id)).scalar_one()
    lock(new)
    return new, False
