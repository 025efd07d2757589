"""Closing a period, and reopening one."""

import hashlib
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints, TypeAdapter
from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from endgrain.basics.text import _
from endgrain.custody.closing.ledger import Reading, in_english
from endgrain.custody.closing.periods import Asked, Period
from endgrain.custody.closing.preview import Preview, Signed, prepared
from endgrain.custody.closing.versions import CLOSE, DATA, PDF, PLOTS, REOPEN, WOOD, Past, past_of
from endgrain.custody.common.permissions import require
from endgrain.custody.common.problems import Conflict, Outdated
from endgrain.custody.common.words import Note, Right
from endgrain.custody.formats.eudr import feature_collection
from endgrain.custody.history.entries import act_as, anchor_now
from endgrain.custody.proof.dossier.archive import File, sum_line
from endgrain.custody.proof.dossier.contents import Contents, gather
from endgrain.custody.proof.dossier.key import signing_key
from endgrain.custody.proof.dossier.label import Version
from endgrain.custody.proof.dossier.month import Index, parts_of
from endgrain.custody.proof.dossier.pages import texts_of
from endgrain.custody.proof.dossier.pictures import Choice, Picture, choose_all, choose_few
from endgrain.custody.proof.dossier.seal import public_hex
from endgrain.custody.proof.vouching import vouching
from endgrain.db.closing_tables import closing_files, closings
from endgrain.db.database import Database
from endgrain.queues.current_job import keep_outcome
from endgrain.servers.backend import Backend

DOSSIER, PICTURES = "dossier/", "pictures.json"
PICTURE_LIST = TypeAdapter(list[Picture])


class Close(Asked):
    digest: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")] = Field(description="The preview's")
    why: Note | None = Field(None, description="Every version after the first needs one")
    early: bool = Field(False, description="Close a month that has not ended")


class Reopen(Asked):
    why: Note


def close(backend: Backend, asked: Close, who: str) -> Version:
    """It signs one snapshot and holds up no other work. What comes meanwhile is a later fact."""
    with tempfile.TemporaryDirectory() as scratch:
        with vouching(backend.database) as connection:
            require(connection, Right.MANAGE)
            signed_at: datetime = connection.execute(select(func.now())).scalar_one()
            period = asked.period(connection)
            preview, reading, past = prepared(connection, period)
            refuse_unready(preview, asked.why, asked.early)
            if preview.digest != asked.digest:
                raise Outdated(
                    _("Nothing is signed, because something has changed since the preview. Load it again.")
                )
            signed = Signed(
                **dict(preview),
                signed_by=who,
                signed_at=signed_at.astimezone(UTC),
                why=asked.why,
                signer=public_hex(signing_key(backend.database)),
                history_head=anchor_now(connection),
                software=f"endgrain {version('endgrain')}",
            )
            kept, sums = dict[str, Path](), dict[str, str]()
            with in_english():
                for path, data in _files(connection, backend, signed, reading):
                    kept[path], sums[path] = Path(scratch, str(len(kept))), sum_line(path, data)
                    kept[path].write_bytes(data)
        with backend.database.transaction() as connection:
            act_as(connection, who, asked.why)
            number = _append(
                connection,
                period,
                past,
                action=CLOSE,
                version=signed.version,
                who=who,
                why=asked.why,
                made_at=signed_at,
                delivery_ids=[load.id for load in reading.ledger.deliveries],
                fingerprint=fingerprint_of(sums),
            )
            for path, file in kept.items():
                connection.execute(
                    insert(closing_files).values(closing_id=number, path=path, data=file.read_bytes())
                )
            keep_outcome(connection, closed := past_of(connection, period.key).versions[-1])
            return closed


def refuse_unready(preview: Preview, why: str | None, early: bool) -> None:
    if preview.is_early and not early:
        raise Conflict(
            _("%(month)s has not ended. Say that you mean to close it early.") % {"month": preview.name}
        )
    if preview.replaces and not why:
        raise Conflict(
            _("This would replace version %(version)d, so it needs a reason.")
            % {"version": preview.replaces.version}
        )


def reopen(database: Database, asked: Reopen, who: str) -> Version:
    """The version is kept, and no longer stands."""
    with database.transaction() as connection:
        require(connection, Right.MANAGE)
        act_as(connection, who, asked.why)
        period = asked.period(connection)
        past = past_of(connection, period.key)
        if past.latest is None or past.latest.state != "closed":
            raise Conflict(_("%(name)s is not closed.") % {"name": period.name})
        told = {"version": past.latest.version, "who": who, "why": asked.why, "made_at": func.now()}
        _append(connection, period, past, action=REOPEN, delivery_ids=[], **told)
        return past_of(connection, period.key).versions[-1]


def fingerprint_of(sums: dict[str, str]) -> str:
    """`sums` has each file's line by its path. The audit works this out again in SQL."""
    return hashlib.sha256("".join(sums[path] for path in sorted(sums)).encode()).hexdigest()


def _append(connection: Connection, period: Period, past: Past, **fields: object) -> int:
    row = {"period": period.key, "step": past.steps + 1, "kind": period.kind, "name": period.name, **fields}
    number = connection.scalar(insert(closings).values(row).on_conflict_do_nothing().returning(closings.c.id))
    if number is None:
        raise Outdated(_("Someone else has just closed or reopened it, so nothing is saved. Load it again."))
    return int(number)


def _files(connection: Connection, backend: Backend, signed: Signed, reading: Reading) -> Iterator[File]:
    from endgrain.custody.closing.statement_pdf import statement_pdf

    yield PDF, statement_pdf(signed)
    yield DATA, signed.model_dump_json(indent=1).encode()
    yield WOOD, reading.ledger.model_dump_json(indent=1).encode()
    yield PLOTS, feature_collection(reading.statement.features).encode()
    if signed.kind == "delivery":
        contents = gather(connection, None, signed.name, signed.signed_by, signed.signer)
        yield from _part(DOSSIER, contents, choose_all(connection, backend, contents))
        return
    index = Index(signed.name)
    for folder, contents in parts_of(connection, reading.statement, signed.signed_by, signed.signer):
        index.add(folder, contents)
        yield from _part(DOSSIER + folder, contents, choose_few(contents))
    path, page = index.page()
    yield DOSSIER + path, page


def _part(folder: str, contents: Contents, choice: Choice) -> Iterator[File]:
    yield from ((folder + path, data) for path, data in texts_of(contents, choice))
    yield folder + PICTURES, PICTURE_LIST.dump_json(choice.pictures, indent=1)
