"""Writing a dossier of the facts as they stand."""

from collections.abc import Iterator
from typing import IO, NamedTuple

from sqlalchemy import Connection

from endgrain.custody.common.problems import Conflict
from endgrain.custody.proof.dossier.archive import File, write_signed
from endgrain.custody.proof.dossier.contents import Contents, gather, withhold_rivals
from endgrain.custody.proof.dossier.key import signing_key
from endgrain.custody.proof.dossier.month import Index, parts_of, scope_of
from endgrain.custody.proof.dossier.pages import texts_of
from endgrain.custody.proof.dossier.pictures import Choice, choose_all, choose_few, drawn
from endgrain.custody.proof.dossier.seal import public_hex
from endgrain.custody.proof.vouching import vouching
from endgrain.custody.reports.statement import statement
from endgrain.servers.backend import Backend


class Written(NamedTuple):
    subject: str
    signer: str


def write_dossier(
    backend: Backend,
    out: IO[bytes],
    who: str,
    log: str | None = None,
    delivery: str | None = None,
    month: str | None = None,
) -> Written:
    """`out` is an empty file that can also be read."""
    if [log, delivery, month].count(None) != 2:
        raise Conflict("A dossier is for one log, one delivery or one month.")
    key = signing_key(backend.database)
    signer = public_hex(key)
    with vouching(backend.database) as connection:
        if month:
            write_signed(out, key, _of_month(connection, backend, month, who, signer))
            return Written(f"Month {month}", signer)
        contents = gather(connection, log, delivery, who, signer)
        write_signed(
            out, key, _files(connection, backend, contents, choose_all(connection, backend, contents))
        )
        return Written(contents.subject, signer)


def _files(connection: Connection, backend: Backend, contents: Contents, choice: Choice) -> Iterator[File]:
    left_out: list[str] = []
    yield from drawn(connection, backend, choice.pictures, left_out)
    yield from texts_of(contents, choice, left_out)


def _of_month(connection: Connection, backend: Backend, month: str, who: str, signer: str) -> Iterator[File]:
    withhold_rivals(connection)
    figures, index = statement(connection, scope_of(month)), Index(month)
    yield "statement.json", figures.as_json().encode()
    for folder, contents in parts_of(connection, figures, who, signer):
        index.add(folder, contents)
        for path, data in _files(connection, backend, contents, choose_few(contents)):
            yield folder + path, data
    yield index.page()
