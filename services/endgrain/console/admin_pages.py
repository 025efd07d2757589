"""Pages for auditors and administrators: the API's reference, tokens, staff and organisations."""

from typing import Annotated

from fastapi import Form, Request, Response

from endgrain.access.organisations import Organisation
from endgrain.access.tokens import OVERLAP_HOURS, Expiry, IssuedToken, NewToken
from endgrain.api import tokens
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import Id
from endgrain.console.rendering import go_to, page
from endgrain.console.translation import _
from endgrain.custody.common.words import PHONE_ROLES, Name, Right, Role
from endgrain.servers.backend import Backend

readers, admins = guarded(Right.READ), guarded(Right.ADMINISTER)


@readers.get("/docs")
def reference(request: Request) -> Response:
    """Swagger UI would load from an outside host."""
    document, groups = request.app.openapi(), dict[str, list[object]]()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append((method.upper(), path, operation))
    return page(request, "docs", groups=groups, schemas=document["components"]["schemas"])


@admins.get("/tokens")
def token_list(request: Request, backend: Servers) -> Response:
    return _tokens(request, backend, None)


@admins.post("/tokens")
def create_token(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    role: Annotated[Role, Form()],
    camera: Annotated[Name | None, Form()] = None,
    organisation: Annotated[Name | None, Form()] = None,
    expires_at: Annotated[Expiry | None, Form()] = None,
) -> Response:
    asked = NewToken(name=name, role=role, camera=camera, organisation=organisation, expires_at=expires_at)
    return _tokens(request, backend, tokens.create_token(backend, caller, asked))


@admins.post("/organisations")
def create_organisation(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    receives: Annotated[bool, Form()] = False,
) -> Response:
    tokens.create_organisation(backend, caller, Organisation(name=name, receives=receives))
    return go_to(request, "/tokens", _("Saved."))


@admins.post("/tokens/{token}/revoke")
def revoke_token(request: Request, backend: Servers, caller: Caller, token: Id) -> Response:
    name = tokens.revoke_token(backend, caller, token).name
    return go_to(request, "/tokens", _("The token of %(name)s is revoked.") % {"name": name})


@admins.post("/tokens/{token}/replace")
def replace_token(request: Request, backend: Servers, caller: Caller, token: Id) -> Response:
    return _tokens(request, backend, tokens.replace_token(backend, caller, token))


@admins.post("/staff/{number}/block")
def block(request: Request, backend: Servers, caller: Caller, number: Id) -> Response:
    name = tokens.block(backend, caller, number).name
    return go_to(request, "/tokens", _("%(name)s is signed out and blocked.") % {"name": name})


@admins.post("/staff/{number}/unblock")
def unblock(request: Request, backend: Servers, caller: Caller, number: Id) -> Response:
    name = tokens.unblock(backend, caller, number).name
    return go_to(request, "/tokens", _("%(name)s can sign in again.") % {"name": name})


def _tokens(request: Request, backend: Backend, issued: IssuedToken | None) -> Response:
    return page(
        request,
        "tokens",
        tokens=tokens.tokens(backend),
        staff=tokens.staff(backend),
        organisations=tokens.organisations(backend),
        issued=issued,
        roles=[role for role in Role if role not in PHONE_ROLES],
        overlap_hours=OVERLAP_HOURS,
    )
