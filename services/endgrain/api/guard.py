"""All routes but health and sign-in are `guarded`: a credential is checked before any body is read."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from endgrain.access.tokens import Credentials, Token
from endgrain.api.bodies import WHOLE_BODY, full_disk_as_outage, json_in_turn
from endgrain.api.once import once
from endgrain.api.parameters import MOST_FIELDS
from endgrain.api.quotas import REQUESTS, quotas_of
from endgrain.api.turns import in_turn
from endgrain.basics.domain import Channel
from endgrain.basics.text import _
from endgrain.custody.common.permissions import GRANTS, refusal
from endgrain.custody.common.words import PHONE_ROLES, Right, Role
from endgrain.custody.history.entries import head
from endgrain.db.actors import Actor
from endgrain.servers.backend import Backend

SAFE_METHODS = ("GET", "HEAD")
CHECKED_AT_ONCE = 2
SEEN_HEADER = "Endgrain-Seen"
CHANNELS = {Role.CAMERA: Channel.CAMERA, **dict.fromkeys(PHONE_ROLES, Channel.APP)}
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def backend_of(request: Request) -> Backend:
    """Once the caller is known it acts for them, and so can read only what their organisation may see."""
    backend: Backend = getattr(request.state, "backend", request.app.state.backend)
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
                    request = await _admit(request, right, limits, displays)
                    if stores:
                        backend_of(request).require_room()
                    changes = request.method not in SAFE_METHODS and right not in (Right.READ, Right.AUDIT)
                    changes &= WHOLE_BODY not in self.dependencies  # a frame is kept single by its receipt
                    async with json_in_turn(request):
                        answer = await (
                            once(request, handler, backend_of(request), limits)
                            if changes
                            else handler(request)
                        )
                answer.headers[SEEN_HEADER] = str(request.state.history_head)
                return answer

            return checked

    refusals: dict[int | str, dict[str, Any]] = {
        401: {"description": "No valid credential"},
        403: {"description": f"It needs one of the roles {GRANTS[right]}"},
        429: {"description": "A quota is used up. Try again after `Retry-After` seconds"},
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
    """What a form must send back. Another site can make a browser send the cookie, but cannot read this.

    It says how far the history had come, so that a stale form is known. And it is new on every page, so
    that a repeated submit is.
    """
    return signed(request, f"{getattr(request.state, 'history_head', 0)}_{secrets.token_hex(8)}")


def signed(request: Request, text: str) -> str:
    mark = hmac.new(session_of(request).encode(), text.encode(errors="replace"), hashlib.sha256)
    return f"{text}_{mark.hexdigest()}"


async def _admit(request: Request, right: Right, limits: dict[str, Any], displays: bool) -> Request:
    """Returns the request to go on with."""
    # All at once, a burst would take the threads and Postgres's connections from the line's requests.
    is_for_cameras = Role.CAMERA in GRANTS[right].roles
    async with nullcontext() if is_for_cameras else in_turn(request, "credentials", CHECKED_AT_ONCE):
        caller = await run_in_threadpool(identify, request, displays)
    if caller is None:
        why = getattr(request.state, "refusal", None) or "Send a valid token, or sign in."
        raise HTTPException(401, why, headers={"WWW-Authenticate": "Bearer"})
    request.state.caller = caller
    quotas_of(request).spend(caller, REQUESTS, 1)
    request = quotas_of(request).metered(request, caller)
    if not caller.may(right):
        raise HTTPException(403, refusal(right, caller.role))
    is_browser, seen = "authorization" not in request.headers, request.headers.get(SEEN_HEADER)
    if request.method not in SAFE_METHODS and is_browser:
        sent = str((await request.form(**limits)).get("form_key"))
        if not hmac.compare_digest(
            sent.encode(errors="replace"), signed(request, sent.rpartition("_")[0]).encode(errors="replace")
        ):
            raise HTTPException(403, _("The form is out of date, or came from another site. Load it again."))
        seen = sent.partition("_")[0]
    if seen is not None and not re.fullmatch(r"[0-9]{1,18}", seen):
        raise HTTPException(400, f"{SEEN_HEADER} is the number that an earlier answer gave under that name.")
    channel = CHANNELS.get(caller.role, Channel.CONSOLE if is_browser else Channel.API)
    actor = Actor(caller.name, caller.organisation, channel, None if seen is None else int(seen), caller.role)
    request.state.backend = request.app.state.backend.acting_as(actor)
    return request


def identify(request: Request, displays: bool = False) -> Token | None:
    """If the credential has expired, the request's `refusal` says so."""
    backend, header, session = backend_of(request), request.headers.get("authorization"), session_of(request)
    display = request.cookies.get(display_cookie(backend), "") if displays else ""
    if header is None and not session and not display:
        return None
    with backend.database.transaction() as connection:
        gate = Credentials(connection, backend.settings)
        request.state.history_head = head(connection)[0]
        if header is None:
            caller = gate.session_holder(session) or (gate.display_holder(display) if display else None)
        else:
            scheme, secret = header.partition(" ")[::2]
            caller = gate.holder(secret.strip()) if scheme.lower() == "bearer" else None
    request.state.refusal = gate.refusal
    return caller
