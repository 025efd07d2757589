"""Handing out a signed statement: its stored files as they were, and its pictures as they are now."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select

from endgrain.custody.closing.closed import closing_numbered
from endgrain.custody.closing.later_facts import LaterFact
from endgrain.custody.closing.signing import PICTURE_LIST, PICTURES, fingerprint_of
from endgrain.custody.closing.versions import PDF, period_key_of, stored
from endgrain.custody.common.problems import Conflict
from endgrain.custody.proof.dossier.archive import File, write_signed
from endgrain.custody.proof.dossier.key import signing_key
from endgrain.custody.proof.dossier.label import LABEL, Label
from endgrain.custody.proof.dossier.pictures import drawn
from endgrain.custody.reports.accounts import accounting
from endgrain.db.closing_tables import closing_files, closings
from endgrain.servers.backend import Backend

LATER, LEFT_OUT = "later-facts.json", "pictures-left-out.txt"
WHY_LEFT_OUT = "These pictures can no longer be made, because a photo was erased or the models have changed."


def write_statement(backend: Backend, out: IO[bytes], number: int) -> None:
    """`out` is an empty file that can also be read."""
    key = signing_key(backend.database)
    with accounting(backend.database) as connection:
        write_signed(out, key, _files(connection, backend, number))


def pdf_of(connection: Connection, number: int) -> bytes:
    _checked_paths(connection, number)
    return stored(connection, number, PDF)


def _checked_paths(connection: Connection, number: int) -> list[str]:
    """Or the key would vouch for whatever had been put into the database."""
    period_key_of(connection, number)
    hashes = select(closing_files.c.path, func.encode(func.sha256(closing_files.c.data), "hex"))
    rows = connection.execute(hashes.where(closing_files.c.closing_id == number))
    sums = {path: f"{sha256}  {path}\n" for path, sha256 in rows}
    if fingerprint_of(sums) != connection.scalar(
        select(closings.c.fingerprint).where(closings.c.id == number)
    ):
        raise Conflict(
            f"The stored files of statement {number} are not those that were signed. Run the audit."
        )
    return sorted(sums)


def _files(connection: Connection, backend: Backend, number: int) -> Iterator[File]:
    paths, closing, left_out = _checked_paths(connection, number), closing_numbered(connection, number), []
    for path in paths:
        yield path, (data := stored(connection, number, path))
        if path.endswith(f"/{PICTURES}"):
            folder, lacking = path.removesuffix(PICTURES), list[str]()
            for name, picture in drawn(connection, backend, PICTURE_LIST.validate_json(data), lacking):
                yield folder + name, picture
            left_out += [folder + name for name in lacking]
    if left_out:
        yield LEFT_OUT, "\n".join([WHY_LEFT_OUT, "", *left_out, ""]).encode()
    yield LATER, TypeAdapter(list[LaterFact]).dump_json(closing.later, indent=1)
    label = Label(
        **closing.version.model_dump(exclude={"name_today"}),
        replaces=closing.statement.replaces,
        downloaded_at=datetime.now(UTC),
        pictures_left_out=len(left_out),
    )
    yield LABEL, label.model_dump_json(indent=1).encode()
