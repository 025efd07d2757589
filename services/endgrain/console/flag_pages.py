"""The open flags, and dismissing many at once."""

from typing import Annotated

from fastapi import Form, Query, Request, Response
from pydantic import StringConstraints

from endgrain.api import logs
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import LogQuery
from endgrain.basics.errors import EndgrainError
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _, ngettext
from endgrain.custody.common.words import Action, FlagKind, Note, Right
from endgrain.custody.linking.review import Ruling, rule
from endgrain.custody.linking.settling import writing

readers, managers = guarded(Right.READ), guarded(Right.MANAGE)

MOST_AT_ONCE = 500
Chosen = Annotated[str, StringConstraints(pattern=rf"^[0-9]{{1,18}}:({'|'.join(FlagKind)}):[0-9a-f]{{16}}$")]
"""A flag's face, kind and digest."""


@readers.get("/flags")
def flag_list(request: Request, backend: Servers, query: Annotated[LogQuery, Query()]) -> Response:
    wanted = query.model_dump(mode="json", exclude={"after", "limit", "flagged"})
    found = logs.search(backend, query.model_copy(update={"flagged": True}))
    return page(request, "flags", found=found, wanted=wanted)


@managers.post("/review/flags")
def dismiss(
    request: Request,
    backend: Servers,
    caller: Caller,
    why: Annotated[Note, Form()],
    chosen: Annotated[list[Chosen] | None, Form(max_length=MOST_AT_ONCE)] = None,
    back: Annotated[str, Form()] = "/flags",
) -> Response:
    """All of them or none. Each is a decision of its own, which can be undone alone."""
    if not chosen:
        raise EndgrainError(_("Tick the flags to dismiss."))
    flags = [each.split(":") for each in dict.fromkeys(chosen)]
    with writing(backend.database, caller.name) as connection:
        for face, kind, digest in flags:
            ruling = Ruling(
                action=Action.DISMISS, face=int(face), flag=FlagKind(kind), digest=digest, why=why
            )
            rule(connection, ruling, caller.name)
    notice = ngettext("%(num)d flag is dismissed.", "%(num)d flags are dismissed.", len(flags))
    return go_to(request, back, notice % {"num": len(flags)})
