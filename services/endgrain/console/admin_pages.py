"""Pages for auditors and administrators: the history, the API's reference, and tokens."""

from typing import Annotated

from fastapi import Form, Request, Response

from endgrain.access.tokens import NewToken
from endgrain.api import proofs, tokens
from endgrain.api.guard import Caller, Servers, guarded
from endgrain.api.parameters import AfterId, Id
from endgrain.console.rendering import go_to, page
from endgrain.custody.common.words import Name, Right, Role

readers, admins = guarded(Right.READ), guarded(Right.ADMINISTER)


@readers.get("/history")
def history(request: Request, backend: Servers, after: AfterId = None, verify: bool = False) -> Response:
    audit = proofs.audited(backend) if verify else None
    return page(
        request,
        "history",
        found=proofs.history(backend, after),
        audit=audit,
        key=proofs.public_key(backend).key,
    )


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
    return page(request, "tokens", tokens=tokens.tokens(backend), issued=None, roles=list(Role))


@admins.post("/tokens")
def create_token(
    request: Request,
    backend: Servers,
    caller: Caller,
    name: Annotated[Name, Form()],
    role: Annotated[Role, Form()],
    camera: Annotated[Name | None, Form()] = None,
) -> Response:
    issued = tokens.create_token(backend, caller, NewToken(name=name, role=role, camera=camera))
    return page(request, "tokens", tokens=tokens.tokens(backend), issued=issued, roles=list(Role))


@admins.post("/tokens/{token}/revoke")
def revoke_token(request: Request, backend: Servers, caller: Caller, token: Id) -> Response:
    return go_to(
        request, "/tokens", f"The token of {tokens.revoke_token(backend, caller, token).name} is revoked."
    )
