"""The command that shows a log's chain."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endgrain.cli.output import JsonOption, print_json, say
from endgrain.cli.session import home_system
from endgrain.errors import EndgrainError
from endgrain.text import storable

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from endgrain.custody.chain import Chain


def register(app: typer.Typer) -> None:
    app.command()(custody)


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
