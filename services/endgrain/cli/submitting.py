"""Storing what a command sends, and showing what came of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sqlalchemy import select

from endgrain.access.organisations import on_behalf_of
from endgrain.backlog.reprocess import count_outdated
from endgrain.basics.domain import HOST, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.cli.output import progress, say
from endgrain.cli.result_views import RunningCount, show_results
from endgrain.cli.session import await_photos, warn_of_outdated
from endgrain.cli.tally_views import show_piles
from endgrain.custody.answers.results import PhotoResult, photo_results
from endgrain.custody.answers.search import LogCard, cards_of
from endgrain.custody.common.permissions import TO_ATTEST, may
from endgrain.custody.linking.settling import reading
from endgrain.db.tables import photos
from endgrain.ingest.bulk.batch import store_order
from endgrain.ingest.bulk.order import Order
from endgrain.ingest.bulk.sources import File, file_at
from endgrain.ingest.origin import Origin
from endgrain.ingest.receipts import receipt_for
from endgrain.running.patience import patiently
from endgrain.servers.backend import Backend

PAGE = 500


def order_of(submissions: Sequence[tuple[Path, str, Stage]]) -> Order:
    def files() -> Iterator[tuple[File, Origin]]:
        return (
            (file_at(path, name, PurePosixPath(name)), Origin(stage)) for path, name, stage in submissions
        )

    return Order(receipt_for([path.absolute() for path, _, _ in submissions]), len(submissions), files)


def store(backend: Backend, order: Order, wait: bool, organisation: str | None = None) -> int:
    """With an `organisation`, the photos are its own, as if it had sent them."""
    sender = backend.acting_as(on_behalf_of(backend.database, organisation).actor)
    if (owner := sender.database.actor.organisation) != HOST:
        _refuse_others_stages(backend, order, owner)
        order = replace(order, command=receipt_for(order.command, owner))  # it resumes only its own batch
    with progress() as bars:
        bar = bars.add_task("Storing", total=order.count)
        batch_id = store_order(
            sender,
            order,
            lambda: bars.advance(bar),
            lambda: say("Going on where the last run was interrupted."),
        )
    if wait:
        await_photos(backend, photos.c.batch_id == batch_id)
    return batch_id


def _refuse_others_stages(backend: Backend, order: Order, organisation: str) -> None:
    """Before the first photo is stored, so that none of a mixed folder is."""
    with backend.database.snapshot() as connection:
        allowed = {stage for stage in Stage if may(connection, TO_ATTEST[stage], organisation)}
    for file, origin in order.files():
        if origin.stage not in allowed:
            raise EndgrainError(
                f"Nothing is stored. {file.name} is a {origin.stage} photo, which only a receiver of wood "
                f"can attest, and {organisation} is not one."
            )


def results_of(backend: Backend, batch_id: int) -> Iterator[PhotoResult]:
    """A page at a time, so that neither a huge batch nor an outage gets in the way."""
    last = 0

    def page() -> tuple[Sequence[int], list[PhotoResult]]:
        which = select(photos.c.id).where(photos.c.batch_id == batch_id, photos.c.id > last)
        with reading(backend.database) as connection:
            photo_ids = connection.scalars(which.order_by(photos.c.id).limit(PAGE)).all()
            return photo_ids, list(photo_results(connection, photo_ids))

    while (found := patiently(page, backend.settings.patience_seconds))[0]:
        last = found[0][-1]
        yield from found[1]


def _logs_of(backend: Backend, summary: RunningCount) -> list[LogCard]:
    """Where the logs have been seen, in these photos or in earlier ones."""

    def read() -> list[LogCard]:
        with backend.database.snapshot() as connection:
            warn_of_outdated(count_outdated(connection))
            return list(cards_of(connection, summary.logs).values())

    return patiently(read, backend.settings.patience_seconds)


def show_batch(
    backend: Backend, batch_id: int, as_json: bool, by_log: bool = False, pictures: Path | None = None
) -> None:
    summary = RunningCount()
    show_results(summary.counting(results_of(backend, batch_id)), as_json, by_log)
    summary.show(_logs_of(backend, summary))
    patiently(lambda: show_piles(backend, batch_id, pictures), backend.settings.patience_seconds)
