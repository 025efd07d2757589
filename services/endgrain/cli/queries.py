"""The commands that only read: photos, custody and status."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.output import JsonOption, print_json, say
from endgrain.cli.session import home_system, warn_of_outdated
from endgrain.errors import EndgrainError
from endgrain.text import storable

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from endgrain.custody.chain import Chain


def register(app: typer.Typer) -> None:
    for command in (photos, custody, status):
        app.command()(command)


def photos(as_json: JsonOption = False) -> None:
    """Show each photo's current result."""
    from endgrain.cli.views import show_results
    from endgrain.custody.results import photo_results

    with home_system().connect().database.snapshot() as connection:
        show_results(photo_results(connection), as_json)


def custody(
    log_or_photo: Annotated[
        str, typer.Argument(help="A log id, a photo's file, or its name as `photos` shows it.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Show a log's sightings in order, with the evidence for each link."""
    from endgrain.cli.views import show_chain

    with home_system().connect().database.snapshot() as connection:
        chains = _chains(connection, log_or_photo)
    if not chains:
        say(f"{log_or_photo} has no log: it is not finished, or shows no usable face. See `endgrain photos`.")
    for chain in chains:
        (print_json if as_json else show_chain)(chain)


def status(as_json: JsonOption = False) -> None:
    """Show the counts of photos, and the services."""
    from endgrain.cli.views import show_status
    from endgrain.custody.results import status_counts
    from endgrain.ingest.reprocess import count_outdated
    from endgrain.queues.jobs import backlog

    system = home_system()
    backend = system.connect()
    with backend.database.snapshot() as connection:
        counts, queues, outdated = status_counts(connection), backlog(connection), count_outdated(connection)
    settings, services = backend.settings, system.services()
    if as_json:
        print_json(
            counts
            | {
                "api_url": settings.api_url,
                "flower_url": settings.flower_url,
                "services": [{"name": service.name, "pid": service.pid} for service in services],
                "queues": queues,
                "outdated": outdated,
            }
        )
    else:
        show_status(counts, queues, settings, services)
    warn_of_outdated(outdated)


def _chains(connection: "Connection", text: str) -> list["Chain"]:
    """A file is found by its bytes, because cameras reuse names."""
    from endgrain.custody.chain import chain_of, logs_in_photos
    from endgrain.custody.log_ids import parse_log_id
    from endgrain.db import tables

    if (log_id := parse_log_id(text)) and (chain := chain_of(connection, log_id)):
        return [chain]
    if Path(text).is_file():
        with Path(text).open("rb") as file:
            which = tables.photos.c.sha256 == hashlib.file_digest(file, "sha256").hexdigest()
    else:
        which = tables.photos.c.name == storable(text)
    logs = logs_in_photos(connection, which)
    if logs is None:
        raise EndgrainError(f"No log or stored photo is known as {text}.")
    return [chain for log in logs if (chain := chain_of(connection, log))]
