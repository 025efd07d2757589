"""All routes but health and sign-in are `guarded`: a credential is checked before any body is read."""

import hashlib
import hmac
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from endgrain.access.tokens import Gate, Token
from endgrain.api.bodies import full_disk_as_outage
from endgrain.api.parameters import MOST_FIELDS
from endgrain.backend import Backend
from endgrain.custody.common.words import Right

SAFE_METHODS = ("GET", "HEAD")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def caller_of(request: Request) -> Token:
    caller: Token = request.state.caller
    return caller


Servers = Annotated[Backend, Depends(backend_of)]
Caller = Annotated[Token, Depends(caller_of)]


def guarded(right: Right, stores: bool = False, displays: bool = False, **options: Any) -> APIRouter:
    """A route that `stores` photos is refused on a full disk before its body is read.

    One that `displays` need also admits the line display's lasting pass.
    """

    limits: Any = {"max_fields": MOST_FIELDS} if stores else {}

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Handler:
            handler = super().get_route_handler()

            async def checked(request: Request) -> Response:
                with full_disk_as_outage():
                    await _admit(request, right, limits, displays)
                    if stores:
                        backend_of(request).require_room()
                    return await handler(request)

            return checked

    refusals: dict[int | str, dict[str, Any]] = {
        401: {"description": "No valid credential"},
        403: {"description": f"It needs one of the roles {', '.join(right.roles)}"},
    }
    documented = [Depends(HTTPBearer(auto_error=False))]
    return APIRouter(
        route_class=GuardedRoute, dependencies=documented, responses=refusals, form_limits=limits, **options
    )


def cookie_name(backend: Backend) -> str:
    """Browsers share cookies between the ports of a host, and two homes may run side by side."""
    return f"endgrain-{backend.settings.api_port}"


def display_cookie(backend: Backend) -> str:
    return f"{cookie_name(backend)}-display"


def session_of(request: Request) -> str:
    return request.cookies.get(cookie_name(backend_of(request)), "")


def form_key(request: Request) -> str:
    """What a form must send back. Another site can make a browser send the cookie, but cannot read this."""
    return hmac.new(session_of(request).encode(), b"form", hashlib.sha256).hexdigest()


async def _admit(request: Request, right: Right, limits: dict[str, Any], displays: bool) -> None:
    caller = await run_in_threadpool(identify, request, displays)
    if caller is None:
        raise HTTPException(401, "Send a valid token, or sign in.", headers={"WWW-Authenticate": "Bearer"})
    request.state.caller = caller
    if not caller.may(right):
        raise HTTPException(403, f"The {caller.role} role may not do this.")
    if request.method not in SAFE_METHODS and "authorization" not in request.headers:
        sent = str((await request.form(**limits)).get("form_key"))
        if not hmac.compare_digest(sent.encode(errors="replace"), form_key(request).encode()):
            raise HTTPException(403, "The form is out of date, or came from another site. Load it again.")


def identify(request: Request, displays: bool = False) -> Token | None:
    backend, header, session = backend_of(request), request.headers.get("authorization"), session_of(request)
    display = request.cookies.get(display_cookie(backend), "") if displays else ""
    if header is None and not session and not display:
        return None
    with backend.database.transaction() as connection:
        gate = Gate(connection, backend.settings.required("api_token"))
        if header is None:
            return gate.session_holder(session) or (gate.display_holder(display) if display else None)
        scheme, _, secret = header.partition(" ")
        return gate.holder(secret.strip()) if scheme.lower() == "bearer" else None
