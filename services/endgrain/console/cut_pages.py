"""The page on which a person picks the logs that a stem was cut into."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from endgrain.api import logs
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LogId, LogQuery
from endgrain.basics.errors import EndgrainError
from endgrain.console.rendering import go_to, page, url
from endgrain.console.translation import _
from endgrain.custody.common.words import Name, Right
from endgrain.custody.linking.settling import reading, writing
from endgrain.custody.registry.cuts import card_named, pieces_of, record_cut, stem_tag

managers = guarded(Right.MANAGE)

NOT_OF_IT, NEW_PIECE, KNOWN_PIECE = "no", "new", "tag:"


@managers.get("/logs/{log_id}/cut")
def cut_form(
    request: Request, backend: Servers, log_id: LogId, query: Annotated[LogQuery, Query()]
) -> Response:
    with reading(backend.database) as connection:
        stem = card_named(connection, log_id)
        pieces = pieces_of(connection, stem_tag(connection, stem))
    wanted = query.model_dump(mode="json", exclude={"after", "limit"})
    return page(request, "cut", stem=stem, pieces=pieces, found=logs.search(backend, query), wanted=wanted)


@managers.post("/logs/{log_id}/cut")
def save_cut(
    request: Request,
    backend: Servers,
    caller: Caller,
    log_id: LogId,
    end: Annotated[list[Name], Form(max_length=1000)],
    piece: Annotated[list[str], Form(max_length=1000)],
) -> Response:
    if len(end) != len(piece):
        raise EndgrainError(_("Each end needs a choice of its own."))
    ends = {
        log: None if choice == NEW_PIECE else choice.removeprefix(KNOWN_PIECE)
        for log, choice in zip(end, piece, strict=True)
        if choice != NOT_OF_IT
    }
    with writing(backend.database, caller.name) as connection:
        stem = record_cut(connection, log_id, ends)
    return go_to(request, url("/tag", name=stem), _("The cut is recorded."))
